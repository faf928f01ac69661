"""The templates: every stage in its order, from an image to scored poses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from equisvm.detection.config import Scan, Screen
from equisvm.detection.descriptors import EquivariantDescriptor
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.stages import context
from equisvm.detection.stages.pose import PoseEstimator
from equisvm.detection.stages.scan import Scanner, levels_of, squares_in
from equisvm.detection.stages.screen import screen
from equisvm.detection.stages.suppress import Scored, is_visible
from equisvm.detection.stages.verify import Verifier


@dataclass(frozen=True)
class LaterStages:
    pose: PoseEstimator
    screen: np.ndarray
    verifier: Verifier


@dataclass(frozen=True, eq=False)
class Cascade:
    descriptor: EquivariantDescriptor
    shape: Shape
    scanner: Scanner
    later: LaterStages | None
    """Without them, the scan decides alone."""
    is_sparing: bool = False
    """Whether it examines only the scan's best peaks."""

    def candidates(self, pyramid: Pyramid) -> Scored:
        area, later = squares_in(pyramid, self.shape), self.later
        levels = levels_of(self.descriptor, pyramid, self.shape, len(self.scanner.templates))
        density = Scan.SPARING if self.is_sparing else Scan.DENSITY
        windows = self.scanner.peaks(levels, density * area, Scan.CROWDED * area)
        if later is None:
            return Scored(self.scanner.boxes(windows), windows.scores)
        screened = Scored(*screen(later.screen, later.pose, pyramid, windows))
        return final_margins(
            pyramid,
            self.shape,
            screened,
            windows.scores,
            lambda passed: later.verifier.examine(pyramid, screened.poses[passed]),
        )


def final_margins(
    pyramid: Pyramid,
    shape: Shape,
    screened: Scored,
    scan: np.ndarray,
    examine: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    slack: float = 0.0,
) -> Scored:
    """The final margins. Candidates that the screen stops keep its margin."""
    poses, margins = screened.poses, screened.margins.copy()
    passed = (margins > Screen.WORTH_VERIFYING - slack) & is_visible(pyramid, poses, shape)
    margins[passed] = context.from_looks(poses[passed], *examine(passed))
    return Scored(poses, margins + Scan.SHARE * scan)
