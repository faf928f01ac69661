"""Exports of the field's tools, as they are downloaded."""

import base64
import csv
import io
import json
import shutil
import zipfile

import numpy as np
import pillow_heif
import pycocotools.mask
import pytest
import shapely
from commands import run
from label_files import HEIGHT, WIDTH, coco, collection, geotiff, image, ring, rows, voc, write
from PIL import Image

from equisvm import EquisvmError, read_dataset
from equisvm.files import limits
from equisvm.images.inventory import take_inventory
from equisvm.images.raster import open_raster

CAR = [("a.png", "car", 10, 20, 50, 40)]
RECT = {"name": "rect", "x": 10, "y": 20, "width": 40, "height": 20}
VIA = {
    "filename": "a.png",
    "regions": [{"shape_attributes": RECT, "region_attributes": {"kind": "car"}}],
    "file_attributes": {},
}
VIA_3 = {
    "attribute": {"1": {"aname": "kind", "options": {"0": "bus", "1": "car"}}},
    "file": {"7": {"fname": "a.png"}},
    "view": {"2": {"fid_list": ["7"]}},
    "metadata": {"x": {"vid": "2", "xy": [4, 30, 30, 20, 10], "av": {"1": "1"}}},
}
MASK = np.pad(np.ones((20, 40), np.uint8), ((20, HEIGHT - 40), (10, WIDTH - 50)))


def table(*rows):
    csv.writer(text := io.StringIO()).writerows(
        [json.dumps(c) if isinstance(c, dict | list) else c for c in row] for row in rows
    )
    return text.getvalue()


def encoded(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return base64.b64encode(content.getvalue()).decode()


def task(**value):
    result = {
        "from_name": "l",
        "original_width": WIDTH,
        "original_height": HEIGHT,
        "value": value | {"labels": ["car"]},
    }
    return [{"data": {"image": "/data/upload/1/a.png"}, "annotations": [{"result": [result]}]}]


def brush(mask):
    """Each row of RGBA as runs of one value."""
    values = np.repeat(mask.ravel() * 255, 4)
    starts = np.flatnonzero(np.diff(values.astype(int), prepend=-1))
    runs = zip(np.diff(starts, append=len(values)), values[starts], strict=True)
    bits = f"{len(values):032b}{7:05b}{2:04b}{3:04b}{7:04b}{15:04b}" + "".join(
        f"111{n - 1:016b}{v:08b}" for n, v in runs
    )
    return np.packbits(list(map(int, bits))).tolist()


def piece(left, right, group=0):
    return {"label": "car", "group_id": group, "shape_type": "rectangle", "points": [[left, 20], [right, 40]]}


def run_lengths(mask):
    coded = pycocotools.mask.encode(np.asfortranarray(mask))
    return coded | {"counts": coded["counts"].decode()}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("via.json", {"a.png99": VIA}),
        ("via.json", {"_via_settings": {}, "_via_img_metadata": {"a.png99": VIA}}),
        ("via.json", VIA_3),
        (
            "via.csv",
            table(
                ["filename", "region_shape_attributes", "region_attributes"], ["a.png", RECT, {"kind": "car"}]
            ),
        ),
        (
            "ls.csv",
            table(
                ["annotation_id", "annotator", "image", "label"],
                [
                    1,
                    1,
                    "/data/upload/1/a.png",
                    [{"x": 5, "y": 20, "width": 20, "height": 20, "rectanglelabels": ["car"]}],
                ],
            ),
        ),
        ("ls.json", task(format="rle", rle=brush(MASK))),
        ("ls.json", task(imageDataURL="data:image/png;base64," + encoded(np.dstack([0 * MASK, 255 * MASK])))),
        ("ls.json", task(closed=True, vertices=[{"x": 5, "y": 20}, {"x": 25, "y": 20}, {"x": 9, "y": 40}])),
        ("sense.csv", "car,10,20,40,20,a.png,200,100"),
        ("wkt.csv", 'image_path,label,geometry\na.png,car,"POLYGON ((10 20, 50 20, 30 40, 10 20))"'),
        ("a.json", {"imagePath": "a.png", "shapes": [piece(10, 20), piece(40, 50)]}),
    ],
)
def test_one_car(tmp_path, name, content):
    image(tmp_path / "a.png")
    write(tmp_path / name, content)
    dataset = read_dataset(tmp_path)
    assert (rows(dataset), dataset.warnings()) == (CAR, [])


def test_a_mask_in_coco_is_an_outline(tmp_path):
    image(tmp_path / "a.png")
    mask = MASK.copy()
    mask[20:30, 30:50] = 0
    write(tmp_path / "x.json", coco("a.png", segmentation=run_lengths(mask)))
    assert shapely.Polygon(read_dataset(tmp_path).images[0].annotations[0].polygon).area == 600


def test_dotdotgoose(tmp_path):
    image(tmp_path / "a.png"), image(tmp_path / "b.png")
    write(
        tmp_path / "x.pnt",
        {"classes": ["egg", "chick"], "points": {"a.png": {"chick": [{"x": 5.5, "y": 6}]}, "b.png": {}}},
    )
    dataset = read_dataset(tmp_path)
    assert (rows(dataset), dataset.classes, len(dataset)) == (
        [("a.png", "chick", 5.5, 6, 5.5, 6)],
        ("egg", "chick"),
        2,
    )


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({"classes.txt": "bus\n\ncar\n"}, "2 .15 .3 .2 .2"),
        (
            {
                "classes.txt": "car\nbus",
                "notes.json": {"categories": [{"id": 1, "name": "car"}, {"id": 0, "name": "bus"}]},
            },
            "1 .15 .3 .2 .2",
        ),
        ({"classes.txt": "car"}, "0 .15 .3 .2 .2 7"),
        ({"classes.txt": "car"}, "0 .15 .3 .2 .2 0.9 1"),
    ],
)
def test_yolo_classes_keep_their_numbers_and_tracks_lose_theirs(tmp_path, files, line):
    image(tmp_path / "a.png")
    for name, content in (files | {"a.txt": line}).items():
        write(tmp_path / name, content)
    assert rows(read_dataset(tmp_path)) == CAR


def test_the_tracks_of_a_cvat_project_lie_on_the_frames_of_their_subsets(tmp_path):
    box = '<track label="car" subset="{}"><box frame="0" xtl="{}" ytl="20" xbr="50" ybr="40"/></track>'
    image(tmp_path / "images/Test/frame_000000.PNG"), image(tmp_path / "images/Train/frame_000000.PNG")
    write(
        tmp_path / "annotations.xml",
        f"<annotations>{box.format('Train', 5)}{box.format('Test', 9)}</annotations>",
    )
    assert [(row[0].split("/")[1], row[2]) for row in rows(read_dataset(tmp_path))] == [
        ("Test", 9),
        ("Train", 5),
    ]


def test_the_horizontal_part_of_a_compound_system_is_used(tmp_path):
    geotiff(tmp_path / "a.tif")
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs,crs:EPSG::32632,crs:EPSG::5773"}}
    write(
        tmp_path / "x.geojson",
        collection(("Polygon", [ring(500_001, 5_299_998, 500_005, 5_299_996)], {"label": "car"}), crs=crs),
    )
    assert rows(read_dataset(tmp_path)) == [("a.tif", *CAR[0][1:])]


def test_an_image_that_only_labelme_holds(tmp_path):
    write(
        tmp_path / "x.json",
        {"imagePath": "..\\a.png", "imageData": encoded(MASK), "shapes": [piece(10, 50, None)]},
    )
    dataset = read_dataset(tmp_path)
    assert rows(dataset) == CAR
    np.testing.assert_array_equal(open_raster(dataset.images[0].path).read()[0][..., 0], MASK)


@pytest.fixture
def export(tmp_path):
    write(geotiff(tmp_path / "inside/train/a.tif").with_suffix(".xml"), voc("a.tif"))
    write(image(tmp_path / "inside/valid/a.png").with_suffix(".xml"), voc())
    write(tmp_path / "inside/__MACOSX/._a.xml", "junk")
    archive = shutil.make_archive(tmp_path / "download/export", "zip", tmp_path / "inside")
    return tmp_path / archive


def test_a_zip_is_read_in_place_and_so_is_a_table_of_it(export, tmp_path):
    expected = [(f"export.zip/{name}", *CAR[0][1:]) for name in ("train/a.tif", "valid/a.png")]
    assert rows(read_dataset(export)) == rows(read_dataset(export.parent)) == expected
    assert list(export.parent.iterdir()) == [export]
    run("convert", export, "-o", export.with_name("boxes.csv"))
    assert rows(read_dataset(export.with_name("boxes.csv"))) == expected
    first, second = map(open_raster, take_inventory([export]).paths)
    assert (first.georeference.pixel_size.side, second.read()[0][0, 0, 1]) == (
        pytest.approx(0.1, rel=0.01),
        120,
    )


def test_a_zipped_shapefile_beside_its_raster(tmp_path):
    write(geotiff(tmp_path / "inside/a.tif").with_suffix(".xml"), voc("a.tif"))
    run("convert", tmp_path / "inside", "-o", tmp_path / "layer/deep/cars.shp")
    shutil.make_archive(geotiff(tmp_path / "data/a.tif").with_name("cars"), "zip", tmp_path / "layer")
    assert (
        rows(read_dataset(tmp_path / "data"))
        == rows(read_dataset(tmp_path / "data/cars.zip"))
        == [("a.tif", *CAR[0][1:])]
    )


@pytest.mark.parametrize("name", ["../a.xml", "/tmp/a.xml", "C:\\a.xml", "x\\..\\..\\a.xml"])
def test_a_zip_that_names_a_path_outside_is_refused(export, name):
    with zipfile.ZipFile(export, "a") as archive:
        archive.writestr(name, voc())
    with pytest.raises(EquisvmError, match="names a path outside"):
        read_dataset(export)


def test_a_zip_that_unpacks_past_the_limit_or_is_cut_is_refused(export, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(EquisvmError, match="too large"):
        patch.setattr(limits, "ANNOTATION_BYTES", 300)
        read_dataset(export)
    export.write_bytes(export.read_bytes()[:-50])
    with pytest.raises(EquisvmError, match="cut off"):
        read_dataset(export)


@pytest.mark.parametrize("name", ["a.jp2", "a.HEIC", "a.jpg"])
def test_jpeg_2000_and_heic_whatever_they_are_named(tmp_path, name):
    picture = Image.fromarray(np.dstack([200 * MASK, 0 * MASK + 90, 0 * MASK + 30]))
    picture.save(tmp_path / name) if name.endswith("2") else pillow_heif.from_pillow(picture).save(
        tmp_path / name, quality=95
    )
    write(tmp_path / "a.xml", voc(name))
    assert rows(read_dataset(tmp_path)) == [(name, *CAR[0][1:])]
    assert np.abs(open_raster(tmp_path / name).read()[0].astype(int) - picture).mean() < 3


def test_a_heic_beside_its_jpeg_is_not_searched_twice(tmp_path):
    pillow_heif.from_pillow(Image.open(image(tmp_path / "a.jpg"))).save(tmp_path / "a.heic")
    assert take_inventory([tmp_path]).paths == [tmp_path / "a.jpg"]
