"""A study of two groups, from the commands to the report."""

import csv
import html
import json
import re
import shutil
from datetime import date
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from commands import refusal, rows_of, run
from mosaics import write_fields, write_geotiff
from PIL import Image
from surveys import save

import equisvm
from equisvm.demo_scenes import draw_scene

SIDE, GROUPS = 400, ("day", "<night>")
pytestmark = pytest.mark.filterwarnings("ignore::equisvm.errors.EquisvmWarning")


def write_study(folder):
    """Bicycles are 30% of the objects in both groups, but by day the detector finds only a tenth of them."""
    rng, truth, found = np.random.default_rng(0), [], []
    (folder / "images").mkdir()
    for number in range(12):
        name, is_day = f"{number}.png", number < 6
        Image.new("L", (SIDE, SIDE)).save(folder / "images" / name)
        for index, (x, y) in enumerate(rng.uniform(6, SIDE - 6, (100, 2))):
            label, is_cut = "bicycle" if index < 30 else "person", index % 10 == 9
            truth.append((name, label, x, y))
            area = 1 if is_cut else rng.normal(80 if is_day else 100, 5)
            if not (is_day and 3 <= index < 30):
                found.append([name, label, 0.9, x - 5, y - 5, x + 5, y + 5, area, int(is_cut)])
    header = ["image", "label", "score", "xmin", "ymin", "xmax", "ymax", "area", "is_cut"]
    with (folder / "found.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *found])
    save(folder / "groups.csv", [{"image": f"{k}.png", "group": GROUPS[k >= 6]} for k in range(12)])
    return truth


def fill_in(table, truth):
    rows = rows_of(table)
    for row in rows:
        left, top, right, bottom = (float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax"))
        own = (Path(row["image"]).name, row["label"])
        row["counted"] = sum(
            (name, label) == own and left <= x < right and top <= y < bottom for name, label, x, y in truth
        )
    save(table, rows)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    truth = write_study(folder)
    run(
        "audit",
        folder / "found.csv",
        folder / "images",
        "-o",
        folder / "audit",
        "--groups",
        folder / "groups.csv",
    )
    fill_in(folder / "audit/plots.csv", truth)
    return folder


@pytest.fixture
def study(audited, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(audited, tmp_path / "study"))


def methods_of(report):
    return html.unescape(re.search(r'id="methods">(.*?)</p>', Path(report).read_text("utf-8"), re.DOTALL)[1])


def test_a_difference_that_is_the_detectors_own_is_not_claimed(study):
    result = run("count", "audit", "--json")
    counts = json.loads(result.stdout)
    day, night = (counts["groups"][group]["bicycle"] for group in GROUPS)
    assert (day["detected"], night["detected"], day["plots"], night["plots"]) == (18, 180, 20, 20)
    # The detector's own share by day is 0.04.
    assert [own["share"]["estimate"] for own in (day, night)] == pytest.approx([0.3, 0.3], abs=0.07)
    assert counts["classes"]["bicycle"]["estimate"] == pytest.approx(
        day["estimate"] + night["estimate"], abs=0.2
    )
    (share,) = [each for each in counts["differences"] if (each["label"], each["of"]) == ("bicycle", "share")]
    assert (share["first"], share["second"]) == GROUPS
    assert share["estimate"] == pytest.approx(night["share"]["estimate"] - day["share"]["estimate"])
    assert -0.2 < share["low"] < share["high"] < 0.2 and not share["is_clear"]
    assert "error on 'bicycle' differs between groups: it counted 18 of" in result.stderr
    assert "'person'" not in result.stderr


def test_means_leave_out_cut_objects_and_are_compared(study):
    counts = equisvm.count("audit")
    assert [counts.groups[group]["person"].means["area"] for group in GROUPS] == pytest.approx(
        [80, 100], abs=1
    )
    (area,) = [each for each in counts.differences if (each.label, each.of) == ("person", "area")]
    assert area.is_clear and 18 < area.low < 20 < area.high < 22
    assert "The audit does not correct them" in run("count", "audit").stdout


def test_the_tidy_table_adds_up_to_each_group(study):
    counts = equisvm.count("audit", table="tidy.csv")
    rows = rows_of(Path("tidy.csv"))
    assert len({(row["image"], row["label"]) for row in rows}) == len(rows) == 24
    for group in GROUPS:
        own = [row for row in rows if (row["group"], row["label"]) == (group, "bicycle")]
        total = counts.groups[group]["bicycle"]
        assert sum(int(row["detected"]) for row in own) == total.detected
        assert sum(float(row["corrected"]) for row in own) == pytest.approx(total.estimate, abs=0.1)
    assert "given as both" in refusal("count", "audit", "--table", "audit/plots.csv", "--overwrite")


def test_the_figure_has_a_dot_for_each_replicate_and_no_file_is_lost(study):
    Path("report-comparison.svg").write_text("mine")
    assert "report-comparison.svg" in refusal("count", "audit", "--report", "report.html")
    assert not Path("report.html").exists()
    run("count", "audit", "--report", "report.html", "--overwrite")
    figure = ElementTree.parse("report-comparison.svg")
    assert "<night>" in figure.getroot().itertext()
    dots = [each for each in figure.iterfind(".//{*}g") if each.get("id", "").startswith("PathCollection")]
    assert [len(each.findall(".//{*}use")) for each in dots] == [6] * 8
    assert "<night>" not in Path("report.html").read_text("utf-8")
    assert "day (6 replicates)" in methods_of("report.html")


def test_a_mended_table_keeps_the_counts_and_one_replicate_is_said(study):
    save(Path("groups.csv"), [row | {"replicate": "one"} for row in rows_of(Path("groups.csv"))[1:]])
    said = run("audit", "found.csv", "images", "-o", "audit", "--groups", "groups.csv", "--plots", 1).stderr
    assert "in no group" in said and "images/0.png" in said
    result = run("count", "audit", "--json")
    assert "these images alone" in result.stderr and "images/0.png" in result.stderr
    assert {each["replicated"] for each in json.loads(result.stdout)["differences"]} == {False}


def test_groups_with_too_few_plots_get_no_interval(study):
    rows = rows_of(Path("audit/plots.csv"))
    save(Path("audit/plots.csv"), [row | {"counted": ""} if int(row["plot"]) > 10 else row for row in rows])
    result = run("count", "audit", "--json", "--report", "report.html", "--table", "tidy.csv")
    assert "too few checked plots" in result.stderr
    assert {each["of"] for each in json.loads(result.stdout)["differences"]} == {"area"}


def test_a_slip_is_pointed_out_by_its_plot(study):
    rows = rows_of(Path("audit/plots.csv"))
    assert "slip" not in run("count", "audit").stderr
    rows[13]["counted"] = "99"
    save(Path("audit/plots.csv"), rows)
    assert "plot 7 has a count of 99" in run("count", "audit").stderr


def test_two_dates_of_one_site_are_both_counted(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for year in (2023, 2024):
        write_geotiff(tmp_path / f"{year}.tif", draw_scene(102).pixels)
    Path("groups.csv").write_text("image,group\n2023.tif,before\n2024.tif,after\n")
    images, groups = ("2023.tif", "2024.tif"), ("--groups", "groups.csv")
    assert "--groups" in run("detect", demo.model_path, *images, "-o", "found.csv").stderr
    said = run(
        "detect", demo.model_path, *images, "-o", "found.csv", "--counts", "counts.csv", *groups
    ).stdout
    assert "uncorrected" in said
    rows = rows_of(Path("counts.csv"))
    assert [(row["group"], row["count"], row["share"]) for row in rows] == [
        ("before", "10", "1.0"),
        ("after", "10", "1.0"),
    ]
    run("audit", "found.csv", *images, "-o", "audit", *groups)
    save(
        Path("audit/plots.csv"),
        [row | {"counted": row["detected"]} for row in rows_of(Path("audit/plots.csv"))],
    )
    assert [own["car"].estimate for own in equisvm.count("audit").groups.values()] == [10, 10]


def test_polygons_are_counted_by_group(demo, tmp_path):
    scene = draw_scene(102)
    write_geotiff(tmp_path / "site.tif", scene.pixels)
    fields = {"a": (0, 0, 200, 480), "b": (100, 0, 300, 480), "c": (300, 0, 640, 480)}
    (tmp_path / "groups.csv").write_text("region,group\na,west\nb,west\nc,east\n")
    options = {"region": write_fields(tmp_path / "fields.geojson", fields), "groups": tmp_path / "groups.csv"}
    results = equisvm.Detector.load(demo.model_path).detect_all(tmp_path / "site.tif", **options)
    x = scene.oriented[:, 0]
    assert results.groups == {"west": {"car": sum(x < 300)}, "east": {"car": sum(x > 300)}}


def test_the_methods_say_what_was_done(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def methods(found):
        shutil.rmtree("audit", ignore_errors=True)
        equisvm.audit(found, demo.test, "audit", plots=8)
        save(Path("audit/plots.csv"), [row | {"counted": 1} for row in rows_of(Path("audit/plots.csv"))])
        equisvm.count("audit", report="report.html")
        return methods_of("report.html")

    run("detect", demo.model_path, demo.test, "-o", "found.csv", "--threshold", 0.6)
    rows, text = rows_of(Path("found.csv")), methods("found.csv")
    assert f"{len(rows)} detections with scores of 0.6 and above, and no objects marked by hand" in text
    for fact in (date.today().isoformat(), f"equisvm {version('equisvm')}", "cars.safetensors", "8 images"):
        assert fact in text

    save(Path("found.csv"), [row | {"score": ""} for row in rows[:3]] + rows[3:])
    assert "and 3 objects marked by hand" in methods("found.csv")
    assert "All 80 objects that the count started from were marked by hand" in methods(
        equisvm.read_dataset(demo.test)
    )
    assert "does not say whether they were marked by hand" in methods(demo.test / "labels.csv")
    assert "length of the box" not in Path("report.html").read_text("utf-8")
