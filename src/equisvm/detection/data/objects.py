"""The labelled objects as training uses them, with a note on each odd one."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Labels, LatentAngles
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.examples import Label
from equisvm.detection.data.latent_angles import align
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import centres, sizes
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.table import Table, chunks
from equisvm.errors import EquisvmError
from equisvm.io.dataset import some_of

_CUT = "boxes that the border cuts, used as parts of objects"


@dataclass(frozen=True)
class Objects(Table):
    """Those that the border cuts are not `whole`: they have no known pose, and teach only once found."""

    crop: np.ndarray
    xyxy: np.ndarray
    whole: np.ndarray
    poses: np.ndarray
    keys: np.ndarray
    """A hash of each label and the pixels under it, which no other label changes."""


def sort_labels(
    crops: list[Crop], pyramids: list[Pyramid]
) -> tuple[Objects, list[Label], list[np.ndarray], list[str]]:
    """The usable objects, still without poses; their labels; each crop's ignored boxes; and notes."""
    labels = [label for crop in crops for label in crop.labels]
    if not labels:
        raise EquisvmError("there is no labelled object to learn from.")
    crop = np.repeat(np.arange(len(crops)), [len(each.labels) for each in crops])
    xyxy = np.array([pyramids[index].clipped(label.xyxy) for index, label in zip(crop, labels, strict=True)])
    cut = np.array([_is_cut(box, pyramids[index]) for index, box in zip(crop, xyxy, strict=True)])
    faults = _faults(xyxy, cut)
    usable = np.array([fault is None for fault in faults])
    if not usable.any():
        raise EquisvmError(f"no labelled object can be used: the first is {faults[0]}.")
    # Crops around single objects are cut everywhere, and are all that there is to go by.
    whole = usable & ~cut if (usable & ~cut).sum() >= usable.sum() / 5 else usable

    places = defaultdict(list)
    for index in np.flatnonzero(~whole):
        x, y = centres(labels[index].xyxy) + crops[crop[index]].origin
        what = f"skipped boxes that are {faults[index]}" if faults[index] else _CUT
        places[what].append(f"{crops[crop[index]].name} at x {x:.0f}, y {y:.0f}")
    notes = [f"{what} ({len(where)}): {some_of(where)}" for what, where in places.items()]
    ignored = [np.vstack([each.ignored, xyxy[~usable & (crop == i)]]) for i, each in enumerate(crops)]
    keys = np.array([_key(crops[index], label) for index, label in zip(crop, labels, strict=True)])
    objects = Objects(crop, xyxy, whole, boxes.as_oriented(xyxy), keys)
    return objects[usable], [labels[index] for index in np.flatnonzero(usable)], ignored, notes


def _key(crop: Crop, label: Label) -> int:
    left, top, right, bottom = label.xyxy.clip(0).astype(int)
    outline = [part.round(2) for part in (label.oriented, label.polygon) if part is not None]
    parts = [(label.xyxy + crop.origin * 2).round(2), *outline, crop.pixels[top:bottom, left:right]]
    return int.from_bytes(hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()[:6])


def _is_cut(xyxy: np.ndarray, pyramid: Pyramid) -> bool:
    half = (xyxy[2:] - xyxy[:2]) / 2 + 1.5  # Labels stop a pixel short of the border.
    return not pyramid.shows(*(centres(xyxy) + half * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])).T).all()


def _faults(xyxy: np.ndarray, cut: np.ndarray) -> list[str | None]:
    """Why each box cannot be an example, if it cannot."""
    short, long = np.sort(xyxy[:, 2:] - xyxy[:, :2], axis=1).T
    plain = (long >= Labels.SHORTEST) & (short >= Labels.THINNEST)
    reference = plain & ~cut if (plain & ~cut).any() else plain
    usual = np.percentile(long[reference], 50, method="lower") if plain.any() else 0.0
    thinnest = np.percentile(long[reference] / short[reference], 80, method="lower") if plain.any() else 0.0

    def fault(short: float, long: float) -> str | None:
        if short <= 0:
            return "outside the image or without area"
        if long < Labels.SHORTEST:
            return f"tiny (under {Labels.SHORTEST:g} pixels long)"
        if short < Labels.THINNEST or long / short > Labels.ODD_FACTOR * thinnest:
            return "very thin"
        if not 1 / Labels.ODD_FACTOR <= long / usual <= Labels.ODD_FACTOR:
            return f"over {Labels.ODD_FACTOR:g} times longer or shorter than the usual {usual:.0f} pixels"
        return None

    return [fault(*sides) for sides in zip(short, long, strict=True)]


def give_poses(
    objects: Objects,
    labels: list[Label],
    pyramids: list[Pyramid],
    symmetry: Symmetry,
    settled: np.ndarray,
    aspect: float | None,
) -> float:
    """Align, in place, the whole objects that are not `settled` with those that are. Gives the roundness."""
    order = np.argsort(objects.keys, kind="stable")
    anchors, waiting = order[(objects.whole & settled)[order]], order[(objects.whole & ~settled)[order]]
    roundness = []
    for batch in (waiting[chunk] for chunk in chunks(len(waiting), LatentAngles.AT_ONCE) if len(waiting)):
        anchors = anchors[: LatentAngles.ANCHORS]
        rows = np.concatenate([anchors, batch])
        angles = np.where(np.arange(len(rows)) < len(anchors), objects.poses[rows, 4], np.nan)
        images = [pyramids[index] for index in objects.crop[rows]]
        aligned = align([labels[row] for row in rows], images, symmetry, angles, aspect)
        objects.poses[batch], aspect, anchors = aligned.poses[len(anchors) :], aligned.aspect, rows
        roundness.append(aligned.roundness)
    return next(iter(roundness), 1.0)


def shape_of(poses: np.ndarray, roundness: float, scale_range: tuple[float, float] | None) -> Shape:
    small, typical, large = np.percentile(sizes(poses), [3, 50, 97])
    low, high = scale_range or Labels.SCALE_RANGE
    smallest, largest = small * low / Labels.SIZE_ERROR, large * high * Labels.SIZE_ERROR
    return Shape(*map(float, (np.median(poses[:, 2] / poses[:, 3]), roundness, smallest, typical, largest)))
