"""Areas, densities and overlapping images."""

import numpy as np
import pyogrio
import pytest
from commands import refusal, rows_of, run
from label_files import geotiff
from mosaics import NORTH, WEST, write_fields, write_geotiff
from PIL import ExifTags, Image

from equisvm import Detector, EquisvmError, read_dataset
from equisvm.demo_scenes import draw_scene
from equisvm.io.formats.short_names import shortened


def test_counts_have_the_searched_area_and_the_density(demo, tmp_path):
    pixels = draw_scene(100).pixels.clip(1)
    pixels[:, 400:] = 0
    mosaic = write_geotiff(tmp_path / "site.tif", pixels, nodata=0)
    fields = write_fields(tmp_path / "fields.geojson", {"north": (0, 0, 640, 200)})
    run(
        "detect",
        demo.model_path,
        mosaic,
        "-o",
        tmp_path / "f.csv",
        "--counts",
        tmp_path / "c.csv",
        "--region",
        fields,
    )
    (row,) = rows_of(tmp_path / "c.csv")
    assert list(row)[:6] == ["image", "region", "label", "count", "latitude", "longitude"]
    assert (int(row["area_px"]), float(row["area_ha"])) == (80_000, pytest.approx(0.08, rel=0.002))
    assert float(row["density_per_ha"]) == pytest.approx(int(row["count"]) / 0.08, rel=0.002)
    everything = Detector.load(demo.model_path).detect(mosaic, threshold=0)
    assert everything.xyxy[:, 0].max() < 400


def test_an_object_on_several_rasters_is_counted_once(demo, tmp_path):
    scene = draw_scene(7, width=1100, height=900, cars=50)
    for left, top in np.ndindex(2, 2):
        place = (0.1, 0, WEST + 40.3 * left, 0, -0.1, NORTH - 30.1 * top)
        geotiff(
            tmp_path / f"tiles/{left}{top}.tif",
            scene.pixels[301 * top :, 403 * left :][:599, :697],
            transform=place,
        )
    detector = Detector.load(demo.model_path)
    with pytest.warns(UserWarning, match="overlap"):
        results = detector.detect_all(tmp_path / "tiles", counts=tmp_path / "c.csv")
    assert results.counts["car"] == pytest.approx(len(detector.detect(scene.pixels)), abs=2)
    assert sum(int(row["area_px"]) for row in rows_of(tmp_path / "c.csv")) == pytest.approx(
        1100 * 900, rel=1e-3
    )


@pytest.mark.parametrize(("seconds", "overlaps"), [(0.3, True), (30, False)])
def test_photographs_that_overlap_have_no_total(demo, tmp_path, seconds, overlaps):
    for index in range(2):
        exif = Image.Exif()
        exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (50.0, 0.0, index * seconds), 3: "E", 4: (8.0, 0.0, 0.0)}
        Image.fromarray(draw_scene(100).pixels).save(tmp_path / f"{index}.jpg", exif=exif, quality=95)
    detect = "detect", demo.model_path, tmp_path, "-o", tmp_path / "f.csv"
    audit = "audit", tmp_path / "f.csv", tmp_path, "-o", tmp_path / "audit"
    if overlaps:
        said = run(*detect)
        assert "mosaic" in said.stderr and "Found" not in said.stdout
        assert [line.split()[-1] for line in said.stdout.splitlines() if ".jpg" in line] == ["10", "10"]
        assert "--distinct-photos" in refusal(*audit)
        with pytest.warns(UserWarning, match="overlap"), pytest.raises(EquisvmError, match="mosaic"):
            Detector.load(demo.model_path).detect_all(tmp_path).counts  # noqa: B018
    assert "Found 20 objects" in run(*detect, *["--distinct-photos"] * overlaps).stdout
    run(*audit, *["--distinct-photos"] * overlaps)


def test_a_shapefiles_fields_keep_their_units_and_read_back(demo, tmp_path):
    mosaic = write_geotiff(tmp_path / "site.tif", draw_scene(100).pixels)
    run("detect", demo.model_path, mosaic, "-o", tmp_path / "f.shp", "--measure")
    assert {"area_m2", "perim_m", "major_m", "minor_m"} < set(pyogrio.read_info(tmp_path / "f.shp")["fields"])
    measures = read_dataset(tmp_path / "f.shp").images[0].annotations[0].measures
    assert measures["major_axis_m"] == pytest.approx(0.1 * measures["major_axis"], rel=0.01)


def test_bands_whose_names_do_not_fit_a_shapefile_are_numbered():
    assert list(shortened(["mean_DAPI", "total_DAPI"]).values()) == ["mean_DAPI", "total_DAPI"]
    names = [f"{kind}_{band}" for band in ("red", "red edge") for kind in ("mean", "total")]
    assert list(shortened(names).values()) == ["mean_1", "total_1", "mean_2", "total_2"]
