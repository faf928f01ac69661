"""Stored values, and what is searched area."""

import cv2
import numpy as np
import pytest
import tifffile
from instruments import lit, nuclei
from label_files import geotiff
from PIL import Image

from equisvm.images.image import open_image
from equisvm.images.raster import Raster, Window, open_raster
from equisvm.images.series import Plane

PIXELS, LABELS = nuclei(0, 12)
BYTES = (PIXELS // 16).astype(np.uint8)
RAMP = np.arange(256)
FIRE = np.clip([3 * RAMP, 3 * RAMP - 255, 3 * RAMP - 510], 0, 255)


def stored(path):
    return Raster(open_image(path), Plane(), None, as_stored=True).read()[0][..., 0]


@pytest.mark.parametrize(
    "table", [[0 * RAMP, 0 * RAMP, RAMP], FIRE, [RAMP // 16 * 16, RAMP // 16 * 8, 0 * RAMP]]
)
def test_a_lookup_table_changes_no_value(tmp_path, table):
    colours = np.array(table, np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", BYTES, imagej=True, photometric="palette", colormap=256 * colours)
    picture = Image.fromarray(BYTES)
    picture.putpalette(colours.T.astype(np.uint8).tobytes())
    picture.save(tmp_path / "a.png")
    for name in ("a.tif", "a.png"):
        np.testing.assert_array_equal(open_raster(tmp_path / name).read()[0], BYTES[..., None])


@pytest.mark.parametrize("description", [None, "ImageJ=1.54f\n"])
def test_white_at_zero_is_measured_as_stored(tmp_path, description):
    tifffile.imwrite(
        tmp_path / "a.tif", PIXELS, photometric="miniswhite", description=description, metadata=None
    )
    np.testing.assert_array_equal(stored(tmp_path / "a.tif"), PIXELS)
    np.testing.assert_array_equal(
        open_raster(tmp_path / "a.tif").read()[0][..., 0], PIXELS if description else ~PIXELS
    )


def test_imagejs_signed_values_lose_their_offset(tmp_path):
    signed = PIXELS.astype(int) - 1000
    facts = {"cf": 0, "c0": -32768.0, "c1": 1.0, "vunit": "Gray Value"}
    tifffile.imwrite(tmp_path / "a.tif", (signed + 32768).astype(np.uint16), imagej=True, metadata=facts)
    np.testing.assert_array_equal(stored(tmp_path / "a.tif"), signed)


@pytest.mark.parametrize("fourth", [np.where(LABELS % 4 == 1, PIXELS, 0), 0 * PIXELS, PIXELS])
def test_a_stain_that_is_marked_as_alpha_hides_nothing(tmp_path, fourth):
    tifffile.imwrite(
        tmp_path / "a.tif", np.dstack([PIXELS, PIXELS, PIXELS, fourth]), extrasamples=["unassalpha"]
    )
    raster = open_raster(tmp_path / "a.tif", [1])
    assert (raster.read()[1], raster.transparency) == (None, None)
    assert "marked as alpha" in str(raster.remarks)


def turned_square(side):
    inside = np.zeros((side, side), np.uint8)
    cv2.fillConvexPoly(
        inside, np.int32(cv2.boxPoints(((side / 2, side / 2), (0.7 * side, 0.7 * side), 20))), 1
    )
    return inside > 0


@pytest.mark.parametrize(
    "inside",
    [np.pad(np.ones((240, 240), bool), ((60, 8), (0, 100))), turned_square(300), turned_square(2500)],
)
def test_a_black_border_is_no_data(tmp_path, inside):
    pixels = np.where(inside, lit(inside), 0)
    pixels[150:152, 150:152] = 0  # A shadow.
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    raster = open_raster(tmp_path / "a.tif")
    valid = raster.read()[1]
    assert valid[inside].all() and not raster.is_opaque
    assert valid.sum() == pytest.approx(inside.sum(), rel=0.005)
    assert not raster.read(Window(0, 0, 6, 6))[1].any()


def test_white_is_a_border_only_on_a_map(tmp_path):
    pixels = np.pad(np.dstack([BYTES] * 3), ((50, 50), (50, 50), (0, 0)), constant_values=255)
    assert open_raster(geotiff(tmp_path / "a.tif", pixels)).read()[1].sum() == BYTES.size
    assert open_raster(pixels).read()[1] is None


@pytest.mark.parametrize("count", [0, 1, 5, 16])
@pytest.mark.parametrize("zoom", [1, 6])
def test_a_background_that_was_subtracted_to_zero_is_searched_area(count, zoom):
    pixels, labels = nuclei(1, count, zoom)
    raster = open_raster(np.where(labels > 0, pixels, 0))
    assert (raster.read()[1], raster.is_opaque) == (None, True)


def test_a_border_is_black_in_every_channel():
    stain = np.pad(PIXELS, 40)
    assert open_raster(np.dstack([stain, lit(stain > 0)]), [1]).read()[1] is None


def test_a_shadow_that_was_clipped_to_black_is_searched_area():
    light = np.clip((np.arange(600) - 100) / 300, 0, 1) ** 2
    assert (
        open_raster(np.uint8(light * np.random.default_rng(0).uniform(150, 250, (400, 600)))).read()[1]
        is None
    )
