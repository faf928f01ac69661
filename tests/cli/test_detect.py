import shutil

import numpy as np
import pyogrio
import pytest
from commands import refusal, rows_of, run
from mosaics import NORTH, WEST, write_fields, write_geotiff
from PIL import ExifTags, Image

from equisvm import Detector, read_dataset
from equisvm.demo_scenes import draw_scene
from equisvm.detection.drawing import overlay
from equisvm.io.replacing import RECORD

UPRIGHT = ["xmin", "ymin", "xmax", "ymax"]


@pytest.fixture
def flight(demo, tmp_path, monkeypatch):
    """Two photographs of one name, and one of bare ground."""
    monkeypatch.chdir(tmp_path)
    for folder, seed in (("a", 100), ("b", 101)):
        (tmp_path / "flight" / folder).mkdir(parents=True)
        shutil.copy(demo.test / f"scene-{seed}.png", tmp_path / "flight" / folder / "1.png")
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (18.0, 15.0, 0.0)}
    Image.new("RGB", (200, 150), (90, 120, 80)).save(tmp_path / "flight" / "empty.jpg", exif=exif)
    return "flight"


def test_the_csv_holds_what_the_library_finds(demo, flight, tmp_path):
    result = run("detect", demo.model_path, flight, "-o", "found.csv")
    assert result.stderr == ""
    rows = rows_of(tmp_path / "found.csv")
    assert list(rows[0]) == [
        "image",
        "label",
        "score",
        *UPRIGHT,
        "cx",
        "cy",
        "length",
        "width",
        "angle_degrees",
    ]
    written = [[float(row[key]) for key in UPRIGHT] for row in rows if row["image"] == "flight/b/1.png"]
    np.testing.assert_allclose(
        written, Detector.load(demo.model_path).detect("flight/b/1.png").xyxy, atol=0.01
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == [RECORD, "flight", "found.csv"]


def test_counts_have_zeros_and_positions(demo, flight, tmp_path):
    run("detect", demo.model_path, flight, "-o", "found.csv", "--counts", "counts.csv")
    empty, *others = rows_of(tmp_path / "counts.csv")
    assert list(empty.values()) == ["flight/empty.jpg", "car", "0", "-33.5", "18.25", "30000", "0.0", ""]
    images = [row["image"] for row in rows_of(tmp_path / "found.csv")]
    assert [int(row["count"]) for row in others] == [images.count(f"flight/{f}/1.png") for f in "ab"]


def test_pictures_keep_their_folders_and_are_never_searched(demo, flight, tmp_path):
    command = "detect", demo.model_path, flight, "-o", "found.csv", "--draw", "flight/pictures"
    assert run(*command).stdout == run(*command).stdout
    drawn = np.asarray(Image.open("flight/pictures/a/1.png")).astype(int)[:480]
    changed = (drawn != np.asarray(Image.open("flight/a/1.png"))).any(axis=2)
    assert 0 < changed.mean() < 0.1
    best = rows_of(tmp_path / "found.csv")[0]
    left, top, right, bottom = (round(float(best[key])) for key in UPRIGHT)
    assert changed[top:bottom, left:right].mean() > 0.1


def test_pictures_never_replace_images(demo, flight):
    assert "would be overwritten" in refusal(
        "detect", demo.model_path, flight, "-o", "f.csv", "--draw", flight
    )


def test_one_broken_image_loses_no_other(demo, flight, tmp_path):
    run("detect", demo.model_path, flight, "-o", "before.csv")
    whole = (tmp_path / "flight/a/1.png").read_bytes()
    (tmp_path / "flight/a/cut.png").write_bytes(whole[:5000])
    (tmp_path / "flight/a/rotten.png").write_bytes(whole[:5000] + bytes(len(whole) - 10_000) + whole[-5000:])
    account, *errors = run("detect", demo.model_path, flight, "-o", "after.csv", status=1).stderr.splitlines()
    assert len(errors) == 2 and "3 searched, 0 passed over and 2 failed" in account
    assert "cut.png" in errors[0]
    assert "rotten.png" in errors[1]
    assert rows_of(tmp_path / "after.csv") == rows_of(tmp_path / "before.csv")


def test_a_photograph_of_a_kind_that_is_not_read_is_named(demo, flight, tmp_path):
    for name in ("empty.DNG", "slide.VSI", "log.txt"):
        (tmp_path / flight / name).touch()
    with pytest.warns(UserWarning, match=r"not read.* \(1\): flight/slide.VSI$"):
        results = Detector.load(demo.model_path).detect_all(flight)
    assert {path.name for path in results.passed_over} == {"empty.DNG", "slide.VSI"}


@pytest.mark.parametrize(
    ("name", "to"), [("found.json", "coco"), ("found.xml", "cvat"), ("flight", "labelme")]
)
def test_detections_can_be_read_as_labels(demo, flight, tmp_path, name, to):
    run("detect", demo.model_path, flight, "-o", name, "--to", to)
    expected = len(Detector.load(demo.model_path).detect("flight/a/1.png"))
    counts = {image.path.resolve(): len(image.annotations) for image in read_dataset(name).images}
    assert counts[tmp_path / "flight/a/1.png"] == expected
    assert counts[tmp_path / "flight/empty.jpg"] == 0


def test_a_mosaic_gives_a_layer_counts_by_polygon_and_an_overview(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(overlay, "LONGEST_SIDE", 320)
    pixels = draw_scene(102).pixels
    write_geotiff(tmp_path / "site.tif", pixels)
    fields = {"=west": (0, 0, 300, 480), "east": (400, 0, 640, 480), "far": (900, 0, 999, 99)}
    region = write_fields(tmp_path / "fields.geojson", fields)
    extras = "--region", region, "--counts", "counts.csv", "--draw", "pictures"
    result = run("detect", demo.model_path, "site.tif", "-o", "cars.gpkg", *extras)
    assert "lie on no image (1): far" in result.stderr

    x = Detector.load(demo.model_path).detect(pixels).xyxy[:, ::2].mean(axis=1)
    counts = [(row["region"], int(row["count"])) for row in rows_of(tmp_path / "counts.csv")]
    assert counts == [("'=west", sum(x < 300)), ("east", sum(x > 400)), ("far", 0)]
    layer = pyogrio.read_info("cars.gpkg")
    assert (layer["crs"], layer["features"]) == ("EPSG:32632", sum(x < 300) + sum(x > 400))
    np.testing.assert_allclose(layer["total_bounds"], (WEST + 32, NORTH - 24) * 2, rtol=0, atol=34)
    assert Image.open("pictures/site.tif.jpg").width == 320
