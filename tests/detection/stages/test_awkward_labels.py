from dataclasses import replace

import cv2
import numpy as np
import pytest
from glyph_scenes import AIRCRAFT, BAR, glyph_scenes, judge, train

from equisvm import EquisvmError, boxes
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.examples import Label

TEST = glyph_scenes(range(10, 13), AIRCRAFT)


def labels(*xyxy):
    return [Label(np.array(box, float)) for box in xyxy]


def test_odd_boxes_are_named_and_do_no_harm():
    first, second = glyph_scenes(range(2), AIRCRAFT)
    odd = labels((100, 70, 102, 72), (60, 70, 110, 71), (900, 900, 930, 930), (5, 5, 280, 210))
    trained = train([replace(first, labels=first.labels + odd), second])
    assert trained.summaries["object"].objects == 12
    for reason in ("tiny", "very thin", "outside the image", "around many other objects"):
        assert sum(reason in note and "scene 0" in note for note in trained.notes) == 1
    assert judge(trained.finder, TEST).f1 > 0.9


def test_only_odd_boxes_are_an_error():
    with pytest.raises(EquisvmError, match="tiny"):
        train([replace(TEST[0], labels=labels((9, 9, 11, 11)))])


def test_one_object_is_enough_but_gives_no_estimate():
    trained = train(glyph_scenes([0], AIRCRAFT, grid=(1, 2)))
    assert (trained.summaries["object"].precision, trained.summaries["object"].recall) == (None, None)
    assert judge(trained.finder, TEST).ap > 0.9


def test_crops_that_are_smaller_than_the_window_can_be_learned_from():
    def crop(scene, label):
        left, top, right, bottom = label.xyxy.round().astype(int)
        return Crop("crop", scene.pixels[top:bottom, left:right], labels((0, 0, right - left, bottom - top)))

    crops = [crop(scene, label) for scene in glyph_scenes(range(2), AIRCRAFT) for label in scene.labels]
    assert judge(train(crops).finder, TEST).ap > 0.8


def test_objects_that_the_border_cuts_are_found():
    model = train(glyph_scenes(range(2), BAR)).finder
    cut = []
    for scene in glyph_scenes(range(10, 14), BAR):
        marks = [Label(np.maximum(label.xyxy - [0, 30, 0, 30], 0)) for label in scene.labels]
        cut.append(replace(scene, pixels=scene.pixels[30:], labels=marks))
    assert sum(label.xyxy[1] == 0 for scene in cut for label in scene.labels) >= 6
    assert judge(model, cut).ap > 0.95


def test_objects_in_a_tight_slanting_row_are_found_one_by_one():
    def row(seed, degrees):
        rng, canvas = np.random.default_rng(seed), np.full((220, 220), 90, np.uint8)
        across = 17.5 * np.array([-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
        poses = [np.array([*(110 + step * across), 36, 14.4, degrees]) for step in range(-3, 4)]
        for pose in poses:
            corners = np.rint((boxes.corners(pose) - 0.5) * 16).astype(np.int32)
            cv2.fillPoly(canvas, [corners], int(rng.uniform(170, 230)), cv2.LINE_AA, 4)
        pixels = (canvas + rng.normal(0, 5, canvas.shape)).clip(0, 255).astype(np.uint8)[..., None]
        return Crop("row", pixels, [Label(boxes.enclosing(boxes.corners(pose)), pose) for pose in poses])

    model = train([*glyph_scenes([0], BAR), row(0, 10), row(3, 70)]).finder
    assert judge(model, [row(1, 45), row(2, 120)]).f1 == 1


def test_an_estimate_needs_objects_that_are_not_copies_of_each_other():
    scene = glyph_scenes([0], AIRCRAFT, grid=(1, 2))[0]
    summary = train([scene] * 12).summaries["object"]
    assert (summary.objects, summary.recall) == (12, None)


def test_a_forgotten_label_is_pointed_out_and_nothing_else_is():
    scenes = glyph_scenes(range(3), AIRCRAFT)
    forgotten, *rest = scenes[1].labels
    assert len(train(scenes).suspects) == 0
    suspects = train([scenes[0], replace(scenes[1], labels=rest), scenes[2]]).suspects
    assert suspects.crop.tolist() == [1]
    assert boxes.overlap(suspects.xyxy[0], forgotten.xyxy) > 0.6


def test_unlabelled_objects_are_not_background_when_the_labels_are_partial():
    scenes = [
        replace(scene, labels=scene.labels[:2]) for scene in glyph_scenes(range(3), AIRCRAFT, grid=(5, 6))
    ]
    assert judge(train(scenes, partly_labelled=True).finder, TEST).f1 > 0.9
    assert judge(train(scenes).finder, TEST).f1 < 0.7


def test_labels_on_bare_ground_get_a_warning():
    rng = np.random.default_rng(0)
    corners = rng.uniform(10, 250, (3, 8, 2))
    noise = rng.integers(256, size=(3, 300, 300, 1), dtype=np.uint8)
    scenes = [
        Crop("noise", pixels, labels(*np.hstack([own, own + 30])))
        for pixels, own in zip(noise, corners, strict=True)
    ]
    trained = train(scenes)
    assert trained.summaries["object"].usable is False
    assert "is poor" in trained.summaries["object"].warning


def test_one_box_around_the_whole_image_is_not_called_precise():
    scenes = [replace(scene, labels=labels((0, 0, 288, 216))) for scene in glyph_scenes(range(10), BAR)]
    trained = train(scenes, scan_only=True)
    assert (trained.summaries["object"].precision, trained.summaries["object"].usable) == (None, False)
    assert "no background" in trained.notes[0]


def test_doubled_labels_count_once():
    scenes = glyph_scenes(range(2), AIRCRAFT)
    doubled = [replace(s, labels=s.labels + labels(*(label.xyxy + 1 for label in s.labels))) for s in scenes]
    trained = train(doubled)
    assert (trained.summaries["object"].objects, trained.summaries["object"].recall) == (12, 1)
    assert "the double of another label (12)" in trained.notes[0]


def test_boxes_on_a_blank_image_are_refused():
    with pytest.raises(EquisvmError, match="blank ground"):
        train([Crop("blank", np.full((99, 99, 1), 77, np.uint8), labels((9, 9, 40, 40), (50, 50, 80, 80)))])
