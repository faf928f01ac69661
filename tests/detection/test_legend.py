"""A drawn picture is a figure: its scale is true, and its colours can be told apart."""

from itertools import combinations

import cv2
import numpy as np
import pytest

from equisvm.detection.drawing import legend
from equisvm.detection.drawing.overlay import Overlay
from equisvm.images.image import open_image
from equisvm.io.dataset import CLASS_COLOURS, Annotation, Dataset, LabelledImage

# Machado, Oliveira and Fernandes (2009), on linear RGB.
SIGHTS = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


@pytest.mark.parametrize("sight", SIGHTS.values(), ids=SIGHTS)
def test_colour_blind_readers_can_tell_the_classes_apart(sight):
    seen = (np.divide(CLASS_COLOURS, 255) ** 2.2 @ np.transpose(sight)).clip(0, 1)
    colours = cv2.cvtColor(seen[None].astype(np.float32), cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(one - other) for one, other in combinations(colours, 2)) > 12


@pytest.mark.parametrize(
    ("zoom", "metres_per_pixel", "pixels"), [(1, 0.25e-6, 80), (0.5, 0.1, 100), (1, None, 100)]
)
def test_the_scale_bar_has_a_round_length(zoom, metres_per_pixel, pixels):
    """They are 20 µm, 20 m and 100 pixels."""
    is_dark = (legend.scale_bar(640, zoom, metres_per_pixel) < 100).all(axis=2)
    _, _, parts, _ = cv2.connectedComponentsWithStats(is_dark.astype(np.uint8))
    assert parts[1:, cv2.CC_STAT_WIDTH].max() == pixels


def test_a_class_keeps_its_colour_and_no_text_covers_the_image():
    car = Annotation("car", (40, 40, 140, 140), score=0.9)
    image = LabelledImage.of(open_image(np.zeros((200, 300, 3), np.uint8))).with_marks([car])
    picture = Overlay(Dataset((image,), ("car",)), colour_order=("van", "car")).draw(image)
    is_coloured = (picture == CLASS_COLOURS[1]).all(axis=2)
    assert is_coloured[:200].any() and is_coloured[200:].any()
    rows, columns = np.nonzero(picture[:200].any(axis=2))
    assert (np.abs(np.maximum(np.abs(rows - 90), np.abs(columns - 90)) - 50) <= 4).all()
