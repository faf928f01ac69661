"""One pass of training, through every stage."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from equisvm.detection.stages import context, scan_training
from equisvm.detection.stages.cascade import SCAN_SHARE, WORTH_VERIFYING, Cascade
from equisvm.detection.stages.folds import Folds
from equisvm.detection.stages.lesson import UNUSED, Lesson
from equisvm.detection.stages.pose_training import train_pose
from equisvm.detection.stages.pretrained import Network
from equisvm.detection.stages.samples import Fit, Samples
from equisvm.detection.stages.scan import Scanner
from equisvm.detection.stages.scan_training import ScanTraining
from equisvm.detection.stages.screen_training import train_screen
from equisvm.detection.stages.trial import Trial, try_out
from equisvm.detection.stages.verifier_training import train_verifier

Progress = Callable[[str, float], None]

_DOUBT = 0.4
"""On new background the screen passes about as much as lies this far below its bar on the training's."""


@dataclass(frozen=True)
class Pass:
    scanner: Scanner
    cascade: Cascade | None
    samples: Samples
    solution: Fit
    """Of the stage that decides, with the largest gap of all."""
    trial: Trial


def scan_alone(lesson: Lesson, scanning: ScanTraining, folds: Folds, progress: Progress) -> Pass:
    progress("training the scan", 0.0)
    scanner, samples, solution = scanning.run(lesson)
    progress("trying it on held-out objects", 0.6)
    found = []
    for scene in range(len(lesson.pyramids)):
        windows = scanning.likeliest(scanner, scene)
        unused = np.full(len(windows), UNUSED)
        found.append(
            replace(scanning.samples(lesson, scene, windows), poses=scanner.boxes(windows), owner=unused)
        )
    everything = Samples.joined([samples, *found])
    margins = folds.margins(lesson, everything, scan_training.COST)[len(samples) :]
    return Pass(scanner, None, samples, solution, try_out(lesson, everything.places[len(samples) :], margins))


def all_stages(
    lesson: Lesson, scanning: ScanTraining, folds: Folds, progress: Progress, network: Network | None = None
) -> Pass:
    progress("training the scan", 0.0)
    scanner, _, scanned = scanning.run(lesson)
    progress("training the pose", 0.3)
    pose = train_pose(lesson, scanning.copies)
    progress("searching the images", 0.4)
    screen = train_screen(lesson, scanning, scanner, pose)
    progress("training the verifier", 0.55)
    trained = train_verifier(lesson, folds, screen.places, network)
    margins = trained.held_out[: len(screen.places)].copy()
    for scene in np.unique(screen.places.scene):
        rows = np.flatnonzero((screen.places.scene == scene) & (screen.margins > WORTH_VERIFYING - _DOUBT))
        features = trained.samples.rows[rows, :-1] - trained.verifier.centre
        margins[rows] = context.from_looks(screen.places.poses[rows], margins[rows], features)
    trial = try_out(lesson, screen.places, margins + SCAN_SHARE * screen.scan)
    solution = replace(trained.solution, gap=max(scanned.gap, screen.gap, trained.solution.gap))
    return Pass(scanner, Cascade(pose, screen.weights, trained.verifier), trained.samples, solution, trial)
