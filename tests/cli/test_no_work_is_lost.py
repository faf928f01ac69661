"""What `detect` may replace, and what it keeps for another try."""

import json
import resource
import shutil

import pytest
from commands import refusal, rows_of, run, start
from lxml import etree
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from equisvm.detection.search import workers


@pytest.fixture
def detect(demo, tmp_path, monkeypatch):
    """The command for a folder of two scenes."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flight").mkdir()
    for name in ("scene-100.png", "scene-101.png"):
        shutil.copy(demo.test / name, tmp_path / "flight")
    return "detect", demo.model_path, "flight"


@pytest.mark.parametrize("output", ["labels.csv", "labels.json", "labelme", "voc", "yolo", "masks"])
def test_labels_are_not_replaced(demo, detect, tmp_path, output):
    to = [] if "." in output else ["--to", output]
    run("convert", demo.test, "-o", output, *to)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert "--overwrite" in refusal(*detect, "-o", output, *to)
    assert all(path.read_bytes() == content for path, content in before.items())
    run(*detect, "-o", output, *to, "--overwrite")
    run(*detect, "-o", output, *to, "--threshold", 0.9)


def test_a_corrected_output_is_not_replaced(detect, tmp_path):
    run(*detect, "-o", "found.csv")
    (tmp_path / "found.csv").write_text("\n".join((tmp_path / "found.csv").read_text().splitlines()[:-1]))
    assert "changed since" in refusal(*detect, "-o", "found.csv")


@pytest.mark.parametrize("to", ["csv", "labelme", "yolo", "dota"])
def test_detections_of_which_there_is_no_record_may_be_replaced(detect, tmp_path, monkeypatch, to):
    run(*detect, "-o", "found", "--to", to)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another machine"))
    assert "Found" in run(*detect, "-o", "found", "--to", to).stdout


def test_a_lost_image_costs_neither_the_earlier_output_nor_the_finished_work(detect, tmp_path, monkeypatch):
    run(*detect, "-o", "found.csv", "--counts", "counts.csv")
    whole, lost = rows_of(tmp_path / "found.csv"), tmp_path / "flight/scene-101.png"
    content = lost.read_bytes()
    lost.write_bytes(content[:999])
    assert "found-partial.csv" in run(*detect, "-o", "found.csv", "--counts", "counts.csv", status=1).stderr
    assert (rows_of(tmp_path / "found.csv"), len(rows_of(tmp_path / "counts.csv"))) == (whole, 2)
    assert 0 < len(rows_of(tmp_path / "found-partial.csv")) < len(whole)
    lost.write_bytes(content)
    assert "Resuming after 1 tile." in run(*detect, "-o", "found.csv", "--resume").stderr
    assert rows_of(tmp_path / "found.csv") == whole


def test_a_full_disk_leaves_no_picture_cut_short(detect, tmp_path):
    for path in list((tmp_path / "flight").iterdir()):
        path.rename(path.with_suffix(".jpg"))
    limit = (60_000, 60_000)
    process = start(
        *detect,
        "-o",
        "/dev/null",
        "--to",
        "csv",
        "--draw",
        "drawn",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert "cannot be written" in process.communicate()[1]
    assert (process.returncode, list(tmp_path.glob("drawn/*"))) == (1, [])


def test_a_name_that_xml_cannot_hold_is_named_before_the_search(detect, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "search_tile", lambda *_: pytest.fail("the search began"))
    (tmp_path / "flight/scene-100.png").rename(tmp_path / "flight/bell\a.png")
    assert r"bell\x07.png" in refusal(*detect, "-o", "found.xml")


def test_cvat_gets_the_names_that_a_task_of_the_folder_has(detect):
    run(*detect, "-o", "found.xml")
    assert etree.parse("found.xml").xpath("//image/@name") == ["scene-100.png", "scene-101.png"]


def test_pycocotools_scores_our_results_against_our_truth(demo, tmp_path):
    run("convert", demo.test, "-o", tmp_path / "truth.json")
    run(
        "detect",
        demo.model_path,
        demo.test / "scene-103.png",
        "-o",
        tmp_path / "found.json",
        "--to",
        "coco-results",
    )
    assert {entry["image_id"] for entry in json.loads((tmp_path / "found.json").read_text())} == {4}
    truth = COCO(tmp_path / "truth.json")
    scorer = COCOeval(truth, truth.loadRes(str(tmp_path / "found.json")), "bbox")
    scorer.params.imgIds = [4]
    scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    assert scorer.stats[1] > 0.8
