"""The labelled objects as training uses them, with a note on each odd one."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Labels, LatentAngles, Outline, Verdict
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.examples import Label
from equisvm.detection.data.latent_angles import align, outlines_of
from equisvm.detection.geometry.matching import meeting
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import centres, sizes
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.table import Table, chunks
from equisvm.errors import EquisvmError, some_of

_CUT = "boxes that the border cuts, used as parts of objects"
_GROUP = "drawn around many other objects"
_DOUBLED = "the double of another label"


@dataclass(frozen=True)
class Objects(Table):
    """Those that the border cuts are not `whole`: they have no known pose, and teach only once found."""

    crop: np.ndarray
    xyxy: np.ndarray
    whole: np.ndarray
    poses: np.ndarray
    keys: np.ndarray
    """A hash of each label and the pixels under it, which no other label changes."""
    names: np.ndarray
    """Of their classes."""
    from_point: np.ndarray
    outlined: np.ndarray
    rings: np.ndarray
    """(n, k, 2): points evenly along the outline, or else the ellipse in the box."""

    @property
    def sizes(self) -> np.ndarray:
        """Of the upright boxes."""
        return np.sqrt(boxes.area(self.xyxy))


def sort_labels(
    crops: list[Crop], pyramids: list[Pyramid]
) -> tuple[Objects, list[Label], list[np.ndarray], list[str]]:
    """The usable objects, posed as they were drawn; their labels; each crop's ignored boxes; and notes."""
    labels = [label for crop in crops for label in crop.labels]
    if not labels:
        raise EquisvmError("there is no labelled object to learn from.")
    crop = np.repeat(np.arange(len(crops)), [len(each.labels) for each in crops])
    from_point = np.array([label.from_point for label in labels])
    drawn = np.array([label.xyxy for label in labels])
    xyxy = np.array([pyramids[index].clipped(box) for index, box in zip(crop, drawn, strict=True)])
    cut = np.array([_is_cut(box, pyramids[index]) for index, box in zip(crop, xyxy, strict=True)])
    # Clipping would move a point.
    xyxy = np.where((from_point & (boxes.area(xyxy) >= boxes.area(drawn) / 5))[:, None], drawn, xyxy)
    faults = _faults(xyxy, cut, crop, pyramids)
    usable = np.array([fault is None for fault in faults])
    if not usable.any():
        raise EquisvmError(f"no labelled object can be used: the first is {faults[0]}.")
    # Crops around single objects are cut everywhere, and are all that there is to go by.
    whole = usable & ~cut if (usable & ~cut).sum() >= usable.sum() / 5 else usable

    places = defaultdict(list)
    for index in np.flatnonzero(~whole & ~(usable & from_point)):
        x, y = centres(labels[index].xyxy) + crops[crop[index]].origin
        what = f"skipped boxes that are {faults[index]}" if faults[index] else _CUT
        places[what].append(f"{crops[crop[index]].name} at x {x:.0f}, y {y:.0f}")
    notes = [f"{what} ({len(where)}): {some_of(where)}" for what, where in places.items()]
    doubtful = ~usable & ~np.isin(np.array(faults), [_GROUP, _DOUBLED])
    ignored = [np.vstack([each.ignored, xyxy[doubtful & (crop == i)]]) for i, each in enumerate(crops)]
    keys = np.array([_key(crops[index], label) for index, label in zip(crop, labels, strict=True)])
    poses = boxes.as_oriented(xyxy)
    for index in np.flatnonzero(whole & [label.oriented is not None for label in labels]):
        poses[index] = labels[index].oriented
    names = np.array([label.name for label in labels])
    objects = Objects(crop, xyxy, whole, poses, keys, names, from_point, *rings_of(labels, xyxy))
    return objects[usable], [labels[index] for index in np.flatnonzero(usable)], ignored, notes


def _key(crop: Crop, label: Label) -> int:
    left, top, right, bottom = label.xyxy.clip(0).astype(int)
    outline = [part.round(2) for part in (label.oriented, label.polygon) if part is not None]
    parts = [(label.xyxy + crop.origin * 2).round(2), *outline, crop.pixels[top:bottom, left:right]]
    return int.from_bytes(hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()[:6])


def _is_cut(xyxy: np.ndarray, pyramid: Pyramid) -> bool:
    half = (xyxy[2:] - xyxy[:2]) / 2 + 1.5  # Labels stop a pixel short of the border.
    return not pyramid.shows(*(centres(xyxy) + half * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])).T).all()


def rings_of(labels: list[Label], xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shares = np.arange(Outline.VERTICES) / Outline.VERTICES
    circle = np.column_stack([np.cos(2 * np.pi * shares), np.sin(2 * np.pi * shares)])
    rings = centres(xyxy)[:, None] + circle * (xyxy[:, None, 2:] - xyxy[:, None, :2]) / 2
    outlines = outlines_of(labels)
    for ring, outline, box in zip(rings, outlines, xyxy, strict=True):
        if outline is not None:
            closed = np.vstack([outline, outline[:1]])
            along = np.append(0, np.cumsum(np.linalg.norm(np.diff(closed, axis=0), axis=1)))
            ring[:] = np.column_stack([np.interp(shares * along[-1], along, axis) for axis in closed.T]).clip(
                box[:2], box[2:]
            )
    return np.array([outline is not None for outline in outlines]), rings


def _faults(xyxy: np.ndarray, cut: np.ndarray, crop: np.ndarray, pyramids: list[Pyramid]) -> list[str | None]:
    """Why each box cannot be an example, if it cannot."""
    short, long = np.sort(xyxy[:, 2:] - xyxy[:, :2], axis=1).T
    plain = (long >= Labels.SHORTEST) & (short >= Labels.THINNEST)
    reference = plain & ~cut if (plain & ~cut).any() else plain
    usual = np.percentile(long[reference], 50, method="lower") if plain.any() else 0.0
    aspect = np.percentile(long[reference] / short[reference], 80, method="lower") if plain.any() else 0.0
    # Side by side, the crops can be compared at once.
    apart = xyxy + crop[:, None] * 2 * np.ptp(xyxy)
    first, second = meeting(apart, apart)
    doubled = np.isin(
        range(len(xyxy)),
        first[(second < first) & (boxes.overlap(apart[first], apart[second]) > Labels.DOUBLED)],
    )
    holds = boxes.shared_area(apart[first], apart[second]) > 0.9 * boxes.area(apart[second])
    held = np.bincount(first[holds & (first != second)], minlength=len(xyxy))

    def fault(k: int) -> str | None:
        image = pyramids[crop[k]]
        if short[k] <= 0:
            return "outside the image or without area"
        if long[k] < Labels.SHORTEST:
            return f"tiny (under {Labels.SHORTEST:g} pixels long)"
        if short[k] < Labels.THINNEST or long[k] / short[k] > max(Labels.LONGEST_ASPECT, 2 * aspect):
            return "very thin"
        is_all = short[k] * long[k] > Verdict.FILLED * image.width * image.height
        if long[k] > Labels.GROUP_FACTOR * usual and (held[k] >= Labels.GROUP or is_all):
            return _GROUP
        if not 1 / Labels.ODD_FACTOR <= long[k] / usual <= Labels.ODD_FACTOR:
            return f"over {Labels.ODD_FACTOR:g} times longer or shorter than the usual {usual:.0f} pixels"
        around = image.window(xyxy[k] + (short[k] / 4 + 2) * np.array([-1, -1, 1, 1]))
        if not around.size or np.ptp(around, axis=(0, 1)).max() <= Labels.BLANK:
            return "on blank ground, where the image shows nothing"
        return _DOUBLED if doubled[k] else None

    return list(map(fault, range(len(xyxy))))


def aligned_poses(
    objects: Objects, labels: list[Label], pyramids: list[Pyramid], symmetry: Symmetry
) -> tuple[np.ndarray, float]:
    """Poses in which the whole objects agree with each other, and the roundness of their shape."""
    poses, order = boxes.as_oriented(objects.xyxy), np.argsort(objects.keys, kind="stable")
    waiting, anchors, roundness = order[objects.whole[order]], order[:0], []
    aspect = 1.0 if objects.from_point.all() else None  # A click says nothing of a shape.
    for batch in (waiting[chunk] for chunk in chunks(len(waiting), LatentAngles.AT_ONCE)):
        anchors = anchors[: LatentAngles.ANCHORS]
        rows = np.concatenate([anchors, batch])
        angles = np.where(np.arange(len(rows)) < len(anchors), poses[rows, 4], np.nan)
        images = [pyramids[index] for index in objects.crop[rows]]
        aligned = align([labels[row] for row in rows], images, symmetry, angles, aspect)
        poses[batch], aspect, anchors = aligned.poses[len(anchors) :], aligned.aspect, rows
        roundness.append(aligned.roundness)
    return poses, roundness[0]


def shape_of(poses: np.ndarray, roundness: float, scale_range: tuple[float, float] | None) -> Shape:
    small, typical, large = np.percentile(sizes(poses), [3, 50, 97])
    low, high = scale_range or Labels.SCALE_RANGE
    smallest = small * low / Labels.SIZE_ERROR
    largest = max(large * Labels.SIZE_ERROR, sizes(poses).max() / Labels.SCALE_RANGE[1]) * high
    return Shape(*map(float, (np.median(poses[:, 2] / poses[:, 3]), roundness, smallest, typical, largest)))
