"""What the stages are given to learn from."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from mosaics import write_fields, write_geotiff

from equisvm import EquisvmError
from equisvm.detection import config
from equisvm.detection.data.annotated import AnnotatedSet, from_arrays
from equisvm.detection.model import Summary
from equisvm.detection.options import Options
from equisvm.detection.stages.calibrate import Calibration, HeldOut
from equisvm.detection.training import trainer
from equisvm.detection.training.finder import TrainedFinder
from equisvm.io.regions import Regions

BYTES_A_PIXEL = 2 + config.Crops.BYTES_A_SQUARE / 20**2
"""Of a grey image with objects of 20 pixels."""


class Shown(list):
    calibration = Calibration()


@pytest.fixture
def train(monkeypatch):
    """Train with stages that learn nothing: a finder is the crops that it was shown."""

    def train(data, regions=None, suspects=lambda crops: (), **options):
        class Stages:
            def __init__(self, *_):
                pass

            def update(self, classes, crops, options):
                self.shown, self.data = Shown(crops), SimpleNamespace(objects=SimpleNamespace(names=classes))
                self.shown.classes = classes

            def finish(self, progress):
                crop, xyxy = ([place[column] for place in suspects(self.shown)] for column in (0, 1))
                found = HeldOut(np.array(crop, int), np.array(xyxy), *np.ones((4, len(crop))))
                summaries = dict.fromkeys(self.shown.classes, Summary(1, 1, 1, 0.0, None, None))
                return TrainedFinder(self.shown, summaries, [], found)

        monkeypatch.setattr(trainer, "FinderTrainer", Stages)
        training = trainer.Trainer(regions=regions)
        training.update(data, Options(**options))
        trained = training.finish()
        return trained.model, trained

    return train


def painted(width, height, corners, side=20):
    xyxy = np.hstack([corners, np.add(corners, side)])
    pixels = np.full((height, width, 1), 20, np.uint8)
    for left, top, right, bottom in xyxy:
        pixels[top:bottom, left:right] = 255
    return pixels, xyxy


def labels_in_image(crops):
    return sorted(tuple(label.xyxy + crop.origin * 2) for crop in crops for label in crop.labels)


def brightness_under(crop, box):
    left, top, right, bottom = np.rint(box).astype(int)
    return crop.pixels[top:bottom, left:right].mean()


def test_each_object_is_an_example_once_and_background_nowhere(train, monkeypatch):
    monkeypatch.setattr(config, "TILE", 256)
    pixels, xyxy = painted(1200, 900, np.mgrid[0:1180:53, 0:880:53].reshape(2, -1).T)
    crops = train(from_arrays([pixels], [xyxy], None))[0].finder_of("object")
    assert len(crops) > 10
    assert labels_in_image(crops) == sorted(map(tuple, xyxy))
    for crop in crops:
        assert all(brightness_under(crop, label.xyxy) == 255 for label in crop.labels)
        background = crop.pixels.copy()
        for box in [*(label.xyxy for label in crop.labels), *crop.ignored]:
            left, top, right, bottom = box.clip(0).astype(int)
            background[top:bottom, left:right] = 0
        assert background.max() == 20


def pixels_held(crops):
    return sum(crop.pixels.size for crop in crops)


def test_memory_is_bounded_and_the_sample_follows_the_seed(train, monkeypatch):
    monkeypatch.setattr(config.Crops, "MEMORY", 1_000_000 * BYTES_A_PIXEL)
    pixels, xyxy = painted(4000, 3000, np.mgrid[100:4000:900, 100:3000:1400].reshape(2, -1).T)
    data = from_arrays([pixels], [xyxy], None)
    first, again, other = (train(data, seed=seed)[0].finder_of("object") for seed in (0, 0, 1))
    assert labels_in_image(first) == sorted(map(tuple, xyxy))
    assert 1_000_000 <= pixels_held(first) < 1_150_000
    origins = [[crop.origin for crop in crops] for crops in (first, again, other)]
    assert origins[0] == origins[1] != origins[2]


def test_smaller_objects_get_fewer_pixels_since_each_pixel_has_more_candidates(train):
    def held(side):
        pixels, xyxy = painted(5000, 4000, np.mgrid[100:5000:900, 100:4000:900].reshape(2, -1).T, side)
        crops = train(from_arrays([pixels], [xyxy], None))[0].finder_of("object")
        assert labels_in_image(crops) == sorted(map(tuple, xyxy))
        return pixels_held(crops)

    assert held(24) / held(12) == pytest.approx(4, rel=0.15)


def test_objects_that_do_not_fit_are_reported(train, monkeypatch):
    monkeypatch.setattr(config.Crops, "MEMORY", 3 * 60 * 60 * BYTES_A_PIXEL)
    pixels, xyxy = painted(60, 60, [(20, 20)])
    _, training = train(from_arrays([pixels] * 5, [xyxy] * 5, None))
    assert "holds 3 of its 5 objects" in training.notes[0]
    _, training = train(from_arrays([pixels] * 50, [xyxy] * 50, None))
    assert "holds 11 of its 50 objects" in training.notes[0]


@pytest.fixture
def traffic():
    pixels, xyxy = painted(200, 100, [(10, 10), (50, 10), (90, 10), (130, 10)])
    data = from_arrays([pixels], [xyxy], [["car", "bus", "van", "car"]])
    (image,) = data.images
    difficult = replace(image.annotations[3], ignore=True)
    image = replace(image, annotations=(*image.annotations[:3], difficult))
    return AnnotatedSet((image,), (*data.classes, "tram"))


def test_other_classes_are_background_unless_ignored(train, traffic):
    model, _ = train(traffic, classes=("car",), ignore=("van", "tram"))
    (name,), ((crop,),) = model.classes, model.finders
    assert (name, labels_in_image([crop])) == ("car", [(10, 10, 30, 30)])
    assert crop.ignored[:, 0].tolist() == [90, 130]


def test_by_default_every_class_with_objects_is_learned(train, traffic):
    assert list(train(traffic, ignore=("van",))[0].classes) == ["bus", "car"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ("Car",)}, "no class 'Car'. Its classes are: bus, car, van, tram"),
        ({"ignore": ("boat",)}, "no class 'boat'"),
        ({"classes": ("car", "tram")}, "labelled object of 'tram'"),
        ({"ignore": ("car", "bus", "van", "tram")}, "nothing to learn"),
    ],
)
def test_classes_that_cannot_be_learned_are_refused(train, traffic, options, message):
    with pytest.raises(EquisvmError, match=message):
        train(traffic, **options)


def test_points_take_the_size_that_is_stated_or_else_that_which_is_seen(train, tmp_path):
    path = write_geotiff(tmp_path / "colony.tif", painted(200, 100, [(40, 40)])[0])
    data = from_arrays([path], [[(50, 50)]], None)
    model, training = train(data)
    side = np.ptp(model.finder_of("object")[0].labels[0].xyxy[::2])
    assert 20 <= side <= 35
    assert f"taken to be {side:.0f} pixels long" in training.notes[0]
    for size in (20, "2m"):
        (label,) = train(data, object_size=size)[0].finder_of("object")[0].labels
        assert label.from_point
        np.testing.assert_allclose(label.xyxy, (40, 40, 60, 60), atol=0.01)


def test_points_beside_boxes_take_their_size(train):
    model, training = train(from_arrays([np.zeros((99, 99), np.uint8)], [[(0, 0, 40, 10), (50, 50)]], None))
    assert labels_in_image(model.finder_of("object")) == [(0, 0, 40, 10), (40, 40, 60, 60)]
    assert training.notes == []


def test_only_the_region_is_examples_or_background(train, tmp_path):
    pixels, xyxy = painted(4000, 300, [(40, 40), (300, 40)])
    data = from_arrays([write_geotiff(tmp_path / "strip.tif", pixels)], [xyxy], None)
    regions = Regions(write_fields(tmp_path / "done.geojson", {"done": (0, 0, 200, 100)}))
    (crop,) = train(data, regions)[0].finder_of("object")
    assert labels_in_image([crop]) == [(40, 40, 60, 60)]
    assert crop.valid[:100, :200].all()
    assert crop.valid.sum() == 200 * 100
    elsewhere = Regions(write_fields(tmp_path / "far.geojson", {"far": (900, 0, 1000, 100)}))
    with pytest.raises(EquisvmError, match="inside the region"):
        train(data, elsewhere)


def test_rasters_are_brought_to_one_ground_resolution(train, tmp_path):
    coarse, fine = painted(200, 100, [(40, 40)]), painted(400, 200, [(80, 80)], side=40)
    paths = write_geotiff(tmp_path / "a.tif", coarse[0], 0.2), write_geotiff(tmp_path / "b.tif", fine[0], 0.1)
    model, _ = train(from_arrays(paths, [coarse[1], [(100, 100, 40, 40, 0)]], None))
    assert model.metres_per_pixel == pytest.approx(0.2, rel=1e-3)
    first, second = model.finder_of("object")
    np.testing.assert_array_equal(first.pixels, second.pixels)
    np.testing.assert_allclose(second.labels[0].xyxy, first.labels[0].xyxy)
    np.testing.assert_allclose(second.labels[0].oriented, (50, 50, 20, 20, 0), rtol=1e-5)


def test_a_suspect_is_named_once(train, monkeypatch):
    monkeypatch.setattr(config, "TILE", 256)
    pixels, xyxy = painted(600, 100, [(10, 10), (280, 10)])

    def suspects(crops):
        return tuple((index, xyxy[1] - crop.origin * 2) for index, crop in enumerate(crops))

    _, training = train(from_arrays([pixels], [xyxy[:1]], None), None, suspects)
    assert [place.xyxy.tolist() for place in training.forgotten] == [[280, 10, 300, 30]]
    assert training.forgotten[0].position == "x 290, y 20"


def test_classes_of_like_size_share_a_finder_and_an_ignored_box_has_no_say(train):
    shapes = [(50, 50), (90, 50), (0, 0, 4, 20), (100, 100, 190, 190)]
    (image,) = from_arrays([np.zeros((200, 200), np.uint8)], [shapes], [["a", "b", "b", "large"]]).images
    image = replace(image, annotations=(replace(image.annotations[0], ignore=True), image.annotations[1]))
    model, _ = train(AnnotatedSet((image,), ("a", "b", "large")), object_size=30)
    assert [finder.classes for finder in model.finders] == [("a", "b"), ("large",)]
