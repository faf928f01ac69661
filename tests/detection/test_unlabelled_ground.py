"""Ground that nobody has labelled yet is no background, and empty ground is."""

import warnings

import numpy as np
import pytest

from equisvm import Detector
from equisvm.demo_scenes import draw_scene

NOTHING = np.empty((0, 4))


def test_a_mosaic_that_is_labelled_in_one_corner():
    scenes = [draw_scene(seed) for seed in range(9)]
    mosaic = np.vstack([np.hstack([scene.pixels for scene in scenes[row::3]]) for row in range(3)])
    with pytest.warns(UserWarning, match=r"not taken for background .*image 0.*: \d+% of all"):
        detector = Detector(method="template").fit([mosaic], [scenes[0].xyxy])
    assert len(detector.detect(mosaic)) == pytest.approx(90, abs=9)


def test_images_that_nobody_has_reached_are_left_out_and_empty_ones_are_kept():
    scenes = [draw_scene(0), draw_scene(1), draw_scene(2, cars=0), draw_scene(3), draw_scene(4)]
    boxes = [scenes[0].xyxy, scenes[1].xyxy, NOTHING, NOTHING, NOTHING]
    with pytest.warns(UserWarning, match=r"not taken for background \(image 3; image 4\)"):
        detector = Detector(method="template").fit([scene.pixels for scene in scenes], boxes)
    assert len(detector.detect(draw_scene(100).pixels)) == 10


@pytest.mark.parametrize(("cars", "options"), [(0, {}), (10, {"fully_labelled": True})])
def test_other_ground_is_background(cars, options):
    scenes = [draw_scene(0), draw_scene(1, cars=cars), draw_scene(2, cars=cars)]
    with warnings.catch_warnings(record=True, action="always") as said:
        Detector(method="template", **options).fit(
            [each.pixels for each in scenes], [scenes[0].xyxy, NOTHING, NOTHING]
        )
    assert not any("not taken for background" in str(each.message) for each in said)
