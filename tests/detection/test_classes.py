"""Several classes: those of like size are found together and then told apart."""

import json

import cv2
import numpy as np
import pytest
from commands import rows_of, run
from PIL import Image

from equisvm import Detector, boxes
from equisvm.detection.data.annotated import from_arrays
from equisvm.detection.descriptors.appearance import Appearance
from equisvm.detection.options import Options
from equisvm.detection.training.trainer import Trainer

pytestmark = [pytest.mark.usefixtures("quick_heatmap"), pytest.mark.filterwarnings("ignore::UserWarning")]
LOBES = {"round": 0, "three": 3, "five": 5}


def cells(seed, names=tuple(LOBES), depth=0.22):
    """Discs with lobes, at any angle: the pixels, the boxes and the classes."""
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 90)
    pixels, xyxy = np.full((240, 300), 70, np.uint8), []
    labels = rng.permutation(np.resize(names, 20)).tolist()
    for (row, column), name in zip(np.ndindex(4, 5), labels, strict=True):
        radii = rng.uniform(15, 17) * (1 + depth * bool(LOBES[name]) * np.cos(LOBES[name] * angles))
        ring = radii * np.exp(1j * (angles + rng.uniform(0, 7)))
        outline = (
            np.column_stack([ring.real, ring.imag])
            + (rng.uniform(0.42, 0.58, 2) + np.array([column, row])) * 60
        )
        cv2.fillPoly(pixels, [np.rint((outline - 0.5) * 16).astype(np.int32)], 190, cv2.LINE_AA, 4)
        xyxy.append(boxes.enclosing(outline))
    return (pixels + rng.normal(0, 5, pixels.shape)).clip(0, 255).astype(np.uint8), np.array(xyxy), labels


def called(found, xyxy):
    """The class that each object was given."""
    assert len(found) == len(xyxy)
    return found.labels[boxes.overlap(xyxy[:, None], found.xyxy).argmax(axis=1)].tolist()


def saved(folder, scenes):
    folder.mkdir()
    rows = ["image,xmin,ymin,xmax,ymax,label"]
    for index, (pixels, xyxy, labels) in enumerate(scenes):
        Image.fromarray(pixels).save(folder / f"{index}.png")
        rows += [
            ",".join(map(str, [f"{index}.png", *box, name])) for box, name in zip(xyxy, labels, strict=True)
        ]
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    return folder / "model", run(
        "train", saved(folder / "labelled", map(cells, range(2))), "-o", folder / "model"
    )


def test_each_object_gets_its_class(trained):
    pixels, xyxy, labels = cells(5)
    found = Detector.load(trained[0]).detect(pixels)
    assert called(found, xyxy) == labels
    assert np.median(found.class_scores) > 0.8


def test_an_object_between_two_classes_is_found_and_its_class_is_in_doubt(trained):
    detector = Detector.load(trained[0])
    found = [detector.detect(cells(6, ["three"], depth)[0]) for depth in np.linspace(0.02, 0.2, 7)]
    assert [len(each) for each in found] == [20] * 7
    assert min(each.class_scores.min() for each in found) < 0.6


def test_training_prints_the_confusion_and_no_other_class_is_a_forgotten_label(trained):
    lines = trained[1].stdout.splitlines()
    header, *rows = (
        line.split() for line in lines[[line[:9] for line in lines].index("Confusion") + 1 :][:4]
    )
    counts = np.array([row[1:] for row in rows], int)
    assert header == [row[0] for row in rows]
    assert counts.sum() == 40 and np.trace(counts) >= 38
    assert "forgotten" not in trained[1].stderr


def test_evaluate_gives_and_draws_the_confusion(trained, tmp_path):
    pixels, xyxy, labels = cells(7)
    assert (labels.count("round"), labels.count("three")) == (7, 7)
    labels[labels.index("round")] = "five"
    dropped = labels.index("three")
    xyxy[dropped] = 0, 0, 8, 8
    data = saved(tmp_path / "test", [(pixels, xyxy, labels)])
    confusion = json.loads(run("evaluate", trained[0], data, "--json").stdout)["confusion"]
    assert confusion["called"]["five"] == {"round": 1, "three": 0, "five": 6}
    assert confusion["missed"] == confusion["false"] == {"round": 0, "three": 1, "five": 0}
    assert "(missed)" in run("evaluate", trained[0], data, "--draw", tmp_path / "drawn").stdout
    assert (tmp_path / "drawn/confusion.png").exists()
    run("detect", trained[0], data, "-o", tmp_path / "found.csv")
    assert all(1 / 3 <= float(row["class_score"]) <= 1 for row in rows_of(tmp_path / "found.csv"))


def test_a_class_with_too_few_labels_is_named():
    pixels, xyxy, labels = cells(0, ["round"] * 9 + ["five"])
    with pytest.warns(UserWarning, match="'five': it has too few labels"):
        Detector(method="template").fit([pixels], [xyxy], [labels])


def test_a_small_class_is_found_on_a_large_one():
    def scene(seed):
        pixels, xyxy, labels = cells(seed, ["round"])
        rng, spots = np.random.default_rng(seed), []
        for middle in [
            *(xyxy[::2, :2] + xyxy[::2, 2:]) / 2,
            *np.mgrid[60:300:60, 60:240:120].reshape(2, -1).T,
        ]:
            middle = np.rint(middle + rng.uniform(-4, 4, 2))
            cv2.circle(pixels, middle.astype(int), 4, 10, -1, cv2.LINE_AA)
            spots.append([*middle - 4, *middle + 5])
        return pixels, np.vstack([xyxy, spots]), labels + ["spot"] * len(spots)

    detector = Detector(method="template").fit(*zip(scene(0), scene(1), strict=True))
    pixels, xyxy, labels = scene(2)
    assert called(detector.detect(pixels), xyxy) == labels


def test_the_trainer_goes_on_from_its_features_after_a_change(monkeypatch):
    described, parts = [], Appearance.parts
    monkeypatch.setattr(Appearance, "parts", lambda *given: described.append(len(given[2])) or parts(*given))
    pixels, xyxy, labels = cells(0)
    trainer, options = Trainer(1, network=lambda: None), Options(method="both")
    trainer.update(from_arrays([pixels], [xyxy[:-1]], [labels[:-1]]), options)
    first = trainer.learn_quickly().finders[0]
    at_first, described[:] = sum(described), []

    trainer.update(from_arrays([pixels], [xyxy], [labels]), options)
    trainer.learn_quickly()
    model = trainer.finish().model
    assert sum(described) == at_first / 19
    assert model.finders[0].heatmap.descriptor is first.heatmap.descriptor
    pixels, xyxy, labels = cells(1)
    assert np.mean(np.array(called(Detector._of(model).detect(pixels), xyxy)) == labels) >= 0.9
