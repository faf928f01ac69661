"""Who searches the tiles. This machine's cores do, unless a cluster is named."""

import threading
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
_WORTH_PROCESSES = 40_000
"""In squares as large as the smallest object.

That is a few seconds of work, and a process takes one to start.
"""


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

        cores = thread_count(self.n_jobs)
        outcomes = map_in_threads(run, tasks(), cores)
        with libraries_on_one_thread(), closing(Processes()) as processes, closing(outcomes):
            if _squares_in(model, work) >= _WORTH_PROCESSES:
                processes.start(model, min(cores, sum(len(units) for _, units in work)) - 1)
            yield from outcomes


def _squares_in(model: Model, work: Work) -> float:
    pixels = sum(
        tile.window.width * tile.window.height * plan.zoom**2 for plan, units in work for _, tile in units
    )
    return sum(pixels / finder.shape.smallest**2 for finder in model.finders)
