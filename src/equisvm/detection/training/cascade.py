"""Fitting the stages of the templates, each on what those before it propose."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from equisvm.detection.config import Pose, Scan, Screen
from equisvm.detection.data.training_set import UNUSED, TrainingSet
from equisvm.detection.descriptors import Descriptor, EquivariantDescriptor
from equisvm.detection.progress import Progress
from equisvm.detection.stages.cascade import Cascade, LaterStages, final_margins
from equisvm.detection.stages.pose import PoseEstimator, fit_pose
from equisvm.detection.stages.screen import ScreenFit, fit_screen
from equisvm.detection.stages.suppress import Scored
from equisvm.detection.stages.verify import VerifierFit, fit_linear_verifier, with_further_opinions
from equisvm.detection.training import copies
from equisvm.detection.training.folds import Folds
from equisvm.detection.training.objective import Fit, Samples
from equisvm.detection.training.scan import ScanTraining, jittered_windows, slot_count


@dataclass(frozen=True)
class CascadeFit:
    cascade: Cascade
    samples: Samples
    solution: Fit
    """Of the stage that decides, with the largest gap of all."""
    held_out: list[Scored]
    """The candidates of each crop, with margins from models that held their place out."""
    light: list[LaterStages] | None = None
    """What is left of the later stages beside the heatmap, and then the same without each fold."""


class CascadeTraining:
    """Holds what does not change between passes, each of which may ignore more of the background."""

    def __init__(self, data: TrainingSet, descriptor: EquivariantDescriptor, folds: Folds) -> None:
        self._descriptor, self._folds = descriptor, folds
        self._windows = jittered_windows(data, descriptor)
        self._scan = ScanTraining(data, descriptor, self._windows, slot_count(data.symmetry))

    def scan_alone(self, data: TrainingSet, progress: Progress) -> CascadeFit:
        progress("training the scan", 0.0)
        fitted = self._scan.fit(data)
        scanner, samples, solution = fitted.scanner, fitted.samples, fitted.solution
        progress("trying it on held-out objects", 0.6)
        found = []
        for crop in range(len(data.pyramids)):
            windows = self._scan.candidates(scanner, crop, Scan.MOST_ALONE)
            unused = {"poses": scanner.boxes(windows), "owner": np.full(len(windows), UNUSED)}
            found.append(replace(self._scan.samples(crop, windows), **unused))
        every = Samples.joined([*found, samples])
        margins = self._folds.margins(every, self._folds.fits(data, every, Scan.COST))
        parts = np.split(margins, np.cumsum([len(candidates) for candidates in found]))
        held_out = [Scored(candidates.poses, part) for candidates, part in zip(found, parts, strict=False)]
        cascade = Cascade(self._descriptor, data.shape, scanner, None, data.shape.scanned_lengths)
        return CascadeFit(cascade, samples, solution, held_out)

    def all_stages(
        self,
        data: TrainingSet,
        progress: Progress,
        second: Descriptor | None,
        is_worth_kernel: Callable[[list[Scored]], bool],
    ) -> CascadeFit:
        """`is_worth_kernel` is asked with the held-out candidates of the linear verifier."""
        descriptor, scan = self._descriptor, self._scan
        progress("training the scan", 0.0)
        scanned = scan.fit(data)
        scanner = scanned.scanner
        progress("training the pose", 0.3)
        rounds = [copies.along_objects(data, descriptor, errors, descriptor.dense) for errors in Pose.ERRORS]
        pose = fit_pose(data, descriptor, self._windows.cells, self._windows.degrees, rounds)
        progress("searching the images", 0.4)
        screen = fit_screen(
            data,
            self._folds,
            pose,
            lambda crop: scan.candidates(scanner, crop, Scan.MOST_CANDIDATES),
            *rounds[-1],
        )
        progress("training the verifier", 0.55)
        screened = screen.candidates
        fitted = fit_linear_verifier(data, self._folds, screened, descriptor)

        def held_out(crop: int) -> Scored:
            rows = np.flatnonzero(screened.crop == crop)
            candidates = Scored(screened.poses[rows], screened.margins[rows])
            return final_margins(
                data.pyramids[crop],
                data.shape,
                candidates,
                screened.scan[rows],
                lambda passed: fitted.examine(rows[passed]),
                Screen.DOUBT,
            )

        crops = range(len(data.pyramids))
        found = list(map(held_out, crops))
        if second or is_worth_kernel(found):
            fitted = with_further_opinions(fitted, data, self._folds, len(screened), second)
            found = list(map(held_out, crops))
        later = LaterStages(pose, screen.weights, fitted.verifier)
        return CascadeFit(
            Cascade(descriptor, data.shape, scanner, later, data.shape.scanned_lengths),
            fitted.samples,
            replace(fitted.solution, gap=max(scanned.solution.gap, screen.gap, fitted.solution.gap)),
            found,
            None if second else _light(pose, screen, fitted),
        )


def _light(pose: PoseEstimator, screen: ScreenFit, fitted: VerifierFit) -> list[LaterStages]:
    """With no kernel. Clicks mark no pose, so the verifier adds nothing to them."""
    if screen.by_fold:
        return [LaterStages(pose, weights, None) for weights in (screen.weights, *screen.by_fold)]
    return [
        LaterStages(pose, screen.weights, replace(fitted.verifier, linear=weights, kernel=None))
        for weights in (fitted.verifier.linear, *fitted.linear_by_fold)
    ]
