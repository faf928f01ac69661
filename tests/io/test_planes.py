"""Objects stay on their planes, through our writers and readers and in the lab's own tools."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import instruments
import numpy as np
import pytest
import tifffile
from commands import rows_of
from PIL import Image
from roifile import ImagejRoi

from equisvm import EquisvmError, read_dataset
from equisvm.images.image import open_image
from equisvm.images.raster import open_raster
from equisvm.images.series import Plane
from equisvm.io.dataset import Annotation, Dataset, LabelledImage
from equisvm.io.writing import DETECTIONS, write_dataset

IMAGEJ = Path("/usr/share/java/ij.jar")
SHAPES = {"ZYX": (3,), "TYX": (4,), "TZYX": (2, 3), "ZCYX": (3, 2), "TZCYX": (2, 3, 2)}
OUTPUTS = {"csv": "a.csv", "coco": "a.json", "cvat": "a.xml"} | dict.fromkeys(
    ["voc", "labelme", "qupath", "imagej", "napari", "masks"], ""
)


def box_on(number):
    return 4.0 * number, 10.0, 4.0 * number + 6, 18.0


def stack(folder, axes):
    """The box of each plane is filled with that plane's number, in every channel."""
    sizes = dict(zip(axes, SHAPES[axes], strict=False))
    pixels = np.zeros((sizes.get("T", 1) * sizes.get("Z", 1), sizes.get("C", 1), 40, 60), np.uint8)
    for number, plane in enumerate(pixels, 1):
        plane[:, 10:18, 4 * number : 4 * number + 6] = number
    tifffile.imwrite(
        folder / "a.tif", pixels.reshape(*SHAPES[axes], 40, 60), imagej=True, metadata={"axes": axes}
    )
    return folder / "a.tif"


def write_one_on_each_plane(image, format):
    marks = [
        Annotation("object", box_on(at), score=0.9, plane=plane) for at, plane in enumerate(image.planes, 1)
    ]
    dataset = Dataset((LabelledImage.of(image).with_marks(marks),), ("object",))
    write_dataset(dataset, image.path.parent / OUTPUTS[format], format, DETECTIONS)
    return [(mark.plane, mark.xyxy) for mark in marks]


def read_back(folder):
    (image,) = read_dataset(folder).images
    return [(mark.plane, mark.xyxy) for mark in image.marks]


@pytest.mark.parametrize("format", OUTPUTS)
@pytest.mark.parametrize("axes", [*SHAPES, "series", "pages", "projected"])
def test_each_object_comes_back_on_its_plane(tmp_path, format, axes):
    if axes == "series":
        instruments.write_ome_tiff(
            path := tmp_path / "a.ome.tif", np.ones((2, 2, 2, 2, 40, 60), np.uint16), "ab"
        )
    elif axes == "pages":
        tifffile.imwrite(path := tmp_path / "a.tif", np.ones((5, 40, 60), np.uint8))
    else:
        path = stack(tmp_path, axes if axes in SHAPES else "TZYX")
    image = open_image(path).projected() if axes == "projected" else open_image(path)
    written = write_one_on_each_plane(image, format)
    if (format, axes) == ("napari", "projected"):  # A shape of napari's is on one depth.
        written = [(plane._replace(depth=0), box) for plane, box in written]
    assert read_back(tmp_path) == written


@pytest.mark.parametrize("format", ["qupath", "imagej", "napari", "masks"])
@pytest.mark.parametrize("orientation", [3, 6])
def test_the_labs_tools_get_the_pixels_as_they_are_stored(tmp_path, format, orientation):
    pixels = np.zeros((40, 60), np.uint8)
    pixels[10:18, 4:10] = 200
    tifffile.imwrite(path := tmp_path / "a.tif", pixels, extratags=[(274, "H", 1, orientation)])
    rows, columns = np.nonzero(open_raster(path).read()[0][..., 0])
    shown = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    image = LabelledImage.of(open_image(path)).with_marks([Annotation("object", shown)])
    write_dataset(Dataset((image,), ("object",)), tmp_path, format)
    assert read_back(tmp_path) == [(None, shown)]
    tifffile.imwrite(path, pixels)
    assert read_back(tmp_path) == [(None, (4, 10, 10, 18))]


@pytest.mark.skipif(not (IMAGEJ.exists() and shutil.which("xvfb-run")), reason="needs ImageJ and Xvfb")
def test_imagej_finds_each_object_under_its_roi_and_we_read_what_it_measures(tmp_path):
    macro = 'run("Set Measurements...", "mean bounding stack");'
    for axes in SHAPES:
        (folder := tmp_path / axes).mkdir()
        write_one_on_each_plane(open_image(stack(folder, axes)), "imagej")
        macro += f"""
            open("{folder}/a.tif"); run("Set Scale...", "distance=2 known=1 unit=um");
            run("Properties...", "origin=-7,12"); save("{folder}/a.tif");
            roiManager("reset"); roiManager("open", "{folder}/a_RoiSet.zip");
            for (i = 0; i < roiManager("count"); i++) {{
                roiManager("select", i); run("Clear Results"); run("Measure");
                saveAs("Results", "{folder}/" + i + ".csv");
            }}
            close();"""
    (tmp_path / "measure.ijm").write_text(macro)
    command = [
        "xvfb-run",
        "-a",
        "java",
        f"-Duser.home={tmp_path}",
        "-jar",
        IMAGEJ,
        "-batch",
        tmp_path / "measure.ijm",
    ]
    subprocess.run(command, check=True, timeout=120, capture_output=True)
    for folder in (tmp_path / axes for axes in SHAPES):
        planes = open_image(folder / "a.tif").planes
        for at, plane in enumerate(planes, 1):
            table = folder / f"{at - 1}.csv"
            assert float(rows_of(table)[0]["Mean"]) == at
            (measured,) = read_dataset(table).images[0].marks
            assert (measured.plane, measured.xyxy) == (plane, box_on(at))


@pytest.mark.parametrize("axes", SHAPES)
def test_napari_finds_each_object_under_its_shape(tmp_path, axes):
    reader = pytest.importorskip("napari_builtins.io")
    written = write_one_on_each_plane(open_image(path := stack(tmp_path, axes)), "napari")
    pixels = np.asarray(reader.magic_imread(str(path)))
    shapes, _, kind = reader.csv_to_layer_data(str(tmp_path / "a.csv"))
    under = [pixels[tuple(shape.mean(axis=0).astype(int))] for shape in shapes]
    assert (kind, under) == ("shapes", list(range(1, len(written) + 1)))


def test_qupath_states_the_plane_in_the_geometry_and_none_for_the_first(tmp_path):
    write_one_on_each_plane(open_image(stack(tmp_path, "TZYX")), "qupath")
    features = json.loads((path := tmp_path / "a.geojson").read_text())["features"]
    assert features[5]["geometry"]["plane"] == {"c": -1, "z": 2, "t": 1}
    del features[0]["geometry"]["plane"]
    path.write_text(
        json.dumps([feature | {"properties": {"objectType": "annotation"}} for feature in features])
    )
    assert [plane for plane, _ in read_back(tmp_path)] == [Plane(0, *place) for place in np.ndindex(2, 3)]


def test_imagej_counts_slices_over_the_channels_too(tmp_path):
    stack(tmp_path, "TZCYX")
    roi = ImagejRoi.frompoints([[1, 1], [9, 1], [9, 9]])
    replace(roi, position=10).tofile(tmp_path / "a.roi")
    assert read_back(tmp_path)[0][0] == Plane(0, 1, 1)
    replace(roi, position=13).tofile(tmp_path / "a.roi", mode="w")
    with pytest.raises(EquisvmError, match="on slice 13"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    "mask", ["a.ome_cp_masks.png", "a_cp_masks.png", "a.ome_masks.tif", "a.ome_Simple Segmentation.tif"]
)
@pytest.mark.parametrize(("inside", "outside"), [(None, 0), (1, 2), (2, 1), (127, 255)])
def test_the_masks_of_cellpose_and_ilastik(tmp_path, mask, inside, outside):
    pixels, labels = instruments.nuclei(0)
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels)
    Image.fromarray(np.where(labels > 0, inside or labels, outside).astype(np.uint8)).save(tmp_path / mask)
    (tmp_path / "a.ome_cp_outlines.txt").write_text("10,10,20,10,20,20,10,20,10,15\n")
    assert read_dataset(tmp_path).counts() == {"object": 9}


def test_cellposes_pickle_is_named_and_never_opened(tmp_path):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", np.ones((9, 9), np.uint8))
    (tmp_path / "a_seg.npy").write_bytes(b"no pickle, so that opening it would fail")
    with pytest.raises(EquisvmError, match=r"a_seg\.npy, save the masks from Cellpose"):
        read_dataset(tmp_path)
    Image.new("L", (9, 9)).save(tmp_path / "b_cp_masks.png")
    assert "a_seg.npy" in read_dataset(tmp_path).warnings()[0]


def test_a_label_is_on_the_plane_of_the_file_that_it_is_named_after(tmp_path):
    for depth, channel in np.ndindex(3, 2):
        tifffile.imwrite(
            tmp_path / f"r01c01f01p0{depth + 1}-ch{channel + 1}.tif", np.ones((40, 60), np.uint8)
        )
    for name in ("r01c01f01p01-ch1", "r01c01f01p03-ch2"):
        ImagejRoi.frompoints([[1, 1], [9, 1], [9, 9]]).tofile(tmp_path / f"{name}.roi")
    assert [plane for plane, _ in read_back(tmp_path)] == [Plane(depth=0), Plane(depth=2)]


def test_a_mask_of_three_planes_that_was_saved_as_colours(tmp_path):
    tifffile.imwrite(
        tmp_path / "a_masks.tif",
        tifffile.imread(stack(tmp_path, "ZYX")),
        photometric="rgb",
        planarconfig="separate",
    )
    assert read_back(tmp_path) == [(Plane(depth=at), box_on(at + 1)) for at in range(3)]
