"""Each format, from files laid out as its tool writes them."""

import json
import math
import zipfile

import numpy as np
import pytest
from label_files import HEIGHT, WIDTH, coco, collection, image, ring, rows, voc, write
from roifile import ROI_TYPE, ImagejRoi

from equisvm.errors import EquisvmError
from equisvm.io.dataset import Point
from equisvm.io.reading import read_dataset

CAR = [("a.png", "car", 10, 20, 50, 40)]

# A box of 50 x 20 about (100, 50), turned clockwise by the angle of a 3-4-5 triangle.
DEGREES = math.degrees(math.atan2(3, 4))
CORNERS = [[86, 27], [126, 57], [114, 73], [74, 43]]
FLAT = [value for corner in CORNERS for value in corner]


@pytest.fixture
def read(tmp_path):
    """Read a folder with a.png and the files given."""
    image(tmp_path / "a.png")

    def read_files(files, **options):
        for name, content in files.items():
            write(tmp_path / name, content)
        return read_dataset(tmp_path, **options)

    return read_files


def cvat(shapes):
    return (
        f'<annotations><image name="a.png" width="{WIDTH}" height="{HEIGHT}">{shapes}</image></annotations>'
    )


def labelme(kind, points, **more):
    return {"shapes": [{"label": "car", "shape_type": kind, "points": points, **more}], "imagePath": "a.png"}


def studio(*values, address="/data/upload/3/0f6142fb-a.png"):
    results = [{"id": "r", "from_name": "label", "original_width": WIDTH, "value": value} for value in values]
    return [{"data": {"image": address}, "annotations": [{"result": results, "was_cancelled": False}]}]


PERCENT = {"x": 5, "y": 20, "width": 20, "height": 20}
IMGLAB_BOX = "<box top='20' left='10' width='40' height='20'><label>car</label></box>"
CENTRED = {"label": "car", "coordinates": {"x": 30, "y": 30, "width": 40, "height": 20}}
MINIMAL = PERCENT | {"rectanglelabels": ["car"], "original_width": 200}
LOCAL_STORAGE = "/data/local-files/?d=my%20data/a.png"
UPRIGHT = [
    ("coco", {"x.json": coco("a.png")}),
    ("coco", {"x.json": coco("a.png", image_id="0", category_id=7.0, bbox=["50", "40", -40, -20])}),
    ("voc", {"a.xml": "\n<?xml version='1.0'?>" + voc(box=("50,0", 40, 10, " 20 "), size=(0, 0))}),
    ("voc", {"a.xml": voc(more="<part><name>wheel</name><bndbox><xmin>1</xmin></bndbox></part>")}),
    ("yolo", {"a.txt": "\ufeff\r\n1\t0.15  0.3 0.2 0.2 \r\n", "obj.names": "boat\r\ncar\r\n\r\n"}),
    ("yolo", {"a.txt": "3.0 0,15 0,3 0,2 0,2 0,9", "data.yaml": "names:\n  3: car"}),
    ("yolo", {"a.txt": "0 .15 .3 .2 .2 .1 .3 2", "data.yaml": "names: [car]\nkpt_shape: [1, 3]"}),
    ("yolo", {"a.txt": "0 .15 .3 .2 .2 .1 .3 2 0 0 0", "classes.txt": "car"}),
    ("coco", {"x.json": coco("a.png", segmentation=[{"counts": "PP1", "size": [100, 200]}])}),
    ("voc", {"a.xml": voc().replace("<object>", "<object><deleted>1</deleted></object><object>")}),
    ("voc", {"a.xml": voc().replace("<annotation>", '<annotation xmlns="urn:voc"><!-- checked -->')}),
    (
        "voc",
        {
            "a.xml": voc()
            .replace("object>", "Object>")
            .replace("xmin", "Xmin")
            .replace("/name", "/n")
            .replace("<name", "<n")
        },
    ),
    ("yolo", {"a.txt": "\n\ufeff1 .15 .3 .2 .2", "class_names.txt": "0: boat\n1: car"}),
    ("yolo", {"a.txt": "0 .15 .3 .2 .2 # red", "c.names": "car", "d.yaml": "names: data/c.names"}),
    ("coco", {"x.json": coco("a.png", segmentation=[[10, 20, 50]])}),
    ("coco", {"x.json": coco("a.png", keypoints=[30, 30, 2])}),
    ("labelme", {"a.json": labelme("Rectangle", [[10, 20], [50, 40]])}),
    ("label-studio", {"x.json": [{"image": "a.png", "box": [PERCENT], "label": [MINIMAL]}]}),
    ("cvat", {"x.xml": cvat('<box label="car" xtl="10" ytl="20" xbr="50" ybr="40" rotation="0.0"/><tag/>')}),
    ("cvat", {"x.xml": cvat('<mask label="car" left="10" top="20" width="40" height="20" rle="0, 800"/>')}),
    ("cvat", {"x.xml": cvat('<ellipse label="car" cx="30" cy="30" rx="10" ry="20" rotation="90"/>')}),
    ("labelme", {"a.json": labelme("rectangle", [[50, 20], [10, 40]])}),
    ("labelme", {"a.json": labelme("rectangle", ring(10, 20, 50, 40)[:4], difficult=False, score=None)}),
    ("label-studio", {"x.json": studio(PERCENT | {"rectanglelabels": ["car"], "rotation": 0})}),
    ("label-studio", {"x.json": studio(PERCENT, PERCENT | {"labels": ["car"]}, address=LOCAL_STORAGE)}),
    (
        "label-studio",
        {"x.json": studio({"x": 15, "y": 30, "radiusX": 10, "radiusY": 10, "ellipselabels": ["car"]})},
    ),
    ("label-studio", {"x.json": [{"image": "s3://b/a.png", "label": [MINIMAL]}]}),
    ("createml", {"a.json": [{"image": "a.png", "annotations": [CENTRED]}]}),
    ("imglab", {"x.xml": f"<dataset><images><image file='a.png'>{IMGLAB_BOX}</image></images></dataset>"}),
]


@pytest.mark.parametrize(("format", "files"), UPRIGHT)
def test_an_upright_box(read, format, files):
    dataset = read(files)
    assert (dataset.format, rows(dataset), dataset.warnings()) == (format, CAR, [])
    assert dataset.images[0].annotations[0].oriented is None
    assert rows(read({}, format=format.upper())) == CAR


RADIANS = math.radians(DEGREES + 90)
ROBNDBOX = f"<robndbox><cx>100</cx><cy>50</cy><w>20</w><h>50</h><angle>{RADIANS}</angle></robndbox>"
TURNED = {"x": 43, "y": 27, "width": 25, "height": 20, "rotation": DEGREES, "rectanglelabels": ["car"]}
CVAT_ATTRIBUTE = (
    f"<attributes><attribute><name>rotation</name><value>{DEGREES}</value></attribute></attributes>"
)
NAMED_CORNERS = "".join(
    f"<x_{name}>{x}</x_{name}><y_{name}>{y}</y_{name}>"
    for name, (x, y) in zip(("left_top", "right_top", "right_bottom", "left_bottom"), CORNERS, strict=True)
)
ROTATED = [
    {"a.xml": voc(box=(74, 27, 126, 73), more=f"<robndbox>{NAMED_CORNERS}</robndbox>")},
    {"x.json": coco("a.png", bbox=[75, 40, 50, 20], attributes={"rotation": DEGREES})},
    {"x.json": coco("a.png", bbox=[74, 27, 52, 46], segmentation=[FLAT + FLAT[:2]])},
    {"a.xml": f"<annotation><object><name>car</name>{ROBNDBOX}</object></annotation>"},
    {"a.xml": voc(box=(75, 40, 125, 60), more=CVAT_ATTRIBUTE)},
    {"a.txt": "0 " + " ".join(f"{x / WIDTH} {y / HEIGHT}" for x, y in CORNERS[::-1]), "classes.txt": "car"},
    {"a.txt": "imagesource:GoogleEarth\ngsd:null\n" + " ".join(map(str, FLAT)) + " car 0"},
    {"a.txt": ",".join(map(str, FLAT)) + ",car"},
    {"x.xml": cvat(f'<box label="car" xtl="75" ytl="40" xbr="125" ybr="60" rotation="{DEGREES + 180}"/>')},
    {"a.json": labelme("rotation", CORNERS, direction=math.radians(DEGREES))},
    {"x.json": studio(TURNED)},
    {"x.json": studio({"points": [[x / 2, y] for x, y in CORNERS], "polygonlabels": ["car"]})},
    {"x.csv": f"image,label,cx,cy,length,width,angle_degrees\na.png,car,100,50,50,20,{DEGREES}"},
    {"x.csv": "image,class,x1,y1,x2,y2,x3,y3,x4,y4\na.png,car," + ",".join(map(str, FLAT))},
    {"a.geojson": collection(("Polygon", [[*CORNERS, CORNERS[0]]], {"classification": {"name": "car"}}))},
]


@pytest.mark.parametrize("files", ROTATED)
def test_a_rotated_box(read, files):
    dataset = read(files)
    assert rows(dataset) == [("a.png", "car", 74, 27, 126, 73)]
    assert dataset.images[0].annotations[0].oriented == pytest.approx((100, 50, 50, 20, DEGREES), abs=1e-3)


@pytest.mark.parametrize(
    "files",
    [
        {"x.xml": cvat('<points label="car" points="10,20"/>')},
        {"a.json": labelme("point", [[10, 20]])},
        {"x.json": studio({"x": 5, "y": 20, "width": 0.3, "keypointlabels": ["car"]})},
        {"x.csv": "image,x,y,label\na.png,10,20,car"},
        {"x.json": coco("a.png", bbox=[10, 20, 0, 0], keypoints=[10, 20, 2])},
        {"a.xml": "<annotation><object><n>car</n><point><x>10</x><y>20</y></point></object></annotation>"},
        {"a.geojson": collection(("MultiPoint", [[10, 20]], {"classification": {"name": "car"}}))},
    ],
)
def test_a_point_is_kept_apart(read, files):
    (labelled,) = read(files).images
    assert (labelled.annotations, labelled.points) == ((), (Point("car", 10, 20),))


@pytest.mark.parametrize(
    "files",
    [
        {"x.json": coco("a.png", iscrowd=1, segmentation={"counts": [0, 9], "size": [100, 200]})},
        {"x.json": coco("a.png", iscrowd="1", ignore="0")},
        {"a.xml": voc(more="<difficult>1</difficult>")},
        {"a.txt": "10 20 50 20 50 40 10 40 car 2"},
        {"a.json": labelme("rectangle", [[10, 20], [50, 40]], difficult=True)},
        {"x.csv": "image,label,ignore,xmin,ymin,xmax,ymax\na.png,car,TRUE,10,20,50,40"},
    ],
)
def test_an_ignored_object(read, files):
    dataset = read(files)
    assert rows(dataset) == CAR
    assert dataset.images[0].annotations[0].ignore


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"a.xml": voc(box=(10, 20, 10, 40))}, "zero area"),
        ({"a.txt": "0 0 10 10 20 20 30 30 car 0"}, "zero area"),
        ({"a.xml": "<annotation><object><name>car</name></object></annotation>"}, "no <bndbox>"),
        ({"a.geojson": [{"type": "Feature", "properties": {"objectType": "root"}}]}, "no geometry"),
        ({"a.json": labelme("linestrip", CORNERS)}, "lines"),
        ({"x.json": coco("a.png", "b.png", bbox=[1, 1, 0, 0])}, "b.png"),
        ({"x.json": coco("a.png", image_id=5)}, "image id"),
    ],
)
def test_what_is_skipped_is_said(read, files, reason):
    dataset = read(files)
    assert (len(dataset), rows(dataset)) == (1, [])
    assert reason in " ".join(dataset.warnings())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": "0 .5 .5 .1 .1\n0 412 30 40 20"}, r"a\.txt, line 2: 412 is not in 0\.\.1"),
        ({"a.txt": "0 .5 .5 .1"}, r"a\.txt, line 1: it has 4 values"),
        ({"a.xml": voc(box=(1, 2, "wide", 4))}, r"a\.xml, object 1: 'wide' is not a number"),
        ({"a.xml": voc(box=(1, 2, "nan", 4))}, "not a possible coordinate"),
        ({"a.xml": voc()[:-30]}, r"a\.xml is not valid XML"),
        ({"a.xml": voc(size=(400, 200))}, r"a\.png as 400 x 200"),
        ({"x.json": coco("a.png", bbox=[1, 2])}, r"x\.json, annotation 1: a bbox"),
        ({"x.json": '{"images": [{"file_name": "a.p'}, r"x\.json is not valid JSON"),
        ({"x.json": coco("b.png")}, "None of the labelled images was found.*--images"),
        ({"x.json": coco("a.png"), "a.xml": voc()}, "several formats.*--from"),
        ({"a.txt": "0 .5 .5 .1 .1", "classes.txt": "car", "d.yaml": "names: [boat]"}, "differently"),
        ({"a.txt": "84,8,73,16,1,4,0,0"}, "73 is not in"),  # VisDrone's eight numbers are not four corners.
        ({"a.xml": voc(more=ROBNDBOX.replace(str(RADIANS), "35"))}, "seems to be in degrees"),
        ({"x.json": coco("a.png") | {"categories": [{"id": 7, "name": name} for name in "ab"]}}, "same id"),
        ({"a.xml": voc().replace("</bndbox>", "<angle>30</angle></bndbox>")}, "unit of an <angle>"),
        ({"a.xml": voc().replace("min>", ">")}, "<bndbox> has no <xmin>"),
        ({"a.txt": "0 .5 .5 .1 .1", "d.yaml": "names:\n  0:car\n  1:bus"}, r"d\.yaml: `names` must be"),
        ({"a.txt": "0 .5 .5 .1 .1", "d.yaml": "names:\n\t0: car"}, r"d\.yaml, line 2, is not valid YAML"),
        ({"a.geojson.gz": ""}, "unpack it first"),
        ({"boxes.xlsx": ""}, r"boxes\.xlsx, save it as CSV"),
        ({"notes.txt": "flown on 3 May"}, "holds no labels"),
    ],
)
def test_a_fault_is_named(read, files, message):
    with pytest.raises(EquisvmError, match=message):
        read(files)


def test_labels_on_a_sideways_photograph(tmp_path):
    image(tmp_path / "a.jpg", size=(HEIGHT, WIDTH), orientation=6)
    write(tmp_path / "a.xml", voc())
    assert rows(read_dataset(tmp_path)) == [("a.jpg", *CAR[0][1:])]
    write(tmp_path / "a.xml", voc(size=(HEIGHT, WIDTH)))
    with pytest.raises(EquisvmError, match="EXIF orientation"):
        read_dataset(tmp_path)


def test_an_empty_annotation_is_background_and_none_is_no_image(read, tmp_path):
    image(tmp_path / "unlabelled.png")
    assert [labelled.name for labelled in read({"a.txt": ""}).images] == ["a.png"]


def test_a_class_may_be_named_like_a_word_of_another_format(read):
    assert read({"x.json": json.dumps(coco("a.png")).replace("car", "Feature")}).format == "coco"


def test_yolo_names_are_text_and_an_unnamed_class_is_its_number(read):
    dataset = read({"a.txt": "2 .5 .5 .1 .1", "data.yaml": "names: [no, 007]"})
    assert dataset.counts() == {"no": 0, "007": 0, "2": 1}


def test_label_studio_tasks_that_nobody_labelled_are_not_background(read, tmp_path):
    image(tmp_path / "b.png")
    image(tmp_path / "my bay (2).png")
    tasks = [
        {"data": {"image": "b.png"}, "annotations": []},
        *studio(address="/data/upload/1/12ab34cd-my_bay_2.png"),
    ]
    dataset = read({"x.json": tasks})
    assert [labelled.name for labelled in dataset.images] == ["my bay (2).png"]
    assert "nobody has annotated (1)" in dataset.warnings()[0]


def test_a_label_studio_task_of_two_images_is_refused(read):
    tasks = studio(MINIMAL | {"to_name": "before"}, MINIMAL | {"to_name": "after"})
    with pytest.raises(EquisvmError, match="several images"):
        read({"x.json": tasks})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "files",
    [
        {"x.csv": "image\tlabel\txmin\tymin\txmax\tymax\r\na.png\tMöwe\t10\t20\t50\t40"},
        {"a.txt": "0 .15 .3 .2 .2", "classes.txt": "Möwe"},
        {"a.txt": "10 20 50 20 50 40 10 40 Möwe 0"},
        {"a.xml": voc(label="Möwe")},
        {"x.json": json.dumps(coco("a.png")).replace("car", "Möwe")},
    ],
)
def test_text_in_any_marked_encoding(read, tmp_path, files, encoding):
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode(encoding))
    assert rows(read({})) == [("a.png", "Möwe", 10, 20, 50, 40)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_excels_plain_csv_keeps_its_accents(read, tmp_path, encoding):
    table = "image;label;xmin;ymin;xmax;ymax;notes\r\na.png;Möwe;10;20;50;40;près du nid, 3 €\r\n"
    (tmp_path / "labels.csv").write_bytes(table.encode(encoding))
    assert rows(read({})) == [("a.png", "Möwe", 10, 20, 50, 40)]
    assert read({}).warnings() == []


def test_another_code_page_is_named_as_the_cause_of_garbled_classes(read, tmp_path):
    (tmp_path / "classes.txt").write_bytes("Чайка".encode("cp1251"))
    assert "Save it as UTF-8" in read({"a.txt": "0 .15 .3 .2 .2"}).warnings()[0]


@pytest.mark.parametrize(
    ("names", "number"),
    [("\nbus\ncar\n", 2), ("bus\n\ncar\n\nvan\n", 2), ("bus\r\r\ncar\r\r\nvan", 1), (" \r\n\r\ncar", 2)],
)
def test_the_number_of_a_line_of_names_is_its_class(read, tmp_path, names, number):
    (tmp_path / "classes.txt").write_bytes(names.encode())
    assert rows(read({"a.txt": f"{number} .15 .3 .2 .2"}))[0][1] == "car"


@pytest.mark.parametrize(
    ("label", "encoding"), [("Möwe", "ISO-8859-1"), ("Möwe", "utf8"), ("渔船", "GB2312")]
)
def test_xml_is_in_the_encoding_that_it_declares(read, tmp_path, label, encoding):
    text = f"<?xml version='1.0' encoding='{encoding}'?>{voc(label=label)}"
    (tmp_path / "a.xml").write_bytes(text.encode(encoding))
    assert read({}).classes == (label,)


def test_a_number_may_end_a_dota_name(read):
    (item,) = read({"a.txt": "10 20 50 20 50 40 10 40 Boeing 737"}).images[0].annotations
    assert (item.label, item.ignore) == ("Boeing 737", False)


def test_every_box_of_a_voc_object_is_read(read):
    second = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox>"
    assert rows(read({"a.xml": voc(more=second)})) == [*CAR, ("a.png", "car", 1, 2, 3, 4)]


def test_a_class_with_no_name_is_pointed_out(read):
    dataset = read({"x.json": coco("a.png", category_id=3)})
    assert rows(dataset)[0][1] == "3"
    assert "class 3 is not among the names" in dataset.warnings()[0]


def test_an_export_that_is_packed_in_another_way_than_zip(read, tmp_path):
    (tmp_path / "task.7z").touch()
    with pytest.raises(EquisvmError, match=r"task\.7z, unpack it"):
        read({})


def test_cvat_tracks(read, tmp_path):
    image(tmp_path / "frame_000003.PNG")
    box = '<box frame="{}" outside="{}" xtl="10" ytl="20" xbr="50" ybr="40"/>'
    track = f'<annotations><track label="car">{box.format(3, 0)}{box.format(4, 1)}</track></annotations>'
    dataset = read({"x.xml": track})
    assert (rows(dataset), dataset.warnings()) == ([("frame_000003.PNG", *CAR[0][1:])], [])


def test_an_imagej_roi_set(read, tmp_path):
    bounds = {"left": 10, "top": 20, "right": 50, "bottom": 40}
    turned, point = ImagejRoi.frompoints(CORNERS, name="cell-12"), ImagejRoi.frompoints([[3, 4]], name="dot")
    point.roitype = ROI_TYPE.POINT
    pieces = np.array([0, 10, 20, 1, 20, 20, 1, 20, 30, 4, 0, 40, 30, 1, 50, 30, 1, 50, 40, 4], np.float32)
    rois = [
        ImagejRoi(roitype=ROI_TYPE.RECT, name="0030-0030", **bounds),
        ImagejRoi(roitype=ROI_TYPE.OVAL, name="cell", **bounds),
        ImagejRoi(
            roitype=ROI_TYPE.RECT, name="pair", multi_coordinates=pieces, shape_roi_size=len(pieces), **bounds
        ),
        ImagejRoi(roitype=ROI_TYPE.LINE, name="scale", x2=9),
        turned,
        point,
    ]
    with zipfile.ZipFile(tmp_path / "RoiSet.zip", "w") as archive:
        for roi in rois:
            archive.writestr(f"{roi.name}.roi", roi.tobytes())
    dataset = read({"Results.csv": " ,Area,X,Y\n1,800,30,30"})
    expected = [("a.png", label, 10, 20, 50, 40) for label in ("object", "cell", "pair")]
    assert rows(dataset)[:-1] == [*expected, ("a.png", "cell", 74, 27, 126, 73)]
    assert dataset.images[0].points == (Point("dot", 3.5, 4.5),)


def test_the_counters_of_imagej_points_are_classes(read, tmp_path):
    clicks = ImagejRoi.frompoints([[3, 4], [50, 60], [7, 8]])
    clicks.roitype, clicks.counters = ROI_TYPE.POINT, np.array([0, 2, 0], np.uint8)
    clicks.tofile(tmp_path / "a.roi")
    assert read({}).images[0].points == (Point("0", 3.5, 4.5), Point("0", 7.5, 8.5), Point("2", 50.5, 60.5))


def test_qupath_lists_derived_classes_and_unclassified_objects(read):
    shapes = collection(
        (
            "Polygon",
            [ring(10, 20, 50, 40), ring(20, 25, 30, 30)],
            {"classification": {"names": ["Tumor", "Ki67"]}},
        ),
        (
            "MultiPolygon",
            [[ring(1, 2, 3, 4)], [ring(5, 6, 7, 8)]],
            {"objectType": "annotation", "name": "odd"},
        ),
    )
    dataset = read({"a.png - annotations.json": shapes["features"]})
    assert rows(dataset) == [("a.png", "Tumor: Ki67", 10, 20, 50, 40), ("a.png", "object", 1, 2, 7, 8)]
