"""What only a process of its own can show: imports, terminals, signals and a full disk."""

import os
import signal
import time
from contextlib import suppress

import numba
import pytest
from commands import files_of_at_most, refusal, run, start

from equisvm.cli import progress
from equisvm.io.replacing import RECORD
from equisvm.io.writing import DETECTIONS


def packages_imported(*arguments):
    process = start(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    _, report = process.communicate()
    assert process.returncode == 0
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}


def test_help_loads_nothing_heavy():
    imported = packages_imported("--help")
    assert "click" in imported
    assert not imported & {"numpy", "numba", "cv2", "rich"}


def test_detect_loads_only_what_it_needs(demo, tmp_path):
    imported = packages_imported(
        "detect", demo.model_path, demo.test / "scene-100.png", "-o", tmp_path / "f.csv"
    )
    assert "numba" in imported
    assert not imported & {"sklearn", "matplotlib", "rasterio", "shapely", "distributed", "rich"}


def test_compiling_is_announced_once(capsys, monkeypatch):
    monkeypatch.setattr(progress._NOTICE, "said", False)
    for _ in range(2):
        with progress.showing_progress():
            assert numba.njit(lambda x: x + 1)(1) == 2
    assert capsys.readouterr().err.count("compiling") == 1


def test_a_name_that_the_output_cannot_encode_is_escaped(demo, tmp_path):
    labels = f"image,label,xmin,ymin,xmax,ymax\n{demo.test / 'scene-100.png'},汽车,1,1,9,9\n"
    (tmp_path / "labels.csv").write_text(labels, encoding="utf-8")
    process = start("inspect", tmp_path / "labels.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "\\u6c7d\\u8f66" in process.communicate()[0]


def test_a_terminal_shows_progress(demo, tmp_path):
    ours, theirs = pytest.importorskip("pty").openpty()
    command = "detect", demo.model_path, demo.test, "-o", tmp_path / "found.csv"
    process = start(*command, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert "objects in 8 images" in process.communicate()[0]
    assert b"Detecting" in shown


@pytest.fixture
def long_job(demo, tmp_path):
    """A command over 24 images, its output with earlier work in it, and what it should come to hold."""
    (tmp_path / "flight").mkdir()
    for index in range(24):
        os.link(demo.test / f"scene-{100 + index % 8}.png", tmp_path / "flight" / f"{index}.png")
    output = tmp_path / "found.csv"
    command = "detect", demo.model_path, tmp_path / "flight", "-o", output, "--jobs", 1
    with DETECTIONS.file(output) as draft:
        draft.write_text("earlier work")
    return command, output


def assert_resumes(command, output, demo):
    assert output.read_text() == "earlier work"
    assert "--threshold changed" in refusal(*command, "--resume", "--threshold", 0.4)
    assert "Resuming after" in run(*command, "--resume").stderr
    assert boxes_in(output) == sorted(boxes_in(demo.folder / "found.csv") * 3)
    assert sorted(path.name for path in output.parent.iterdir()) == [RECORD, "flight", "found.csv"]


def boxes_in(path):
    return sorted(line.partition(",")[2] for line in path.read_text().splitlines()[1:])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_resumes(demo, long_job, stop):
    command, output = long_job
    # A test runner in the background hands down an ignored SIGINT.
    process = start(*command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    journal = output.with_name(".found.csv.resume-wal")
    while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b"flight") > 4):
        time.sleep(0.005)
    process.send_signal(stop)
    said = process.communicate()[1]
    if stop == signal.SIGINT:
        assert (process.returncode, said.splitlines()[-1]) == (130, "error: interrupted.")
        assert "--resume" in said
    assert_resumes(command, output, demo)


def test_a_search_resumes_after_the_disk_was_full(demo, long_job):
    command, output = long_job
    process = start(*command, preexec_fn=files_of_at_most(90_000))
    said = process.communicate()[1]
    assert process.returncode == 1
    assert "cannot be written" in said.splitlines()[-1]
    assert_resumes(command, output, demo)
