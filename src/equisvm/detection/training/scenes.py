"""Reading the chosen pieces, with their labels, as scenes for the stages."""

from dataclasses import replace
from itertools import chain, groupby

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection import coverage
from equisvm.detection.stages.scene import Label, Scene
from equisvm.detection.tiles import Frame
from equisvm.detection.training.pieces import Piece
from equisvm.io.images.values import ValueMapping, View

# A thread holds a whole decoded photograph, so this bounds memory on a machine of many cores.
_MOST_READERS = 4


def read_scenes(pieces: list[Piece], values: ValueMapping, threads: int) -> list[tuple[Piece, Scene]]:
    """A piece without any data gives no scene."""

    def read_image(group: list[Piece]) -> list[tuple[Piece, Scene]]:
        view = values.open(group[0].objects.image.labelled.source)
        scenes = ((piece, _scene(piece, view)) for piece in group)
        return [(piece, scene) for piece, scene in scenes if scene.valid is None or scene.valid.any()]

    groups = (list(group) for _, group in groupby(pieces, key=lambda piece: piece.objects))
    return list(chain.from_iterable(map_in_threads(read_image, groups, min(threads, _MOST_READERS))))


def _scene(piece: Piece, view: View) -> Scene:
    objects, tile = piece.objects, piece.tile
    frame = Frame(tile.window, objects.image.zoom)
    pixels, valid = view.read(tile.window, frame.size)
    if objects.image.regions is not None:
        labelled = coverage.mask(objects.image.regions, tile, frame.size)
        valid = labelled if valid is None else valid & labelled
    is_example = _whole_examples(piece)
    ignored = np.vstack([objects.ignored, objects.xyxy[~is_example]])
    return Scene(
        objects.image.labelled.name,
        pixels,
        [_moved(objects.labels[index], frame) for index in np.flatnonzero(is_example)],
        frame.boxes_in(ignored[coverage.meets(ignored, tile.bounds)]),
        valid,
        origin=(tile.window.left, tile.window.top),
    )


def _whole_examples(piece: Piece) -> np.ndarray:
    """Which examples belong to the piece and are cut by no edge but the image's own."""
    image, window = piece.objects.image, piece.tile.bounds
    visible = piece.objects.xyxy[piece.owned].clip(0, (image.width, image.height) * 2)
    whole = np.zeros(len(piece.objects.labels), dtype=bool)
    whole[piece.owned] = ((visible[:, :2] >= window[:2]) & (visible[:, 2:] <= window[2:])).all(axis=1)
    return whole


def _moved(label: Label, frame: Frame) -> Label:
    return replace(
        label,
        xyxy=frame.boxes_in(label.xyxy),
        oriented=None if label.oriented is None else frame.oriented_in(label.oriented),
        polygon=None if label.polygon is None else frame.points_in(label.polygon),
    )
