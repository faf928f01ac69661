import csv
import errno
import json
import sqlite3
from contextlib import closing
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import shapely
import yaml
from click.testing import CliRunner
from commands import run
from hypothesis import given, settings
from hypothesis import strategies as st
from label_files import HEIGHT, SUFFIXES, UTM, WIDTH, coco, geotiff, image, rows, write
from lxml import etree
from PIL import Image
from pycocotools.coco import COCO
from rasterio.warp import transform

from equisvm import boxes
from equisvm.cli import main
from equisvm.errors import EquisvmError
from equisvm.images.inventory import take_inventory
from equisvm.io.atomic import whole_file, whole_folder
from equisvm.io.dataset import Annotation, Dataset, LabelledImage, Point
from equisvm.io.formats import FORMATS, WRITABLE
from equisvm.io.reading import read_dataset
from equisvm.io.replacing import Writer
from equisvm.io.spreadsheet import guarded, unguarded
from equisvm.io.writing import DETECTIONS, check_output, write_dataset

LABELS = ("small car", "small_car", '=SUM(1;"<é>") & 漁船', "007", "no")
READ_BACK = [name for name in WRITABLE if name != "coco-results"]
WITHOUT_CLASSES = ("masks", "napari")


def turned(label, degrees):
    oriented = (100.25, 50.5, 50.0, 20.0, degrees)
    return Annotation(label, tuple(boxes.enclosing(boxes.corners(oriented)).tolist()), oriented, score=0.75)


def survey(folder, rotated=False):
    """Two namesakes in different coordinate systems, and an image of background."""
    objects = [
        turned(label, 40.0 * at) if rotated else Annotation(label, (10.5 + at, 20, 50, 40.25), score=0.75)
        for at, label in enumerate(LABELS)
    ]
    paths = [
        geotiff(folder / "east" / "=1.tif"),
        geotiff(folder / "west" / "=1.tif", crs="EPSG:32633"),
        geotiff(folder / "west" / "empty.tif"),
    ]
    images = [
        LabelledImage(path.relative_to(folder).as_posix(), path, WIDTH, HEIGHT, tuple(annotations))
        for path, annotations in zip(paths, (objects[:3], objects[3:], []), strict=True)
    ]
    return Dataset(tuple(images), LABELS)


def annotations(dataset):
    return [(image.path, item) for image in dataset.images for item in image.annotations]


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("format", sorted({*READ_BACK} - {*WITHOUT_CLASSES}))
def test_every_format_reads_back(tmp_path, format, rotated):
    written = survey(tmp_path / "photos", rotated)
    out = tmp_path / f"out{SUFFIXES.get(format, '')}"
    write_dataset(written, out, None if format in SUFFIXES else format)
    read = read_dataset(out, images=tmp_path / "photos")
    assert (read.format, read.warnings()) == (format, [])
    assert len(read) == (2 if format == "csv" or FORMATS[format].has("map") else 3)
    for (path, before), (found, after) in zip(annotations(written), annotations(read), strict=True):
        assert (found, after.label) == (path, before.label)
        assert after.xyxy == pytest.approx(before.xyxy, abs=0.5 if format == "voc" else 0.01)
        if rotated:
            apart = boxes.corners(after.oriented)[:, None] - boxes.corners(before.oriented)
            assert np.linalg.norm(apart, axis=2).min(axis=1).max() < 0.01
        elif format != "dota":
            assert after.oriented is None


@pytest.mark.parametrize("format", sorted({*READ_BACK} - {"yolo", *WITHOUT_CLASSES}))
def test_an_ignored_polygon_stays_ignored(tmp_path, format):
    outline = np.array([[10, 20], [50, 25], [45, 40], [30, 35], [15, 38]], float)
    dataset = survey(tmp_path / "photos")
    first = replace(
        dataset.images[0], annotations=(Annotation("car", (10, 20, 50, 40), None, outline, True),)
    )
    write_dataset(Dataset((first,), ()), out := tmp_path / f"out{SUFFIXES.get(format, '')}", format)
    ((_, read),) = annotations(read_dataset(out, images=first.path))
    assert read.ignore
    assert read.xyxy == pytest.approx((10, 20, 50, 40), abs=0.01)
    assert format in ("csv", "dota") or len(read.polygon) == 5


@pytest.mark.parametrize("format", ["coco", "voc", "yolo", "labelme"])
def test_formats_that_can_point_to_the_images_do(tmp_path, format):
    written = survey(tmp_path / "photos")
    write_dataset(written, out := tmp_path / "work" / f"out{SUFFIXES.get(format, '')}", format)
    assert [path for path, _ in annotations(read_dataset(out))] == [path for path, _ in annotations(written)]


@pytest.mark.parametrize("format", READ_BACK)
def test_finding_nothing_is_written_too(tmp_path, format):
    dataset = survey(tmp_path / "photos")
    empty = replace(dataset, images=dataset.images[2:])
    write_dataset(empty, out := tmp_path / f"out{SUFFIXES.get(format, '')}", format, writer=DETECTIONS)
    assert rows(read_dataset(out, images=empty.images[0].path, format=format)) == []


def test_pycocotools_reads_our_coco(tmp_path):
    write_dataset(survey(tmp_path, rotated=True), out := tmp_path / "out.json")
    peer = COCO(out)
    first = peer.anns[1]
    assert [category["name"] for category in peer.cats.values()] == list(LABELS)
    assert (first["bbox"], first["score"]) == ([75.25, 40.5, 50, 20], 0.75)
    assert peer.annToMask(first).sum() == pytest.approx(1000, rel=0.05)


@pytest.mark.parametrize(("suffix", "crs"), [(".gpkg", UTM), (".geojson", "EPSG:4326")])
def test_pyogrio_finds_our_objects_on_the_map(tmp_path, suffix, crs):
    write_dataset(survey(tmp_path), out := tmp_path / f"out{suffix}")
    meta, _, geometries, columns = pyogrio.raw.read(out)
    table = dict(zip(meta["fields"], columns, strict=True))
    assert (meta["crs"], tuple(table["label"]), set(table["score"])) == (crs, LABELS, {0.75})
    for row, system, west in ((0, UTM, 500_001.05), (3, "EPSG:32633", 500_001.35)):
        outline = shapely.from_wkb(geometries[row]).exterior
        x, y = transform(crs, system, *outline.xy)
        assert outline.is_ccw
        assert (min(x), max(y)) == pytest.approx((west, 5_299_998), abs=1e-3)


@pytest.mark.parametrize("oriented", [False, True])
def test_the_table_of_detections_is_safe_in_a_spreadsheet_and_trains_again(tmp_path, monkeypatch, oriented):
    monkeypatch.chdir(tmp_path)
    found = survey(tmp_path, oriented)
    write_dataset(
        replace(found, columns=("oriented",) * oriented), out := Path("results/found.csv"), writer=DETECTIONS
    )
    header, *cells = csv.reader(out.read_text(encoding="utf-8-sig").splitlines())
    extra = ",cx,cy,length,width,angle_degrees" * oriented
    assert ",".join(header) == "image,label,score,xmin,ymin,xmax,ymax" + extra
    assert cells[2][:3] == ["east/=1.tif", "'" + LABELS[2], "0.75"]
    read = annotations(read_dataset(out))
    assert [(path, item.label) for path, item in read] == [
        (path, item.label) for path, item in annotations(found)
    ]


@settings(derandomize=True, deadline=None)
@given(st.text("='+-@ \ta1"))
def test_guarded_text_is_no_formula_and_comes_back(text):
    assert not guarded(text).lstrip().startswith(tuple("=+-@"))
    assert unguarded(guarded(text)) == text


@pytest.mark.parametrize("format", ["voc", "yolo", "dota", "labelme", "qupath"])
def test_a_name_cannot_lead_out_of_the_output_folder(tmp_path, format):
    names = ["../../up.png", "../../up.jpg", str(image(tmp_path / "far" / "classes.png"))]
    image(tmp_path / "up.png"), image(tmp_path / "up.jpg")
    dataset = read_dataset(write(tmp_path / "deep" / "data" / "x.json", coco(*names)))
    before = set(tmp_path.rglob("*"))
    write_dataset(dataset, out := tmp_path / "deep" / "out", format)
    assert all(path.is_relative_to(out) for path in set(tmp_path.rglob("*")) - before)
    assert [item.xyxy[0] for _, item in annotations(read_dataset(out, images=tmp_path, format=format))] == (
        pytest.approx([12, 11, 10], abs=0.01)
    )


def test_labels_written_into_the_images_folder_lie_beside_them(tmp_path):
    write_dataset(survey(tmp_path), tmp_path, "labelme")
    assert json.loads((tmp_path / "west" / "empty.json").read_text())["imagePath"] == "empty.tif"
    assert (tmp_path / "west" / "empty.tif").exists()


def test_an_output_is_refused_before_the_work(tmp_path):
    plain = image(tmp_path / "a.png")
    for path, format, message in [
        ("x.txt", None, "--to"),
        ("x.csv", "imglab", "Choose from"),
        ("a.png/x.csv", None, "cannot be written"),
        ("a.png", "voc", "is a file"),
        ("", "csv", "is a folder"),
        ("x.gpkg", None, "not georeferenced"),
    ]:
        with pytest.raises(EquisvmError, match=message):
            check_output(tmp_path / path, format, images=[plain])
    assert check_output(tmp_path / "new" / "X.CSV") == "csv"
    assert list(tmp_path.iterdir()) == [plain]


def test_a_full_disk_damages_no_earlier_file(tmp_path):
    earlier = write(tmp_path / "found.csv", "earlier")
    with (
        pytest.raises(EquisvmError, match=r"found\.csv cannot be written: No space"),
        whole_file(earlier) as draft,
    ):
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_folder_that_cannot_take_every_file_is_left_as_it_was(tmp_path):
    write(tmp_path / "a.txt", "earlier")
    (tmp_path / "c.txt").mkdir()
    with pytest.raises(EquisvmError), whole_folder(tmp_path) as draft:
        for name in ("a.txt", "b.txt", "c.txt"):
            write(draft / name, "new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "c.txt"]
    assert (tmp_path / "a.txt").read_text() == "earlier"


def test_a_name_that_xml_cannot_hold_is_refused(tmp_path):
    dataset = replace(survey(tmp_path), classes=("\x1b[32mcar",))
    with pytest.raises(EquisvmError, match=r"out\.xml cannot be written.*x1b.*control characters"):
        write_dataset(dataset, tmp_path / "out.xml")


def test_convert_does_not_replace_the_labels_that_it_reads(tmp_path):
    image(tmp_path / "a.png")
    labels = write(tmp_path / "a.txt", "0 .5 .5 .1 .1")
    result = CliRunner().invoke(main, ["convert", str(tmp_path), "-o", str(tmp_path), "--to", "dota"])
    assert (result.exit_code, labels.read_text()) == (1, "0 .5 .5 .1 .1")
    assert "would replace its labels" in result.stderr


def test_convert_can_be_run_twice_into_the_data_folder(tmp_path):
    image(tmp_path / "a.png")
    write(tmp_path / "x.json", coco("a.png", "absent.png"))
    for _ in range(2):
        result = CliRunner().invoke(main, ["convert", str(tmp_path), "-o", str(tmp_path / "boxes.csv")])
        assert result.exit_code == 0
        assert "warning: skipped labels whose image is absent" in result.stderr
    assert (tmp_path / "boxes.csv").read_text().splitlines() == [
        "image,label,ignore,xmin,ymin,xmax,ymax,cx,cy,length,width,angle_degrees",
        "a.png,car,0,10.0,20.0,50.0,40.0,,,,,",
    ]


@pytest.mark.parametrize("format", READ_BACK)
def test_points_are_kept_by_every_format_that_can_hold_them(tmp_path, format):
    points = Point("nest", 10.25, 20.5), Point("egg", 150, 80.75, ignore=True)
    first = replace(survey(tmp_path / "photos").images[0], annotations=(), points=points)
    out = tmp_path / f"out{SUFFIXES.get(format, '')}"
    if format in ("yolo", "dota", "masks"):
        with pytest.raises(EquisvmError, match="cannot hold points"):
            write_dataset(Dataset((first,), ()), out, format)
        return
    assert write_dataset(Dataset((first,), ()), out, format) == []
    (read,) = read_dataset(out, images=first.path).images
    assert [(p.label, round(p.x, 2), round(p.y, 2), p.ignore) for p in read.points] == [
        p[:4] for p in map(astuple, points)
    ]


@pytest.mark.parametrize("format", WITHOUT_CLASSES)
def test_outlines_come_back_from_the_labs_formats(tmp_path, format):
    outline = np.array([[10, 20], [50, 20], [50, 30], [30, 30], [30, 45], [10, 45]], float)
    shapes = Annotation("a", (10, 20, 50, 45), None, outline), Annotation("a", (50, 20, 70, 30))
    write_dataset(
        Dataset((LabelledImage("a.png", image(tmp_path / "a.png"), WIDTH, HEIGHT, shapes),), ()),
        tmp_path,
        format,
    )
    dataset = read_dataset(tmp_path)
    assert (dataset.format, rows(dataset)) == (format, [("a.png", "object", *shape.xyxy) for shape in shapes])
    assert shapely.Polygon(dataset.images[0].annotations[0].polygon).equals(shapely.Polygon(outline))
    assert take_inventory([tmp_path]).paths == [tmp_path / "a.png"]


def test_qupath_gets_a_colour_for_each_class(tmp_path):
    write_dataset(survey(tmp_path), tmp_path, "qupath")
    kinds = [
        each["properties"]["classification"]
        for each in json.loads((tmp_path / "east/=1.geojson").read_text())["features"]
    ]
    assert len({tuple(kind["color"]) for kind in kinds}) == 3


@pytest.mark.parametrize("out", ["elsewhere", "data", "data/images"])
def test_the_rule_of_ultralytics_leads_from_each_image_to_its_labels(tmp_path, out):
    write_dataset(survey(tmp_path / "data/images"), tmp_path / out, "yolo")
    folders = yaml.safe_load((tmp_path / out / "data.yaml").read_text(encoding="utf-8"))["train"]
    images = sorted(str(path) for folder in folders for path in Path(folder).rglob("*.tif"))
    labels = [Path("/labels/".join(path.rsplit("/images/", 1))).with_suffix(".txt") for path in images]
    assert [len(file.read_text().splitlines()) for file in labels] == [3, 2, 0]
    assert all(Path(path).stat().st_size for path in images)


def test_the_area_in_coco_is_that_of_the_outline(tmp_path):
    write_dataset(survey(tmp_path, rotated=True), out := tmp_path / "out.json")
    assert [entry["area"] for entry in COCO(out).anns.values()] == pytest.approx([1000] * 5)


def test_detections_in_voc_have_whole_corners_and_dota_has_no_other_text(tmp_path):
    write_dataset(dataset := survey(tmp_path / "photos"), tmp_path / "voc", "voc")
    assert [int(each.text) for each in etree.parse(tmp_path / "voc/east/=1.xml").iter("ymax")] == [40] * 3
    write_dataset(dataset, tmp_path / "dota", "dota")
    assert len(list((tmp_path / "dota").rglob("*.txt"))) == 3


def test_a_replaced_geopackage_takes_nothing_from_the_old_journal(tmp_path):
    write_dataset(dataset := survey(tmp_path), out := tmp_path / "out.gpkg")
    with closing(sqlite3.connect(out)) as file:
        file.executescript("PRAGMA journal_mode = WAL; DELETE FROM out;")
        journal = out.with_name("out.gpkg-wal").read_bytes()
    out.with_name("out.gpkg-wal").write_bytes(journal)
    write_dataset(dataset, out, writer=Writer("labels", overwrite=True))
    assert len(pyogrio.raw.read(out)[2]) == 5


@pytest.mark.parametrize("format", ["geojson", "kml"])
@pytest.mark.parametrize(
    ("west", "longitudes"), [(179.9997, [179.9998, 180, -180, -179.9998]), (204.5, [-155.4999, -155.4995])]
)
def test_longitudes_run_from_minus_180_to_180(tmp_path, format, west, longitudes):
    path = geotiff(tmp_path / "a.tif", crs="EPSG:4326", transform=(1e-5, 0, west, 0, -1e-5, 10))
    dataset = Dataset(
        (LabelledImage("a.tif", path, WIDTH, HEIGHT, (Annotation("car", (10, 20, 50, 40)),)),), ()
    )
    write_dataset(dataset, out := tmp_path / f"out.{format}")
    parts = shapely.get_parts(shapely.from_wkb(pyogrio.raw.read(out)[2][0]))
    assert shapely.bounds(parts)[:, ::2].ravel() == pytest.approx(longitudes, abs=1e-7)
    assert rows(read_dataset(out)) == [("a.tif", "car", 10, 20, 50, 40)]


def test_outputs_are_staged_in_a_folder_that_others_may_read(tmp_path):
    (tmp_path / "usual").mkdir()
    with whole_file(tmp_path / "a.csv") as draft:
        assert {folder.stat().st_mode for folder in draft.parents[:2]} == {
            (tmp_path / "usual").stat().st_mode
        }
        draft.touch()


@pytest.mark.parametrize(("to", "name"), [("coco", "labels.json"), ("voc", "voc"), ("labelme", "labelme")])
def test_labels_name_no_folder_above_them_and_can_move_with_their_images(tmp_path, to, name):
    (before := tmp_path / "private" / "study").joinpath("photographs").mkdir(parents=True)
    Image.new("L", (40, 30)).save(before / "photographs/a.png")
    (before / "hand.csv").write_text("image,label,xmin,ymin,xmax,ymax\nphotographs/a.png,cell,1,2,11,12")
    run("convert", before / "hand.csv", "-o", before / "out" / name, "--to", to)
    assert not any(b"private" in file.read_bytes() for file in before.glob("out/**/*") if file.is_file())
    after = before.rename(tmp_path / "moved")
    (image,) = read_dataset(after / "out" / name).images
    assert image.path.resolve() == after / "photographs/a.png"
