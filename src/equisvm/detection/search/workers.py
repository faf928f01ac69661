"""Who searches the tiles. This machine's cores do, unless a cluster is named."""

import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

from equisvm._threads import libraries_on_one_thread, map_in_threads, thread_count
from equisvm.detection.geometry.tiles import Tile
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Plan, Unit, unchanged
from equisvm.detection.search.processes import Processes
from equisvm.detection.search.seams import Search, TileResult, search_pixels, search_tile
from equisvm.errors import EquisvmError
from equisvm.images.image import Image
from equisvm.images.series import Plane
from equisvm.images.values import View

Work = Sequence[tuple[Plan, list[Unit]]]
Outcome = TileResult | EquisvmError
_WORTH_PROCESSES = 4.0
"""The seconds of work that must be left, since a process takes over one to start."""


class Workers(Protocol):
    def search(self, model: Model, work: Work, threshold: float) -> Generator[Outcome, None, None]:
        """The outcome of each tile, in order. A fault of one image is an outcome, and stops nothing."""
        ...


class SharedImage:
    """An image for several threads. The first that needs it opens it, so a JPEG is decoded once."""

    def __init__(self, image: Image, plane: Plane) -> None:
        self._image, self._plane = image, plane
        self._lock = threading.Lock()
        self._view: View | None = None

    def search(
        self, model: Model, tile: Tile, zoom: float, threshold: float, search: Search = search_pixels
    ) -> Outcome:
        try:
            with unchanged(self._image):
                with self._lock:
                    self._view = self._view or model.values.open(self._image, self._plane)
                return search_tile(model, self._view, tile, zoom, threshold, search)
        except EquisvmError as error:
            # A traceback would keep the image's pixels alive for as long as the error is kept.
            return EquisvmError(str(error))


@dataclass(frozen=True)
class Threads:
    """A thread for each core reads tiles. In long work, all but one hand them to processes."""

    n_jobs: int | None = None

    def search(self, model: Model, work: Work, threshold: float) -> Generator[Outcome, None, None]:
        def tasks() -> Iterator[tuple[SharedImage, Tile, float]]:
            for plan, units in work:
                for plane, own in groupby(units, key=lambda unit: unit[0]):
                    image = SharedImage(plan.image, plane)
                    yield from ((image, tile, plan.zoom) for _, tile in own)

        def run(task: tuple[SharedImage, Tile, float]) -> Outcome:
            image, tile, zoom = task
            return image.search(model, tile, zoom, threshold, processes.search)

        total, cores, first = sum(len(units) for _, units in work), thread_count(self.n_jobs), 0.0
        outcomes = map_in_threads(run, tasks(), cores)
        with libraries_on_one_thread(), closing(Processes()) as processes, closing(outcomes):
            for done, outcome in enumerate(outcomes):
                first = first or time.monotonic()  # The first tiles also load the compiled code.
                if done and (time.monotonic() - first) / done * (total - done - cores) >= _WORTH_PROCESSES:
                    processes.start(model, cores - 1)
                yield outcome
