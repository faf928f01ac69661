"""Outlines, measurements, micrometres and stacks, on drawn cells whose true measures are known."""

import json

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from commands import refusal, rows_of, run
from PIL import Image
from scipy.spatial import KDTree

from equisvm import Detector, read_dataset

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def cells(seed, zoom=1):
    """A label image of ellipses from round to long, and their boxes: cx, cy, length, width, degrees."""
    rng, fine, poses = np.random.default_rng(seed), np.zeros((1024 * zoom,) * 2, np.uint8), []
    for number, place in enumerate(np.ndindex(4, 4), 1):
        size, stretch = rng.uniform(16, 32), rng.uniform(1, 1.6)
        poses.append(
            np.array(
                [
                    *(np.add(place, rng.uniform(0.45, 0.55, 2)) * 64),
                    size * stretch,
                    size / stretch,
                    rng.uniform(0, 180),
                ]
            )
        )
        cv2.ellipse(
            fine, (poses[-1][:2] * 4 * zoom, poses[-1][2:4] * 4 * zoom, poses[-1][4]), number, cv2.FILLED
        )
    light = cv2.resize((fine > 0).astype(np.float32), (256 * zoom,) * 2, interpolation=cv2.INTER_AREA)
    nuclei = (400 + 2000 * light + rng.normal(0, 30, light.shape)).astype(np.uint16)
    return nuclei, fine[2::4, 2::4], np.array(poses)


def save(path, planes, micrometres=0.5, names=("GFP", "DAPI")):
    """Beside the nuclei is a channel that holds the number of the plane."""
    channels = [
        [np.full_like(plane, 100 * at + 100), plane][:: 1 if names[0] == "GFP" else -1]
        for at, plane in enumerate(planes)
    ]
    sizes = {"PhysicalSizeX": micrometres, "PhysicalSizeY": micrometres}
    path.parent.mkdir(exist_ok=True)
    tifffile.imwrite(
        path,
        np.array(channels),
        ome=True,
        photometric="minisblack",
        metadata={"axes": "TCYX", "Channel": {"Name": names}} | sizes,
    )
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plate")
    for seed in range(2):
        nuclei, labels, _ = cells(seed)
        save(folder / f"{seed}.ome.tif", [nuclei])
        Image.fromarray(labels).save(folder / f"{seed}_masks.png")
    run("train", folder, "-o", folder / "model", "--outlines", "--bands", "dapi", "--method", "template")
    return folder / "model"


def column(rows, *names):
    return np.array([[float(row[name]) for name in names] for row in rows]).squeeze()


@pytest.mark.parametrize(("zoom", "names"), [(1, ("GFP", "DAPI")), (2, ("DAPI", "GFP"))])
def test_measures_are_true_under_any_objective_and_order_of_channels(model, tmp_path, zoom, names):
    nuclei, labels, poses = cells(5, zoom)
    well = save(tmp_path / "well.ome.tif", [nuclei], 0.5 / zoom, names)
    run("detect", model, well, "-o", tmp_path / "f.csv", "--measure", "--counts", tmp_path / "c.csv")
    rows = rows_of(tmp_path / "f.csv")
    nearest = KDTree(poses[:, :2] * zoom).query(
        column(rows, "xmin", "ymin") / 2 + column(rows, "xmax", "ymax") / 2
    )[1]
    assert sorted(nearest) == list(range(16))
    areas = np.bincount(labels.ravel())[1:][nearest] * (0.5 / zoom) ** 2
    assert np.median(np.abs(column(rows, "area_um2") / areas - 1)) < 0.04
    np.testing.assert_allclose(
        column(rows, "major_axis_um", "minor_axis_um"), poses[nearest, 2:4] / 2, rtol=0.1
    )
    np.testing.assert_allclose(column(rows, "roundness"), poses[nearest, 3] / poses[nearest, 2], atol=0.08)
    np.testing.assert_allclose(column(rows, "total_GFP") / 100, column(rows, "area"), rtol=0.04)
    np.testing.assert_allclose(column(rows, "mean_DAPI"), 2350, rtol=0.05)
    assert shapely.from_wkt(rows[0]["outline"]).area == pytest.approx(float(rows[0]["area"]), rel=1e-3)
    assert float(rows_of(tmp_path / "c.csv")[0]["density_per_mm2"]) == pytest.approx(16 / 0.128**2, rel=1e-4)
    assert all(len(mark.polygon) > 20 for mark in read_dataset(tmp_path / "f.csv").images[0].annotations)


def test_every_time_is_searched_and_none_is_projected(model, tmp_path):
    nuclei = cells(5)[0]
    top, bottom = (
        np.where((np.arange(256) < 64)[:, None] == side, nuclei, 400).astype(np.uint16)
        for side in (True, False)
    )
    stack = save(tmp_path / "stack/a.ome.tif", [top, bottom])
    run(
        "detect",
        model,
        stack,
        "-o",
        tmp_path / "f.csv",
        "--measure",
        "--counts",
        tmp_path / "c.csv",
        "--draw",
        tmp_path / "drawn",
    )
    assert (
        column(rows_of(tmp_path / "f.csv"), "plane", "mean_GFP").tolist() == [[1, 100]] * 4 + [[2, 200]] * 12
    )
    assert column(rows_of(tmp_path / "c.csv"), "plane", "count").tolist() == [[1, 4], [2, 12]]
    assert len(list((tmp_path / "drawn").glob("*.jpg"))) == 2
    run("detect", model, stack, "-o", tmp_path / "masks", "--to", "masks")
    assert tifffile.imread(tmp_path / "masks/a.ome_masks.tif").max(axis=(1, 2)).tolist() == [4, 12]
    projected = Detector.load(model).detect(stack, project="max")
    assert np.bincount(projected.times).tolist() == [0, 4, 12]


def test_bands_and_a_pixel_size_serve_a_file_that_says_nothing(model, tmp_path):
    nuclei = cells(5, zoom=2)[0]
    tifffile.imwrite(
        path := tmp_path / "a.tif",
        np.dstack([0 * nuclei, 0 * nuclei, nuclei]),
        photometric="minisblack",
        planarconfig="contig",
    )
    assert "no band named dapi" in refusal("detect", model, path, "-o", tmp_path / "f.csv")
    found = Detector.load(model).detect(path, bands=[3], pixel_size="0.25 µm", measure=True)
    assert len(found) == len(found.outlines) == len(found.measures["area_um2"]) == 16


def test_bands_that_chose_a_page_go_on_choosing_it(tmp_path):
    nuclei, _, poses = cells(0)
    tifffile.imwrite(path := tmp_path / "a.tif", np.array([nuclei.T, nuclei]), photometric="minisblack")
    found = Detector(bands=[2], method="template").fit([path], [poses]).detect(path)
    assert (found.planes, len(found)) == (None, 16)


def test_touching_neighbours_share_no_pixel(model):
    picture = np.full((120, 120), 400, np.uint16)
    for x in (38, 60, 82):
        cv2.circle(picture, (x, 60), 12, 2400, cv2.FILLED)
    shapes = list(map(shapely.Polygon, Detector.load(model).detect(picture, threshold=0).outlines))
    assert len(shapes) >= 3
    assert sum(shape.area for shape in shapes) == pytest.approx(shapely.union_all(shapes).area)


def test_evaluate_judges_the_outlines(model):
    figures = json.loads(run("evaluate", model, model.parent, "--json").stdout)["classes"]["object"]
    assert figures["mask_ap"] > 0.95
    assert 0 < figures["area_error"] < 0.04


def test_outlines_need_outlines(demo, tmp_path):
    assert "polygons or masks" in refusal("train", demo.labelled, "-o", tmp_path / "model", "--outlines")


def test_rotated_boxes_do_not_lean_to_the_usual_size():
    scenes = [cells(seed) for seed in range(4)]
    detector = Detector(oriented=True, method="template").fit(
        [each[0] for each in scenes[:2]], [each[2] for each in scenes[:2]]
    )
    found = [detector.detect(nuclei).oriented for nuclei, _, _ in scenes[2:]]
    true = np.vstack(
        [
            poses[KDTree(poses[:, :2]).query(own[:, :2])[1]]
            for own, (_, _, poses) in zip(found, scenes[2:], strict=True)
        ]
    )
    for side in (2, 3):
        assert np.polyfit(true[:, side], np.vstack(found)[:, side], 1)[0] == pytest.approx(1, abs=0.12)
