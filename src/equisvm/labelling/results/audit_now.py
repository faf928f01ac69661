"""An audit with the names and groups that the record has now, and whether it is out of date."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.counting.audits import Audit
from equisvm.counting.results import Counts
from equisvm.errors import EquisvmError, plural, some_of
from equisvm.io.group_table import Member
from equisvm.labelling.folder import Listing
from equisvm.labelling.groups import members_of
from equisvm.labelling.notes import plain
from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.work import SavedAudit
from equisvm.labelling.results.runs import covered


@dataclass(frozen=True)
class AuditNow:
    stored: Audit
    saved: SavedAudit
    document: Document
    listing: Listing

    @cached_property
    def pictures(self) -> list[Picture | None]:
        """The first of each of its images, if that is still in the folder as it was."""
        same = covered(self.saved.images, self.listing)
        return [self.listing.files[each.id][0] if each.id in same else None for each in self.saved.images]

    @cached_property
    def audit(self) -> Audit:
        """The same plots serve any grouping, so groups may be set or mended afterwards."""
        work, survey = self.document.work, self.with_todays_paths(self.stored).survey
        current = work.distinct_names(self.saved.classes.values())
        names = {name: current[label] for name, label in self.saved.classes.items()}
        classes = tuple(names.get(name, name) for name in survey.classes)
        survey = replace(survey, classes=classes, colour_order=tuple(work.names.values()))
        files = {file.id: file for file in members_of(work, self.listing)}
        if (files or self.saved.labels) and not survey.polygons:
            members = {
                (index, 0): Member(file.group, file.replicate or file.name)
                for index in np.unique(survey.searched[:, 0]).tolist()
                if (file := files.get(self.saved.images[index].id))
            }
            used = {member.group for member in members.values()}
            groups = tuple(dict.fromkeys(file.group for file in files.values() if file.group in used))
            survey = replace(survey, groups=groups, members=members)
        return replace(self.stored, survey=survey, facts=_renamed(self.stored.facts, names))

    def with_todays_paths(self, audit: Audit) -> Audit:
        images = tuple(
            replace(image, path=Path(own.file.name), name=own.name) if own else image
            for image, own in zip(audit.survey.images, self.pictures, strict=True)
        )
        return replace(audit, survey=replace(audit.survey, images=images))

    def count(self) -> tuple[Counts, list[str]]:
        notes: list[str] = []
        try:
            counts = self.audit.count(notes)
        except EquisvmError as error:
            raise EquisvmError(str(error).replace(f" in {self.stored.folder / 'plots.csv'}", "")) from None
        return counts, list(dict.fromkeys(map(plain, notes)))

    def origin(self) -> str:
        """A sentence that goes with its numbers."""
        saved, images = self.saved, len(self.saved.images)
        run = f"run {saved.run}" if saved.run else "the objects that it was drawn from"
        name = f"audit {saved.number}" if saved.number else f"the audit {self.stored.folder.name}"
        return (
            f"From {name} of {saved.when}, which corrects {run} at a threshold of "
            f"{saved.threshold:g}, in {plural(images, 'image')}."
        )

    def reasons(self) -> list[str]:
        """Why it is out of date. Later runs and marks are no reason: its plots correct any count."""
        work, files, reasons = self.document.work, self.listing.files, []
        same = {picture.file_id for picture in self.pictures if picture}
        if others := [own[0].name for file, own in files.items() if file not in same]:
            reasons.append(
                f"It covers {len(same):,} of the folder's {len(files):,} images, and not {some_of(others)}."
            )
        if lost := [each.name for each, own in zip(self.saved.images, self.pictures, strict=True) if not own]:
            reasons.append(f"It counts images that have gone from the folder, or changed: {some_of(lost)}.")
        labels = set(self.saved.classes.values())
        if gone := [each.name for each in work.classes if each.is_gone and each.id in labels]:
            reasons.append(f"Classes have been merged or removed since: {some_of(gone)}.")
        if new := [
            name
            for label, name in work.names.items()
            if label not in labels and self.document.marks_of(label)
        ]:
            reasons.append(f"It does not count these classes: {some_of(new)}.")
        if self.saved.labels and self.saved.pixel_size != work.settings.pixel_size:
            reasons.append("The pixel size has been changed since, so its areas and sizes are the old ones.")
        return reasons


def _renamed(facts: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """What the audit knows of its model, with new names for the classes."""
    if not (model := facts.get("made", {}).get("model")):
        return facts

    def with_new_keys(by_class: dict[str, Any]) -> dict[str, Any]:
        return {names.get(name, name): value for name, value in by_class.items()}

    called = with_new_keys({name: with_new_keys(row) for name, row in model["called"].items()})
    model = model | {
        "called": called,
        "from_points": [names.get(name, name) for name in model["from_points"]],
    }
    return facts | {"made": facts["made"] | {"model": model}}
