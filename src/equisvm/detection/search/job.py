"""Searching many images, of which some may be unreadable and some already done."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby, islice

from equisvm.detection.config import Zooms
from equisvm.detection.detections import Detections, joined, on_plane
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.model import Model
from equisvm.detection.search import depths, polarity, zooms
from equisvm.detection.search.journal import Journal
from equisvm.detection.search.measures import measure
from equisvm.detection.search.plan import LEAST_CANDIDATE, Plan, Request, Unit, plan_search, unchanged
from equisvm.detection.search.seams import TileResult, candidate_type, merge
from equisvm.detection.search.workers import Outcome, Threads, Workers
from equisvm.errors import EquisvmError, some_of
from equisvm.images.image import Image, ImageLike, open_image
from equisvm.images.series import Plane


@dataclass(frozen=True)
class Searched:
    """One image, with a plan for each of its series."""

    plans: list[Plan]
    found: Detections

    @property
    def image(self) -> Image:
        return self.plans[0].image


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
    _names_by_note: dict[str, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))

    def run(self, images: Sequence[ImageLike]) -> list[Searched]:
        return self.search(self.plan(images))

    def plan(self, images: Sequence[ImageLike]) -> list[list[Plan]]:
        """For each image that can be searched, those of its series."""
        plans = []
        for given in images:
            try:
                image, notes = open_image(given), list[str]()
                plans.append(plan_search(self.model, image, self.request, notes))
            except EquisvmError as error:
                self.faults.append(error)
            else:
                self._note(image.name, *notes)
        return plans

    def search(self, by_image: list[list[Plan]]) -> list[Searched]:
        """The images that could be searched, in their order."""
        self.notes += self.model.warnings()
        plans = [plan for own in by_image for plan in own]
        least = min([self.request.threshold, *map(self._least_score, plans)])
        failures: dict[str, EquisvmError] = {}

        def search_tiles(wanted: list[Plan], step: str) -> dict[Plan, list[TileResult]]:
            return self._search_tiles(wanted, least, step, failures)

        inverted = polarity.the_right_way_round(self.model, plans, search_tiles)
        for plan in inverted:
            self._note(plan.name, polarity.NOTE)
        by_image = [[inverted.get(plan, plan) for plan in own] for own in by_image]
        plans = [inverted.get(plan, plan) for plan in plans]
        best = zooms.at_best_zooms(self.model, search_tiles(plans, "Detecting"), search_tiles)
        searched = []
        for done, own in enumerate(by_image):
            if self.request.measure:
                self.progress("Measuring", done / len(by_image))
            try:
                if own[0].image.identity in failures:
                    raise failures[own[0].image.identity]
                with unchanged(own[0].image):
                    found = joined([part for plan in own for part in self._found_in(*best[plan])])
                searched.append(Searched([best[plan][0] for plan in own], found))
            except EquisvmError as error:
                self.faults.append(EquisvmError(str(error)))
        self.notes += [f"{some_of(list(names), 10)}: {note}." for note, names in self._names_by_note.items()]
        return self.still_there(searched)

    def still_there(self, searched: list[Searched]) -> list[Searched]:
        """Without the images that have changed since they were opened, which become faults."""
        unchanged_ones = []
        for each in searched:
            try:
                each.image.check_unchanged()
                unchanged_ones.append(each)
            except EquisvmError as fault:
                self.faults.append(fault)
        return unchanged_ones

    def _note(self, name: str, *notes: str | None) -> None:
        for note in filter(None, notes):
            self._names_by_note[note][name] = None

    def _joins_depths(self, plan: Plan) -> bool:
        return self.request.depths == "join" and plan.series.depths > 1 and len(plan.planes) > 1

    def _least_score(self, plan: Plan) -> float:
        """Weak candidates link an object's depths, and show how sure the model is of a zoom."""
        if self._joins_depths(plan):
            return LEAST_CANDIDATE
        return Zooms.LEAST_SCORE if plan.series.white_is_zero or not plan.is_zoom_known else 1.0

    def _found_in(self, plan: Plan, results: list[TileResult]) -> Iterator[Detections]:
        """Those of each plane."""
        self._note(plan.name, zooms.describe(plan, self.model), *(result.note for result in results))
        threshold, remaining = self.request.threshold, iter(results)
        least = min(threshold, LEAST_CANDIDATE) if self._joins_depths(plan) else threshold
        for _, group in groupby(plan.planes, key=lambda plane: plane.time):
            by_plane = {
                plane: merge(
                    self.model,
                    list(islice(remaining, len(plan.tiles))),
                    plan.series.width,
                    plan.series.height,
                    least,
                )
                for plane in group
            }
            if self._joins_depths(plan):
                by_plane = depths.once_each(by_plane, plan, self.model)
            for plane, found in by_plane.items():
                is_wanted = (found.scores >= threshold) & coverage.covered(plan.regions, centres(found.xyxy))
                yield on_plane(self._measured(found[is_wanted], plan, plane), plan.image, plane)

    def _measured(self, found: Detections, plan: Plan, plane: Plane) -> Detections:
        if not self.request.measure:
            return found
        return replace(found, measures=measure(found, plan, plane, self.model.values))

    def _search_tiles(
        self, plans: list[Plan], least: float, step: str, failures: dict[str, EquisvmError]
    ) -> dict[Plan, list[TileResult]]:
        """A plan is left out if any tile failed, since a part of an image would give a wrong count."""
        work = [(plan, [unit for unit in plan.units if not self._earlier(plan, unit)]) for plan in plans]
        results = {}
        with closing(self.workers.search(self.model, work, least)) as searched:
            outcomes = self._with_progress(searched, step, sum(len(units) for _, units in work))
            for plan, units in work:
                new = set(units)
                own = [
                    self._kept(plan, unit, next(outcomes)) if unit in new else self._earlier(plan, unit)
                    for unit in plan.units
                ]
                if faults := [each for each in own if isinstance(each, EquisvmError)]:
                    failures.setdefault(plan.image.identity, faults[0])
                else:
                    results[plan] = [each for each in own if isinstance(each, TileResult)]
        return results

    def _earlier(self, plan: Plan, unit: Unit) -> TileResult | None:
        return None if self.journal is None else self.journal.find(plan, unit, candidate_type(self.model))

    def _kept(self, plan: Plan, unit: Unit, outcome: Outcome) -> Outcome:
        if self.journal is not None and isinstance(outcome, TileResult):
            self.journal.record(plan, unit, outcome)
        return outcome

    def _with_progress(self, outcomes: Iterator[Outcome], step: str, total: int) -> Iterator[Outcome]:
        self.progress(step, 0.0)
        for done, outcome in enumerate(outcomes, start=1):
            self.progress(step, done / total)
            yield outcome
