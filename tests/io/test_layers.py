"""Map layers as labels and as regions."""

import sys

import numpy as np
import pyogrio.raw
import pytest
import shapely
from label_files import UTM, collection, geotiff, image, ring, rows, write
from matplotlib.path import Path as Outline
from rasterio.warp import transform

from equisvm.errors import EquisvmError
from equisvm.images.raster import Window, open_raster
from equisvm.io.reading import read_dataset
from equisvm.io.regions import Region, Regions

CAR = [("ortho.tif", "car", 10, 20, 50, 40)]


def on_map(pixels, crs=UTM):
    x, y = np.transpose(pixels)
    return np.transpose(transform(UTM, crs, 500_000 + x / 10, 5_300_000 - y / 10)).tolist()


def layer(path, boxes=((10, 20, 50, 40),), crs=UTM, name=None, **columns):
    shapes = np.array([shapely.Polygon(on_map(ring(*box), crs)).wkb for box in boxes], object)
    columns = columns or {"Class": ["car"] * len(boxes)}
    values = [np.array(column, object) for column in columns.values()]
    pyogrio.raw.write(path, shapes, values, list(columns), layer=name, geometry_type="Polygon", crs=crs)
    return path


@pytest.fixture
def ortho(tmp_path):
    return geotiff(tmp_path / "ortho.tif")


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp"])
@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857", "EPSG:31467"])
def test_a_layer_in_any_system_lands_on_its_pixels(tmp_path, ortho, suffix, crs):
    path = layer(tmp_path / f"labels{suffix}", crs=crs)
    for dataset in (read_dataset(tmp_path), read_dataset(path, images=ortho)):
        assert dataset.images[0].annotations[0].xyxy == pytest.approx(CAR[0][2:], abs=0.05)
        assert dataset.classes == ("car",)


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326"])
def test_geojson_that_names_no_system(tmp_path, ortho, crs):
    points = collection(("Point", [*on_map([[10, 20]], crs)[0], 300], {"species": "seal"}))
    (point,) = read_dataset(write(tmp_path / "count.geojson", points)).images[0].points
    assert (point.label, point.x, point.y) == (
        "seal",
        pytest.approx(10, abs=0.01),
        pytest.approx(20, abs=0.01),
    )


def test_qupath_on_a_geotiff_is_still_in_pixels(tmp_path, ortho):
    shapes = collection(("Polygon", [ring(10, 20, 50, 40)], {"classification": {"name": "car"}}))
    assert rows(read_dataset(write(tmp_path / "x.geojson", shapes))) == CAR


def test_a_field_named_as_in_qupath_does_not_make_a_layer_pixels(tmp_path, ortho):
    path = layer(tmp_path / "x.geojson", object_type=["car"])
    assert rows(read_dataset(path, label_field="object_type")) == CAR


@pytest.mark.parametrize("name", ["x.geojson", "x.gpkg", "x.shp"])
def test_qgis_draws_on_a_plain_image_with_y_up(tmp_path, name):
    image(tmp_path / "a.png")
    shapes, labels = np.array([shapely.box(10, -40, 50, -20).wkb], object), [np.array(["car"], object)]
    pyogrio.raw.write(tmp_path / name, shapes, labels, ["label"], geometry_type="Polygon", crs="EPSG:4326")
    assert rows(read_dataset(tmp_path)) == [("a.png", "car", 10, 20, 50, 40)]


def test_degrees_south_are_not_pixels_of_a_plain_image(tmp_path):
    image(tmp_path / "a.png")
    write(tmp_path / "x.geojson", collection(("Polygon", [ring(151.2, -33.9, 151.3, -33.8)], {})))
    with pytest.raises(EquisvmError, match="not georeferenced"):
        read_dataset(tmp_path)


def test_layers_and_fields_are_chosen_by_name(tmp_path, ortho):
    path = layer(tmp_path / "survey.gpkg", name="objects", kind=["car"], by=["Ann"])
    layer(path, [(0, 0, 100, 100)], name="region")
    with pytest.raises(EquisvmError, match=r"objects, region.*--layer"):
        read_dataset(path)
    assert rows(read_dataset(path, layer="Objects", label_field="KIND")) == CAR
    assert Regions(path).on(open_raster(ortho))[0].bounds == pytest.approx((0, 0, 100, 100), abs=1e-4)


def test_a_layer_over_two_tiles(tmp_path, ortho):
    geotiff(tmp_path / "east.tif", transform=(0.1, 0, 500_020, 0, -0.1, 5_300_000))
    dataset = read_dataset(
        layer(tmp_path / "x.gpkg", [(10, 20, 50, 40), (200, 20, 250, 40), (900, 0, 910, 9)])
    )
    assert rows(dataset) == [("east.tif", "car", 0, 20, 50, 40), *CAR]
    assert "no raster (1)" in dataset.warnings()[0]


def test_a_layer_that_does_not_fit_its_raster_is_refused(tmp_path, ortho):
    path = layer(tmp_path / "x.shp")
    with pytest.raises(EquisvmError, match="none of its features lies on"):
        read_dataset(layer(tmp_path / "far.gpkg", [(900, 0, 910, 9)]))
    with pytest.raises(EquisvmError, match=r"plain\.png is not georeferenced"):
        read_dataset(path, images=image(tmp_path / "plain.png"))
    geotiff(tmp_path / "heights.tif")
    with pytest.raises(EquisvmError, match=r"several rasters.*--images"):
        read_dataset(path)
    path.with_suffix(".dbf").unlink()
    with pytest.raises(EquisvmError, match=r"\.dbf file is missing"):
        read_dataset(path)


def test_a_missing_extra_is_named(tmp_path, ortho, monkeypatch):
    path = layer(tmp_path / "x.gpkg")
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(EquisvmError, match=r"pip install.*geo"):
        read_dataset(path)


def test_regions_have_distinct_names_and_are_reprojected(tmp_path, ortho):
    boxes = [(0, 0, 50, 50), (50, 0, 90, 50), (0, 50, 50, 90)]
    regions = Regions(layer(tmp_path / "plots.gpkg", boxes, "EPSG:4326", Name=["north", "north", None]))
    assert regions.names == ("north", "north (2)", "3")
    np.testing.assert_allclose([region.bounds for region in regions.on(open_raster(ortho))], boxes, atol=1e-3)


def test_regions_of_a_plain_image_are_in_pixels(tmp_path):
    raster = open_raster(image(tmp_path / "a.png"))
    drawn = {"shapes": [{"label": "bay", "shape_type": "rectangle", "points": [[10, 20], [50, 40]]}]}
    for content in (drawn, collection(("Polygon", [ring(10, 20, 50, 40)], {"name": "bay"}))):
        (region,) = Regions(write(tmp_path / "bay.json", content)).on(raster)
        assert (region.name, region.bounds) == ("bay", (10, 20, 50, 40))
    with pytest.raises(EquisvmError, match="no polygon"):
        Regions(write(tmp_path / "dot.geojson", collection(("Point", [1, 2], {}))))


def test_a_region_with_a_hole_agrees_with_matplotlib():
    rng = np.random.default_rng(0)
    angles = np.linspace(0, 2 * np.pi, 30, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline, hole = 50 + circle * rng.uniform(20, 60, (30, 1)), 50 + circle * 11
    region = Region("star", shapely.Polygon(outline, [hole]))

    def inside(points):
        return Outline(outline).contains_points(points) & ~Outline(hole).contains_points(points)

    points = rng.uniform(-20, 120, (2000, 2))
    np.testing.assert_array_equal(region.contains(points), inside(points))
    centres = np.dstack(np.meshgrid(30 + 2 * (np.arange(25) + 0.5), 10 + 2 * (np.arange(30) + 0.5)))
    mask = region.mask(Window(30, 10, 50, 60), (25, 30))
    np.testing.assert_array_equal(mask, inside(centres.reshape(-1, 2)).reshape(30, 25))


def test_a_region_that_crosses_itself_keeps_both_loops(tmp_path):
    bow = collection(("Polygon", [[[0, 0], [20, 20], [20, 0], [0, 20], [0, 0]]], {}))
    (region,) = Regions(write(tmp_path / "bow.geojson", bow)).on(open_raster(image(tmp_path / "a.png")))
    assert region.area == 200
    assert region.contains([[2, 10], [18, 10], [10, 2]]).tolist() == [True, True, False]


def test_a_point_on_a_shared_border_is_counted_once():
    plots = [Region("", shapely.box(x, y, x + 10, y + 10)) for x in (0, 10) for y in (0, 10)]
    counts = sum(plot.contains([[10, 5], [5, 10], [10, 10]]).astype(int) for plot in plots)
    assert counts.tolist() == [1, 1, 1]
