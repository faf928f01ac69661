import errno
import json
import os
import queue
import shutil
import socket
import webbrowser
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import cv2
import instruments
import numpy as np
import pytest
import tifffile
from commands import refusal, run
from fastapi.testclient import TestClient
from spots import write_spots

from equisvm import read_dataset
from equisvm.images.inventory import take_inventory
from equisvm.labelling import routes, server, workspace
from equisvm.labelling.choices import Choices
from equisvm.labelling.entries import Change

BOX = {"label": "cell", "box": [10, 10, 40, 30]}


@contextmanager
def client_of(folder, **options):
    with workspace.opened(folder, Choices(**options)) as opened:
        yield TestClient(server.guarded(routes.application(opened), "secret"), "http://127.0.0.1:8000/secret")


@pytest.fixture
def client(tmp_path):
    write_spots(tmp_path / "images", 2)
    with client_of(tmp_path / "images") as client:
        yield client


def test_only_the_user_gets_in(client):
    assert client.get("/").status_code == client.get("/main.js").status_code == 200
    assert client.get("/facts", headers={"Host": "localhost:9000"}).status_code == 200
    for path in ("/", "/facts", "/secre/facts", "/secrets/facts", "/é/facts"):
        assert client.get(f"http://127.0.0.1:8000{path}").status_code == 403
    for header in (
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "http://localhost:1"},
    ):
        assert client.post("/images/0", json={"add": {"marks": [BOX]}}, headers=header).status_code == 403
    for path in (
        "/%2e%2e/server.py",
        "/images/2",
        "/images/-1",
        "/images/0/tiles/0/9/0?band=0&band=0&band=0",
    ):
        assert client.get(path).status_code == 404


def test_training_reads_each_change_and_only_done_areas_are_background(client, tmp_path):
    add = {"marks": [BOX], "done": [[0, 0, 100, 100]], "rejected": [{"box": [200, 200, 240, 240]}]}
    for _ in range(2):
        client.post("/images/0", json={"add": add}).raise_for_status()
    client.post("/classes", json={"name": "cell", "renamed": "=nucleus"}).raise_for_status()
    (image,) = read_dataset(tmp_path / "images").images
    assert [(each.label, each.xyxy) for each in image.annotations] == [("=nucleus", (10, 10, 40, 30))]
    assert image.done == ((0, 0, 100, 100), (210, 210, 230, 230))


def test_a_mark_that_another_tab_has_moved_is_not_doubled(client):
    client.post("/images/0", json={"add": {"marks": [BOX]}})
    moves = [{"remove": {"marks": [BOX]}, "add": {"marks": [BOX | {"degrees": turn}]}} for turn in (5, 10)]
    assert [client.post("/images/0", json=move).status_code for move in moves] == [200, 409]
    assert client.get("/images/0").json()["entries"]["marks"] == [BOX | {"degrees": 5}]


@pytest.mark.parametrize(
    "mark", [{"label": "a"}, BOX | {"label": " "}, BOX | {"box": [1, 1, 1, 9]}, BOX | {"point": [1, 1]}]
)
def test_a_mark_that_training_could_not_read_is_refused(client, mark):
    assert client.post("/images/0", json={"add": {"marks": [mark]}}).status_code == 422


def test_a_full_disk_is_said_and_the_change_is_not_shown_as_saved(client, monkeypatch):
    def full(*arguments, **keywords):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    answer = client.post("/images/0", json={"add": {"marks": [BOX]}})
    assert answer.status_code == 507 and "No space left" in answer.json()["detail"]
    assert client.get("/images/0").json()["entries"]["marks"] == []


def test_labels_of_other_tools_are_taken_up_and_never_changed(tmp_path):
    write_spots(tmp_path, 2)
    (tmp_path / "labels.csv").write_text(
        text := "image;label;xmin;ymin;xmax;ymax\nwell-1.png;cell;5;5;30;30\n"
    )
    with client_of(tmp_path) as client:
        assert client.get("/images/1").json()["states"] == [[0, 0], [1, 1]]
        client.post("/images/0", json={"add": {"marks": [BOX]}})
    data = read_dataset(tmp_path)
    assert data.counts() == {"cell": 2} and "equisvm-labels.json" in data.notes[0]
    assert (tmp_path / "labels.csv").read_text() == text


def test_labels_of_format_1_still_open(tmp_path):
    write_spots(tmp_path, 1)
    kept = shutil.copy(Path(__file__).parent / "released/1/equisvm-labels.json", tmp_path)
    with client_of(tmp_path) as client:
        assert (
            client.get("/images/0").json()["entries"]
            == json.loads(Path(kept).read_text())["images"]["well-0.png"]
        )
    (image,) = read_dataset(tmp_path).images
    assert (len(image.annotations), image.points[0].size) == (2, 24)


def test_tiles_show_the_chosen_bands_at_every_level(tmp_path):
    ramp = np.linspace(1000, 5000, 4500).astype(np.uint16)
    pixels = np.stack(np.broadcast_arrays(ramp, ramp[::-1], *[ramp[:700, None]] * 3), -1)
    tifffile.imwrite(
        tmp_path / "site.tif", pixels, tile=(256, 256), photometric="minisblack", planarconfig="contig"
    )
    with client_of(tmp_path) as client:

        def tile(place, more=""):
            answer = client.get(f"/images/0/tiles/{place}?band=1&band=0&band=0{more}")
            return cv2.imdecode(np.frombuffer(answer.content, np.uint8), 1)[..., ::-1].astype(int)

        assert tile("0/8/1").shape == (188, 404, 3)
        overview = tile("4/0/0")
        assert overview.shape == (44, 282, 3)
        assert (np.diff(overview[9, ::20, 0]) < 0).all() and (np.diff(overview[9, ::20, 1]) > 0).all()
        assert tile("4/0/0", "&white=0.5")[9, 70, 1] == pytest.approx(2 * overview[9, 70, 1], abs=2)


def test_each_reason_not_to_start_says_what_to_do(tmp_path):
    assert "holds no images" in refusal("label", tmp_path)
    (tmp_path / "a.png").write_bytes(b"no image")
    assert "no image in" in refusal("label", tmp_path)
    write_spots(tmp_path, 1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in refusal("label", tmp_path, "--port", taken.getsockname()[1])
    with client_of(tmp_path):
        assert "another equisvm label" in refusal("label", tmp_path)
    assert "not the folder of an audit" in refusal("label", tmp_path, "--audit", tmp_path / "audit")
    (tmp_path / "equisvm-labels.json").write_text('{"equisvm_labels": 1, "images": {"a": {"done": [[1]]}}}')
    assert "is damaged at" in refusal("label", tmp_path)
    (tmp_path / "equisvm-labels.json").unlink()
    (tmp_path / "equisvm-labels.json").mkdir()
    assert "a place that you can write to" in refusal("label", tmp_path)


def test_detections_are_taken_up_but_not_as_done(tmp_path):
    write_spots(tmp_path, 1)
    (tmp_path / "found.csv").write_text(
        "image,label,score,xmin,ymin,xmax,ymax\nwell-0.png,cell,0.7,5,5,30,30\n"
    )
    with client_of(tmp_path) as client:
        assert client.get("/images/0").json()["states"] == [[1, 0]]


def test_what_the_page_exported_is_not_searched_with_its_folder(tmp_path):
    write_spots(tmp_path, 1)
    write_spots(tmp_path / "equisvm-results", 1)
    assert take_inventory([tmp_path]).paths == [tmp_path / "well-0.png"]


def test_a_click_keeps_what_was_written_to_the_labels_file_meanwhile(client, tmp_path):
    client.post("/images/0", json={"add": {"marks": [BOX]}})
    path = tmp_path / "images/equisvm-labels.json"
    path.write_text(path.read_text().replace("well-0", "well-1"))
    client.post("/images/0", json={"add": {"marks": [BOX | {"degrees": 5}]}})
    assert [len(image.annotations) for image in read_dataset(path).images] == [1, 1]


def test_a_run_keeps_corrected_detections_and_writes_no_absolute_path(demo, tmp_path):
    folder = shutil.copytree(demo.labelled, tmp_path / "images")
    found = folder / "equisvm-results/found.csv"
    with workspace.opened(folder, Choices()) as opened:
        opened.results.run(lambda step, share: None)
        assert "images" not in found.read_text()
        found.write_text(corrected := found.read_text() + "../scene-0.png,added,1,5,5,45,30\n")
        with pytest.warns(UserWarning, match="kept as found-kept.csv"):
            opened.results.run(lambda step, share: None)
    assert found.with_name("found-kept.csv").read_text() == corrected
    with workspace.opened(shutil.copytree(folder, tmp_path / "copy"), Choices()) as opened:
        assert [len(own) >= 10 for own in opened.results.found.values()] == [True] * 3


def test_the_browsers_command_line_does_not_hold_the_token(tmp_path, monkeypatch):
    def serve(workspace, listener, announce):
        announce("http://127.0.0.1:1/secret/")
        given = opened.get(timeout=30)
        page = Path(url2pathname(urlsplit(given).path))
        assert "secret" not in given and "url=http://127.0.0.1:1/secret/" in page.read_text()
        assert os.name == "nt" or not page.stat().st_mode & 0o077

    opened = queue.Queue()
    monkeypatch.setattr(server, "serve", serve)
    monkeypatch.setattr(webbrowser, "open", opened.put)
    write_spots(tmp_path, 1)
    assert "secret" in run("label", tmp_path).stdout


def test_each_plane_of_a_stack_is_an_image_of_the_page(tmp_path):
    pixels = np.arange(1, 9, dtype=np.uint16).reshape(2, 1, 2, 2, 1, 1) * np.ones((60, 80), np.uint16)
    instruments.write_ome_tiff(tmp_path / "a.ome.tif", pixels, ["GFP", "DAPI"])
    with client_of(tmp_path) as client:
        images = client.get("/facts").json()["images"]
        assert (len(images), images[2]["title"]) == (4, "a.ome.tif (series 2, depth 1)")
        client.get("/images/3/tiles/0/0/0?band=1&band=1&band=1").raise_for_status()
        for index in (0, 3):
            client.post(f"/images/{index}", json={"add": {"marks": [BOX]}}).raise_for_status()
        client.post("/images/3", json={"add": {"done": [[0, 0, 80, 60]]}}).raise_for_status()
    (image,) = read_dataset(tmp_path).images
    assert [mark.plane for mark in image.marks] == [(0, 0, 0), (1, 0, 1)]
    assert image.done_by_plane == {(0, 0, 0): (), (1, 0, 1): None}


def test_an_export_holds_an_object_of_several_depths_once(tmp_path, quick_heatmap):
    pixels, labels = instruments.nuclei(0, 12)
    instruments.write_ome_tiff(tmp_path / "a.ome.tif", np.tile(pixels, (1, 2, 2, 1, 1, 1)), ["DAPI"])
    with workspace.opened(tmp_path, Choices()) as opened:
        boxes = [cv2.boundingRect(np.uint8(labels == number)) for number in range(1, 13)]
        marks = [{"label": "cell", "box": [x, y, x + width, y + height]} for x, y, width, height in boxes]
        opened.labels.apply("a.ome.tif#2", Change(add={"marks": marks, "done": [[0, 0, 240, 240]]}))
        opened.results.run(lambda step, share: None)
        assert "cell 24." in opened.results.export("csv", 0.5)
    with workspace.opened(tmp_path, Choices()) as again:
        first_time = again.results.corrected(0.5).images[0].marks[:12]
    assert {(mark.plane, mark.score) for mark in first_time} == {((0, 0, 1), 1)}
