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
    verifier: Verifier | None
    """Without it, the screen decides."""


@dataclass(frozen=True, eq=False)
class Cascade:
    descriptor: EquivariantDescriptor
    shape: Shape
    scanner: Scanner
    later: LaterStages | None
    """Without them, the scan decides alone."""
    lengths: np.ndarray
    """Of the objects that the scan looks for, one for each of its passes."""
    density: float = Scan.DENSITY
    floor: float = Scan.FLOOR
    """It examines so many of the scan's peaks for each square of object length, and none below the floor."""

    @property
    def verifier(self) -> Verifier | None:
        return self.later.verifier if self.later else None

    def candidates(self, pyramid: Pyramid) -> Scored:
        area, later, verifier = squares_in(pyramid, self.shape), self.later, self.verifier
        levels = levels_of(self.descriptor, pyramid, self.lengths, len(self.scanner.templates))
        windows = self.scanner.peaks(levels, self.density * area, Scan.CROWDED * area, self.floor)
        if later is None:
            return Scored(self.scanner.boxes(windows), windows.scores)
        screened = Scored(*screen(later.screen, later.pose, pyramid, windows))
        if verifier is None:
            return with_scan(screened, windows.scores)
        return final_margins(
            pyramid,
            self.shape,
            screened,
            windows.scores,
            lambda passed: verifier.examine(pyramid, screened.poses[passed]),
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
    return with_scan(Scored(poses, margins), scan)


def with_scan(candidates: Scored, scan: np.ndarray) -> Scored:
    return Scored(candidates.poses, candidates.margins + Scan.SHARE * scan)
