"""The model behind the proposals and the runs: when it learns, and when it must stay as it is."""

import shutil
import time
import zipfile

import cv2
import instruments
import numpy as np
import pytest
import tifffile
from page_client import client_of, record_of
from spots import write_spots

from equisvm import Detector
from equisvm.detection.data.annotated import AnnotatedImage, Sighting
from equisvm.detection.training.trainer import Trained, Trainer
from equisvm.labelling.jobs import Cancelled
from equisvm.labelling.live.checks import advice
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.work import Check, Place, Work

FIRST, WHOLE = "well-0.png", [0, 0, 400, 300]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder of two channels after a run, which learned from one of them. One spot has no mark."""
    folder = tmp_path_factory.mktemp("trained")
    truth = write_spots(folder, 3)
    for path in sorted(folder.glob("*.png")):
        spots = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.uint16) * 20
        pixels = np.stack([spots[::-1, ::-1], spots])[None, None, None]
        instruments.write_ome_tiff(path.with_suffix(".tif"), pixels, ["GFP", "DAPI"])
        path.unlink()
    with client_of(folder, bands=["DAPI"]) as client:
        client.edit("/classes", {"name": "spot", "size": 24})
        for name, points in (("well-0.tif", truth[0]), ("well-1.tif", truth[1][1:])):
            client.add(name, *({"label": "spot", "point": point} for point in points.tolist()), done=[WHOLE])
        client.job("run")
        assert client.totals() == {"spot": 47}
    return folder


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "images")


@pytest.fixture
def no_training(monkeypatch):
    """Gives a list that would show it."""
    monkeypatch.setattr(Trainer, "update", lambda *arguments: calls.append(arguments) or 1 / 0)
    return (calls := [])


def test_nothing_is_trained_again_after_a_restart_or_a_new_name(folder, no_training):
    model = (folder / "equisvm-results/model.safetensors").read_bytes()
    with client_of(folder) as client:
        assert len(client.proposals("well-2.tif")["found"]) == 16
        client.edit("/classes", {"name": "spot", "renamed": "nucleus"})
        assert "Run 2 searched 3 of 3 images with model 1" in client.job("run")["outcome"]
        assert client.totals() == {"nucleus": 47} and client.summary()["count"]["reasons"] == []
        downloaded = Detector.load(client.download("model"))
        assert (downloaded.classes_, downloaded.describe()["options"]["bands"]) == (("nucleus",), ["DAPI"])
        client.job("audit")
        assert client.workspace.auditing.opened().audit.facts["made"]["by_hand"] == 31
    assert not no_training and (folder / "equisvm-results/model.safetensors").read_bytes() == model


def test_a_run_that_is_cancelled_leaves_the_model_and_the_detections(folder, quick_heatmap):
    def cancel(step, share):
        if step == "Detecting":
            raise Cancelled

    def results():
        return {path.name: path.read_bytes() for path in (folder / "equisvm-results").iterdir()}

    before = results()
    with client_of(folder) as client:
        rejected = client.add("well-2.tif", rejected=[{"box": [1, 1, 25, 25]}])
        assert "marks have changed" in client.summary()["count"]["reasons"][0]
        with pytest.raises(Cancelled):
            client.workspace.runs.run(cancel)
        assert results() == before
        client.undo(rejected)
        assert client.summary()["count"]["reasons"] == []


def test_an_earlier_run_keeps_its_threshold_and_what_was_typed_into_it(folder, no_training):
    with (folder / "equisvm-results/found.csv").open("a") as file:
        file.write("well-2.tif,spot,0.45,1,1,25,25\n")
    with client_of(folder) as client:
        client.ask("/settings", {"threshold": 0.4})
        assert "kept as earlier/found.csv" in client.job("run")["notes"][0]
        client.ask("/settings", {"threshold": 0.5})
        assert client.totals() == {"spot": 47}
        client.ask("/settings", {"run": 1})
        assert client.totals() == {"spot": 48} and client.summary()["settings"]["threshold"] == 0.4
    with client_of(folder, overwrite=True) as client:
        client.job("run")
        assert [run["number"] for run in client.summary()["runs"]] == [1, 3]


def test_the_notes_of_training_lead_to_their_places(folder):
    with client_of(folder) as client:
        opened, label = client.workspace, client.label("spot")
        model, image = opened.models.load(opened.models.ready()), AnnotatedImage("well-1.tif", folder, (), ())
        notes = [f"'{label}': skipped boxes (1): well-2.tif at x 5, y 7. Give --partly-labelled."]
        trained = Trained(model, notes, [Sighting(image, label, np.array([1.0, 2, 25, 26]), 0.9)])
        opened.models.keep(trained, opened.folder.digest(opened.record.document))
        client.job("run")
        skipped, forgotten = client.summary()["warnings"][:2]
        assert skipped["text"] == "'spot': skipped boxes (1): well-2.tif at x 5, y 7."
        assert [
            (f"/images/{own['image']}", own["box"]) for own in skipped["places"] + forgotten["places"]
        ] == [
            (client.image("well-2.tif"), [5, 7, 5, 7]),
            (client.image("well-1.tif"), [1, 2, 25, 26]),
        ]


def test_a_saved_model_counts_a_bare_folder_and_stays_as_it_is_under_corrections(
    trained, tmp_path, no_training
):
    for path in trained.glob("*.tif"):
        shutil.copy(path, tmp_path)
    with client_of(tmp_path, model=trained / "equisvm-results/model.safetensors") as client:
        client.job("run")
        assert client.totals() == {"spot": 48} and "model.safetensors" in client.summary()["count"]["origin"]
        wrong, *_ = client.proposals("well-2.tif", of_run=True)["found"]
        client.add("well-2.tif", rejected=[{"box": wrong["box"]}])
        assert "point" in wrong["mark"] and len(client.proposals("well-2.tif")["found"]) == 15
        assert client.totals() == {"spot": 47} and client.summary()["count"]["reasons"] == []
    assert not no_training


def test_a_click_beside_an_opened_model_of_boxes_leaves_its_boxes(demo, tmp_path):
    shutil.copy(demo.test / "scene-100.png", tmp_path)
    with client_of(tmp_path, model=demo.model_path) as client:
        client.job("run")
        first, *others = client.proposals("scene-100.png", of_run=True)["found"]
        beside_its_centre = np.reshape(first["box"], (2, 2)).mean(axis=0) + 4
        client.add("scene-100.png", {"label": "car", "point": beside_its_centre.tolist()})
        assert (
            client.proposals("scene-100.png", of_run=True)["found"] == others and "box" in others[0]["mark"]
        )


def test_how_the_model_fared_on_new_ground_outlasts_a_restart(folder):
    with client_of(folder) as client:
        first, *others = (each["mark"] for each in client.proposals("well-2.tif")["found"])
        client.add("well-2.tif", *others, first | {"point": [1, 1]}, done=[WHOLE])
        while not record_of(folder)["checks"]:
            time.sleep(0.05)
    with client_of(folder) as client:
        assert "last 16 objects in new places, it had 15 right" in client.summary()["advice"]["evidence"]


@pytest.mark.parametrize(
    ("right", "is_enough"),
    [
        ([20], False),
        ([10, 12, 13, 15, 16, 18], False),
        ([16, 15, 16, 16, 15, 16], True),
        ([20, 19, 20], True),
    ],
)
def test_the_advice_is_to_stop_once_the_model_is_good_or_no_longer_improves(right, is_enough):
    place = Place(image="a", box=(0, 0, 9, 9))
    checks = tuple(Check(place=place, objects=20, right=each, proposed=20) for each in right)
    assert advice(Document(Work(checks=checks))).is_enough == is_enough


def test_the_classes_of_the_proposals_follow_the_marks(tmp_path):
    spots = write_spots(tmp_path, 1)[0]
    pixels = cv2.imread(str(tmp_path / FIRST))
    for x, y in spots[::2].astype(int).tolist():
        cv2.circle(pixels, (x, y), 6, (70, 70, 70), -1)
    cv2.imwrite(str(tmp_path / FIRST), pixels)

    def mark(names):
        client.add(
            FIRST, *({"label": names[index % 2], "point": spots[index].tolist()} for index in range(8))
        )

    def ring_is_called():
        found = [each["mark"] for each in client.proposals(FIRST)["found"]]
        return min(found, key=lambda mark: np.linalg.norm(mark["point"] - spots[8]))["label"]

    with client_of(tmp_path) as client:
        for name in "ab":
            client.edit("/classes", {"name": name, "size": 24})
        mark("ab")
        assert ring_is_called() == client.label("a")
        mark("ba")
        client.proposals(FIRST)
        while client.workspace.training._trainer.owing_classes():
            time.sleep(0.05)
        assert ring_is_called() == client.label("b")


def test_with_outlines_the_first_proposals_are_outlines_and_so_are_the_masks(tmp_path):
    truth = write_spots(tmp_path, 1)[0]
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    ring = 12.5 * np.column_stack([np.cos(angles), np.sin(angles)])
    with client_of(tmp_path) as client:
        assert client.proposals(FIRST)["area"] is None
        boxes = ({"label": "spot", "box": [*(point - 12.5), *(point + 12.5)]} for point in truth[1:4])
        client.add(FIRST, {"label": "spot", "outline": (truth[0] + ring).tolist()}, *boxes)
        while (proposed := client.proposals(FIRST))["area"] is None:
            time.sleep(0.05)
        client.add(FIRST, *(each["mark"] for each in proposed["found"]))
        with zipfile.ZipFile(client.download("export", format="masks")) as archive:
            mask = cv2.imdecode(np.frombuffer(archive.read("objects/well-0_masks.png"), np.uint8), -1)
    areas = np.bincount(mask.ravel())[1:]
    assert len(areas) >= 12 and np.median(areas[4:]) == pytest.approx(np.pi * 12.5**2, rel=0.1)


def test_a_run_on_a_stack_counts_each_object_once_and_is_audited_on_its_projection(trained, tmp_path):
    pixels = tifffile.imread(trained / "well-2.tif")
    instruments.write_ome_tiff(tmp_path / "a.ome.tif", np.tile(pixels, (1, 1, 3, 1, 1, 1)), ["GFP", "DAPI"])
    with client_of(tmp_path, model=trained / "equisvm-results/model.safetensors") as client:
        client.job("run")
        assert len(client.proposals("a.ome.tif (depth 3)", of_run=True)["found"]) == 16
        assert client.totals() == {"spot": 16} and client.summary()["settings"]["bands"] == ["DAPI"]
        client.job("audit")
        assert client.workspace.auditing.opened().audit.design.detected.sum() == 16
