"""Series, depths, plates and other scales, from the command's options to its outputs."""

import json

import cv2
import instruments
import numpy as np
import pytest
import tifffile
from commands import refusal, rows_of, run
from instruments import lit, nuclei, ome_facts
from PIL import Image

from equisvm import Detector

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = ("--outlines", "--method", "template")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """It learns from the masks of a time-lapse."""
    folder = tmp_path_factory.mktemp("labelled")
    images, labels = map(np.array, zip(*(nuclei(seed, 12) for seed in range(3)), strict=True))
    tifffile.imwrite(
        folder / "a.ome.tif", images, photometric="minisblack", metadata=ome_facts("TYX", names=["DAPI"])
    )
    tifffile.imwrite(folder / "a.ome_masks.tif", labels, photometric="minisblack")
    assert "36 objects" in run("train", folder, "-o", folder / "model", *QUICK).stdout
    return folder / "model"


@pytest.fixture
def detect(model, tmp_path):
    """The objects, the rows of counts, and the messages of a search of the folder `in`."""
    (tmp_path / "in").mkdir()

    def search(*options, file=""):
        outputs = "-o", tmp_path / "found.csv", "--counts", tmp_path / "counts.csv", "--measure"
        said = run("detect", model, tmp_path / "in" / file, *outputs, *options).stderr
        return rows_of(tmp_path / "found.csv"), rows_of(tmp_path / "counts.csv"), said

    return search


def cells(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def mean(rows, name):
    return np.mean([float(row[name]) for row in rows])


def focal_stack(labels, sharp_at, depths):
    """Each nucleus is sharp at its own depth, and fades and blurs away from it."""
    light = np.zeros((depths, *labels.shape))
    for number, depth in np.ndindex(labels.max(), depths):
        away = abs(depth - sharp_at[number])
        blurred = cv2.GaussianBlur((labels == number + 1).astype(np.float32), (0, 0), 1 + 1.5 * away)
        light[depth] += 2500 * blurred * 0.75 ** (away**2)
    return (light + np.random.default_rng(0).normal(400, 50, light.shape)).astype(np.uint16)


def test_an_object_counts_once_on_the_plane_where_it_is_sharpest(detect, tmp_path):
    labels, sharp_at = nuclei(5)[1], [0, 1, 2, 3, 4, 1, 2, 3, 2]
    stack = focal_stack(labels, sharp_at, 5)
    tifffile.imwrite(
        tmp_path / "in/a.ome.tif", np.array([stack, stack[::-1]]), metadata=ome_facts("TZYX", PhysicalSizeZ=2)
    )
    objects, counts, _ = detect("--draw", tmp_path / "drawn")
    assert cells(counts, "time", "count") == [("1", "9"), ("2", "9")]
    for row in objects:
        number = labels[int(mean([row], "ymin")) + 12, int(mean([row], "xmin")) + 12]
        depth = sharp_at[number - 1] if row["time"] == "1" else 4 - sharp_at[number - 1]
        assert (int(row["depth"]), float(row["depth_um"])) == (depth + 1, 2 * depth)
    assert len(list((tmp_path / "drawn").glob("*.jpg"))) == 2
    assert len(detect("--each-depth")[0]) > 36
    assert cells(detect("--project", "max")[1], "time", "count") == [("1", "9"), ("2", "9")]


def test_objects_above_each_other_and_in_distant_sections_are_two(detect, tmp_path):
    pixels, labels = nuclei(5, 4)
    upper = focal_stack(labels, [0] * 4, 3)
    tifffile.imwrite(tmp_path / "in/a.ome.tif", np.vstack([upper, upper[1::-1]]), metadata=ome_facts("ZYX"))
    tifffile.imwrite(
        tmp_path / "in/b.ome.tif", np.array([pixels] * 2), metadata=ome_facts("ZYX", PhysicalSizeZ=100)
    )
    assert cells(detect()[1], "count") == [("8",), ("8",)]


def test_our_detections_of_a_z_stack_train_and_evaluate_and_are_audited(model, detect, tmp_path):
    for seed in range(2):
        stack = focal_stack(nuclei(seed, 12)[1], [0, 1, 2] * 4, 3)
        tifffile.imwrite(
            tmp_path / f"in/{seed}.ome.tif", stack, photometric="minisblack", metadata=ome_facts("ZYX")
        )
    run("detect", model, tmp_path / "in", "-o", tmp_path / "in", "--to", "imagej")
    run("train", tmp_path / "in", "-o", tmp_path / "again", *QUICK)
    figures = json.loads(run("evaluate", tmp_path / "again", tmp_path / "in", "--json").stdout)["classes"][
        "object"
    ]
    assert (figures["labelled"], figures["f1"]) == (24, 1)
    assert len(Detector.load(tmp_path / "again").detect(tmp_path / "in/0.ome.tif")) == 12
    detect()
    run("audit", tmp_path / "found.csv", tmp_path / "in", "-o", tmp_path / "audit", "--plots", 2)


def test_each_series_has_its_own_size_and_scale_and_one_without_the_channel_is_named(detect, tmp_path):
    with tifffile.TiffWriter(tmp_path / "in/a.ome.tif") as file:
        file.write(nuclei(5)[0], metadata=ome_facts("YX", Name="overview 10x"))
        fine, labels = nuclei(6, 12, zoom=2)
        file.write(
            np.array([0 * fine + 7, fine]), metadata=ome_facts("CYX", 0.25, ["GFP", "DAPI"], Name="=20x")
        )
        file.write(np.array([fine, fine]), metadata=ome_facts("CYX", names=["GFP", "Cy5"]))
    objects, counts, said = detect()
    assert cells(counts, "series", "series_name", "count", "area_mm2") == [
        ("1", "overview 10x", "9", "0.0144"),
        ("2", "'=20x", "12", "0.0144"),
    ]
    assert mean(objects[9:], "area_um2") == pytest.approx((labels > 0).sum() / 12 / 16, rel=0.05)
    assert (objects[0]["mean_GFP"], objects[9]["mean_GFP"]) == ("", "7.0")
    assert "series is left out" in said
    assert "several series" in refusal(
        "audit", tmp_path / "found.csv", tmp_path / "in", "-o", tmp_path / "audit"
    )


def test_a_plate_is_counted_by_well_and_field(model, detect, tmp_path):
    for well, count in (("A01", 9), ("B02", 6)):
        pixels, labels = nuclei(count, count)
        tifffile.imwrite(tmp_path / f"in/p_{well}_s3_w1.TIF", lit(labels < 0))
        tifffile.imwrite(tmp_path / f"in/p_{well}_s3_w2.TIF", pixels)
    assert (
        "the channels w1, w2"
        in run("detect", model, tmp_path / "in", "-o", tmp_path / "a.csv", status=1).stderr
    )
    objects, counts, said = detect("--bands", "2")
    assert cells(counts, "well", "field", "count") == [("A01", "3", "9"), ("B02", "3", "6")]
    assert (objects[-1]["well"], mean(objects, "mean_w1")) == ("B02", pytest.approx(400, rel=0.02))
    assert "Grouped 4 files into 2 images" in said
    assert len(detect(file="p_B02_s3_w2.TIF")[0]) == 6


def test_pages_that_the_file_does_not_name_are_never_guessed_at(detect, tmp_path):
    tifffile.imwrite(tmp_path / "in/a.tif", np.array([nuclei(5)[0]] * 2))
    _, counts, said = detect()
    assert cells(counts, "plane", "count") == [("1", "9"), ("2", "9")]
    assert "does not say what its pages are" in said
    assert len(detect("--bands", "1")[0]) == len(detect("--project", "max")[0]) == 9
    Image.fromarray(nuclei(5)[1]).save(tmp_path / "in/a_masks.png")
    assert "choose among them with --bands" in refusal("train", tmp_path / "in", "-o", tmp_path / "other")


def test_pixels_that_are_not_square_give_the_same_objects(detect, tmp_path):
    pixels = nuclei(5)[0]
    tifffile.imwrite(tmp_path / "in/a.ome.tif", pixels, metadata=ome_facts("YX"))
    tifffile.imwrite(
        tmp_path / "in/b.ome.tif",
        cv2.resize(pixels, (480, 240)),
        metadata=ome_facts("YX", PhysicalSizeX=0.25),
    )
    objects, counts, _ = detect()
    assert cells(counts, "count", "area_mm2") == [("9", "0.0144")] * 2
    for name in ("area_um2", "major_axis_um", "minor_axis_um", "perimeter_um", "roundness"):
        assert mean(objects[9:], name) == pytest.approx(mean(objects[:9], name), rel=0.03)


def test_objects_that_the_frame_or_a_border_cuts_are_marked(detect, tmp_path):
    pixels, labels = (each[30:210, 30:210] for each in nuclei(5, 16))
    tifffile.imwrite(tmp_path / "in/a.ome.tif", np.pad(pixels, ((0, 0), (90, 0))), metadata=ome_facts("YX"))
    objects, counts, _ = detect()
    on_edge = set(np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    middles = [
        (
            int(float(row["ymin"]) + float(row["ymax"])) // 2,
            int(float(row["xmin"]) + float(row["xmax"])) // 2 - 90,
        )
        for row in objects
    ]
    assert [row["is_cut"] for row in objects] == [str(int(labels[middle] in on_edge)) for middle in middles]
    assert (len(objects) > 8, counts[0]["area_px"]) == (True, str(180 * 180))


@pytest.mark.parametrize("is_bright", [True, False])
def test_an_inverting_lookup_table_is_searched_the_right_way_round_and_measured_as_stored(
    detect, tmp_path, is_bright
):
    pixels, labels = nuclei(5)
    pixels = pixels if is_bright else 4000 - pixels
    tifffile.imwrite(
        tmp_path / "in/a.tif", pixels, photometric="miniswhite", description="ImageJ=1.54f\n", metadata=None
    )
    objects = detect()[0]
    assert (len(objects), mean(objects, "mean_1")) == (9, pytest.approx(pixels[labels > 0].mean(), rel=0.05))


@pytest.mark.parametrize("zoom", [0.45, 2.5])
def test_another_objective_is_found_by_a_search_unless_a_size_is_given(detect, tmp_path, zoom):
    tifffile.imwrite(tmp_path / "in/a.tif", nuclei(5, zoom=zoom)[0])
    objects, _, said = detect()
    assert (len(objects), mean(objects, "area")) == (9, pytest.approx(570 * zoom**2, rel=0.15))
    assert "times as large as in training" in said
    assert "times as large" not in detect("--object-size", 28)[2] + detect("--pixel-size", "0.5um")[2]


def test_in_one_folder_each_image_keeps_its_own_scale_and_an_empty_one_stays_empty(detect, tmp_path):
    for seed in range(4):
        tifffile.imwrite(tmp_path / f"in/{seed}.tif", nuclei(seed, 9 * (seed > 0), side=480)[0])
    tifffile.imwrite(tmp_path / "in/large.tif", nuclei(9, 12, zoom=2)[0])
    _, counts, said = detect()
    assert [row["count"] for row in counts] == ["0", "9", "9", "9", "12"]
    (rescaled,) = (line for line in said.splitlines() if "times as large" in line)
    assert rescaled.count(".tif") == rescaled.count("large.tif") == 1


def test_a_microscopes_own_file_is_searched_in_the_channel_that_the_model_knows(detect, tmp_path):
    planes = np.array([[lit(np.zeros((240, 240))), nuclei(seed, 4 + seed)[0]] for seed in range(4)])
    instruments.write_nd2(tmp_path / "in/a.nd2", planes.reshape(2, 2, 1, 2, 240, 240), ["GFP", "DAPI"])
    objects, counts, _ = detect("--draw", tmp_path / "drawn")
    assert cells(counts, "well", "time", "count") == [
        ("B02", "1", "4"),
        ("B02", "2", "5"),
        ("B03", "1", "6"),
        ("B03", "2", "7"),
    ]
    assert objects[-1]["time_s"] == "60.0"
