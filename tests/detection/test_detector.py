import numpy as np
import pytest
from commands import rows_of
from PIL import Image

from equisvm import Detector, EquisvmError, boxes, read_dataset
from equisvm.demo_scenes import draw_scene
from equisvm.detection import config
from equisvm.detection.evaluation.metrics import Comparison, Metrics


@pytest.fixture(scope="module")
def detector(demo):
    return Detector.load(demo.model_path)


def f1_of(found, xyxy):
    return Metrics([Comparison(found.xyxy, found.scores, xyxy, np.empty((0, 4)))], 0.5).f1


def test_arrays_on_one_thread_give_the_commands_model(demo, tmp_path):
    images = read_dataset(demo.labelled).images
    arrays = [np.asarray(Image.open(image.path)) for image in images]
    xyxy = [[annotation.xyxy for annotation in image.annotations] for image in images]
    labels = [["car"] * len(own) for own in xyxy]
    Detector(oriented=True, keep_examples=True, n_jobs=1).fit(arrays, xyxy, labels).save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == demo.model_path.read_bytes()


def test_a_path_and_its_array_give_the_same_detections(demo, detector):
    scene = draw_scene(100)
    found = detector.detect(scene.pixels)
    np.testing.assert_array_equal(found.xyxy, detector.detect(str(demo.test / "scene-100.png")).xyxy)
    assert f1_of(found, scene.xyxy) > 0.8
    assert found.labels.tolist() == ["car"] * len(found)
    assert found.oriented.shape == (len(found), 5)


def test_a_threshold_only_cuts_the_list_of_candidates(detector):
    every, sure = (detector.detect(draw_scene(101).pixels, threshold) for threshold in (0, 0.5))
    assert len(every) > len(sure) > 0
    assert (np.diff(every.scores) <= 0).all()
    np.testing.assert_allclose(every.xyxy[every.scores >= 0.5], sure.xyxy, atol=0.5)


@pytest.mark.parametrize("side", [config.TILE, 200])
def test_a_quarter_turn_of_the_image_turns_the_detections(detector, monkeypatch, side):
    monkeypatch.setattr(config, "TILE", side)
    pixels = draw_scene(9, width=701, height=518, cars=20).pixels
    found, turned = detector.detect(pixels), detector.detect(np.rot90(pixels, -1))
    left, top, right, bottom = found.xyxy.T
    expected = np.column_stack([518 - bottom, left, 518 - top, right])
    twins = boxes.overlap(expected[:, None], turned.xyxy).argmax(axis=1)
    assert len(turned) == len(found) >= 18
    np.testing.assert_allclose(turned.xyxy[twins], expected, atol=0.5)
    np.testing.assert_allclose(turned.scores[twins], found.scores, atol=0.02)
    np.testing.assert_allclose((turned.oriented[twins, 4] - found.oriented[:, 4]) % 180, 90, atol=1)


def test_tiles_find_what_one_pass_finds(detector, monkeypatch):
    scene = draw_scene(7, width=1300, height=1000, cars=80)
    whole = detector.detect(scene.pixels)
    monkeypatch.setattr(config, "TILE", 200)
    tiled = detector.detect(scene.pixels)
    assert f1_of(tiled, scene.xyxy) > f1_of(whole, scene.xyxy) - 0.04
    assert (boxes.overlap(tiled.xyxy[:, None], tiled.xyxy) > 0.3).sum() == len(tiled)


def test_an_object_size_finds_larger_cars(detector):
    scene = draw_scene(8, width=1400, height=1100, car_length=110)
    assert f1_of(detector.detect(scene.pixels, object_size=110), scene.xyxy) > 0.8


@pytest.mark.parametrize("shape", [(1, 1, 3), (9, 300, 3)])
def test_an_image_smaller_than_the_window_is_no_error(detector, shape):
    found = detector.detect(np.full(shape, 90, np.uint8))
    assert (len(found), found.xyxy.shape, found.labels.shape) == (0, (0, 4), (0,))


def test_an_adapted_image_is_a_warning(detector):
    with pytest.warns(UserWarning, match="grey"):
        detector.detect(draw_scene(100).pixels[:99, :99, 1])


IMAGE = np.zeros((50, 50), np.uint8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Detector().detect(IMAGE), "not trained"),
        (lambda: Detector().fit("labelled/"), "read_dataset"),
        (lambda: Detector().fit(IMAGE, [[0, 0, 9, 9]]), r"fit\(\[image\], \[boxes\]\)"),
        (lambda: Detector().fit([IMAGE], [[0, 0, 9, 9]]), "A box is"),
        (lambda: Detector().fit([IMAGE], [[[30, 30, 9, 9]]]), "A box is"),
        (lambda: Detector().fit([IMAGE], [[[0, 0, 9, np.nan]]]), "not finite"),
        (lambda: Detector().fit([IMAGE], [[[0, 0, 9, 9]]], ["car"]), "list of 1 labels"),
        (lambda: Detector().fit([IMAGE], [[]]), "nothing to learn"),
        (lambda: Detector(scale_range=(2, 1)), "the lower first"),
        (lambda: Detector(object_size="big"), "not an object size"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(EquisvmError, match=message):
        call()


def test_a_program_searches_a_folder_as_the_command_does(demo, detector, tmp_path):
    told = []
    results = detector.detect_all(
        demo.test,
        tmp_path / "found.csv",
        counts=tmp_path / "counts.csv",
        progress=lambda *now: told.append(now),
    )
    assert [row["score"] for row in rows_of(tmp_path / "found.csv")] == [
        row["score"] for row in rows_of(demo.folder / "found.csv")
    ]
    counts = [int(row["count"]) for row in rows_of(tmp_path / "counts.csv")]
    assert counts == list(map(len, results.images.values()))
    assert (results.counts, results.errors, told[-1]) == ({"car": sum(counts)}, (), ("Detecting", 1))
