"""The way from the command line to the stages and back. The stages themselves are stood in for."""

from dataclasses import replace

import pytest
from commands import run
from PIL import Image

from equisvm import Detector
from equisvm.detection.stages.report import Report, Suspect
from equisvm.detection.stages.settings import Settings
from equisvm.detection.training import fitting


@pytest.fixture
def stages(demo, monkeypatch):
    class Stages:
        report = Report(30, 900, 90, 0.01, None, None)

        def __call__(self, scenes, settings, n_jobs, progress):
            self.scenes, self.settings, self.n_jobs = scenes, settings, n_jobs
            return demo.model.classes["car"], self.report

    monkeypatch.setattr(fitting, "train_class", Stages())
    return fitting.train_class


def test_options_reach_the_stages_and_the_model(demo, stages, tmp_path):
    flags = (
        "--scan-only --partly-labelled --max-rotation 20 --no-mirror --scale-range 0.5 2 --seed 7 --bands 2"
    )
    run("train", demo.labelled, "-o", tmp_path / "new" / "model", "--jobs", 3, *flags.split())
    assert stages.settings == Settings(
        scan_only=True, partly_labelled=True, max_rotation=20, mirror=False, scale_range=(0.5, 2), seed=7
    )
    assert (stages.n_jobs, stages.scenes[0].pixels.shape) == (3, (480, 640, 1))
    stored = Detector.load(tmp_path / "new" / "model").describe()["options"]
    assert (stored["scale_range"], stored["mirror"], stored["bands"]) == ([0.5, 2], False, [2])


def test_notes_and_forgotten_labels_are_pointed_out(demo, stages, tmp_path):
    command = "train", demo.labelled, "-o", tmp_path / "cars.safetensors"
    plain = stages.report
    stages.report = replace(plain, notes=("a thin box",), suspects=(Suspect(1, (0, 0, 20, 10), 0.9),))
    result = run(*command)
    assert "warning: 'car': a thin box" in result.stderr
    assert "scene-1.png at x 10, y 5" in result.stderr
    assert Image.open(tmp_path / "cars-forgotten.png").height > 128

    stages.report = plain
    assert run(*command).stderr == ""
    assert not (tmp_path / "cars-forgotten.png").exists()


@pytest.mark.parametrize(
    ("precision", "recall", "words"),
    [
        (0.9, 0.8, "precision about 0.90, recall about 0.80."),
        (0.0, 0.0, "precision about 0.00, recall about 0.00."),
        (None, 0.8, "recall about 0.80. Precision cannot be estimated"),
        (None, None, "too few labels"),
    ],
)
def test_the_estimate_says_what_is_known(demo, stages, tmp_path, precision, recall, words):
    stages.report = replace(stages.report, precision=precision, recall=recall)
    assert words in run("train", demo.labelled, "-o", tmp_path / "model").stdout
    assert words in run("inspect", tmp_path / "model").stdout
