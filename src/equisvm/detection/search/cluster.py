"""Searching tiles on an existing Dask cluster."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from equisvm._threads import libraries_on_one_thread
from equisvm.detection import model_file
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Unit
from equisvm.detection.search.workers import Outcome, SharedImage, Work
from equisvm.errors import EquisvmError, import_extra
from equisvm.files import archives
from equisvm.images.image import Image
from equisvm.images.series import Plane

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_TILES_AHEAD = 4
"""For each of the cluster's threads."""
_LEAST_AHEAD = 256
"""Leaves work for workers that join later."""


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    distributed = import_extra("distributed", "cluster", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EquisvmError(
            f"no Dask scheduler answers at {address}. Start one with `dask scheduler`, and give the "
            "address that it prints."
        ) from error
    with client:
        _check_workers(client, address)
        yield Cluster(client, address)


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        raise EquisvmError(f"{address} has no workers. Start one with: dask worker {address}") from error
    ours = version("equisvm")
    for worker, theirs in client.run(version, "equisvm", on_error="return").items():
        # A worker that has just died is the scheduler's business.
        if theirs != ours and not isinstance(theirs, OSError):
            raise EquisvmError(f"the Dask worker {worker} does not have equisvm {ours}. Install it there.")


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address

    def search(self, model: Model, work: Work, threshold: float) -> Generator[Outcome, None, None]:
        # Scattered data dies with its workers. The result of a task is made again.
        content = self._client.submit(bytes, model_file.to_bytes(model))
        ahead = max(_LEAST_AHEAD, _TILES_AHEAD * sum(self._client.nthreads().values()))
        running: deque[tuple[Path, Any]] = deque()
        for plan, units in work:
            path = plan.image.files[0]
            for unit in units:
                task = partial(_search_on_worker, plan.image, unit, plan.zoom, threshold)
                running.append((path, self._client.submit(task, content, pure=False)))
                while len(running) > ahead:
                    yield self._outcome(*running.popleft())
        while running:
            yield self._outcome(*running.popleft())

    def _outcome(self, path: Path, future: Any) -> Outcome:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return EquisvmError(f"{path}: every worker that tried it died. They may need more memory.")
        except (CancelledError, OSError) as error:
            raise EquisvmError(f"lost the Dask scheduler at {self._address}.") from error


def _search_on_worker(image: Image, unit: Unit, zoom: float, threshold: float, content: bytes) -> Outcome:
    if not archives.is_file(path := image.files[0]):
        return EquisvmError(f"{path} is not there on a Dask worker. Each must see the images at that path.")
    with _one_thread_a_task:
        return _image(image, unit[0], content).search(_model(content), unit[1], zoom, threshold)


@lru_cache(maxsize=1)
def _model(content: bytes) -> Model:
    return model_file.from_bytes(content)


@lru_cache(maxsize=2)
def _image(image: Image, plane: Plane, *what_makes_it_stale: object) -> SharedImage:
    return SharedImage(image, plane)


class _OneThreadATask:
    """Holds the libraries on one thread from a worker's first running task to its last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0
        self._limits = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._running == 0:
                self._limits.enter_context(libraries_on_one_thread())
            self._running += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._running -= 1
            if self._running == 0:
                self._limits.close()


_one_thread_a_task = _OneThreadATask()
