"""A sheet of places in images, each with its surroundings."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from equisvm import boxes
from equisvm.detection.data.annotated import Sighting
from equisvm.detection.drawing import marks, sheets
from equisvm.detection.drawing.overlay import open_to_show
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.geometry.tiles import Frame
from equisvm.images.bands import Bands
from equisvm.images.display import for_display
from equisvm.images.raster import Raster, Window

MOST_PLACES = 48


def sheet_of_close_ups(
    title: str, places: Sequence[Sighting], bands: Bands | None, colour: marks.Colour = marks.WHITE
) -> np.ndarray:
    shown = places[:MOST_PLACES]
    pictures: dict[Sighting, np.ndarray] = {}
    by_image = sorted(shown, key=lambda place: place.image.name)
    for image, group in groupby(by_image, key=lambda place: place.image):
        raster = open_to_show(image.source, bands)
        pictures |= {place: close_up(raster, place.xyxy, colour) for place in group}
    count = f"{len(places):,}" if len(shown) == len(places) else f"the worst {len(shown)} of {len(places):,}"
    return sheets.sheet(
        f"{title} ({count})", [pictures[place] for place in shown], list(map(_caption, shown))
    )


def close_up(raster: Raster, xyxy: np.ndarray, colour: marks.Colour) -> np.ndarray:
    size = np.array([raster.width, raster.height])
    sides = np.minimum(max(16, round(2.2 * (xyxy[2:] - xyxy[:2]).max())), size)
    corner = np.rint(centres(xyxy) - sides / 2).clip(0, size - sides).astype(int)
    window = Window(*corner.tolist(), *sides.tolist())
    frame = Frame(window, sheets.CELL / sides.max())
    picture = np.ascontiguousarray(for_display(raster, window, frame.size))
    corners = boxes.upright_corners(frame.boxes_in(xyxy))
    marks.edged_outline(picture, corners, colour)
    return picture


def _caption(place: Sighting) -> list[str]:
    return [f"{place.label} {place.score:.2f}", place.image.name, place.position]
