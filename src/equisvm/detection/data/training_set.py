"""The crops and objects that every stage learns from, and what each region of them is."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from equisvm import boxes
from equisvm._threads import map_in_threads
from equisvm.detection.config import Objective
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.examples import Label
from equisvm.detection.data.objects import Objects, aligned_poses, shape_of, sort_labels
from equisvm.detection.geometry.matching import greatest, meeting
from equisvm.detection.geometry.overlaps import rotated_overlaps
from equisvm.detection.geometry.pyramid import Patches, Pyramid
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.geometry.similarities import centres, frames, upright
from equisvm.detection.geometry.symmetry import Symmetry
from equisvm.detection.options import Options
from equisvm.detection.table import Table, chunks

BACKGROUND, UNUSED = -1, -2


@dataclass(frozen=True)
class Rois(Table):
    """Regions of interest: poses in the crops."""

    crop: np.ndarray
    poses: np.ndarray
    owner: np.ndarray
    """The object that each is a copy of, or BACKGROUND, or UNUSED."""

    @property
    def rois(self) -> "Rois":
        """Without the columns that a subclass adds."""
        return Rois(self.crop, self.poses, self.owner)


SomeRois = TypeVar("SomeRois", bound=Rois)


@dataclass(frozen=True)
class TrainingSet:
    crops: list[Crop]
    pyramids: list[Pyramid]
    objects: Objects
    labels: list[Label]
    """That of each object."""
    ignored: list[np.ndarray]
    """For each crop, the upright boxes that are neither examples nor background."""
    done: list[np.ndarray | None]
    """For each crop, the upright boxes outside which nothing is background."""
    notes: list[str]
    shape: Shape
    options: Options
    n_jobs: int | None

    @classmethod
    def of(cls, crops: list[Crop], options: Options, n_jobs: int | None, earlier: Self | None = None) -> Self:
        """Crops whose pixels an `earlier` set had keep their pyramids. The objects are not yet `aligned`."""
        known = (
            {}
            if earlier is None
            else {
                id(crop.pixels): pyramid
                for crop, pyramid in zip(earlier.crops, earlier.pyramids, strict=True)
            }
        )
        pyramids = [known.get(id(crop.pixels)) or Pyramid(crop.pixels, crop.valid) for crop in crops]
        objects, labels, ignored, notes = sort_labels(crops, pyramids)
        shape = shape_of(objects.poses[objects.whole], 1.0, options.scale_range)
        done = [crop.done for crop in crops]
        return cls(crops, pyramids, objects, labels, ignored, done, notes, shape, options, n_jobs)

    def aligned(self) -> Self:
        """With the latent angles, and the shape that they show."""
        poses, roundness = aligned_poses(self.objects, self.labels, self.pyramids, self.symmetry)
        shape = shape_of(poses[self.objects.whole], roundness, self.options.scale_range)
        return replace(self, objects=replace(self.objects, poses=poses), shape=shape)

    @property
    def symmetry(self) -> Symmetry:
        return Symmetry(self.options.max_rotation, self.options.mirror)

    @property
    def seed(self) -> int:
        return self.options.seed

    @property
    def has_background(self) -> bool:
        """Whether some area is done. The middle of a rejected proposal is too small to be one."""
        labelled = np.vstack([self.objects.xyxy, *(crop.others for crop in self.crops)])
        largest = boxes.area(labelled).max()
        return any(areas is None or (boxes.area(areas) >= largest).any() for areas in self.done)

    def ignoring(self, crop: np.ndarray, xyxy: np.ndarray) -> Self:
        return replace(
            self, ignored=[np.vstack([before, xyxy[crop == i]]) for i, before in enumerate(self.ignored)]
        )

    @property
    def channels(self) -> int:
        return self.pyramids[0].channels

    @property
    def has_points_only(self) -> bool:
        return bool(self.objects.from_point.all())

    def count(self, least: int, each: int, most: int) -> int:
        """A number that grows with the objects."""
        return min(least + each * len(self.objects), most)

    def random(self, purpose: str, key: int = 0) -> np.random.Generator:
        """A stream that depends on the seed, its purpose and the key, and on no other draw."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), key])

    def describe(self, rois: SomeRois, function: Callable[[Pyramid, SomeRois], np.ndarray]) -> np.ndarray:
        """Call the function on chunks of each crop's rows, and give its results in the order of the rows."""
        groups = [np.flatnonzero(rois.crop == index) for index in np.unique(rois.crop)]
        jobs = [rows[chunk] for rows in groups for chunk in chunks(len(rows))]
        empty = function(self.pyramids[0], rois[:0])
        results = np.empty((len(rois), *empty.shape[1:]), empty.dtype)
        parts = map_in_threads(lambda r: function(self.pyramids[rois.crop[r[0]]], rois[r]), jobs, self.n_jobs)
        for rows, part in zip(jobs, parts, strict=True):
            results[rows] = part
        return results

    def look(self, rois: Rois, function: Callable[[Patches], np.ndarray]) -> np.ndarray:
        """What the function makes of the patch that lies along each pose."""
        size, grid = self.shape.size_in_patch, self.shape.patch_cells
        return self.describe(
            rois, lambda image, part: function(image.patches(frames(part.poses, size), grid))
        )

    def assign(self, crop: np.ndarray, poses: np.ndarray) -> Rois:
        """Which object each pose has found, if any."""
        owner = np.full(len(crop), BACKGROUND)
        for index in np.unique(crop):
            rows, known = np.flatnonzero(crop == index), np.flatnonzero(self.objects.crop == index)
            xyxy = self.boxes(index, poses[rows])
            ours, theirs = meeting(xyxy, self.objects.xyxy[known])
            met = self.objects[known[theirs]]
            overlaps = boxes.overlap(xyxy[ours], met.xyxy)
            if self.shape.is_long:
                # The upright boxes of neighbours in a slanting row overlap, though they do not.
                overlaps[met.whole] = rotated_overlaps(poses[rows[ours[met.whole]]], met.poses[met.whole])
            best = greatest(len(rows), ours, overlaps)
            owner[rows[(best >= Objective.WRONG) | self.is_ignored(index, xyxy)]] = UNUSED
            found = (overlaps == best[ours]) & (overlaps >= Objective.RIGHT)
            owner[rows[ours[found]]] = known[theirs[found]]
        return Rois(crop, poses, owner)

    def boxes(self, crop: int, poses: np.ndarray) -> np.ndarray:
        return self.pyramids[crop].clipped(upright(poses, self.shape.roundness))

    def is_ignored(self, crop: int, xyxy: np.ndarray) -> np.ndarray:
        """Whether each upright box lies where nothing is known to be background."""
        ours, theirs = meeting(xyxy, self.ignored[crop])
        first, second = xyxy[ours], self.ignored[crop][theirs]
        smaller = np.minimum(boxes.area(first), boxes.area(second))
        ignored = ours[boxes.shared_area(first, second) > Objective.IGNORED_SHARE * smaller]
        return np.isin(np.arange(len(xyxy)), ignored) | ~self.is_done(crop, xyxy)

    def is_done(self, crop: int, xyxy: np.ndarray) -> np.ndarray:
        """Whether the centre of each upright box lies where every object is labelled."""
        if (done := self.done[crop]) is None:
            return np.ones(len(xyxy), bool)
        return np.isin(np.arange(len(xyxy)), meeting(np.tile(centres(xyxy), 2), done)[0])
