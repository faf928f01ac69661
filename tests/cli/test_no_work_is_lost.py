"""What `detect` does when images are lost, changed or passed over, and what it keeps for another try."""

import json
import shutil

import numpy as np
import pytest
from commands import files_of_at_most, refusal, rows_of, run, start
from lxml import etree
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from equisvm import Detector
from equisvm.detection.search import workers


@pytest.fixture
def detect(demo, tmp_path, monkeypatch):
    """The command for a folder of two scenes."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "flight").mkdir()
    for name in ("scene-100.png", "scene-101.png"):
        shutil.copy(demo.test / name, tmp_path / "flight")
    return "detect", demo.model_path, "flight"


def test_every_file_that_may_be_an_image_is_accounted_for(detect, tmp_path):
    flight = tmp_path / "flight"
    shutil.copy(flight / "scene-101.png", flight / "scene-100_seg.png")
    Image.fromarray(np.pad(np.ones((40, 40), np.uint8), 100)).save(flight / "scene-101_masks.png")
    for name in ("plate.ims", "scene-100.dng", "notes.txt"):
        (flight / name).write_text("?")
    said = run(*detect, "-o", "found.csv").stderr
    assert len({row["image"] for row in rows_of(tmp_path / "found.csv")}) == 3
    assert "Of 6 files, 3 searched, 3 passed over" in said and "notes.txt" not in said
    for reason, name in (("masks", "scene-101_masks.png"), ("not read", "plate.ims"), ("originals", ".dng")):
        assert sum(reason in line and name in line for line in said.splitlines()) == 1


@pytest.mark.parametrize(
    ("step", "size"),
    [("Detecting", None), ("Detecting", (320, 240)), ("Detecting", (900, 700)), ("Drawing", None)],
)
def test_an_image_that_changes_during_the_search_is_named_and_the_others_finish(
    demo, detect, tmp_path, step, size
):
    changed, told = tmp_path / "flight/scene-101.png", []

    def change_once(now, share):
        if now == step and not told:
            told.append(Image.open(changed).resize(size).save(changed) if size else changed.unlink())

    detector = Detector.load(demo.model_path, n_jobs=1)
    results = detector.detect_all(
        "flight", "found.csv", counts="counts.csv", draw="drawn", progress=change_once
    )
    assert len({row["image"] for row in rows_of(tmp_path / "found.csv")}) == 1 + (step == "Drawing")
    assert ["scene-101.png was" in str(error) for error in results.errors] == [True]
    assert [path.name for path in (tmp_path / "drawn").glob("*.png")] == ["scene-100.png"]


def test_the_weak_candidates_for_an_audit_inflate_no_count(detect, tmp_path):
    with Image.open(scene := tmp_path / "flight/scene-101.png") as sharp:
        ever_fainter = Image.linear_gradient("L").resize(sharp.size)
        Image.composite(sharp.resize((40, 30)).resize(sharp.size), sharp, ever_fainter).save(scene)
    run(*detect, "-o", "plain.csv")
    run(*detect, "-o", "found.csv", "--counts", "counts.csv", "--candidates", "weak.csv")
    found, weak = rows_of(tmp_path / "found.csv"), rows_of(tmp_path / "weak.csv")
    assert found == rows_of(tmp_path / "plain.csv") == [row for row in weak if float(row["score"]) >= 0.5]
    assert sum(int(row["count"]) for row in rows_of(tmp_path / "counts.csv")) == len(found) < len(weak)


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
    process = start(
        *detect, "-o", "/dev/null", "--to", "csv", "--draw", "drawn", preexec_fn=files_of_at_most(60_000)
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
