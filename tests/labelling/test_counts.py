"""Every total is right, and says where it comes from and whether it is out of date."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import cv2
import instruments
import numpy as np
import pytest
from commands import rows_of
from mosaics import write_geotiff
from page_client import client_of, write_found
from spots import write_spots

from equisvm import read_dataset

FIRST = "well-0.png"


@pytest.fixture
def folder(tmp_path):
    """After a run that found all 16 spots of each of four images, one of them doubtful."""
    truth = write_spots(folder := tmp_path / "images", 4)
    rows = [
        (f"../well-{image}.png", "spot", 0.9 if index else 0.45, *(point - 12), *(point + 12))
        for image, points in enumerate(truth)
        for index, point in enumerate(points)
    ]
    write_found(folder, rows)
    return folder


@pytest.fixture
def client(folder):
    with client_of(folder) as client:
        yield client


def exported_total(client):
    total = sum(int(row["count"] or 0) for row in client.counts().values())
    assert total == sum(client.totals().values())
    return total


def check_all_plots(client):
    """As a user who finds nothing wrong."""
    audit = client.ask("/audit")
    for number in range(len(audit["counts"])):
        labels = [each["label"] for each in client.ask(f"/audit/{number}")["detections"] if each["isInside"]]
        client.ask(f"/audit/{number}", [labels.count(label) for label in range(len(audit["classes"]))])
    return client.ask("/audit")


def test_a_total_outlasts_new_names_a_copy_and_a_restart(folder, tmp_path):
    with client_of(folder) as client:
        assert exported_total(client) == 60
        client.ask("/settings", {"threshold": 0.4})
        client.edit("/classes", {"name": "spot", "renamed": "colony"})
        (folder / FIRST).rename(folder / "first.png")
        assert exported_total(client) == 64
    with client_of(shutil.copytree(folder, tmp_path / "copy")) as client:
        assert client.totals() == {"colony": 64}
        rows = rows_of(client.download("export"))
        assert len(rows) == 64 and {(row["label"], row["run"], row["threshold"]) for row in rows} == {
            ("colony", "1", "0.4")
        }
        assert client.counts()["first.png"]["count"] == "16"
    assert str(tmp_path) not in (folder / "equisvm-labels.json").read_text()


def test_an_image_that_came_after_the_run_has_its_marks_and_no_count(client, folder):
    shutil.copy(folder / FIRST, folder / "late.png")
    client.summary()
    assert client.proposals("late.png", of_run=True)["area"] is None
    client.add("late.png", {"label": "spot", "box": [10, 10, 34, 34]})
    late = client.counts()["late.png"]
    assert [late[key] for key in ("count", "marked", "status", "out_of_date")] == [
        "",
        "1",
        "not searched yet",
        "1",
    ]
    assert sum(row["image"] == "late.png" for row in rows_of(client.download("export"))) == 1
    assert "1 of 5 images not searched yet: late.png" in client.summary()["count"]["reasons"][0]
    assert "not searched yet: late.png" in client.job("audit", fails=True)["fault"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_an_image_whose_name_is_no_valid_text_keeps_its_count_and_marks(folder):
    (folder / FIRST).rename(folder / (name := os.fsdecode(b"caf\xe9.png")))
    found = folder / "equisvm-results/found.csv"
    found.write_bytes(found.read_bytes().replace(FIRST.encode(), os.fsencode(name)))
    with client_of(folder) as client:
        client.add(name, {"label": "spot", "box": [1, 1, 9, 9]})
    with client_of(folder) as client:
        assert client.totals() == {"spot": 61}


def test_an_image_that_was_replaced_is_not_searched_yet(client, folder):
    cv2.imwrite(str(folder / FIRST), np.full((300, 400), 70, np.uint8))
    assert client.counts()[FIRST]["status"] == "not searched yet" and client.totals() == {"spot": 45}


def test_corrections_count_and_rejecting_a_platelet_leaves_the_cell_around_it(tmp_path):
    write_spots(tmp_path, 1)
    write_found(
        tmp_path, [(FIRST, "cell", 0.9, 50, 50, 150, 150), (FIRST, "platelet", 0.9, 95, 95, 110, 110)]
    )
    with client_of(tmp_path) as client:
        client.add(FIRST, {"label": "platelet", "box": [94, 94, 109, 109]})
        assert client.totals() == {"cell": 1, "platelet": 1}
        changes = {
            "remove": {"marks": client.marks(FIRST)},
            "add": {"rejected": [{"box": [95, 95, 110, 110]}]},
        }
        client.edit(client.image(FIRST), changes)
        assert client.totals() == {"cell": 1, "platelet": 0}
        client.add(FIRST, {"label": "platelet", "box": [200, 200, 215, 215]})
        client.edit("/classes", {"name": "cell", "merged_into": client.label("platelet")})
        assert client.totals() == {"platelet": 2}


def test_a_point_that_gets_another_class_counts_once_whatever_the_sizes_and_the_edge(tmp_path):
    write_spots(tmp_path, 1)
    write_found(tmp_path, [(FIRST, "red", 0.9, 50, 50, 80, 80), (FIRST, "red", 0.9, 0, 150, 2, 180)])
    with client_of(tmp_path) as client:
        for name, size in {"red": 30, "white": 90, "pale": 30}.items():
            client.edit("/classes", {"name": name, "size": size})
        client.add(FIRST, {"label": "white", "point": [65, 65]}, {"label": "pale", "point": [3, 166]})
        assert client.totals() == {"red": 0, "white": 1, "pale": 1}


def test_detections_that_are_changed_on_disk_count(client, folder):
    found = folder / "equisvm-results/found.csv"
    found.write_text(
        (found.read_text() + "well-1.png,by hand,,5,5,45,30\n").replace(",", ";").replace(".5", ",5")
    )
    assert client.totals() == {"spot": 60, "by hand": 1} and "changed by hand" in client.notes()
    found.write_text("image,label,score,xmin,ymin,xmax,ymax\nwell-1.png,spot,0.9,five,5,45,30\n")
    assert set(client.totals().values()) == {None}
    assert "line 2" in client.job("counts", fails=True)["fault"]


def test_the_gallery_starts_with_the_doubtful_and_many_change_at_once(client):
    items = client.ask(f"/gallery?label={client.label('spot')}")["items"]
    assert len(items) == 60
    client.ask("/settings", {"threshold": 0.4})
    items = client.ask(f"/gallery?label={client.label('spot')}")["items"]
    assert [item["score"] for item in items[:5]] == [0.45] * 4 + [0.9]
    changes = {item["image"]: {"add": {"marks": [item["mark"] | {"label": "dust"}]}} for item in items[:4]}
    relabelled = client.edit("/changes", changes)
    assert client.totals() == {"spot": 60, "dust": 4} and "only their marks count: dust" in client.notes()
    assert client.ask(f"/gallery?label={client.label('dust')}&of_marks=true")["total"] == 4
    client.undo(relabelled)
    assert client.totals() == {"spot": 64, "dust": 0}


def test_an_audit_says_what_it_covers_and_follows_names_and_groups(client, folder):
    client.job("audit")
    audit = check_all_plots(client)
    assert audit["reasons"] == [] and audit["totals"][0]["estimate"] == 60 and not audit["hasFigure"]
    files = list(client.summary()["files"])
    client.ask(
        "/groups",
        {file: {"group": "=treated" if index < 2 else "control"} for index, file in enumerate(files)},
    )
    client.ask("/settings", {"control": "control"})
    client.edit("/classes", {"name": "spot", "renamed": "colony"})
    (folder / FIRST).rename(folder / "first.png")
    shutil.copy(folder / "well-1.png", folder / "late.png")
    client.summary()
    client.job("plots")
    audit = check_all_plots(client)
    assert audit["hasFigure"] and audit["classes"][0]["name"] == "colony"
    assert "covers 4 of the folder's 5 images, and not late.png" in audit["reasons"][0]
    report = client.get("/reports/html").text
    assert "Out of date: It covers 4" in report and "From audit 1" in report and str(folder) not in report
    assert "=treated less control" in report
    assert "<svg" in client.get("/reports/svg").text
    (table := folder.parent / "table.csv").write_bytes(client.get("/reports/csv").content)
    first = rows_of(table)[0]
    assert [first[key] for key in ("image", "group", "detected", "out_of_date")] == [
        "first.png",
        "'=treated",
        "15",
        "1",
    ]


def test_an_earlier_audit_can_be_chosen_again(client):
    for _ in range(2):
        client.job("audit")
        client.ask("/audit/0", [client.ask("/audit")["number"]])
    assert client.post("/audit/0?of=1", json=[9]).status_code == 409
    client.ask("/settings", {"audit": 1})
    assert client.ask("/audit")["counts"][0] == [1]


def test_measurements_are_in_true_units_and_shown_only_while_they_hold(client):
    client.ask("/settings", {"pixel_size": "0.5 um"})
    client.job("measure")
    mean, _, objects = client.summary()["means"]["spot"]["area_um2"]
    assert (mean, objects) == (pytest.approx(np.pi * 6**2, rel=0.01), 60)
    client.add(FIRST, {"label": "spot", "outline": [[0, 0], [9, 0], [9, 4], [4, 9], [0, 9]]})
    assert client.summary()["means"] is None
    (drawn,) = (row for row in rows_of(client.download("export")) if row["outline"])
    assert (float(drawn["area"]), drawn["is_cut"]) == (pytest.approx(68.5), "1")


def test_each_format_that_is_offered_works_and_names_no_folder(client, tmp_path):
    formats = client.summary()["formats"]
    assert "gpkg" not in formats and "Fiji" in formats["imagej"]
    for format in set(formats) - {"csv"}:
        with zipfile.ZipFile(client.download("export", format=format)) as archive:
            assert b"From run 1" in archive.read("about.txt") and len(archive.namelist()) > 2
            assert not any(bytes(tmp_path) in archive.read(name) for name in archive.namelist()), format
    client.add(FIRST, {"label": "spot", "point": [5, 5]})
    assert {"masks", "yolo"} <= set(formats) - set(client.summary()["formats"])


def test_mosaics_are_exported_as_maps_and_their_shared_ground_counts_once(tmp_path):
    for name in ("may.tif", "june.tif"):
        write_geotiff(
            tmp_path / name, np.random.default_rng(len(name)).integers(1, 255, (90, 90, 1), np.uint8)
        )
    with client_of(tmp_path) as client:
        for name in ("may.tif", "june.tif"):
            client.add(name, {"label": "nest", "box": [10, 10, 30, 30]}, done=[[0, 0, 90, 90]])
        assert sum(int(row["count"]) for row in client.counts().values()) == 1
        client.ask("/groups", {file: {"group": file} for file in client.summary()["files"]})
        assert sum(int(row["count"]) for row in client.counts().values()) == 2
        assert "objects.gpkg" in zipfile.ZipFile(client.download("export", format="gpkg")).namelist()


def test_an_object_of_several_depths_counts_once_on_its_plane(tmp_path):
    pixels, labels = instruments.nuclei(0, 12)
    instruments.write_ome_tiff(tmp_path / "a.ome.tif", np.tile(pixels, (1, 2, 2, 1, 1, 1)), ["DAPI"])
    boxes = [cv2.boundingRect(np.uint8(labels == number)) for number in range(1, 13)]
    rows = [
        ("a.ome.tif", "cell", 0.9, x, y, x + w, y + h, plane) for x, y, w, h in boxes for plane in range(1, 5)
    ]
    write_found(tmp_path, rows, "image,label,score,xmin,ymin,xmax,ymax,plane")
    with client_of(tmp_path) as client:
        client.add("a.ome.tif (time 1, depth 2)", {"label": "cell", "box": rows[0][3:7]})
        assert [(row["time"], row["count"]) for row in rows_of(client.download("counts"))] == [
            ("1", "12"),
            ("2", "12"),
        ]
        (marked,) = (row for row in rows_of(client.download("export")) if float(row["score"]) == 1)
        assert (marked["time"], marked["depth"]) == ("1", "2") and float(marked["mean_DAPI"]) > 0


def test_a_folder_of_the_last_release_opens_whole(tmp_path):
    """Its files name the images by where they were then."""
    write_spots(tmp_path, 3)
    kept = Path(__file__).parent / "released/with-results"
    shutil.copytree(kept, tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    for _ in range(2):
        with client_of(tmp_path) as client:
            summary, audit = client.summary(), client.ask("/audit")
            assert [len(summary[kind]) for kind in ("models", "runs", "audits")] == [1, 1, 1]
            assert exported_total(client) == 48 and len(client.marks(FIRST)) == 16
            assert (audit["totals"][0]["estimate"], audit["reasons"]) == (48, [])
            assert client.ask("/audit/0")["image"] and "Methods" in client.get("/reports/html").text
            client.ask("/settings", {"model": 1})
            assert len(client.proposals("well-1.png")["found"]) == 16
    assert (
        read_dataset(tmp_path).images[0].points[0].size
        == json.loads((kept / "equisvm-labels.json").read_text())["sizes"]["spot"]
    )
