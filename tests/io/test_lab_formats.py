"""Fiji, QuPath, napari and masks, as their programs write them."""

import numpy as np
import pytest
import tifffile
from label_files import HEIGHT, WIDTH, image, rows, write
from PIL import Image
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite

from equisvm import EquisvmError, read_dataset

BLANK = np.zeros((HEIGHT, WIDTH), np.uint8)
BOX = ("object", 10, 20, 50, 40)


def calibrated(path, micrometres=0.65, **metadata):
    tifffile.imwrite(
        path, BLANK, imagej=True, resolution=(1 / micrometres,) * 2, metadata={"unit": "um"} | metadata
    )


def shapes(folder, **keywords):
    return [row[1:] for row in rows(read_dataset(folder, **keywords))]


@pytest.mark.parametrize(
    ("name", "table", "expected"),
    [
        ("Results.csv", " ,Area,BX,BY,Width,Height\n1,338,6.500,13.000,26.000,13.000", [BOX]),
        ("Results.csv", " ,Area,BX,BY,Width,Height\n1,800,10,20,40,20", [BOX]),
        ("Results.xls", " \tArea\tBX\tBY\tWidth\tHeight\tAngle\n1\t800\t10\t20\t40\t20\t31.5", [BOX]),
        (
            "Results.csv",
            " ,Label,BX,BY,Width,Height\n1,a:0030-0030,10,20,40,20\n2,Mean,1,1,9,9\n3,SD,0,0,1,1",
            [BOX],
        ),
        ("Results.csv", " ,Area,X,Y,Counter\n1,0,6.500,13.650,2", [("2", 10.5, 21.5, 10.5, 21.5)]),
        ("Results.csv", " ,Area,X,Y\n1,12.5,6.825,13.000", [("object", 10.5, 20, 10.5, 20)]),
        ("Results.csv", " ,Area,X,Y,Major,Minor,Angle\n1,9,19.5,19.5,13,26,90", [BOX]),
        (
            "cells.tsv",
            "Image\tName\tClassification\tCentroid X µm\tCentroid Y µm\na.tif\tx\tTumor\t6.5\t13",
            [("Tumor", 10, 20, 10, 20)],
        ),
    ],
)
def test_a_table_of_measurements_comes_out_in_pixels(tmp_path, name, table, expected):
    calibrated(tmp_path / "a.tif")
    write(tmp_path / name, table)
    assert shapes(tmp_path) == expected


@pytest.mark.parametrize(
    "table", [" ,Area,BX,BY,Width,Height\n1,338,6.5,13.65,26,13", "Centroid X µm,Centroid Y µm\n6.5,13"]
)
def test_units_that_the_image_cannot_undo_are_refused(tmp_path, table):
    image(tmp_path / "a.png")
    write(tmp_path / "Results.csv", table)
    with pytest.raises(EquisvmError, match="in pixels"):
        read_dataset(tmp_path)


def rectangle(name, left=10):
    return ImagejRoi(roitype=ROI_TYPE.RECT, name=name, left=left, top=20, right=left + 40, bottom=40)


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["cell_1", "cell_2", "cell_10"], ["cell"]),
        (["type_1", "type_1-1", "type_2"], ["type_1", "type_2"]),
        (["CD4"], ["CD4"]),
    ],
)
def test_a_running_count_is_no_part_of_a_class(tmp_path, names, classes):
    image(tmp_path / "a.png")
    roiwrite(tmp_path / "a.zip", [rectangle(name, 50 * at) for at, name in enumerate(names)])
    assert list(read_dataset(tmp_path).classes) == classes


def test_the_first_counter_is_one_class_in_every_image(tmp_path):
    for name, counters in (("a", np.array([0, 1], np.uint8)), ("b", None)):
        roi = ImagejRoi.frompoints([[5, 6], [7, 8]])
        roi.roitype, roi.counters, roi.counter_positions = (
            ROI_TYPE.POINT,
            counters,
            None if counters is None else np.zeros(2, "u4"),
        )
        roi.tofile(image(tmp_path / f"{name}.png").with_suffix(".roi"))
    assert [row[:3] for row in shapes(tmp_path)] == [
        ("0", 5.5, 6.5),
        ("1", 7.5, 8.5),
        ("0", 5.5, 6.5),
        ("0", 7.5, 8.5),
    ]


def test_curves_reach_past_their_knots(tmp_path):
    spline = ImagejRoi.frompoints([[40, 40], [72, 40], [72, 72], [40, 72]])
    spline.options |= ROI_OPTIONS.SPLINE_FIT
    spline.integer_coordinates += 6
    spline.left, spline.top, spline.right, spline.bottom = 34, 34, 78, 78
    path = np.array([0, 100, 10, 2, 140, 30, 100, 50, 4], "f4")
    composite = ImagejRoi(roitype=ROI_TYPE.RECT, name="1", multi_coordinates=path, shape_roi_size=len(path))
    roiwrite(image(tmp_path / "a.png").with_suffix(".zip"), [spline, composite])
    assert shapes(tmp_path) == [("object", 34, 34, 78, 78), ("object", 100, 10, 120, 50)]
    assert len(read_dataset(tmp_path).images[0].annotations[0].polygon) > 4


def test_an_overlay_labels_its_own_image(tmp_path):
    calibrated(
        tmp_path / "a.tif", Overlays=[rectangle("spore").tobytes(), rectangle("spore-1", 60).tobytes()]
    )
    calibrated(tmp_path / "unlabelled.tif")
    expected = [("a.tif", "spore", 10, 20, 50, 40), ("a.tif", "spore", 60, 20, 100, 40)]
    assert rows(read_dataset(tmp_path)) == rows(read_dataset(tmp_path / "a.tif")) == expected


def test_cell_counter(tmp_path):
    image(tmp_path / "a.png")
    marker = "<Marker><MarkerX>20</MarkerX><MarkerY>26</MarkerY></Marker>"
    kinds = f"<Marker_Type><Type>1</Type>{marker}</Marker_Type><Marker_Type><Type>2</Type></Marker_Type>"
    name = "<Image_Properties><Image_Filename>a.png</Image_Filename></Image_Properties>"
    write(
        tmp_path / "c.xml",
        f"<CellCounter_Marker_File>{name}<Marker_Data>{kinds}</Marker_Data></CellCounter_Marker_File>",
    )
    assert (shapes(tmp_path), read_dataset(tmp_path).classes) == (
        [("Type 1", 20.5, 26.5, 20.5, 26.5)],
        ("Type 1",),
    )


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("index,axis-0,axis-1,axis-2\n0.0,3,19.5,9.5", [("object", 10, 20, 10, 20)]),
        ("index;shape-type;vertex-index;axis-0;axis-1\n0;ellipse;0;19,5;9,5\n0;ellipse;1;19,5;49,5\n"
         "0;ellipse;2;39,5;49,5\n0;ellipse;3;39,5;9,5\n1;line;0;1;1\n1;line;1;9;9", [BOX]),
    ],
)  # fmt: skip
def test_napari(tmp_path, table, expected):
    image(tmp_path / "a.png")
    write(tmp_path / "Layer.csv", table)
    assert shapes(tmp_path) == expected


def painted(first, second, ground=0, kind=np.uint8):
    mask = np.full((HEIGHT, WIDTH, *np.shape(first)), ground, kind)
    mask[20:40, 10:50], mask[20:40, 60:100] = first, second
    return mask


@pytest.mark.parametrize(
    ("name", "mask"),
    [
        ("a_masks.png", painted(300, 7000, kind=np.uint16)),
        ("a_cp_masks.tif", painted(70_000, 90_000, kind=np.int32)),
        ("masks/a.png", painted(255, 255)),
        ("masks/a_mask.png", painted(0, 0, ground=255)),
        ("a_label.png", painted((255, 0, 0), (0, 255, 0))),
    ],
)
def test_masks(tmp_path, name, mask):
    image(tmp_path / ("images/a.png" if "/" in name else "a.png"))
    (tmp_path / name).parent.mkdir(exist_ok=True)
    tifffile.imwrite(tmp_path / name, mask) if name.endswith("tif") else Image.fromarray(mask).save(
        tmp_path / name
    )
    assert sorted(shapes(tmp_path)) == [BOX, ("object", 60, 20, 100, 40)]


def test_masks_yield_to_a_file_of_labels_unless_they_are_asked_for(tmp_path):
    image(tmp_path / "a.png")
    Image.fromarray(painted(1, 2)).save(tmp_path / "a_masks.png")
    write(tmp_path / "clicks.csv", "x,y\n5,6")
    assert (len(shapes(tmp_path)), len(shapes(tmp_path, format="masks"))) == (1, 2)


def test_a_mask_of_another_size_is_refused(tmp_path):
    image(tmp_path / "a.png", size=(WIDTH + 1, HEIGHT))
    Image.fromarray(painted(1, 2)).save(tmp_path / "a_masks.png")
    with pytest.raises(EquisvmError, match="resized or replaced"):
        read_dataset(tmp_path)


def test_naparis_axes_go_by_their_names_and_a_sum_is_no_point(tmp_path):
    Image.new("L", (50, 50)).save(tmp_path / "a.png")
    (tmp_path / "a.csv").write_text(text := "index,axis-1,axis-0\n0,10,20\n")
    assert read_dataset(tmp_path).images[0].points[0].xyxy[:2] == (10.5, 20.5)
    (tmp_path / "a.csv").write_text(f"{text}Total,10,20\n")
    with pytest.raises(EquisvmError, match="Total"):
        read_dataset(tmp_path)


def test_a_row_of_units_does_not_make_fijis_image_a_class(tmp_path):
    Image.new("L", (50, 50)).save(tmp_path / "a.tif")
    (tmp_path / "Results.csv").write_text(" ,Label,Area,X,Y\n,,-,-,-\n1,a.tif,50,10.500,20.250\n")
    assert read_dataset(tmp_path).classes == ("object",)
