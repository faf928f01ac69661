import struct
import subprocess
import sys
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import rasterio
import tifffile
from label_files import geotiff, image, write
from PIL import Image, ImageOps

from equisvm.errors import EquisvmError
from equisvm.images.bands import parse_bands
from equisvm.images.image import open_image
from equisvm.images.inventory import take_inventory
from equisvm.images.raster import Window, open_raster

WINDOW = Window(13, 21, 50, 37)


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 250, shape).astype(dtype)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_window_is_cut_from_the_image_as_pillow_shows_it(tmp_path, suffix, orientation):
    path, exif = tmp_path / f"a{suffix}", Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise(70, 90, 3)).save(path, exif=exif)
    with path.open("rb") as file:
        shown = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    raster = open_raster(path)
    assert (raster.height, raster.width) == shown.shape[:2]
    np.testing.assert_allclose(raster.read(WINDOW)[0], shown[WINDOW.slices], atol=2)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [(mode, suffix) for mode in ("1", "L", "P", "LA", "RGBA") for suffix in (".png", ".tif")]
    + [("CMYK", ".jpg"), ("CMYK", ".tif"), ("L", ".jpg"), ("P", ".bmp"), ("RGB", ".bmp")],
)
def test_every_mode_gives_pillows_colours(tmp_path, mode, suffix):
    colours = noise(70, 90, 4)
    colours[:10, :, 3], colours[12:, :, 3] = 0, 255
    picture = Image.fromarray(colours if "A" in mode else colours[..., :3]).convert(mode)
    picture.save(path := tmp_path / f"a{suffix}")
    pixels, valid = open_raster(path).read()
    expected = Image.open(path).convert("L" if mode in ("1", "L", "LA") else "RGB")
    np.testing.assert_allclose(pixels, np.atleast_3d(expected), atol=2)
    np.testing.assert_array_equal(valid, colours[..., 3] > 0 if "A" in mode else None)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_png_keeps_its_sixteen_bits(tmp_path, channels):
    pixels = noise(70, 90, channels, dtype=np.uint16) + 7400
    cv2.imwrite(path := str(tmp_path / "a.png"), pixels[..., ::-1])
    np.testing.assert_array_equal(open_raster(path).read()[0], pixels)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint32, np.float64])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"interleave": "band"},
        {"endianness": "big", "bigtiff": "yes"},
        {"compress": "lzw", "predictor": 2, "blockysize": 7},
        {"compress": "deflate", "tiled": True, "blockxsize": 16, "blockysize": 32, "interleave": "band"},
        {"compress": "zstd", "tiled": True, "blockxsize": 32, "blockysize": 16},
    ],
)
def test_windows_of_what_gdal_writes(tmp_path, dtype, options):
    pixels = noise(70, 90, 5, dtype=dtype)
    path = geotiff(tmp_path / "a.tif", pixels, **options)
    np.testing.assert_array_equal(open_raster(path).read()[0], pixels)
    np.testing.assert_array_equal(
        open_raster(path, [5, 2]).read(WINDOW)[0], pixels[WINDOW.slices][..., [4, 1]]
    )


def test_a_jpeg_mosaic_with_a_mask_and_overviews_agrees_with_gdal(tmp_path):
    smooth = cv2.resize(noise(5, 6, 3), (300, 280))
    path = geotiff(tmp_path / "a.tif", smooth, compress="jpeg", photometric="ycbcr", tiled=True)
    mask = noise(280, 300) > 60
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(path, "r+") as file:
        file.write_mask(mask)
        file.build_overviews([2, 4])
    pixels, valid = open_raster(path).read()
    with rasterio.open(path) as file:
        np.testing.assert_allclose(pixels, np.moveaxis(file.read(), 0, 2), atol=8)
    np.testing.assert_array_equal(valid, mask)


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        (np.uint8, 0),
        (np.uint16, 65535),
        (np.int16, -9999),
        (np.float32, np.nan),
        (np.float32, np.finfo("f4").min),
    ],
)
def test_nodata_is_invalid_even_in_tiles_that_are_left_out(tmp_path, dtype, nodata):
    pixels = noise(70, 90, 3, dtype=dtype)
    pixels[:20] = nodata
    options = {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}
    valid = open_raster(geotiff(tmp_path / "a.tif", pixels, nodata=nodata, **options)).read()[1]
    assert not valid[:20].any()
    assert valid[20:].all()


def test_a_jpeg_for_each_band_agrees_with_gdal(tmp_path):
    smooth = cv2.resize(noise(5, 6, 3), (90, 70))
    path = geotiff(tmp_path / "a.tif", smooth, compress="jpeg", interleave="band", blockysize=16)
    with rasterio.open(path) as file:
        np.testing.assert_allclose(open_raster(path).read()[0], np.moveaxis(file.read(), 0, 2), atol=2)


@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("compress", ["lerc", "lerc_zstd"])
def test_lerc_keeps_nan(tmp_path, compress, bands):
    pixels = noise(70, 90, bands, dtype=np.float32)
    pixels[:20] = np.nan
    path = geotiff(tmp_path / "a.tif", pixels, compress=compress, tiled=True, blockxsize=16, blockysize=16)
    np.testing.assert_array_equal(open_raster(path).read()[0], pixels)


def test_a_mask_and_a_nodata_value_may_lie_beside_the_file(tmp_path):
    pixels = noise(70, 90, 1)
    path = geotiff(tmp_path / "a.tif", pixels)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=False), rasterio.open(path, "r+") as file:
        file.write_mask(pixels[..., 0] > 60)
    band = '<PAMRasterBand band="1"><NoDataValue>1.0E+02</NoDataValue></PAMRasterBand>'
    write(tmp_path / "a.tif.aux.xml", f"<PAMDataset>{band}</PAMDataset>")
    np.testing.assert_array_equal(open_raster(path).read()[1], ((pixels > 60) & (pixels != 100))[..., 0])


def test_pure_red_is_not_nodata(tmp_path):
    pixels = np.full((20, 20, 3), (255, 0, 0), np.uint8)
    assert open_raster(geotiff(tmp_path / "a.tif", pixels, nodata=0)).read()[1] is None


@pytest.mark.parametrize(
    "options",
    [
        {"photometric": "minisblack"},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "TYX"}, "truncate": True},
    ],
)
def test_a_stack_needs_a_choice_of_bands(tmp_path, options):
    stack = noise(3, 70, 90, dtype=np.uint16)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, **options)
    with pytest.raises(EquisvmError, match=r"a\.tif has 3 planes.*--bands"):
        open_raster(path)
    with pytest.raises(EquisvmError, match="no band 4"):
        open_raster(path, [4])
    np.testing.assert_array_equal(open_raster(path, [3, 1]).read()[0], np.dstack([stack[2], stack[0]]))


@pytest.mark.parametrize("flavour", ["ome", "imagej"])
def test_pages_that_are_channels_are_all_read(tmp_path, flavour):
    stack = noise(2, 70, 90, dtype=np.uint16)
    tifffile.imwrite(path := tmp_path / "a.tif", stack, metadata={"axes": "CYX"}, **{flavour: True})
    np.testing.assert_array_equal(open_raster(path).read()[0], np.dstack(stack))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".webp"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6])
def test_a_cut_off_file_is_named_without_decoding(tmp_path, suffix, kept):
    Image.fromarray(noise(70, 90, 3)).save(path := tmp_path / f"frame{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(EquisvmError, match="frame"):
        open_raster(path)


def test_a_cut_off_stack_does_not_pass_for_its_first_page(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", noise(2, 70, 90), photometric="minisblack", metadata=None)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(EquisvmError, match="cut off"):
        open_raster(path)


def test_a_thumbnail_does_not_hide_a_cut_and_a_trailer_is_not_one(tmp_path):
    Image.fromarray(noise(70, 90, 3)).save(path := tmp_path / "a.jpg", comment=b"\xff\xd9")
    whole = path.read_bytes()
    path.write_bytes(whole + b"a camera's own data")
    assert open_raster(path).read()[0].shape == (70, 90, 3)
    path.write_bytes(whole[:-500])
    with pytest.raises(EquisvmError, match="cut off"):
        open_raster(path)


def test_a_png_past_the_limit_is_refused_from_its_header(tmp_path):
    content = bytearray(image(path := tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", 40_000, 40_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(EquisvmError, match="limit is 500 megapixels"):
        open_raster(path)


def test_an_overview_is_made_without_holding_the_raster(tmp_path):
    small = noise(60, 90)
    large = small.repeat(100, axis=0).repeat(100, axis=1)
    tifffile.imwrite(path := tmp_path / "a.tif", large, tile=(512, 512), compression="zstd")
    tracemalloc.start()
    overview = open_raster(path).read(size=(90, 60))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(overview[..., 0], small)
    assert peak < large.nbytes / 4


def test_invalid_pixels_do_not_leak_into_a_reduced_window():
    pixels = np.full((40, 40, 6), 7, np.float32)
    pixels[:, :13] = np.nan
    reduced, valid = open_raster(pixels).read(size=(10, 10))
    np.testing.assert_array_equal(valid[0], np.arange(10) >= 3)
    np.testing.assert_allclose(reduced[valid], 7, rtol=1e-6)


def test_threads_read_the_same_pixels(tmp_path):
    pixels = noise(200, 200, 3)
    raster = open_raster(geotiff(tmp_path / "a.tif", pixels, compress="lzw"))
    windows = [Window(at, 2 * at, 60, 60) for at in range(70)]
    with ThreadPoolExecutor(4) as pool:
        for window, (read, _) in zip(windows, pool.map(raster.read, windows), strict=True):
            np.testing.assert_array_equal(read, pixels[window.slices])


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:32632", (0.1, 0, 500_000, 0, -0.1, 5_300_000), 0.1),
        ("EPSG:2263", (1, 0, 1_000_000, 0, -1, 200_000), 0.3048),
        ("EPSG:3857", (1, 0, 0, 0, -1, 8_399_738), 0.5),  # At 60 degrees north.
        ("EPSG:4326", (2e-6, 0, 10, 0, -1e-6, 60), 0.1115),
    ],
)
def test_the_ground_size_of_a_pixel(tmp_path, crs, transform, metres):
    place = open_raster(geotiff(tmp_path / "a.tif", crs=crs, transform=transform)).georeference
    assert place.pixel_size.side == pytest.approx(metres, rel=0.003)


def test_a_world_file_places_a_jpeg(tmp_path):
    path = image(tmp_path / "a.jpg")
    assert open_raster(path).georeference is None
    write(tmp_path / "a.jgw", "0.5\n0\n0\n-0.5\n500000.25\n5299999.75\n")
    write(tmp_path / "a.prj", rasterio.CRS.from_epsg(32632).to_wkt())
    place = open_raster(path).georeference
    np.testing.assert_allclose(place.to_map([[2, 2]]), [[500_001, 5_299_999]], atol=1e-6, rtol=0)
    assert place.pixel_size.side == pytest.approx(0.5, rel=0.001)


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_the_gps_position(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x8825] = {1: "S", 2: (33.0, 30.0, 36.0), 3: "W", 4: (70.0, 15.0, 0.0), 5: b"\0", 6: 120.5}
    Image.new("RGB", (8, 8)).save(path := tmp_path / f"a{suffix}", exif=exif.tobytes())
    assert open_image(path).gps == pytest.approx((-33.51, -70.25))
    assert open_image(image(tmp_path / "b.jpg")).gps is None


def test_without_the_geo_extra_only_the_georeference_is_missing(tmp_path, monkeypatch):
    path = geotiff(tmp_path / "a.tif", compress="lzw")
    monkeypatch.setitem(sys.modules, "rasterio", None)
    raster = open_raster(path)
    assert raster.read()[0].mean() == 90
    with pytest.raises(EquisvmError, match=r"pip install.*geo"):
        _ = raster.georeference


def test_a_jpeg_loads_no_library_for_tiff_or_maps(tmp_path):
    script = (
        "import sys; from equisvm.images.raster import open_raster; raster = open_raster(sys.argv[1]); "
        "raster.read(); raster.georeference; sys.exit(len({'rasterio', 'tifffile'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script, image(tmp_path / "a.jpg")]).returncode == 0


def test_finding_images(tmp_path):
    wanted = [image(tmp_path / name) for name in ("a.JPG", "sub/b.png")]
    for name in ("._a.jpg", "__MACOSX/c.jpg", "notes.txt"):
        write(tmp_path / name, "")
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    assert take_inventory([tmp_path, wanted[1]]).paths == wanted
    with pytest.raises(EquisvmError, match="nowhere does not exist"):
        take_inventory([tmp_path / "nowhere"])


def test_bands_as_typed():
    assert parse_bands("3, 2,1") == parse_bands("3 - 1") == (3, 2, 1)
    assert parse_bands("Alexa 488, 2") == ("Alexa 488", 2)
    for wrong in ("0", "", "1--", "1-99"):
        with pytest.raises(EquisvmError):
            parse_bands(wrong)
