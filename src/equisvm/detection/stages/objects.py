"""The labelled objects as training uses them, with a note on each odd one."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection.stages.alignment import align
from equisvm.detection.stages.poses import sizes
from equisvm.detection.stages.pyramid import Pyramid
from equisvm.detection.stages.scene import Scene
from equisvm.detection.stages.shape import Shape
from equisvm.detection.stages.symmetry import Symmetry
from equisvm.errors import EquisvmError
from equisvm.io.dataset import some_of

SHORTEST = 6.0
THINNEST = 2.0
_SIZE_FACTOR = 4.0
_ASPECT_FACTOR = 4.0
_BORDER = 1.5
_CUT = "boxes that the border cuts, used as parts of objects"
_USUAL_SCALE_RANGE = (0.85, 1.18)
_SIZE_ERROR = 1.06


@dataclass(frozen=True)
class Objects:
    """One row an object. Those that the border cuts have no known pose, and teach only once found."""

    scene: np.ndarray
    xyxy: np.ndarray
    whole: np.ndarray
    poses: np.ndarray
    ignored: list[np.ndarray]
    """For each scene, the upright boxes that are neither examples nor background."""
    shape: Shape
    notes: list[str]


def gather(
    scenes: list[Scene], pyramids: list[Pyramid], symmetry: Symmetry, scale_range: tuple[float, float] | None
) -> Objects:
    labels = [label for scene in scenes for label in scene.labels]
    if not labels:
        raise EquisvmError("there is no labelled object to learn from.")
    scene = np.repeat(np.arange(len(scenes)), [len(each.labels) for each in scenes])
    xyxy = np.array([pyramids[index].clipped(label.xyxy) for index, label in zip(scene, labels, strict=True)])
    cut = np.array([_is_cut(box, pyramids[index]) for index, box in zip(scene, xyxy, strict=True)])
    faults = _faults(xyxy, cut)
    usable = np.array([fault is None for fault in faults])
    if not usable.any():
        raise EquisvmError(f"no labelled object can be used: the first is {faults[0]}.")
    # Crops around single objects are cut everywhere, and are all that there is to go by.
    whole = usable & ~cut if (usable & ~cut).sum() >= usable.sum() / 5 else usable

    alignment = align(
        [labels[i] for i in np.flatnonzero(whole)], [pyramids[i] for i in scene[whole]], symmetry
    )
    poses = boxes.as_oriented(xyxy)
    poses[whole] = alignment.poses
    places = defaultdict(list)
    for index in np.flatnonzero(~whole):
        what = f"skipped boxes that are {faults[index]}" if faults[index] else _CUT
        places[what].append(_place(scenes[scene[index]], labels[index].xyxy))
    notes = [f"{what} ({len(where)}): {some_of(where)}" for what, where in places.items()]
    ignored = [np.vstack([each.ignored, xyxy[~usable & (scene == i)]]) for i, each in enumerate(scenes)]
    shape = _shape(alignment.poses, alignment.roundness, scale_range or _USUAL_SCALE_RANGE)
    return Objects(scene[usable], xyxy[usable], whole[usable], poses[usable], ignored, shape, notes)


def _is_cut(xyxy: np.ndarray, pyramid: Pyramid) -> bool:
    centre, half = (xyxy[:2] + xyxy[2:]) / 2, (xyxy[2:] - xyxy[:2]) / 2 + _BORDER
    return not pyramid.shows(*(centre + half * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])).T).all()


def _faults(xyxy: np.ndarray, cut: np.ndarray) -> list[str | None]:
    """Why each box cannot be an example, if it cannot."""
    short, long = np.sort(xyxy[:, 2:] - xyxy[:, :2], axis=1).T
    plain = (long >= SHORTEST) & (short >= THINNEST)
    reference = plain & ~cut if (plain & ~cut).any() else plain
    usual = np.percentile(long[reference], 50, method="lower") if plain.any() else 0.0
    thinnest = np.percentile(long[reference] / short[reference], 80, method="lower") if plain.any() else 0.0

    def fault(short: float, long: float) -> str | None:
        if short <= 0:
            return "outside the image or without area"
        if long < SHORTEST:
            return f"tiny (under {SHORTEST:g} pixels long)"
        if short < THINNEST or long / short > _ASPECT_FACTOR * thinnest:
            return "very thin"
        if not 1 / _SIZE_FACTOR <= long / usual <= _SIZE_FACTOR:
            return f"over {_SIZE_FACTOR:g} times longer or shorter than the usual {usual:.0f} pixels"
        return None

    return [fault(*sides) for sides in zip(short, long, strict=True)]


def _place(scene: Scene, xyxy: np.ndarray) -> str:
    x, y = (xyxy[:2] + xyxy[2:]) / 2 + scene.origin
    return f"{scene.name} at x {x:.0f}, y {y:.0f}"


def _shape(poses: np.ndarray, roundness: float, scale_range: tuple[float, float]) -> Shape:
    small, typical, large = np.percentile(sizes(poses), [3, 50, 97])
    aspect = np.median(poses[:, 2] / poses[:, 3])
    # Even objects of one size are found at a little more or less.
    smallest, largest = small * scale_range[0] / _SIZE_ERROR, large * scale_range[1] * _SIZE_ERROR
    return Shape(*map(float, (aspect, roundness, smallest, typical, largest)))
