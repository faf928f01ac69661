import json
from dataclasses import replace

import numpy as np
import pytest
from commands import refusal, rows_of, run
from PIL import Image

from equisvm.detection.drawing.charts import precision_recall
from equisvm.detection.drawing.sheets import sheet
from equisvm.detection.drawing.templates import pictures_of
from equisvm.detection.evaluation.metrics import Comparison, Metrics
from equisvm.detection.model_file import save_model


def relabelled(demo, path, change):
    """The labels of the first test scene, with `change` applied to their list."""
    rows = [row for row in rows_of(demo.test / "labels.csv") if row["image"] == "scene-100.png"]
    rows = change([row | {"image": str(demo.test / row["image"])} for row in rows])
    path.write_text("\n".join([",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows)]))
    return path


def figures(*arguments):
    return json.loads(run("evaluate", *arguments, "--json").stdout)["classes"]["car"]


def two_vans(rows):
    return [row | {"label": "van"} for row in rows[:2]] + rows[2:]


def test_another_class_is_background_unless_it_is_ignored(demo, tmp_path):
    plain = figures(demo.model_path, relabelled(demo, tmp_path / "plain.csv", list))
    data = relabelled(demo, tmp_path / "vans.csv", two_vans)
    strict, lenient = figures(demo.model_path, data), figures(demo.model_path, data, "--ignore", "van")
    assert (strict["labelled"], strict["counted"]) == (8, plain["counted"])
    assert strict["by_image"][0]["error"] == plain["counted"] - 8
    assert lenient["counted"] == plain["counted"] - 2
    save_model(replace(demo.model, options=replace(demo.model.options, ignore=("van",))), tmp_path / "model")
    assert figures(tmp_path / "model", data) == lenient


def test_data_of_other_classes_is_refused(demo, tmp_path):
    data = relabelled(demo, tmp_path / "boats.csv", lambda rows: [row | {"label": "boat"} for row in rows])
    assert "Its classes are: boat" in refusal("evaluate", demo.model_path, data)


def test_only_and_threshold(demo, tmp_path):
    (tmp_path / "list.txt").write_text("scene-101.png\n")
    usual, every = (
        figures(demo.model_path, demo.test, "--only", tmp_path / "list.txt", "--threshold", threshold)
        for threshold in (0.5, 0)
    )
    assert [row["image"] for row in usual["by_image"]] == ["scene-101.png"]
    assert every["ap"] == usual["ap"]
    assert every["precision"] < usual["precision"]


def test_mistakes_are_drawn(demo, tmp_path):
    def mistaken(rows):
        return [*rows[2:], rows[0] | {"xmin": -5, "ymin": -5, "xmax": 9, "ymax": 9}]

    data = relabelled(demo, tmp_path / "labels.csv", mistaken)
    printed = run("evaluate", demo.model_path, data, "--draw", tmp_path / "why").stdout
    assert "counting error" in printed
    heights = {path.name: Image.open(path).height for path in (tmp_path / "why").glob("*.png")}
    assert sorted(heights) == ["car-false-detections.png", "car-misses.png", "precision-recall.png"]
    assert min(heights.values()) > 128


@pytest.mark.filterwarnings("error")
def test_any_name_can_be_drawn():
    page = sheet("caf\udce9", [np.zeros((9, 9, 3), np.uint8)], [["\0" + 40 * "汽车"]])
    assert (page[:30] < 255).any()
    box = np.array([[0.0, 0, 9, 9]])
    name, metrics = "汽车 $\\frac$", Metrics([Comparison(box, np.ones(1), box, box[:0])], 0.5)
    curve = precision_recall({name: metrics}, {name: (0, 0, 0)})
    assert curve.shape == (540, 720, 3)


def test_inspect_data(demo, tmp_path):
    def with_a_flat_box(rows):
        return [*two_vans(rows), rows[0] | {"xmax": rows[0]["xmin"]}]

    data = relabelled(demo, tmp_path / "labels.csv", with_a_flat_box)
    facts = json.loads(run("inspect", data, "--json", "--draw", tmp_path / "drawn").stdout)
    assert {name: own["objects"] for name, own in facts["classes"].items()} == {"van": 2, "car": 8}
    assert facts["classes"]["car"]["length"]["median"] == pytest.approx(46, abs=5)
    assert len(facts["skipped"]) == 1
    assert Image.open(tmp_path / "drawn" / "scene-100.png").width == 640
    assert facts["skipped"][0]["reason"] in run("inspect", data).stdout


def test_inspect_a_model(demo):
    facts = json.loads(run("inspect", demo.model_path, "--json").stdout)
    assert (facts["format_version"], facts["images"], facts["options"]["oriented"]) == (3, 3, True)
    assert facts["classes"]["car"]["training"]["objects"] == 30
    assert facts["estimates"] == {"car": {"f1": pytest.approx(0.9, abs=0.1), "usable": True}}
    printed = run("inspect", demo.model_path).stdout
    assert all(word in printed for word in ("format version 3", "window", "max rotation: 180"))


def test_class_names_cannot_lead_pictures_out_of_their_folder(demo, tmp_path):
    names = ("../car", "car", "_$\\frac$")
    finders = tuple(replace(demo.model.finder_of("car"), classes=(name,)) for name in names)
    summaries = dict.fromkeys(names, demo.model.summaries["car"])
    save_model(replace(demo.model, finders=finders, summaries=summaries), tmp_path / "model")
    run("inspect", tmp_path / "model", "--draw", tmp_path / "drawn")
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["drawn", "model"]
    assert len(list((tmp_path / "drawn").glob("*.png"))) == 3 * len(pictures_of(demo.model.finder_of("car")))
