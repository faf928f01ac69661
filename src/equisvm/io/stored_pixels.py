"""ImageJ, QuPath, napari and Cellpose show a TIFF as it is stored, whatever its orientation tag says."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from equisvm import boxes
from equisvm.images import exif
from equisvm.images.image import Image
from equisvm.io.dataset import Annotation, Point

Mark = TypeVar("Mark", bound=Annotation | Point)


def is_turned(image: Image | None) -> bool:
    """Whether those tools see other pixels than we do."""
    return image is not None and image.series[0].orientation != 1 and ".tif" in image.files[0].suffix.lower()


def size_in_tools(image: Image, series: int) -> tuple[int, int]:
    own = image.series[series]
    return own.stored_size if is_turned(image) else (own.width, own.height)


def to_stored(mark: Mark, image: Image) -> Mark:
    return _moved(mark, _matrix(mark, image))


def to_shown(mark: Mark, image: Image) -> Mark:
    return _moved(mark, np.linalg.inv(_matrix(mark, image)))


def _matrix(mark: Annotation | Point, image: Image) -> np.ndarray:
    series = image.series[mark.plane.series if mark.plane else 0]
    return exif.to_stored(series.width, series.height, series.orientation)


def _moved(mark: Mark, matrix: np.ndarray) -> Mark:
    def move(points: np.ndarray) -> np.ndarray:
        return points @ matrix[:2, :2].T + matrix[:2, 2]

    xyxy = tuple(boxes.enclosing(move(np.reshape(mark.xyxy, (2, 2)))).tolist())
    if isinstance(mark, Point):
        return replace(mark, x=xyxy[0], y=xyxy[1])
    assert isinstance(mark, Annotation)
    oriented = mark.oriented and tuple(boxes.least_rectangle(move(boxes.corners(mark.oriented))).tolist())
    return replace(
        mark, xyxy=xyxy, oriented=oriented, polygon=None if mark.polygon is None else move(mark.polygon)
    )
