"""Pixels, masks and places, as GDAL reads them."""

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from label_files import HEIGHT, WIDTH, geotiff, image, write
from PIL import Image

from equisvm.images.raster import open_raster
from equisvm.images.values import ValueMapping

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
PIXELS = np.dstack(
    [np.add.outer(np.arange(HEIGHT), np.arange(WIDTH) // 2) + 10 * band for band in (1, 5, 2)]
).astype(np.uint8)
VALID = np.pad(np.ones((HEIGHT - 16, WIDTH - 33), bool), ((16, 0), (0, 33)))


def lerc(folder):
    return geotiff(
        folder / "a.tif",
        np.dstack([PIXELS, VALID * np.uint8(255)]),
        compress="lerc",
        photometric="rgb",
        alpha="yes",
    )


def three_bands_in_jpeg(folder):
    return geotiff(folder / "a.tif", PIXELS, compress="jpeg", photometric="minisblack")


def nodata_values(folder):
    with rasterio.open(
        geotiff(folder / "a.tif", np.where(VALID[..., None], PIXELS, np.uint8([1, 2, 3]))), "r+"
    ) as file:
        file.update_tags(NODATA_VALUES="1 2 3")
    return folder / "a.tif"


def transparent_grey(folder):
    Image.fromarray(PIXELS[..., 0] * VALID).save(folder / "a.png", transparency=0)
    return folder / "a.png"


def auxiliary_nodata(folder):
    Image.fromarray(PIXELS[..., 0] * VALID).save(folder / "a.png")
    write(
        folder / "a.png.aux.xml",
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>0</NoDataValue></PAMRasterBand></PAMDataset>',
    )
    return folder / "a.png"


def masked_jpeg(folder):
    with rasterio.open(geotiff(folder / "a.tif", PIXELS), "r+") as file:
        file.write_mask(VALID)
    rasterio.shutil.copy(folder / "a.tif", folder / "b.jpg", driver="JPEG")
    return folder / "b.jpg"


@pytest.mark.parametrize(
    "make", [lerc, three_bands_in_jpeg, nodata_values, transparent_grey, auxiliary_nodata, masked_jpeg]
)
def test_values_and_masks(tmp_path, make):
    pixels, valid = open_raster(path := make(tmp_path)).read()
    with rasterio.open(path) as file:
        theirs, mask = np.moveaxis(file.read(), 0, 2)[..., : pixels.shape[2]], file.dataset_mask() > 0
    np.testing.assert_array_equal(np.ones_like(mask) if valid is None else valid, mask)
    assert mask.all() == (make is three_bands_in_jpeg)
    assert np.abs(pixels.astype(int) - theirs)[mask].max() <= 3


@pytest.mark.parametrize(("orientation", "shown"), [(3, (190, 80)), (6, (80, 10)), (8, (20, 190))])
def test_a_world_file_places_the_stored_pixels(tmp_path, orientation, shown):
    write(tmp_path / "a.jgw", "2\n0\n0\n-2\n1001\n4999\n")
    place = open_raster(image(tmp_path / "a.jpg", orientation=orientation)).georeference
    with rasterio.open(tmp_path / "a.jpg") as file:
        np.testing.assert_allclose(place.to_map(shown)[0], file.transform * (10, 20))


def test_a_raster_of_mars_has_a_resolution(tmp_path):
    place = open_raster(
        geotiff(tmp_path / "a.tif", crs="IAU_2015:49910", transform=(6, 0, 0, 0, -6, 0))
    ).georeference
    assert (place.pixel_size.side, place.is_on_earth) == (pytest.approx(6, rel=1e-3), False)


def test_an_undeclared_border_is_left_out_and_named(tmp_path):
    clean = PIXELS[..., :1].astype(np.float32) / 7
    values = ValueMapping.fit([open_raster(clean)])
    view = values.open(geotiff(tmp_path / "a.tif", np.where(VALID[..., None], clean, np.float32(-9999))))
    pixels, valid = view.read()
    np.testing.assert_array_equal(valid, VALID)
    assert np.ptp(pixels[valid]) > 150
    assert "-9999" in view.note


def test_a_jpeg_that_is_damaged_in_the_middle_is_named(tmp_path, capfd):
    Image.fromarray(np.random.default_rng(0).integers(256, size=(99, 99, 3), dtype=np.uint8)).save(
        path := tmp_path / "a.jpg"
    )
    content = path.read_bytes()
    path.write_bytes(content[:3000] + content[4000:])
    view = ValueMapping.fit([open_raster(PIXELS)]).open(path)
    view.read()
    assert "damaged" in view.note
    assert capfd.readouterr().err == ""
