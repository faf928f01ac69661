"""Ground that nobody has labelled yet: far from every label, and full of the same objects.

Learned as background, it would teach the model to find nothing. Ground that is far and empty still teaches.
"""

from dataclasses import replace

import numpy as np

from equisvm.detection.config import Unlabelled
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.geometry.matching import meeting
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import cut_into_tiles
from equisvm.detection.stages.calibrate import HeldOut
from equisvm.errors import some_of


class LabelLayout:
    """How the labels of a training set lie."""

    def __init__(self, data: TrainingSet) -> None:
        self._data = data
        self._labelled = [
            np.vstack(
                [data.objects.xyxy[data.objects.crop == crop], data.ignored[crop], data.crops[crop].others]
            )
            for crop in range(len(data.pyramids))
        ]
        self._neighbours = [_neighbours(centres(xyxy)) for xyxy in self._labelled]
        gaps = np.concatenate([distances[:, 0] for distances, _ in self._neighbours])
        self._gap = min(float(np.median(gaps)), Unlabelled.WIDEST_GAP * data.shape.typical_length)

    def among_labels(self) -> TrainingSet:
        """The data with no background but that among the labels, and what the user has marked as done."""
        done = [
            self._vouched(crop) if stated is None else stated for crop, stated in enumerate(self._data.done)
        ]
        return replace(self._data, done=list(done))

    def far_objects(self, held_out: HeldOut) -> HeldOut:
        """The detections far from the labels that score as objects do, if too many for look-alikes."""
        from scipy.spatial import KDTree

        data = self._data
        if not held_out.correct.any():
            return held_out[:0]
        bar = np.percentile(held_out.margins[held_out.correct], Unlabelled.PERCENTILE)
        found = held_out[held_out.alone & (held_out.margins >= bar)]
        is_far = np.zeros(len(found), bool)
        for crop in np.unique(found.crop).tolist():
            distances = KDTree(centres(self._labelled[crop])).query(centres(found.xyxy[found.crop == crop]))[
                0
            ]
            is_far[found.crop == crop] = (distances > Unlabelled.FAR * self._gap) & (data.done[crop] is None)
        found = found[is_far]
        in_crop = np.bincount(found.crop, minlength=len(data.pyramids))
        labels_a_crop = len(data.objects) / len(np.unique(data.objects.crop))
        are_many = len(found) >= max(Unlabelled.FEWEST, Unlabelled.SHARE * len(data.objects))
        is_full = in_crop >= max(Unlabelled.FEWEST, Unlabelled.SHARE * labels_a_crop)
        return found[are_many | is_full[found.crop]]

    def without_unlabelled(self, held_out: HeldOut) -> TrainingSet | None:
        """The data without the ground that these detections show to be unlabelled, if there is any.

        Just outside the labels only the likely objects are left out, since the labels alone enclose too few
        look-alikes. The few objects that stay in there do no harm.
        """
        data, unlabelled = self._data, self.far_objects(held_out)
        if not len(unlabelled):
            return None
        crops, done, ignored = np.unique(unlabelled.crop).tolist(), list(data.done), list(data.ignored)
        likely = held_out[held_out.alone & (held_out.margins >= _likely(held_out))]
        among = self.among_labels()
        for crop in crops:
            border = _squares(centres(self._labelled[crop]), Unlabelled.FAR * self._gap)
            done[crop] = np.vstack(
                [border, self._empty_blocks(crop, unlabelled.xyxy[unlabelled.crop == crop])]
            )
            xyxy = likely.xyxy[likely.crop == crop]
            ignored[crop] = np.vstack([ignored[crop], xyxy[~among.is_done(crop, xyxy)]])
        kept = replace(data, done=done, ignored=ignored)
        names = some_of(list(dict.fromkeys(data.crops[crop].name for crop in crops)))
        note = (
            "ground far from every label is full of the same objects, so it was not taken for background "
            f"({names}). Training used the ground around the labels, and that where it found no objects: "
            f"{_share_done(kept) / _share_done(data):.0%} of all. If those are look-alikes and nothing "
            "lacks a label, give --fully-labelled."
        )
        return replace(kept, notes=[*data.notes, note])

    def _empty_blocks(self, crop: int, unlabelled: np.ndarray) -> np.ndarray:
        pyramid, reach = self._data.pyramids[crop], Unlabelled.BLOCK * self._data.shape.typical_length
        blocks = np.array(
            [tile.bounds for tile in cut_into_tiles(pyramid.width, pyramid.height, int(reach / 2), 0)]
        )
        return np.delete(blocks, meeting(blocks, _squares(centres(unlabelled), reach))[0], axis=0)

    def _vouched(self, crop: int) -> np.ndarray:
        """Upright boxes around the labels of a crop, and between those that are neighbours."""
        xyxy, (distances, indices) = self._labelled[crop], self._neighbours[crop]
        middles, is_linked = centres(xyxy), distances < Unlabelled.LINK * self._gap
        ends = middles[np.nonzero(is_linked)[0]], middles[indices[is_linked]]
        around = _squares(middles, Unlabelled.REACH * self._gap)
        return np.vstack([xyxy, around, np.hstack([np.minimum(*ends), np.maximum(*ends)])])


def _squares(middles: np.ndarray, reach: float) -> np.ndarray:
    return np.hstack([middles - reach, middles + reach])


def _likely(held_out: HeldOut) -> float:
    """The margin from which a detection may well be an object."""
    labelled = np.percentile(held_out.margins[held_out.correct], Unlabelled.LIKELY_PERCENTILE)
    return float(labelled) - Unlabelled.LIKELY_BELOW


def _neighbours(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial import KDTree

    return KDTree(points).query(points, range(2, Unlabelled.NEIGHBOURS + 2))


def _share_done(data: TrainingSet) -> float:
    shares = np.stack(np.meshgrid(*[np.linspace(0.01, 0.99, 50)] * 2), axis=-1).reshape(-1, 2)
    extents = np.array([(pyramid.width, pyramid.height) for pyramid in data.pyramids])
    done = [data.is_done(crop, np.tile(shares * extent, 2)).mean() for crop, extent in enumerate(extents)]
    return float(np.average(done, weights=extents.prod(axis=1)))
