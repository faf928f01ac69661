"""Whether photographs show the same ground, judged by where they were taken."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import PIL.Image
from PIL import ExifTags

from equisvm.errors import some_of
from equisvm.files import archives
from equisvm.images.image import Image

_EARTH_RADIUS = 6_371_000.0
_HEIGHT = re.compile(rb"(?:RelativeAltitude|AboveGroundAltitude)(?:=[\"']|>)\+?(\d+\.?\d*)(?:/([1-9]\d*))?")
_HEADER_BYTES = 1 << 18
# Where the file does not say: a low survey flight, in metres, with a drone's usual lens, in mm on 35 mm film.
_USUAL_HEIGHT, _USUAL_FOCAL_LENGTH = 50.0, 24.0
_FILM_SHORT_SIDE = 24.0


def overlapping_photographs(images: Iterable[Image]) -> list[Path]:
    """Those that lie nearer to another than the short side of the ground that they show."""
    taken = {Path(image.name): image.gps for image in images if image.gps and not image.is_georeferenced}
    if len(taken) < 2:
        return []
    from scipy.spatial import KDTree

    north, east = np.radians(list(taken.values())).T
    places = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    distances, nearest = (each[:, 1] for each in KDTree(places).query(places, k=2))
    sides = np.array([_ground_side(path) for path in taken])
    overlaps = distances * _EARTH_RADIUS < (sides + sides[nearest]) / 2
    return [path for path, overlap in zip(taken, overlaps, strict=True) if overlap]


def describe_overlap(overlapping: list[Path]) -> str:
    """Why there is no total, and how to get one."""
    names = some_of([path.as_posix() for path in overlapping])
    return (
        f"{len(overlapping):,} photographs overlap, by their EXIF positions ({names}), so a total would "
        "count objects several times. Stitch them into a mosaic and search that, or name only photographs "
        "that lie apart. If they show different things, as dishes on one bench do, give --distinct-photos."
    )


def _ground_side(path: Path) -> float:
    """In metres. Drones write their height above the ground in XMP; EXIF has only that above the sea."""
    with archives.opened(path) as file:
        stated = _HEIGHT.search(file.read(_HEADER_BYTES))
    height = float(stated[1]) / float(stated[2] or 1) if stated else _USUAL_HEIGHT
    return height * _FILM_SHORT_SIDE / (_focal_length(path) or _USUAL_FOCAL_LENGTH)


def _focal_length(path: Path) -> float:
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path) as image:
            return float(image.getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm])
    except Exception:  # Damaged EXIF counts as none, as it does in a viewer.
        return 0.0
