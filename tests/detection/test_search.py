"""Tiles, seams, rescaling and regions, with a finder whose right answer is known exactly."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, field

import cv2
import numpy as np
import pytest
from mosaics import write_fields, write_geotiff
from scipy.spatial import KDTree

from equisvm import EquisvmError, boxes
from equisvm.detection import config
from equisvm.detection.finder import Finds
from equisvm.detection.geometry import similarities
from equisvm.detection.geometry.shape import Shape
from equisvm.detection.model import Model, Summary
from equisvm.detection.options import Options
from equisvm.detection.search.job import Job
from equisvm.detection.search.journal import Journal
from equisvm.detection.search.plan import Request
from equisvm.detection.search.workers import Threads
from equisvm.images.raster import open_raster
from equisvm.images.scale import ObjectSize
from equisvm.images.values import ValueMapping
from equisvm.io.regions import Regions

SIDE = 12


@dataclass
class Squares:
    """Finds bright squares of its own size. Like a real detector, it places them differently in each tile."""

    jitter: float = 0.0
    score: float = 0.99
    calls: list = field(default_factory=list)
    typical_length = SIDE
    shape = Shape(1, 1, SIDE, SIDE, SIDE)
    reach = SIDE
    from_points = False
    heatmap = usual = None

    def detect(self, pyramid, threshold):
        pixels = pyramid.window(np.array([0, 0, pyramid.width, pyramid.height]))
        self.calls.append(pixels.shape)
        stats = cv2.connectedComponentsWithStats((pixels[..., 0] > 127).astype(np.uint8))[2][1:, :4]
        stats = stats[(np.abs(stats[:, 2:] - SIDE) <= 2).all(axis=1)].astype(float)
        error = np.random.default_rng(int(pixels.sum())).uniform(-self.jitter, self.jitter, (len(stats), 2))
        corner = stats[:, :2] + error
        xyxy = np.hstack([corner, corner + stats[:, 2:]])
        return Finds(xyxy, boxes.as_oriented(xyxy), np.full(len(xyxy), self.score), np.ones((len(xyxy), 1)))


def model_of(metres_per_pixel=None, **classes):
    values = ValueMapping.fit([open_raster(np.zeros((8, 8), np.uint8))])
    summaries = dict.fromkeys(classes, Summary(1, 1, 1, 0.0, None, None, length=SIDE))
    for name, finder in classes.items():
        finder.classes = (name,)
    return Model(tuple(classes.values()), summaries, values, Options(oriented=True), 1, metres_per_pixel)


def field_of_squares(width=700, height=500, side=SIDE):
    """The pitch shares no factor with the tiles, so squares meet the seams in every way."""
    pixels = np.full((height, width, 1), 20, np.uint8)
    pitch = side + 7
    corners = np.mgrid[3 : width - pitch : pitch, 3 : height - pitch : pitch].reshape(2, -1).T
    for left, top in corners:
        pixels[top : top + side, left : left + side] = 255
    return pixels, corners + side / 2


def search(model, source, n_jobs=1, journal=None, **request):
    job = Job(model, Request(**request), Threads(n_jobs), journal)
    searched = job.run([source])
    if job.faults:
        raise job.faults[0]
    return searched[0].found


def assert_each_found_once(found, centres, tolerance):
    distance, nearest = KDTree(centres).query(similarities.centres(found.xyxy))
    assert sorted(nearest) == list(range(len(centres)))
    assert distance.max() <= tolerance


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(config, "TILE", 70)


def test_no_object_is_lost_or_doubled_at_a_seam():
    pixels, centres = field_of_squares()
    finder = Squares(jitter=1.5)
    assert_each_found_once(search(model_of(square=finder), pixels), centres, 2.2)
    assert len(finder.calls) == 70


def test_threads_change_nothing():
    pixels, _ = field_of_squares()
    one, three = (search(model_of(square=Squares(jitter=1.5)), pixels, n_jobs) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.xyxy, three.xyxy)


@pytest.mark.parametrize("side", [8, 30])
def test_an_object_size_rescales_the_image(side):
    pixels, centres = field_of_squares(side=side)
    model = model_of(square=Squares())
    assert len(search(model, pixels, object_size=ObjectSize(SIDE))) == 0
    found = search(model, pixels, object_size=ObjectSize(side))
    assert_each_found_once(found, centres, side / SIDE)
    np.testing.assert_allclose(found.oriented[:, :2], similarities.centres(found.xyxy), atol=1e-6)
    assert np.median(found.oriented[:, 2]) == pytest.approx(side, rel=0.1)


def test_ground_resolution_and_metres_rescale_a_raster(tmp_path):
    pixels, centres = field_of_squares(side=2 * SIDE)
    path = write_geotiff(tmp_path / "fine.tif", pixels, metres_per_pixel=0.05)
    assert_each_found_once(search(model_of(0.1, square=Squares()), path), centres, 2)
    by_size = search(model_of(square=Squares()), path, object_size=ObjectSize.parse("120 cm"))
    assert_each_found_once(by_size, centres, 2)


def test_sizes_that_cannot_be_used_are_refused():
    pixels, model = field_of_squares()[0], model_of(square=Squares())
    with pytest.raises(EquisvmError, match="no ground resolution"):
        search(model, pixels, object_size=ObjectSize.parse("4.5m"))
    with pytest.raises(EquisvmError, match="too small"):
        search(model, pixels, object_size=ObjectSize(0.5))


def test_tiles_of_nodata_are_not_searched(tmp_path):
    pixels, centres = field_of_squares()
    pixels[:, 190:] = 0
    finder = Squares()
    found = search(model_of(square=finder), write_geotiff(tmp_path / "edge.tif", pixels, nodata=0))
    assert_each_found_once(found, centres[centres[:, 0] < 190], 0)
    assert len(finder.calls) == 21


@pytest.mark.parametrize("box", [(100, 100, 300, 200), (-50, 8.5, 900, 9.5), (-50, -50, 900, 900)])
def test_a_region_keeps_the_objects_whose_centres_it_holds(tmp_path, box):
    pixels, centres = field_of_squares()
    regions = Regions(write_fields(tmp_path / "fields.geojson", {"a": box}))
    finder = Squares()
    found = search(model_of(square=finder), write_geotiff(tmp_path / "a.tif", pixels), regions=regions)
    inside = ((box[:2] < centres) & (centres < box[2:])).all(axis=1)
    assert_each_found_once(found, centres[inside], 0)
    assert len(finder.calls) == 70 if inside.all() else len(finder.calls) <= 12


def test_one_object_gets_its_likeliest_class():
    pixels, centres = field_of_squares(200, 200)
    found = search(model_of(doubtful=Squares(score=0.6), sure=Squares()), pixels)
    assert found.labels.tolist() == ["sure"] * len(centres)


class TestJournal:
    @pytest.fixture
    def stopped(self, tmp_path):
        """A search of 70 tiles that was stopped after 30."""
        image = write_geotiff(tmp_path / "a.tif", field_of_squares()[0])
        with closing(Journal(tmp_path / "found.csv", {"the model": "1"}, resume=False)) as journal:
            whole = search(model_of(square=Squares(jitter=1)), image, journal=journal)
        with closing(sqlite3.connect(journal.path)) as file, file:
            file.execute("DELETE FROM tiles WHERE rowid > 30")
        return image, whole

    def tiles_searched(self, image, whole, resume=True, model="1"):
        finder = Squares(jitter=1)
        with closing(Journal(image.with_name("found.csv"), {"the model": model}, resume)) as journal:
            found = search(model_of(square=finder), image, journal=journal)
        np.testing.assert_array_equal(found.xyxy, whole.xyxy)
        return len(finder.calls)

    def test_a_second_search_of_one_output_is_refused(self, stopped):
        first = Journal(stopped[0].with_name("found.csv"), {"the model": "1"}, resume=True)
        with closing(first), pytest.raises(EquisvmError, match="another search is writing"):
            self.tiles_searched(*stopped)
        assert self.tiles_searched(*stopped) == 40

    def test_a_file_that_is_no_journal_is_begun_anew(self, stopped):
        stopped[0].with_name(".found.csv.resume").write_text('{"the model": "1"}\n' * 99)
        assert self.tiles_searched(*stopped) == 70

    def test_only_the_rest_is_searched(self, stopped):
        assert self.tiles_searched(*stopped) == 40
        assert self.tiles_searched(*stopped) == 0

    def test_without_resume_all_is_searched(self, stopped):
        assert self.tiles_searched(*stopped, resume=False) == 70
        assert self.tiles_searched(*stopped, resume=False, model="2") == 70
        assert self.tiles_searched(*stopped, model="2") == 0

    def test_a_changed_image_is_searched_again(self, stopped):
        stopped[0].write_bytes(stopped[0].read_bytes() + b"\0")
        assert self.tiles_searched(*stopped) == 70

    def test_changed_terms_are_refused_and_the_work_stays(self, stopped):
        with pytest.raises(EquisvmError, match="the model changed"):
            self.tiles_searched(*stopped, model="2")
        assert self.tiles_searched(*stopped) == 40
