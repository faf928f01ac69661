"""All that was searched, and all that was found there."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from equisvm import boxes
from equisvm.detection.drawing.marks import class_colours
from equisvm.images.scale import Units
from equisvm.io.group_table import Member


@dataclass(frozen=True)
class Image:
    path: Path
    name: str
    """The path as it was given, without the folders above all the images if that was absolute."""
    width: int
    height: int
    metres_per_pixel: float | None = None


@dataclass(frozen=True, eq=False)
class Found:
    """One row a detection, whatever its score."""

    image: np.ndarray
    label: np.ndarray
    """Indices into the classes."""
    score: np.ndarray
    """NaN where the file has none."""
    xyxy: np.ndarray
    """A point is a box of no size."""
    measures: dict[str, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: np.ndarray) -> "Found":
        measures = {name: values[rows] for name, values in self.measures.items()}
        return Found(self.image[rows], self.label[rows], self.score[rows], self.xyxy[rows], measures)

    @classmethod
    def joined(cls, parts: list["Found"]) -> "Found":
        names = dict.fromkeys(name for part in parts for name in part.measures)
        measures = {
            name: np.concatenate([part.measures.get(name, np.full(len(part), np.nan)) for part in parts])
            for name in names
        }
        image, label, score, xyxy = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("image", "label", "score", "xyxy")
        )
        return cls(image, label, score, xyxy, measures)

    @cached_property
    def centres(self) -> np.ndarray:
        return (self.xyxy[:, :2] + self.xyxy[:, 2:]) / 2

    @cached_property
    def lengths(self) -> np.ndarray:
        return (self.xyxy[:, 2:] - self.xyxy[:, :2]).max(axis=1)


@dataclass(frozen=True, eq=False)
class Survey:
    """A zone is the ground that lies in one set of the region's polygons. With no region there is one."""

    images: tuple[Image, ...]
    classes: tuple[str, ...]
    threshold: float
    polygons: tuple[str, ...]
    zones: tuple[tuple[int, ...], ...]
    searched: np.ndarray
    """(k, 6) rectangles that do not overlap: image, zone, xmin, ymin, xmax, ymax."""
    found: Found
    zone_of_found: np.ndarray
    groups: tuple[str, ...] = ()
    members: dict[tuple[int, int], Member] = field(default_factory=dict)
    """For an image and a zone. Ground that is in no group is left out."""
    colour_order: tuple[str, ...] = ()
    """The classes as the detector knew them, so that each keeps its colour where only some are counted."""
    odd_places: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """(k, 3) image, x, y: nothing was detected there, yet it looks unlike the empty ground."""

    @cached_property
    def is_detected(self) -> np.ndarray:
        """Which rows of `found` count. The others are weaker candidates, which only guide the audit."""
        return ~(self.found.score < self.threshold)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([(image.width, image.height) for image in self.images])

    @cached_property
    def scales(self) -> np.ndarray | None:
        """The side of each image's pixels in metres, if all are known."""
        sides = [image.metres_per_pixel for image in self.images]
        return None if None in sides else np.array(sides)

    @cached_property
    def pixels(self) -> np.ndarray:
        """The searched area of each image."""
        areas = boxes.area(self.searched[:, 2:].astype(float))
        return np.bincount(self.searched[:, 0], areas, len(self.images))

    def areas(self) -> dict[str, float]:
        """The searched area in pixels, and in the unit that suits the scale."""
        if self.scales is None:
            return {"px": float(self.pixels.sum())}
        units = Units.of(self.scales[0])
        return {
            "px": float(self.pixels.sum()),
            units.area: float(self.pixels @ self.scales**2 / units.square_metres),
        }

    @cached_property
    def replicates(self) -> dict[str, dict[str, int]]:
        """For each group, the number of each of its replicates."""
        numbers: dict[str, dict[str, int]] = {group: {} for group in self.groups}
        for group, replicate in self.members.values():
            numbers[group].setdefault(replicate, len(numbers[group]))
        return numbers

    def pieces(self, image: np.ndarray, zone: np.ndarray) -> tuple[list[tuple[int, int]], np.ndarray]:
        """The distinct pairs of an image and a zone, and the index of each given pair among them."""
        keys, piece_of = np.unique(image * len(self.zones) + zone, return_inverse=True)
        return [divmod(key, len(self.zones)) for key in keys.tolist()], piece_of

    def members_at(self, image: np.ndarray, zone: np.ndarray) -> np.ndarray:
        """(2, k) the numbers of the group, and of the replicate in it. They are -1 for none."""
        pieces, piece_of = self.pieces(image, zone)
        numbers = [
            (self.groups.index(each.group), self.replicates[each.group][each.replicate]) if each else (-1, -1)
            for each in map(self.members.get, pieces)
        ]
        return np.array(numbers).T[:, piece_of]

    def colour_of(self, label: int) -> tuple[int, int, int]:
        return class_colours([*self.colour_order, *self.classes])[self.classes[label]]

    def zone_name(self, zone: int) -> str:
        return " and ".join(self.polygons[polygon] for polygon in self.zones[zone])

    def piece_name(self, image: int, zone: int) -> str:
        return " on ".join(filter(None, [self.zone_name(zone), self.images[image].name]))

    def zones_in(self, polygon: int) -> list[int]:
        return [zone for zone, polygons in enumerate(self.zones) if polygon in polygons]
