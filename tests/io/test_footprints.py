"""Searched areas against masks made by brute force, and overlap against the union of the rasters."""

import numpy as np
import pytest
from label_files import geotiff
from mosaics import NORTH, WEST, write_fields, write_geotiff
from PIL import ExifTags, Image

from equisvm.images.image import open_image
from equisvm.images.photographs import overlapping_photographs
from equisvm.io import footprints
from equisvm.io.footprints import Footprints
from equisvm.io.regions import Regions


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(footprints, "_BLOCK", 64)


def painted(footprint):
    times = np.zeros((footprint.raster.height, footprint.raster.width), int)
    for patch in footprint.patches:
        for left, top, right, bottom in patch.rectangles:
            times[top:bottom, left:right] += 1
    return times


def tile(path, left, top, has_data, step=0.1):
    pixels = np.dstack([has_data.astype(np.uint8) * 90] * 3)
    return geotiff(path, pixels, transform=(step, 0, WEST + left / 10, 0, -step, NORTH - top / 10), nodata=0)


def test_nodata_is_not_area_and_polygons_may_overlap(tmp_path):
    y, x = np.mgrid[:150, :200]
    has_data = x + y > 70
    path = write_geotiff(tmp_path / "a.tif", np.dstack([has_data.astype(np.uint8) * 90] * 3), nodata=0)
    whole = Footprints([open_image(path)]).of(0)
    assert (painted(whole) == has_data).all()
    assert whole.pixels() == has_data.sum()
    fields = {"a": (10, 10, 120, 100), "b": (100, 50, 260, 140), "off": (300, 0, 400, 50)}
    part = Footprints([open_image(path)], Regions(write_fields(tmp_path / "fields.geojson", fields))).of(0)
    inside = [(x >= a) & (y >= b) & (x < c) & (y < d) & has_data for a, b, c, d in fields.values()]
    assert [part.pixels(index) for index in range(3)] == [mask.sum() for mask in inside]
    assert (painted(part) == np.any(inside, axis=0)).all()


@pytest.mark.parametrize("seed", range(4))
def test_each_place_with_data_belongs_to_exactly_one_raster(tmp_path, seed):
    rng = np.random.default_rng(seed)
    corners = [(0, 0), (0, 0), *rng.integers(0, 80, (2, 2)).tolist()]
    union, times, owners, paths = np.zeros((200, 200), bool), *np.zeros((2, 200, 200), int), []
    for index, (left, top) in enumerate(corners):
        has_data = np.kron(rng.random((10, 12)) < 0.8, np.ones((10, 10), bool))
        union[top : top + 100, left : left + 120] |= has_data
        paths.append(tile(tmp_path / f"{index}.tif", left, top, has_data))
    survey = Footprints(list(map(open_image, paths)))
    centres = np.dstack(np.meshgrid(np.arange(120), np.arange(100))) + 0.5
    for index, (left, top) in enumerate(corners):
        times[top : top + 100, left : left + 120] += painted(survey.of(index))
        owners[top : top + 100, left : left + 120] += survey.of(index).owns(centres).reshape(100, 120)
    assert (times == union).all()
    assert (owners[union] == 1).all()


def test_the_seam_is_in_the_middle_of_an_overlap_at_any_resolution(tmp_path):
    coarse = tile(tmp_path / "a.tif", 0, 0, np.ones((100, 100)))
    fine = tile(tmp_path / "b.tif", 60, 0, np.ones((200, 200)), step=0.05)
    abutting = tile(tmp_path / "c.tif", 0, 100, np.ones((100, 100)))
    survey = Footprints(list(map(open_image, [coarse, fine, abutting])))
    assert survey.overlaps == [(0, 1)]
    assert survey.of(0).owns([[79, 3], [81, 3]]).tolist() == [True, False]
    assert [survey.of(index).pixels() for index in range(3)] == [80 * 100, 160 * 200, 100 * 100]


def photograph(path, metres_north, height=None):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (48.0, 0.0, metres_north / 30.9), 3: "E", 4: (11.0, 0.0, 0.0)}
    xmp = b"" if height is None else f'<x drone-dji:RelativeAltitude="+{height}"/>'.encode()
    Image.new("RGB", (40, 30)).save(path, exif=exif, xmp=xmp)
    return path


@pytest.mark.parametrize(
    ("apart", "height", "overlap"), [(20, None, True), (300, None, False), (20, 10, False), (90, 120, True)]
)
def test_photographs_overlap_if_they_are_nearer_than_they_are_wide(tmp_path, apart, height, overlap):
    paths = [photograph(tmp_path / f"{at}.jpg", at, height) for at in (0, apart, 1500)]
    assert overlapping_photographs(map(open_image, paths)) == (paths[:2] if overlap else [])
