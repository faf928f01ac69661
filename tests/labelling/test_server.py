"""Who gets in, what is refused, and what is sent."""

import os
import queue
import socket
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import cv2
import instruments
import numpy as np
import pytest
import tifffile
from commands import refusal, run
from page_client import client_of, write_found
from spots import write_spots

from equisvm.images.inventory import take_inventory
from equisvm.labelling.notes import plain
from equisvm.labelling.web import server, views

BOX = {"label": "cell", "box": [10, 10, 40, 30]}


@pytest.fixture
def client(tmp_path):
    write_spots(tmp_path, 2)
    with client_of(tmp_path) as client:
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
        "/images/2/tiles/0/0/0",
        "/images/0/tiles/0/9/0",
        "/exports/%2e%2e/well-0.png",
        "/models/1",
    ):
        assert client.get(path).status_code in (400, 404)


def test_a_request_past_the_limit_is_refused_by_its_head(client):
    answer = client.post("/images/0", content=b"{}", headers={"Content-Length": str(server.MOST_BYTES + 1)})
    assert answer.status_code == 413 and "16 MB" in answer.json()["detail"]
    assert client.post("/images/0", content=iter([b"{}"])).status_code == 411


@pytest.mark.parametrize(
    ("path", "body"),
    [
        *(
            ("/images/0", {"add": {"marks": [mark]}})
            for mark in (
                {"label": "a"},
                BOX | {"label": " "},
                BOX | {"box": [1, 1, 1, 9]},
                BOX | {"point": [1, 1]},
            )
        ),
        ("/settings", {"pixel_size": "3"}),
        ("/settings", {"bands": ["DAPI"]}),
        ("/settings", {"run": 1}),
        ("/job", {"kind": "train"}),
    ],
)
def test_what_could_not_be_used_is_refused_and_not_kept(client, tmp_path, path, body):
    answer = client.post(path, json=body)
    assert answer.status_code in (400, 422) and "--" not in answer.json()["detail"]
    assert not (tmp_path / "equisvm-labels.json").exists()


def test_a_file_that_is_no_model_is_refused_by_its_own_name(client):
    kind = {"Content-Type": "application/octet-stream"}
    answer = client.post("/models?name=holiday.png", content=b"no model at all", headers=kind)
    assert answer.json()["detail"] == "holiday.png is not an equisvm model."


def test_only_what_is_in_view_is_sent_and_a_crowd_as_dots(tmp_path):
    cv2.imwrite(str(tmp_path / "site.png"), np.full((2000, 2000), 90, np.uint8))
    corners = np.stack(np.meshgrid(*[np.arange(0, 2000, 10)] * 2), -1).reshape(-1, 2)
    write_found(tmp_path, [("site.png", "nest", 0.9, x + 1, y + 1, x + 9, y + 9) for x, y in corners])
    with client_of(tmp_path) as client:
        assert len(client.proposals("site.png", True, [0, 0, 200, 100])["found"]) == 200
        whole = client.proposals("site.png", True)
        (crowd,) = whole["crowd"].values()
        assert (whole["found"], whole["area"], crowd["count"]) == ([], None, 40000)
        assert views.CROWD < len(crowd["dots"]) / 2 < 20000


def test_each_channel_has_its_own_colour_and_contrast_at_every_level(tmp_path):
    ramp = np.linspace(1000, 5000, 4500).astype(np.uint16)
    pixels = np.stack(np.broadcast_arrays(ramp, ramp[::-1], *[ramp[:700, None]] * 3), -1)
    tifffile.imwrite(
        tmp_path / "site.tif", pixels, tile=(256, 256), photometric="minisblack", planarconfig="contig"
    )
    with client_of(tmp_path, bands=[3]) as client:

        def tile(place, white=1):
            answer = client.get(f"/images/0/tiles/{place}?layer=2-ff0000-0-1&layer=1-00ff00-0-{white}")
            return cv2.imdecode(np.frombuffer(answer.content, np.uint8), 1)[..., ::-1].astype(int)

        assert tile("0/8/1").shape == (188, 404, 3)
        overview, brighter = tile("4/0/0"), tile("4/0/0", white=0.5)
        assert overview.shape == (44, 282, 3) and not overview[..., 2].any()
        assert (np.diff(overview[9, ::20, 0]) < 0).all() and (np.diff(overview[9, ::20, 1]) > 0).all()
        assert brighter[9, 70] == pytest.approx(overview[9, 70] * (1, 2, 1), abs=2)


def test_a_stack_has_named_channels_and_a_picture_for_each_plane(tmp_path):
    pixels = np.arange(1, 9, dtype=np.uint16).reshape(2, 1, 2, 2, 1, 1) * np.ones((60, 80), np.uint16)
    instruments.write_ome_tiff(tmp_path / "a.ome.tif", pixels, ["GFP", "DAPI"])
    with client_of(tmp_path) as client:
        client.ask("/settings", {"bands": ["DAPI"]})
        images = client.ask("/facts")["images"]
        assert (len(images), images[2]["title"]) == (4, "a.ome.tif (series 2, depth 1)")
        assert [each["name"] for each in images[3]["channels"]] == ["GFP", "DAPI"] and images[3][
            "learned"
        ] == [2]
        for path in ("tiles/0/0/0?projected=true&", "close-up?box=-5&box=-5&box=9&box=9&"):
            client.get(f"/images/3/{path}layer=1-ffffff-0-1").raise_for_status()


def test_images_are_listed_as_people_count(tmp_path):
    write_spots(tmp_path, 11)
    with client_of(tmp_path) as client:
        assert [each["name"] for each in client.ask("/facts")["images"]] == [
            f"well-{n}.png" for n in range(11)
        ]


def test_a_note_names_no_option_of_a_command():
    note = "a.tif: 20 bands cannot be used. Choose 1 to 16 with --bands. It is left out."
    assert plain(note) == (
        "a.tif: 20 bands cannot be used. It is left out. Choose the channels to learn from under Channels."
    )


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
    assert "not an equisvm model" in refusal("label", tmp_path, "--model", tmp_path / "well-0.png")
    (tmp_path / "equisvm-labels.json").write_text('{"equisvm_labels": 1, "images": {"a": {"done": [[1]]}}}')
    assert "is damaged at" in refusal("label", tmp_path)
    run_elsewhere = '{"number": 1, "path": "../../found.csv"}'
    (tmp_path / "equisvm-labels.json").write_text(f'{{"equisvm_labels": 2, "runs": [{run_elsewhere}]}}')
    assert "must lie inside" in refusal("label", tmp_path)


def test_what_the_page_exported_is_not_searched_with_its_folder(tmp_path):
    write_spots(tmp_path, 1)
    write_spots(tmp_path / "equisvm-results", 1)
    assert take_inventory([tmp_path]).paths == [tmp_path / "well-0.png"]


def test_the_token_is_in_private_files_alone_and_lasts(tmp_path, monkeypatch):
    def serve(workspace, listener, token):
        given = opened.get(timeout=30)
        page = Path(url2pathname(urlsplit(given).path))
        assert token not in given and f"/{token}/" in page.read_text()
        (kept,) = (tmp_path / "state").rglob("pages/*")
        assert os.name == "nt" or not (page.stat().st_mode | kept.stat().st_mode) & 0o077

    opened = queue.Queue()
    monkeypatch.setattr(server, "serve", serve)
    monkeypatch.setattr(webbrowser, "open", opened.put)
    monkeypatch.setattr("equisvm.labelling.web.address.user_state_path", lambda *_, **__: tmp_path / "state")
    write_spots(tmp_path / "images", 1)
    address = run("label", tmp_path / "images").stdout
    assert run("label", (tmp_path / "images").rename(tmp_path / "renamed")).stdout == address
