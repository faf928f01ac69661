"""The way from the command line to the stages and back. The stages themselves are stood in for."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from commands import run
from PIL import Image

from equisvm import Detector
from equisvm.detection.model import Summary
from equisvm.detection.options import Options
from equisvm.detection.stages.calibrate import HeldOut
from equisvm.detection.training.finder import FinderTrainer, TrainedFinder

SUSPECT = HeldOut(np.array([1]), np.array([[0.0, 0, 20, 10]]), *np.ones((4, 1)))


@pytest.fixture
def stages(demo, monkeypatch):
    summaries = {"car": Summary(30, 900, 90, 0.01, None, None)}
    stages = SimpleNamespace(trained=TrainedFinder(demo.model.finder_of("car"), summaries, [], SUSPECT[:0]))

    def finish(trainer, progress):
        stages.data = trainer.data
        return stages.trained

    monkeypatch.setattr(FinderTrainer, "finish", finish)
    return stages


def test_options_reach_the_stages_and_the_model(demo, stages, tmp_path):
    flags = "--scan-only --partly-labelled --max-rotation 20 --no-mirror --scale-range 0.5 2 --seed 7"
    run(
        "train",
        demo.labelled,
        "-o",
        tmp_path / "new" / "model",
        "--jobs",
        3,
        "--bands",
        "3,2,1",
        *flags.split(),
    )
    assert stages.data.options == Options(
        scan_only=True,
        partly_labelled=True,
        max_rotation=20,
        mirror=False,
        scale_range=(0.5, 2),
        seed=7,
        bands=(3, 2, 1),
    )
    assert (stages.data.n_jobs, stages.data.channels) == (3, 3)
    stored = Detector.load(tmp_path / "new" / "model").describe()["options"]
    assert (stored["scale_range"], stored["mirror"], stored["bands"]) == ([0.5, 2], False, [3, 2, 1])


def test_notes_and_forgotten_labels_are_pointed_out(demo, stages, tmp_path):
    command = "train", demo.labelled, "-o", tmp_path / "cars.safetensors"
    plain = stages.trained
    stages.trained = replace(plain, notes=["a thin box"], suspects=SUSPECT)
    result = run(*command)
    assert "warning: 'car': a thin box" in result.stderr
    assert "scene-1.png at x 10, y 5" in result.stderr
    assert Image.open(tmp_path / "cars-forgotten.png").height > 128

    stages.trained = plain
    assert run(*command).stderr == ""
    assert not (tmp_path / "cars-forgotten.png").exists()


@pytest.mark.parametrize(
    ("precision", "recall", "words"),
    [
        (0.9, 0.8, "precision about 0.90, recall about 0.80."),
        (0.0, 0.0, "precision about 0.00, recall about 0.00. That is poor"),
        (None, 0.8, "recall about 0.80. Precision cannot be estimated"),
        (None, None, "too few labels"),
    ],
)
def test_the_estimate_says_what_is_known(demo, stages, tmp_path, precision, recall, words):
    stages.trained = replace(stages.trained, summaries={"car": Summary(30, 900, 90, 0.01, precision, recall)})
    assert words in run("train", demo.labelled, "-o", tmp_path / "model").stdout
    assert words in run("inspect", tmp_path / "model").stdout
