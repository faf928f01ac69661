"""Drawn aerial scenes: cars at every angle, among things of their size and colour."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from equisvm import boxes
from equisvm.io.replacing import Writer
from equisvm.io.spreadsheet import write_rows

LABEL, TABLE = "car", "labels.csv"
SCENES = Writer("the demo's scenes")

_PAINTS = np.array(
    [(236, 236, 232), (188, 192, 198), (178, 44, 40), (46, 82, 160), (72, 76, 82), (214, 180, 62)]
)
_GLASS = (26, 34, 44)
_ROUNDED = np.array(
    [
        (-0.5, -0.3),
        (-0.44, -0.5),
        (0.38, -0.5),
        (0.5, -0.26),
        (0.5, 0.26),
        (0.38, 0.5),
        (-0.44, 0.5),
        (-0.5, 0.3),
    ]
)
_WINDSCREEN = np.array([(0.08, -0.34), (0.25, -0.42), (0.28, 0.0), (0.25, 0.42), (0.08, 0.34)])
_REAR_WINDOW = np.array([(-0.38, -0.37), (-0.27, -0.32), (-0.27, 0.32), (-0.38, 0.37)])
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class DrawnScene:
    pixels: np.ndarray
    """(height, width, 3) uint8 RGB."""
    oriented: np.ndarray
    """(n, 5) the cars."""

    @property
    def xyxy(self) -> np.ndarray:
        return boxes.enclosing(boxes.corners(self.oriented))


def draw_scene(
    seed: int, width: int = 640, height: int = 480, cars: int = 10, car_length: float = 44.0
) -> DrawnScene:
    """The same seed gives the same scene. One that is too crowded holds fewer cars than were asked for."""
    random = np.random.default_rng(seed)
    canvas = _ground(random, width, height, car_length)
    places = _free_places(random, width, height, 3 * cars, car_length)
    decoys = (_container, _shed, _bush, _parking_bay)
    for index, place in enumerate(places[cars:]):
        decoys[index % len(decoys)](canvas, place, random)
    for place in places[:cars]:
        _car(canvas, place, random)
    exposed = cv2.GaussianBlur(canvas, (0, 0), 0.7) * np.float32(random.uniform(0.85, 1.1))
    noisy = exposed + 4 * random.standard_normal(canvas.shape, dtype=np.float32)
    return DrawnScene(noisy.clip(0, 255).astype(np.uint8), boxes.normalised(places[:cars]))


def scene_name(seed: int) -> str:
    return f"scene-{seed}.png"


def save_scenes(folder: Path, seeds: Iterable[int], overwrite: bool = False, **keywords: Any) -> None:
    """Write scenes as a labelled folder: PNG images, and upright boxes in labels.csv."""
    rows = []
    with replace(SCENES, overwrite=overwrite).folder(folder) as draft:
        for seed in seeds:
            scene, name = draw_scene(seed, **keywords), scene_name(seed)
            Image.fromarray(scene.pixels).save(draft / name, compress_level=1)
            rows += [[name, LABEL, *box] for box in scene.xyxy.round(1).tolist()]
        write_rows(draft / TABLE, ["image", "label", "xmin", "ymin", "xmax", "ymax"], rows)


def _ground(random: np.random.Generator, width: int, height: int, car_length: float) -> np.ndarray:
    def blotches(size: float) -> np.ndarray:
        coarse = random.standard_normal((int(height / size) + 2, int(width / size) + 2), dtype=np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]

    grass, gravel = np.array([(98, 122, 84), (146, 138, 122)], dtype=np.float32)
    share = (0.5 + 0.6 * blotches(3 * car_length)).clip(0, 1)
    canvas = (grass + share * (gravel - grass) + 5 * blotches(car_length / 7)).astype(np.uint8)
    for _ in range(2):
        centre = random.uniform(0.2, 0.8, 2) * (width, height)
        road = np.array([*centre, 2 * (width + height), 1.8 * car_length, random.uniform(0, 180)])
        _fill(canvas, road, _rectangle(-0.5, 0.5), (108, 108, 112))
        dash = 0.5 * car_length / road[2]
        for start in np.arange(-0.5, 0.5, 2 * dash):
            _fill(canvas, road, _rectangle(start, start + dash, 0.015), (222, 222, 214))
    return canvas


def _free_places(
    random: np.random.Generator, width: int, height: int, count: int, car_length: float
) -> np.ndarray:
    """Up to `count` boxes that lie inside the image and do not overlap, with angles in [0, 360)."""
    places = np.empty((0, 5))
    border = 0.65 * car_length
    for _ in range(20 * count if min(width, height) > 2 * border else 0):
        centre = random.uniform(border, (width - border, height - border))
        if (np.linalg.norm(places[:, :2] - centre, axis=1) > 1.25 * car_length).all():
            length = car_length * random.uniform(0.88, 1.12)
            place = [*centre, length, length * random.uniform(0.42, 0.48), random.uniform(0, 360)]
            places = np.vstack([places, place])
        if len(places) == count:
            break
    return places


def _car(canvas: np.ndarray, place: np.ndarray, random: np.random.Generator) -> None:
    paint = _paint(random)
    _solid(canvas, place, _ROUNDED, paint)
    _fill(canvas, place, _rectangle(-0.27, 0.08, 0.33), paint + 16)
    _fill(canvas, place, _WINDSCREEN, _GLASS)
    _fill(canvas, place, _REAR_WINDOW, _GLASS)


def _container(canvas: np.ndarray, place: np.ndarray, random: np.random.Generator) -> None:
    paint = _paint(random)
    _solid(canvas, place, _rectangle(-0.5, 0.5), paint)
    for rib in np.linspace(-0.4, 0.36, random.integers(3, 8)):
        _fill(canvas, place, _rectangle(rib, rib + 0.03, 0.45), 0.7 * paint)


def _shed(canvas: np.ndarray, place: np.ndarray, random: np.random.Generator) -> None:
    """A pitched roof with a skylight, which is much like a windscreen."""
    paint, eaves, skylight = _paint(random), random.uniform(0.6, 0.8), random.uniform(-0.3, 0.15)
    _solid(canvas, place, _rectangle(-0.5, 0.5, eaves), paint)
    _fill(canvas, place, boxes.upright_corners([-0.5, 0, 0.5, eaves]), 0.7 * paint)
    _fill(canvas, place, boxes.upright_corners([skylight, 0.1 - eaves, skylight + 0.16, -0.1]), _GLASS)


def _bush(canvas: np.ndarray, place: np.ndarray, random: np.random.Generator) -> None:
    turns = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    outline = np.column_stack([np.cos(turns), 1.5 * np.sin(turns)]) * random.uniform(0.3, 0.5, (14, 1))
    _solid(canvas, place, outline, (48, 84, 46))
    _fill(canvas, place, 0.55 * outline[::-1], (68, 108, 58))


def _parking_bay(canvas: np.ndarray, place: np.ndarray, random: np.random.Generator) -> None:
    _fill(canvas, place, _rectangle(-0.52, 0.52, 0.6), (226, 226, 220))
    _fill(canvas, place, _rectangle(-0.47, 0.52, 0.5), np.full(3, random.uniform(90, 120)))


def _paint(random: np.random.Generator) -> np.ndarray:
    return random.choice(_PAINTS) + random.uniform(-10, 10, 3)


def _rectangle(start: float, stop: float, half_width: float = 0.5) -> np.ndarray:
    return boxes.upright_corners([start, -half_width, stop, half_width])


def _solid(canvas: np.ndarray, place: np.ndarray, outline: np.ndarray, colour: tuple | np.ndarray) -> None:
    """A shape with the shadow that it casts, which falls the same way whatever its angle."""
    shadow = place + place[2] * np.array([0.04, 0.05, 0, 0, 0])
    _fill(canvas, shadow, outline, (62, 66, 62))
    _fill(canvas, place, outline, colour)


def _fill(canvas: np.ndarray, place: np.ndarray, outline: np.ndarray, colour: tuple | np.ndarray) -> None:
    """Paint a polygon whose coordinates are fractions of the length and width of the box `place`."""
    back_left, front_left, _, back_right = boxes.corners(place)
    points = place[:2] + outline @ np.array([front_left - back_left, back_right - back_left])
    # OpenCV counts from the centre of the first pixel.
    fixed = np.rint((points - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(canvas, [fixed], np.clip(colour, 0, 255).tolist(), cv2.LINE_AA, _SUBPIXEL_BITS)
