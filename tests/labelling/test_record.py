"""The record keeps every mark, whatever happens to its file, its images or its classes."""

import errno
import json
import os
import shutil
from pathlib import Path

import instruments
import numpy as np
import pytest
import shapely
from page_client import client_of, record_of
from spots import write_spots

from equisvm import read_dataset
from equisvm.errors import EquisvmError
from equisvm.labelling.record import home, store
from equisvm.labelling.workspace import Workspace

BOX = {"label": "cell", "box": [10, 10, 40, 30]}
OTHER = {"label": "cell", "box": [110, 10, 140, 30]}
FIRST, SECOND = "well-0.png", "well-1.png"
HEADER = "image;label;xmin;ymin;xmax;ymax\n"


@pytest.fixture
def folder(tmp_path):
    write_spots(tmp_path / "images", 2)
    return tmp_path / "images"


@pytest.fixture
def client(folder):
    with client_of(folder) as client:
        yield client


def marks_and_done(client):
    series = (file["series"]["0"] for file in client.summary()["files"].values())
    return [(own["marks"], own["done"]) for own in series]


def test_training_reads_each_change_and_only_done_areas_are_background(client, folder):
    for _ in range(2):
        client.add(FIRST, BOX, done=[[0, 0, 100, 100]], rejected=[{"box": [200, 200, 240, 240]}])
    client.edit("/classes", {"name": "cell", "renamed": "=nucléus"})
    (image,) = read_dataset(folder).images
    assert [(each.label, each.xyxy) for each in image.annotations] == [("=nucléus", (10, 10, 40, 30))]
    assert image.done == ((0, 0, 100, 100), (210, 210, 230, 230))


def test_each_plane_of_a_stack_has_its_own_marks(tmp_path):
    instruments.write_ome_tiff(tmp_path / "a.ome.tif", np.ones((2, 1, 2, 1, 60, 80), np.uint16), ["GFP"])
    with client_of(tmp_path) as client:
        client.add("a.ome.tif (series 1, depth 1)", BOX)
        client.add("a.ome.tif (series 2, depth 2)", BOX, done=[[0, 0, 80, 60]])
    (image,) = read_dataset(tmp_path).images
    assert [mark.plane for mark in image.marks] == [(0, 0, 0), (1, 0, 1)]
    assert image.done_by_plane == {(0, 0, 0): (), (1, 0, 1): None}


def test_drawing_over_a_mark_replaces_it_and_a_small_object_on_it_does_not(client):
    client.add(FIRST, BOX)
    speck = {"label": "speck", "box": [22, 17, 28, 23]}
    client.add(FIRST, speck)
    over = client.add(FIRST, redrawn := {"label": "other", "box": [12, 9, 41, 32]})
    assert client.marks(FIRST) == [speck, redrawn]
    client.undo(over)
    assert client.marks(FIRST) == [speck, BOX]


def test_an_outline_that_is_traced_past_its_start_has_no_hole(client):
    angles = np.linspace(0, 2.6 * np.pi, 60)
    radii = 30 + 6 * np.cos(angles / 2)
    traced = 100 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    client.add(FIRST, {"label": "cell", "outline": traced.tolist()})
    shape = shapely.Polygon(client.marks(FIRST)[0]["outline"])
    assert shape.is_valid and shapely.contains_xy(shape.buffer(0.1), *traced.T).all()


def test_undo_in_one_tab_respects_what_another_has_done(client):
    added = client.add(FIRST, BOX)
    sized = client.edit("/classes", {"name": "cell", "size": 20})
    client.edit("/classes", {"name": "cell", "renamed": "nucleus"})
    client.undo(client.undo(added))
    client.undo(sized)
    assert [(each["name"], each["size"]) for each in client.summary()["classes"]] == [("nucleus", None)]

    mark = BOX | {"label": "nucleus"}
    deleted = client.edit(client.image(FIRST), {"remove": {"marks": [mark]}})
    client.add(FIRST, mark | {"box": [11, 11, 41, 31]})
    client.undo(deleted)
    assert client.marks(FIRST) == [mark]

    moves = [{"remove": {"marks": [mark]}, "add": {"marks": [mark | {"degrees": turn}]}} for turn in (5, 10)]
    assert [client.post("/images/0", json=move).status_code for move in moves] == [200, 409]
    assert client.marks(FIRST) == [mark | {"degrees": 5}]


def test_classes_are_merged_and_removed_and_both_are_undone(client, folder):
    client.add(FIRST, BOX, OTHER | {"label": "debris"})
    debris = client.label("debris")
    merged = client.edit("/classes", {"name": debris, "merged_into": client.label("cell")})
    assert read_dataset(folder).counts() == {"cell": 2}
    client.undo(merged)
    removed = client.edit("/classes", {"name": debris, "removed": True})
    assert read_dataset(folder).counts() == {"cell": 1}
    assert client.post("/images/1", json={"add": {"marks": [BOX | {"label": debris}]}}).status_code == 409
    client.undo(removed)
    assert read_dataset(folder).counts() == {"cell": 1, "debris": 1}
    assert "merge them" in client.post("/classes", json={"name": debris, "renamed": "cell"}).json()["detail"]


def test_the_guess_at_a_size_goes_with_the_click_that_brought_it(tmp_path):
    truth = write_spots(tmp_path, 1)
    with client_of(tmp_path) as client:
        *_, third = (client.add(FIRST, {"label": "spot", "point": point}) for point in truth[0][:3].tolist())
        assert 12 < client.summary()["classes"][0]["size"] < 48
        client.undo(third)
        assert client.summary()["classes"][0]["size"] is None


def test_a_full_disk_is_said_and_the_change_is_not_shown_as_saved(client, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    answer = client.post("/images/0", json={"add": {"marks": [BOX]}})
    assert answer.status_code == 507 and "No space left" in answer.json()["detail"]
    assert client.marks(FIRST) == []


def test_the_clicks_on_a_large_record_outlast_a_crash_and_a_change_on_disk(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_LARGE", 0)
    monkeypatch.setattr(Workspace, "watch", lambda workspace, stop: None)
    with client_of(folder) as client:
        client.add(FIRST, BOX)
        client.undo(client.add(FIRST, OTHER | {"label": "slip"}))
        client.add(SECOND, OTHER)
        crashed = shutil.copytree(folder, tmp_path / "crashed")
        assert "lacks the latest" in read_dataset(crashed).notes[0]
        path = folder / "equisvm-labels.json"
        path.write_text(path.read_text().replace("40.0,30.0", "45.0,30.0 "))
        client.add(SECOND, BOX)
    assert [[mark.xyxy[2] for mark in image.marks] for image in read_dataset(folder).images] == [
        [45],
        [140, 40],
    ]
    with (crashed / ".equisvm-labels.latest").open("a") as journal:
        journal.write('\n{"images": {"f')
    with client_of(crashed) as client:
        assert (client.marks(FIRST), client.marks(SECOND)) == ([BOX], [OTHER])
    assert (read_dataset(crashed).counts(), read_dataset(crashed).notes) == ({"cell": 2, "slip": 0}, ())


def test_a_change_on_disk_and_the_clicks_around_it_are_all_kept(client, folder):
    client.add(FIRST, BOX)
    in_the_editor = record_of(folder)
    client.add(FIRST, OTHER)
    in_the_editor["images"] = {SECOND: {"marks": [BOX | {"label": "theirs"}], "done": [], "rejected": []}}
    (path := folder / "equisvm-labels.json").write_text((text := json.dumps(in_the_editor))[:-9])
    assert client.post("/images/1", json={"add": {"marks": [OTHER]}}).status_code == 507
    path.write_text(text)
    client.add(SECOND, OTHER)
    assert [[mark.label for mark in image.marks] for image in read_dataset(folder).images] == [
        ["cell"],
        ["theirs", "cell"],
    ]


def test_marks_follow_images_that_are_renamed_or_exchanged(folder):
    with client_of(folder) as client:
        client.add(FIRST, BOX)
        (folder / FIRST).rename(folder / "a.png")
        assert "well-0.png is now a.png" in client.notes() and client.marks("a.png") == [BOX]
    (folder / "a.png").rename(folder / FIRST)
    (folder / SECOND).rename(folder / "a.png")
    with client_of(folder) as client:
        assert (client.marks(FIRST), client.marks("a.png")) == ([BOX], [])
        (folder / FIRST).rename(away := folder.parent / FIRST)
        assert "no longer in the folder: well-0.png" in client.notes()
        away.rename(folder / "back.png")
        assert "no longer" not in client.notes()
    assert [image.name for image in read_dataset(folder).images] == ["back.png"]


@pytest.mark.skipif(os.name == "nt", reason="Windows does not rename a folder that is open")
def test_marks_follow_a_folder_that_is_renamed_while_it_is_open(client, folder):
    client.add(FIRST, BOX)
    renamed = folder.rename(folder.with_name("renamed"))
    client.add(FIRST, OTHER)
    assert not folder.exists() and read_dataset(renamed).counts() == {"cell": 2}
    (elsewhere := folder.parent / "elsewhere").mkdir()
    renamed.rename(elsewhere / "images")
    answer = client.post("/images/1", json={"add": {"marks": [BOX]}})
    assert answer.status_code == 507 and "has been moved" in answer.text and not renamed.exists()


def test_labels_of_other_tools_are_imported_also_later_and_never_changed(folder):
    (folder / "labels.csv").write_text(text := f"{HEADER}well-1.png;cell;10;10;40;30\n")
    with client_of(folder) as client:
        assert marks_and_done(client) == [(0, 0), (1, 1)]
        assert not (folder / "equisvm-labels.json").exists()
        client.edit(client.image(SECOND), {"remove": {"marks": [BOX]}})
        client.edit("/classes", {"name": "cell", "renamed": "nucleus"})
    assert (folder / "labels.csv").read_text() == text
    shutil.copy(folder / FIRST, folder / "late.png")
    (folder / "labels.csv").write_text(f"{text}late.png;cell;10;10;40;30\n")
    with client_of(folder) as client:
        assert (client.marks(SECOND), client.marks("late.png")) == ([], [BOX | {"label": "nucleus"}])
    data = read_dataset(folder)
    assert data.counts() == {"nucleus": 1} and "equisvm-labels.json" in data.notes[0]


def test_detections_are_imported_but_not_as_done(folder):
    (folder / "found.csv").write_text(
        "image,label,score,xmin,ymin,xmax,ymax\nwell-0.png,cell,0.7,5,5,30,30\n"
    )
    with client_of(folder) as client:
        assert marks_and_done(client) == [(1, 0), (0, 0)]


def test_a_read_only_folder_is_marked_with_the_work_kept_elsewhere(folder, tmp_path, monkeypatch):
    def refuse_the_images(path):
        if path.is_relative_to(folder):
            raise EquisvmError(f"{path} cannot be written: it is read-only.")

    # Permissions do not bind an administrator, who may be running the tests.
    monkeypatch.setattr(home, "check_writable", refuse_the_images)
    monkeypatch.setattr(home, "user_data_path", lambda *_, **__: tmp_path / "data")
    before = sorted(folder.iterdir())
    with client_of(folder) as client:
        client.add(FIRST, BOX, done=[[0, 0, 400, 300]])
        assert client.counts()[FIRST]["count"] == "1" and "is kept in" in client.notes()
    with client_of(folder) as client:
        assert client.marks(FIRST) == [BOX]
    (work,) = (tmp_path / "data").iterdir()
    assert sorted(folder.iterdir()) == before and read_dataset(work, images=folder).counts() == {"cell": 1}


def test_labels_of_format_1_still_open(folder):
    kept = Path(shutil.copy(Path(__file__).parent / "released/1/equisvm-labels.json", folder))
    entries, (before,) = json.loads(kept.read_text())["images"], read_dataset(folder).images
    assert (len(before.annotations), before.points[0].size) == (2, 24)
    with client_of(folder) as client:
        assert client.marks(FIRST) == entries[FIRST]["marks"]
    assert record_of(folder)["images"] == entries and read_dataset(folder).images == (before,)
