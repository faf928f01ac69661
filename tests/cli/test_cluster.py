"""--scheduler, on a real cluster of two worker processes that the test starts on this machine."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from commands import refusal, run
from distributed import Client, LocalCluster
from mosaics import write_geotiff

from equisvm.demo_scenes import draw_scene
from equisvm.detection import config
from equisvm.detection.search import cluster as our_cluster


def local_cluster(n_workers):
    return LocalCluster(n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def test_a_killed_worker_changes_no_detection(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(config, "TILE", 200)
    mosaic = write_geotiff(tmp_path / "site.tif", draw_scene(5, 2000, 1500, cars=60).pixels)
    command = "detect", demo.model_path, mosaic, demo.test, "-o"
    run(*command, tmp_path / "here.csv")
    with local_cluster(2) as cluster, Client(cluster) as client, ThreadPoolExecutor(1) as pool:
        victim, process_id = client.run(os.getpid).popitem()

        def kill_in_the_middle():
            journal = tmp_path / ".there.csv.resume-wal"
            while not (journal.exists() and b"site.tif" in journal.read_bytes()):
                assert time.monotonic() < deadline
                time.sleep(0.01)
            unfinished = len(cluster.scheduler.workers[victim].processing)
            os.kill(process_id, signal.SIGKILL)
            return unfinished

        deadline = time.monotonic() + 120
        killed = pool.submit(kill_in_the_middle)
        run(*command, tmp_path / "there.csv", "--scheduler", cluster.scheduler_address)
        assert killed.result() > 0
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()


def test_a_cluster_without_workers_and_one_that_has_gone(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(our_cluster, "_WORKER_SECONDS", 0.2)
    monkeypatch.setattr(our_cluster, "_CONNECT_SECONDS", 1)
    with local_cluster(0) as cluster:
        command = "detect", demo.model_path, demo.test, "-o", tmp_path / "f.csv"
        command += "--scheduler", cluster.scheduler_address
        assert "has no workers" in refusal(*command)
    assert "no Dask scheduler answers" in refusal(*command)


def test_without_dask_the_message_says_how_to_install_it(demo, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install" in refusal(
        "detect", demo.model_path, demo.test, "-o", tmp_path / "f.csv", "--scheduler", "unused"
    )
