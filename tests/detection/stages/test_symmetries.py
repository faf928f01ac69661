from functools import cache

import numpy as np
import pytest
from glyph_scenes import AIRCRAFT, BAR, TREE, ZED, glyph_scene, glyph_scenes, judge, train

from equisvm import boxes
from equisvm.detection import config
from equisvm.detection.geometry.pyramid import Pyramid

LEVEL = (0, 0)


@cache
def level_bars():
    return train(glyph_scenes(range(2), BAR, LEVEL)).finder


@pytest.mark.parametrize("labels", ["upright", "polygons"])
def test_a_cross_shaped_object_is_found_at_any_angle(labels):
    model = train(glyph_scenes(range(2), AIRCRAFT, labels=labels)).finder
    assert judge(model, glyph_scenes(range(10, 14), AIRCRAFT)).f1 > 0.9


def test_level_objects_teach_every_angle_and_only_through_the_transformations(monkeypatch):
    slanting = glyph_scenes(range(10, 13), BAR, (25, 65))
    assert judge(level_bars(), slanting).f1 > 0.95
    monkeypatch.setattr(config.CopySettings, "TRANSFORMED", False)
    plain = train(glyph_scenes(range(2), BAR, LEVEL)).finder
    assert judge(plain, slanting).f1 < 0.5


def test_upright_labels_give_angles():
    model = train(glyph_scenes(range(2), BAR)).finder
    scene, angles = glyph_scene(10, BAR, grid=(5, 5))
    found = model.detect(Pyramid(scene.pixels), 0.5)
    nearest = boxes.overlap(np.array([label.xyxy for label in scene.labels])[:, None], found.xyxy).argmax(1)
    assert np.abs((found.oriented[nearest, 4] - angles + 90) % 180 - 90).max() < 5


@pytest.mark.parametrize("move", [np.rot90, np.fliplr])
def test_a_quarter_turn_or_a_mirror_keeps_the_scores(move):
    pixels = glyph_scene(10, BAR)[0].pixels
    own, moved = (
        level_bars().detect(Pyramid(each), 0.5) for each in (pixels, np.ascontiguousarray(move(pixels)))
    )
    assert len(own.scores) == 6
    np.testing.assert_allclose(moved.scores, own.scores, atol=0.01)


@pytest.mark.parametrize(("mirror", "recall"), [(True, 1), (False, 0)])
def test_a_mirror_image_is_an_object_unless_told_otherwise(mirror, recall):
    left_handed = ZED * [1, -1]
    others = {} if mirror else {"others": left_handed}
    model = train(glyph_scenes(range(3), ZED, labels="polygons", **others), mirror=mirror).finder
    assert judge(model, glyph_scenes([10, 11], ZED)).recall > 0.9
    assert judge(model, glyph_scenes([10, 11], left_handed)).recall == pytest.approx(recall, abs=0.1)


def test_a_limit_on_rotation_tells_an_object_from_itself_upside_down():
    model = train(glyph_scenes(range(2), TREE, LEVEL, others=-TREE), max_rotation=25).finder
    assert judge(model, glyph_scenes(range(10, 13), TREE, (-20, 20), others=-TREE)).ap > 0.95


def test_a_scale_range_reaches_sizes_that_were_not_labelled():
    large = glyph_scenes([10, 11], BAR, length=72)
    model = train(glyph_scenes(range(2), BAR, LEVEL), scale_range=(0.8, 2.2)).finder
    assert judge(model, large).recall == 1
    assert judge(model, large).ap > 0.95
    assert judge(level_bars(), large).recall < 0.3


def test_the_scan_alone_finds_turned_objects():
    model = train(glyph_scenes(range(2), AIRCRAFT), scan_only=True).finder
    assert model.describe()["stages"] == "scan"
    assert judge(model, glyph_scenes(range(10, 13), AIRCRAFT)).ap > 0.9
