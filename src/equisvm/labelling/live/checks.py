"""How the proposals fared on places from which the model had not yet learned, and so when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from equisvm.detection.geometry.matching import match_points
from equisvm.detection.geometry.similarities import centres
from equisvm.errors import plural
from equisvm.labelling.live.config import Stopping
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.sameness import extents, in_boxes
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import Check, Place
from equisvm.labelling.results.found import Found


class Checks:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._proposed: dict[Place, Found] = {}
        """What was proposed in each place before it had any marks."""

    def note(self, place: Place, found: Found) -> None:
        self._proposed[place] = found[found.score >= self._record.work.settings.threshold]

    def update(self) -> None:
        """A place is judged as far as it is finished, and no longer once that has been undone."""
        document = self._record.document
        latest = {place: _check(place, found, document) for place, found in self._proposed.items()}
        known = {check.place: check for check in document.work.checks}
        checks = tuple(
            check
            for check in (known | latest).values()
            if check.objects + check.proposed and document.of(check.place.image).done
        )
        if checks != document.work.checks:
            self._record.change_work(lambda work: work.but(checks=checks))


def _check(place: Place, found: Found, document: Document) -> Check:
    """A proposal is right if its centre is in an object of its class that no better one has taken."""
    entries = document.of(place.image)
    if not entries.done:
        return Check(place=place, objects=0, right=0, proposed=0)
    marks = entries.marks[~entries.marks.is_ignored & in_boxes(centres(entries.marks.xyxy), entries.done)]
    found = found[in_boxes(centres(found.xyxy), entries.done)].in_classes_of(document.work)
    xyxy, objects = extents(marks, document.work.sizes), int(in_boxes(centres(marks.xyxy), place.box).sum())
    right = sum(
        int((match_points(centres(found.xyxy[found.label == label]), xyxy[marks.label == label]) >= 0).sum())
        for label in set(found.label)
    )
    return Check(place=place, objects=objects, right=min(right, objects), proposed=len(found))


@dataclass(frozen=True)
class Advice:
    is_enough: bool
    word: str
    evidence: str
    curve: list[tuple[int, float]]
    """After each place: the objects checked so far, and F1 on the latest of them."""


def advice(document: Document) -> Advice:
    checks, names = document.work.checks, document.work.names
    seen = np.cumsum([check.objects for check in checks]).tolist()
    curve = [(total, _f1(_latest(checks[: end + 1], Stopping.OBJECTS))) for end, total in enumerate(seen)]
    if not any(seen):
        return Advice(
            False, "Go on.", "Finish a new place, to see how the model does where it was not taught.", []
        )
    stretch = max(Stopping.OBJECTS, seen[-1] // 3)
    latest = _latest(checks, stretch)
    before = _latest(checks[: -len(latest)], stretch)
    objects, right, proposed = _sums(latest)
    evidence = (
        f"Of the last {plural(objects, 'object')} in new places, it had {right:,} right before you "
        f"corrected it, and made {plural(proposed - right, 'wrong proposal')}."
    )
    is_good = objects >= Stopping.OBJECTS and _f1(latest) >= Stopping.GOOD
    shows_trend = len(checks) >= Stopping.PLACES and _sums(before)[0] >= Stopping.OBJECTS
    is_level = shows_trend and _f1(latest) < _f1(before) + Stopping.GAIN
    rare = [name for label, name in names.items() if 0 < document.marks_of(label) < Stopping.RARE]
    if is_good:
        word = "You can stop: it makes few mistakes."
    elif is_level:
        word = "You can stop: more marks no longer help. An audit corrects the mistakes that remain."
    else:
        word = "Go on: it is still learning." if shows_trend else "Go on: it is too early to tell."
    if rare and len(names) > 1:
        word += f" It has too few marks to know {', '.join(rare)} well."
    return Advice(is_good or is_level, word, evidence, curve)


def _latest(checks: Sequence[Check], objects: int) -> Sequence[Check]:
    """The fewest from the end that hold so many objects."""
    sums = np.cumsum([check.objects for check in reversed(checks)])
    return checks[-1 - int(np.searchsorted(sums, objects)) :]


def _sums(checks: Sequence[Check]) -> list[int]:
    return (
        np.reshape([(each.objects, each.right, each.proposed) for each in checks], (-1, 3))
        .sum(axis=0)
        .tolist()
    )


def _f1(checks: Sequence[Check]) -> float:
    objects, right, proposed = _sums(checks)
    return round(2 * right / max(objects + proposed, 1), 3)
