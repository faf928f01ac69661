"""Each fault is one line that names its cause, comes before the long work, and damages nothing."""

import shlex
import shutil

import pytest
from commands import refusal

from equisvm.detection.model_file import save_model
from equisvm.detection.search import workers
from equisvm.detection.training.finder import FinderTrainer


@pytest.fixture(scope="module")
def folder(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad")
    for name in ("data", "cut-image", "bad-labels"):
        shutil.copytree(demo.labelled, folder / name)
    shutil.copytree(demo.labelled, folder / "unlabelled", ignore=shutil.ignore_patterns("*.csv"))
    save_model(demo.model, folder / "model")
    (folder / "empty").mkdir()
    (folder / "cut-image/scene-1.png").write_bytes((demo.labelled / "scene-1.png").read_bytes()[:9000])
    with (folder / "bad-labels/labels.csv").open("a") as file:
        file.write("scene-1.png,car,12,twelve,40,40\n")
    (folder / "cut.safetensors").write_bytes(demo.model_path.read_bytes()[:-100])
    (folder / "old.csv").write_text("earlier work")
    return folder


def contents(folder):
    return {path: path.is_file() and path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train nowhere -o model", "nowhere"),
        ("train unlabelled -o model", "unlabelled"),
        ("train cut-image -o model", "scene-1.png"),
        ("train bad-labels -o model", "labels.csv"),
        ("train data -o model --class bus", "Its classes are: car"),
        ("train data -o model --class car --ignore car", "both"),
        ("train data -o model --only nolist.txt", "nolist.txt"),
        ("train data -o model --region nowhere.geojson", "nowhere.geojson"),
        ("train data -o model --scan-only --oriented", "--scan-only"),
        ("train data -o model --max-rotation nan", "--max-rotation"),
        ("train data -o model --scale-range 0 2", "--scale-range"),
        ("train data -o model --seed -1", "--seed"),
        ("train data -o model --bands 4", "no band 4"),
        ("train data -o model --object-size 0", "not an object size"),
        ("train data -o empty", "is a folder"),
        ("train data -o old.csv/model", "cannot be written"),
        ("train data/labels.csv -o data/labels.csv", "both DATA and -o"),
        ("train data -o data/scene-0.png", "both an image and -o"),
        ("train data -o models/", "names a folder"),
        ("train data -o model --backbone nowhere", "'nowhere' is not resnet18"),
        ("detect nomodel data -o old.csv", "nomodel"),
        ("detect cut.safetensors data -o old.csv", "cut off"),
        ("detect data/scene-0.png model -o old.csv", "not an equisvm model"),
        ("detect data model -o old.csv", "data is a folder, not a model"),
        ("detect model nowhere -o old.csv", "nowhere"),
        ("detect model empty -o old.csv", "no images"),
        ("detect model cut-image/scene-1.png -o old.csv", "scene-1.png"),
        ("detect model data -o old.csv --threshold 50", "from 0 to 1"),
        ("detect model data -o old.csv --to paper", "paper"),
        ("detect model data -o found.gpkg", "scene-0.png"),
        ("detect model data -o old.csv/found.csv", "cannot be written"),
        ("detect model data -o old.csv --counts old.csv", "both -o and --counts"),
        ("detect model data -o old.csv --counts model", "both MODEL and --counts"),
        ("detect model data -o old.csv --counts empty", "is a folder"),
        ("detect model data -o old.csv --counts counts.xlsx", "written as CSV"),
        ("detect model data -o new.csv --draw new.csv", "both -o and --draw"),
        ("detect model data -o found.csv --draw old.csv", "is a file"),
        ("detect model data/scene-0.png -o old.csv --object-size 4m", "no ground resolution"),
        ("evaluate model unlabelled", "unlabelled"),
        ("evaluate model data --draw old.csv", "is a file"),
        ("evaluate model data --ignore bus", "Its classes are: car"),
        ("inspect nowhere", "nowhere"),
        ("inspect cut.safetensors", "cut off"),
        ("demo --out old.csv", "old.csv"),
    ],
)
def test_refusal(folder, monkeypatch, command, cause):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(FinderTrainer, "finish", lambda *_: pytest.fail("training began"))
    monkeypatch.setattr(workers, "search_tile", lambda *_: pytest.fail("the search began"))
    before = contents(folder)
    assert cause in refusal(*shlex.split(command))
    assert contents(folder) == before
