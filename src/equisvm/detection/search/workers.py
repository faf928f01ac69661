"""Who searches the tiles. This machine's threads do, unless a cluster is named."""

import threading
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

from equisvm._threads import libraries_on_one_thread, map_in_threads
from equisvm.detection.data.annotated import Source
from equisvm.detection.geometry.tiles import Tile
from equisvm.detection.model import Model
from equisvm.detection.search.plan import Plan, Unit, unchanged
from equisvm.detection.search.seams import TileResult, search_tile
from equisvm.errors import EquisvmError
from equisvm.io.images.raster import Plane
from equisvm.io.images.values import View

Work = Iterable[tuple[Plan, list[Unit]]]
Outcome = TileResult | EquisvmError


class Workers(Protocol):
    def search(self, model: Model, work: Work, threshold: float) -> Generator[Outcome, None, None]:
        """The outcome of each tile, in order. A fault of one image is an outcome, and stops nothing."""
        ...


class SharedImage:
    """An image for several threads. The first that needs it opens it, so a JPEG is decoded once."""

    def __init__(self, source: Source, identity: str, plane: Plane) -> None:
        self._source, self._identity, self._plane = source, identity, plane
        self._lock = threading.Lock()
        self._view: View | None = None

    def search(self, model: Model, tile: Tile, zoom: float, threshold: float) -> Outcome:
        try:
            with unchanged(self._source, self._identity):
                with self._lock:
                    self._view = self._view or model.values.open(self._source, self._plane)
                return search_tile(model, self._view, tile, zoom, threshold)
        except EquisvmError as error:
            # A traceback would keep the image's pixels alive for as long as the error is kept.
            return EquisvmError(str(error))


@dataclass(frozen=True)
class Threads:
    n_jobs: int | None = None

    def search(self, model: Model, work: Work, threshold: float) -> Generator[Outcome, None, None]:
        def tasks() -> Iterator[tuple[SharedImage, Tile, float]]:
            for plan, units in work:
                for plane, own in groupby(units, key=lambda unit: unit[0]):
                    image = SharedImage(plan.source, plan.identity, plane)
                    yield from ((image, tile, plan.zoom) for _, tile in own)

        def run(task: tuple[SharedImage, Tile, float]) -> Outcome:
            image, tile, zoom = task
            return image.search(model, tile, zoom, threshold)

        with libraries_on_one_thread():
            yield from map_in_threads(run, tasks(), self.n_jobs)
