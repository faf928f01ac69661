"""Long work hands tiles to processes. That must change nothing, and leave none behind."""

import subprocess
import sys
import time

import numpy as np
import pytest

from equisvm import Detector
from equisvm._threads import libraries_on_one_thread
from equisvm.demo_scenes import draw_scene
from equisvm.detection import progress
from equisvm.detection.geometry.tiles import cut_into_tiles
from equisvm.detection.search import processes, workers
from equisvm.detection.search.seams import search_pixels


@pytest.fixture
def task():
    pixels = draw_scene(100).pixels
    return (pixels, None), cut_into_tiles(*pixels.shape[1::-1], 2000, 0)[0], 1.0, 0.5, None


@pytest.fixture
def started(monkeypatch):
    """The processes, which any work is then long enough to start."""
    launched, launch = [], subprocess.Popen

    def recorded(*arguments, **keywords):
        launched.append(launch(*arguments, **keywords))
        return launched[-1]

    monkeypatch.setattr(subprocess, "Popen", recorded)
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", -np.inf)
    return launched


def test_a_process_finds_the_same_and_its_death_loses_nothing(demo, task, started, monkeypatch):
    with libraries_on_one_thread():
        wanted = search_pixels(demo.model, *task)
    monkeypatch.setattr(processes, "search_pixels", lambda *_: wanted)
    pool = processes.Processes()
    pool.start(demo.model, 1)
    while (found := pool.search(demo.model, *task)) is wanted:  # Until it has loaded the model.
        assert started[0].poll() is None
        time.sleep(0.1)
    assert len(found.candidates) > 5
    assert found.candidates.tobytes() == wanted.candidates.tobytes()
    started[0].kill()
    assert pool.search(demo.model, *task) is wanted
    pool.close()


def test_an_interrupt_ends_the_processes(demo, started):
    def interrupt(step, share):
        if started:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Detector.load(demo.model_path, n_jobs=2).detect_all(
            sorted(demo.test.glob("*.png")), progress=interrupt
        )
    assert [process.poll() is None for process in started] == [False]


def test_a_script_with_no_guard_runs_once(demo, tmp_path):
    (script := tmp_path / "count.py").write_text(
        "from equisvm import Detector\n"
        "from equisvm.detection.search import workers\n"
        "workers._WORTH_PROCESSES = -1e9\n"
        "open('runs', 'a').write('run')\n"
        f"print(Detector.load({str(demo.model_path)!r}, "
        f"n_jobs=2).detect_all({str(demo.test)!r}).counts['car'])"
    )
    said = subprocess.check_output([sys.executable, script], cwd=tmp_path)
    assert int(said) == Detector.load(demo.model_path, n_jobs=1).detect_all(demo.test).counts["car"]
    assert (tmp_path / "runs").read_text() == "run"


def test_the_time_left_follows_the_pace(monkeypatch):
    clock = iter([100, 101, 110, 700, 701, 711])
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    said = list(map(progress.TimeLeft().in_words, [0, 0.01, 0.02, 0.5, 0, 0.45]))
    monkeypatch.undo()
    assert said == ["", "", "about 8 min left", "about 10 min left", "", "about 15 s left"]
