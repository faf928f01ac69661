"""Every series, axis, channel and scale of each format, against the array that was saved."""

import json
import pickle
import sys
from functools import partial

import instruments
import numpy as np
import pytest
import rasterio
import tifffile
from instruments import ome_facts
from label_files import geotiff

from equisvm import EquisvmError
from equisvm.images import readers
from equisvm.images.image import open_image
from equisvm.images.inventory import take_inventory
from equisvm.images.raster import Window, open_raster
from equisvm.images.series import Plane

NAMES = ("GFP", "DAPI")
PIXELS = np.random.default_rng(0).integers(1, 4000, (2, 2, 3, 2, 50, 70)).astype(np.uint16)
WINDOW = Window(13, 21, 40, 20)
WRITERS = {
    "a.ome.tif": instruments.write_ome_tiff,
    "a.czi": instruments.write_czi,
    "a.lif": instruments.write_lif,
    "a.nd2": instruments.write_nd2,
    "lossless.nd2": partial(instruments.write_nd2, compressed=True),
    "a.ome.zarr": instruments.write_zarr,
    "version-2.zarr": partial(instruments.write_zarr, version=2),
}


def saved(folder, name):
    WRITERS[name](folder / name, PIXELS, NAMES)
    return folder / name


def assert_holds(image, pixels):
    assert image.planes == tuple(map(Plane._make, np.ndindex(pixels.shape[:3])))
    for plane in image.planes:
        read = open_raster(image, ["dapi", 1], plane).read(WINDOW)[0]
        np.testing.assert_array_equal(read, np.dstack(pixels[plane][::-1])[WINDOW.slices])
    raster = open_raster(image, None, Plane(0, 1, None))
    np.testing.assert_array_equal(raster.read()[0], np.dstack(pixels[0, 1].max(axis=0)))
    assert raster.band_names == NAMES
    assert (*raster.pixel_size(), raster.series.depth_step) == pytest.approx((0.5e-6, 0.5e-6, 2e-6))


@pytest.mark.parametrize("name", WRITERS)
def test_each_plane_is_the_one_that_was_saved_even_in_another_process(tmp_path, name):
    path = saved(tmp_path, name)
    (image,) = take_inventory([tmp_path]).images
    assert image.path == path
    assert_holds(image, PIXELS)
    readers._latest.clear()
    assert_holds(pickle.loads(pickle.dumps(image)), PIXELS)


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith("zarr")])
@pytest.mark.parametrize("kept", [0, 0.05, 0.7])
def test_a_cut_off_file_is_named(tmp_path, name, kept):
    path = saved(tmp_path, name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(EquisvmError, match=name):
        open_image(path)


@pytest.mark.parametrize(
    ("name", "library"),
    [("a.czi", "pylibCZIrw.czi"), ("a.lif", "liffile"), ("a.nd2", "nd2"), ("a.ome.zarr", "zarr")],
)
def test_without_its_library_the_message_names_the_extra(tmp_path, monkeypatch, name, library):
    path = saved(tmp_path, name)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(EquisvmError, match=rf"{name} needs .*\[microscopy\]"):
        open_image(path)


def test_wells_come_from_the_file(tmp_path):
    plate, stage = (
        open_image(saved(tmp_path, name)).columns_of(Plane(1, 0, 2)) for name in ("a.ome.zarr", "a.nd2")
    )
    assert plate == {"plane": 9, "series": 2, "time": 1, "depth": 3, "well": "B03", "field": 2}
    assert (stage["series_name"], stage["well"]) == ("B3", "B03")


def test_a_zarr_of_pickles_is_not_decoded(tmp_path):
    described = saved(tmp_path, "version-2.zarr") / "B/3/0/1/.zarray"
    described.write_text(json.dumps(json.loads(described.read_text()) | {"compressor": {"id": "pickle"}}))
    with pytest.raises(EquisvmError, match="pickles"):
        open_image(tmp_path / "version-2.zarr")


def test_a_czi_in_colour_has_data_only_where_it_was_scanned(tmp_path):
    from pylibCZIrw import czi

    tile = np.full((40, 40, 3), (10, 20, 30), np.uint8)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for corner in ((0, 0), (30, 40)):
            file.write(tile, corner)
    pixels, valid = open_raster(tmp_path / "a.czi").read()
    assert (valid.shape, valid.sum(), valid[79, 69]) == ((80, 70), 3200, True)
    assert (pixels[valid] == (30, 20, 10)).all()


@pytest.mark.parametrize("companion", [False, True])
def test_a_set_of_ome_files_is_an_image_for_each_position(tmp_path, companion):
    files = instruments.write_ome_set(tmp_path / "p0c0.ome.tif", PIXELS, NAMES, companion)
    inventory = take_inventory([tmp_path])
    assert (inventory.paths, inventory.passed_over) == (files[::2], {})
    for position, image in enumerate(inventory.images):
        assert_holds(image, PIXELS[position : position + 1])
    assert_holds(open_image(files[3]), PIXELS[1:])
    files[1].unlink()
    with pytest.raises(EquisvmError, match=r"missing or renamed: p0c1\.ome\.tif"):
        open_image(files[0])


def test_a_renamed_ome_file_knows_itself(tmp_path):
    (path,) = instruments.write_ome_set(tmp_path / "a.ome.tif", PIXELS[:1, :, :, :1], ["GFP"])
    assert len(open_image(path.rename(tmp_path / "b.ome.tif")).planes) == 6


@pytest.mark.parametrize("name", ["label", "macro image", "Image1"])
def test_a_slides_label_is_no_series(tmp_path, name):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif", ome=True) as file:
        file.write(PIXELS[0, 0, 0, 0], metadata=ome_facts("YX"))
        file.write(np.zeros((20, 40, 3), np.uint8), metadata={"Name": name})
        file.write(PIXELS[0, 0, 0, 0, :30], metadata=ome_facts("YX", 0.25))
    series = open_image(tmp_path / "a.ome.tif").series
    assert [(each.height, each.calibration.pixel[0]) for each in series] == [(50, 0.5), (30, 0.25)]


def test_a_qptiff_has_named_channels_and_overviews(tmp_path):
    text = "<PerkinElmer-QPI-ImageDescription><Name>{}</Name></PerkinElmer-QPI-ImageDescription>"
    common = {
        "software": "PerkinElmer-QPI",
        "metadata": None,
        "resolution": (20000, 20000),
        "resolutionunit": "CENTIMETER",
    }
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as file:
        for step in (1, 2):
            for name, pixels in zip(NAMES, PIXELS[0, 0, 0], strict=True):
                file.write(pixels[::step, ::step], description=text.format(name), tile=(16, 16), **common)
            if step == 1:
                file.write(np.zeros((10, 14, 3), np.uint8), description=text.format(""), **common)
    raster = open_raster(tmp_path / "a.qptiff", ["DAPI"])
    np.testing.assert_array_equal(raster.read(size=(35, 25))[0][..., 0], PIXELS[0, 0, 0, 1, ::2, ::2])
    assert raster.pixel_size().side == pytest.approx(0.5e-6)


@pytest.mark.parametrize("channels", [2, 5])
@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib"}, {"metadata": {"axes": "YXC"}}, {"metadata": None}]
)
def test_channels_may_come_last(tmp_path, channels, options):
    pixels = np.dstack(PIXELS.reshape(-1, 50, 70)[:channels])
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    np.testing.assert_array_equal(open_raster(tmp_path / "a.tif").read(WINDOW)[0], pixels[WINDOW.slices])


def test_pages_that_were_written_one_by_one_are_chosen_by_bands(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for page in PIXELS[0, 0, :, 0]:
            file.write(page)
    image = open_image(tmp_path / "a.tif")
    assert [image.columns_of(plane) for plane in image.planes] == [{"plane": number} for number in (1, 2, 3)]
    np.testing.assert_array_equal(open_raster(image, [2]).read()[0][..., 0], PIXELS[0, 0, 1, 0])


def with_overviews(folder, kind):
    """The full picture is 10 and the overview of a quarter is 40, so a read shows which it came from."""
    full, small = np.full((400, 600), 10, np.uint8), np.full((100, 150), 40, np.uint8)
    path = folder / "a.tif"
    with tifffile.TiffWriter(path, ome=kind == "ome") as file:
        file.write(full, tile=(64, 64), subifds=int(kind == "ome"), metadata={} if kind == "ome" else None)
        if kind != "beside":
            file.write(small, tile=(64, 64), subfiletype=1, metadata=None)
    if kind == "beside":
        tifffile.imwrite(folder / "a.tif.ovr", small, subfiletype=1, metadata=None)
    return path


@pytest.mark.parametrize("kind", ["ome", "pages", "beside"])
def test_a_stored_overview_is_read_where_it_is_fine_enough(tmp_path, kind):
    raster = open_raster(with_overviews(tmp_path, kind))
    window = Window(200, 100, 400, 200)
    reads = [
        raster.read(window, (101, 50)),
        raster.read(window, (100, 50)),
        raster.read(window, (100, 50), detail=2),
    ]
    assert [pixels.mean() for pixels, _ in reads] == [10, 40, 10]


def vrt(folder, sources):
    parts = "".join(
        f'<SimpleSource><SourceFilename relativeToVRT="1">{name}</SourceFilename><SourceBand>1</SourceBand>'
        f'<SrcRect xOff="0" yOff="0" xSize="70" ySize="50"/><DstRect xOff="{100 * at}" yOff="0" xSize="70" '
        f'ySize="50"/>'
        "</SimpleSource>"
        for at, name in enumerate(sources)
    )
    (folder / "site.vrt").write_text(
        '<VRTDataset rasterXSize="170" rasterYSize="50"><SRS>EPSG:32632</SRS>'
        "<GeoTransform>500000, 0.1, 0, 5300000, 0, -0.1</GeoTransform>"
        f'<VRTRasterBand dataType="UInt16" '
        f'band="1"><NoDataValue>0</NoDataValue>{parts}</VRTRasterBand></VRTDataset>'
    )
    return folder / "site.vrt"


def test_a_virtual_raster_agrees_with_gdal_and_stands_for_its_tiles(tmp_path):
    for name, pixels in zip("ab", PIXELS[0, 0, 0], strict=True):
        geotiff(tmp_path / f"{name}.tif", pixels[..., None])
    path = vrt(tmp_path, ["a.tif", "b.tif"])
    assert take_inventory([tmp_path]).paths == [path]
    raster = open_raster(path)
    with rasterio.open(path) as file:
        np.testing.assert_array_equal(raster.read()[0][..., 0], file.read(1))
        np.testing.assert_array_equal(raster.read()[1], file.read_masks(1) > 0)
    assert raster.pixel_size().side == pytest.approx(0.1, rel=1e-3)


@pytest.mark.parametrize("source", ["gone.tif", "/vsimem/a.tif", "service.xml"])
def test_a_virtual_raster_joins_only_images_on_this_machine(tmp_path, source):
    (tmp_path / "service.xml").write_text("<GDAL_WMS/>")
    with pytest.raises(EquisvmError, match="not an image file on this machine"):
        open_image(vrt(tmp_path, [source]))


def test_fijis_slices_that_are_named_after_stains_are_channels(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", PIXELS[0, 0, 0], imagej=True, metadata={"axes": "ZYX", "Labels": NAMES}
    )
    np.testing.assert_array_equal(
        open_raster(tmp_path / "a.tif", ["DAPI"]).read()[0][..., 0], PIXELS[0, 0, 0, 1]
    )


@pytest.mark.parametrize(("data", "options"), [("<TiffData/>", {}), ("", {"metadata": None})])
def test_ome_xml_that_was_put_on_a_plain_tiff(tmp_path, data, options):
    sizes = 'SizeX="70" SizeY="50" SizeC="1" SizeZ="1" SizeT="1" PhysicalSizeX="0.5"'
    text = f'<OME><Image><Pixels DimensionOrder="XYCZT" {sizes}>{data}</Pixels></Image></OME>'
    tifffile.imwrite(tmp_path / "a.tif", PIXELS[0, 0, 0, 0], description=text, **options)
    assert open_raster(tmp_path / "a.tif").pixel_size().side == 0.5e-6
