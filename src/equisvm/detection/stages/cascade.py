"""The templates: every stage in its order, from an image to scored poses, and the order of their fitting."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from equisvm.detection.config import Pose, Scan, Screen
from equisvm.detection.data.training_set import UNUSED, TrainingSet
from equisvm.detection.descriptors import Descriptor, EquivariantDescriptor
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.stages import context
from equisvm.detection.stages.pose import PoseEstimator, fit_pose
from equisvm.detection.stages.scan import Scanner, ScanTraining, levels_of, squares_in
from equisvm.detection.stages.screen import fit_screen, screen
from equisvm.detection.stages.suppress import Scored, is_visible
from equisvm.detection.stages.verify import Verifier, fit_verifier
from equisvm.detection.training import copies
from equisvm.detection.training.folds import Folds
from equisvm.detection.training.objective import Fit, Samples

Progress = Callable[[str, float], None]
"""Is told the name of the step, and the share that is done."""


@dataclass(frozen=True)
class LaterStages:
    pose: PoseEstimator
    screen: np.ndarray
    verifier: Verifier


@dataclass(frozen=True)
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
        return _verified(
            pyramid,
            self.shape,
            screened,
            windows.scores,
            lambda passed: later.verifier.examine(pyramid, screened.poses[passed]),
        )


def _verified(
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


@dataclass(frozen=True)
class CascadeFit:
    cascade: Cascade
    samples: Samples
    solution: Fit
    """Of the stage that decides, with the largest gap of all."""
    held_out: list[Scored]
    """The candidates of each crop, with margins from models that held their place out."""


class CascadeTraining:
    """Holds what does not change between passes, each of which may ignore more of the background."""

    def __init__(self, data: TrainingSet, descriptor: EquivariantDescriptor, folds: Folds) -> None:
        self._descriptor, self._folds = descriptor, folds
        self._scan = ScanTraining(data, descriptor)

    def scan_alone(self, data: TrainingSet, progress: Progress) -> CascadeFit:
        progress("training the scan", 0.0)
        scanner, samples, solution = self._scan.fit(data)
        progress("trying it on held-out objects", 0.6)
        found = []
        for crop in range(len(data.pyramids)):
            windows = self._scan.candidates(scanner, crop, Scan.MOST_ALONE)
            unused = {"poses": scanner.boxes(windows), "owner": np.full(len(windows), UNUSED)}
            found.append(replace(self._scan.samples(data, crop, windows), **unused))
        margins = self._folds.margins(data, Samples.joined([*found, samples]), Scan.COST)
        parts = np.split(margins, np.cumsum([len(own) for own in found]))
        held_out = [Scored(own.poses, part) for own, part in zip(found, parts, strict=False)]
        return CascadeFit(Cascade(self._descriptor, data.shape, scanner, None), samples, solution, held_out)

    def all_stages(
        self, data: TrainingSet, progress: Progress, second: Descriptor | None = None
    ) -> CascadeFit:
        descriptor, scan = self._descriptor, self._scan
        progress("training the scan", 0.0)
        scanner, _, scanned = scan.fit(data)
        progress("training the pose", 0.3)
        rounds = [copies.along_objects(data, descriptor, errors, descriptor.dense) for errors in Pose.ERRORS]
        pose = fit_pose(data, descriptor, scan.cells, scan.degrees, rounds)
        progress("searching the images", 0.4)
        weights, gap, screened = fit_screen(
            data, pose, lambda crop: scan.candidates(scanner, crop, Scan.MOST_CANDIDATES), *rounds[-1]
        )
        progress("training the verifier", 0.55)
        fitted = fit_verifier(data, self._folds, screened, descriptor, second)

        def held_out(crop: int) -> Scored:
            rows = np.flatnonzero(screened.crop == crop)
            own = Scored(screened.poses[rows], screened.margins[rows])
            return _verified(
                data.pyramids[crop],
                data.shape,
                own,
                screened.scan[rows],
                lambda passed: fitted.examine(rows[passed]),
                Screen.DOUBT,
            )

        cascade = Cascade(descriptor, data.shape, scanner, LaterStages(pose, weights, fitted.verifier))
        solution = replace(fitted.solution, gap=max(scanned.gap, gap, fitted.solution.gap))
        return CascadeFit(cascade, fitted.samples, solution, list(map(held_out, range(len(data.pyramids)))))
