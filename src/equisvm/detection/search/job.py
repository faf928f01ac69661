"""Searching many images, of which some may be unreadable and some already done."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from equisvm.detection.data.annotated import Source
from equisvm.detection.detections import Detections, stacked
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.model import Model
from equisvm.detection.search.journal import Journal
from equisvm.detection.search.measures import measure
from equisvm.detection.search.plan import Plan, Request, Unit, change_of, plan_search, unchanged
from equisvm.detection.search.seams import TileResult, candidate_type, merge
from equisvm.detection.search.workers import Outcome, Threads, Workers
from equisvm.errors import EquisvmError
from equisvm.io import limits
from equisvm.io.dataset import some_of
from equisvm.io.images.raster import Plane, open_raster


@dataclass(frozen=True)
class Searched:
    plan: Plan
    found: Detections


@dataclass
class Job:
    """One run of a search. It gathers the faults and notes of its images."""

    model: Model
    request: Request
    workers: Workers = field(default_factory=Threads)
    journal: Journal | None = None
    progress: Callable[[str, float], None] = lambda step, share: None
    faults: list[EquisvmError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _adapted: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def run(self, sources: Sequence[Source]) -> list[Searched]:
        return self.search(self.plan(sources))

    def plan(self, sources: Sequence[Source]) -> list[Plan]:
        """Of the images that can be opened."""
        plans = []
        for index, source in enumerate(sources):
            self.progress("Opening the images", index / len(sources))
            try:
                plans.append(plan_search(self.model, source, self.request))
            except EquisvmError as error:
                self.faults.append(error)
        return plans

    def search(self, plans: list[Plan]) -> list[Searched]:
        """The images that could be searched, in their order."""
        self.notes += self.model.warnings()
        work = [(plan, [unit for unit in plan.units if not self._earlier(plan, unit)]) for plan in plans]
        searched = []
        with closing(self.workers.search(self.model, work, self.request.threshold)) as outcomes:
            counted = self._with_progress(outcomes, sum(len(units) for _, units in work))
            for plan in plans:
                if (results := self._collect(plan, counted)) is not None:
                    try:
                        with unchanged(plan.source, plan.identity):
                            searched.append(Searched(plan, self._joined(plan, results)))
                    except EquisvmError as error:
                        self.faults.append(error)
        self.notes += [f"{some_of(names, 10)}: {note}." for note, names in self._adapted.items()]
        return self.still_there(searched)

    def still_there(self, searched: list[Searched]) -> list[Searched]:
        """Without the images that have changed since they were planned, which become faults."""
        faults = [change_of(image.plan.source, image.plan.identity) for image in searched]
        self.faults += filter(None, faults)
        return [image for image, fault in zip(searched, faults, strict=True) if fault is None]

    def _joined(self, plan: Plan, results: list[TileResult]) -> Detections:
        planes, count = [], len(plan.tiles)
        for index, plane in enumerate(plan.planes):
            found = merge(self.model, results[index * count : (index + 1) * count], plan.width, plan.height)
            found = found[coverage.covered(plan.regions, centres(found.xyxy))]
            planes.append(
                replace(found, measures=self._measures(plan, plane, found)) if self.request.measure else found
            )
        return stacked(planes) if len(planes) > 1 else planes[0]

    def _measures(self, plan: Plan, plane: Plane, found: Detections) -> dict[str, np.ndarray]:
        """Every band is measured, whichever were searched, but for the pages that stand for other planes."""
        header = open_raster(plan.source, (1,))
        is_too_many = (plane is None and header.planes > 1) or header.bands_a_plane > limits.CHANNELS
        raster = open_raster(plan.source, self.model.values.bands if is_too_many else None, plane)
        return measure(found, raster, plan.metres_per_pixel)

    def _earlier(self, plan: Plan, unit: Unit) -> TileResult | None:
        return None if self.journal is None else self.journal.find(plan, unit, candidate_type(self.model))

    def _with_progress(self, outcomes: Iterator[Outcome], total: int) -> Iterator[Outcome]:
        self.progress("Detecting", 0.0)
        for done, outcome in enumerate(outcomes, start=1):
            self.progress("Detecting", done / total)
            yield outcome

    def _collect(self, plan: Plan, outcomes: Iterator[Outcome]) -> list[TileResult] | None:
        """None if any tile failed, since a part of an image would give a wrong count."""
        results, faults = [], []
        for unit in plan.units:
            earlier = self._earlier(plan, unit)
            outcome = earlier or next(outcomes)
            if isinstance(outcome, EquisvmError):
                faults.append(outcome)
                continue
            results.append(outcome)
            if self.journal is not None and not earlier:
                self.journal.record(plan, unit, outcome)
        self.faults += faults[:1]
        for note in {result.note for result in results if result.note}:
            self._adapted[note].append(plan.name)
        return None if faults else results
