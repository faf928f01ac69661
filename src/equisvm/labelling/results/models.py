"""The saved models. In memory a model has the identities of its classes, so a new name changes nothing."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cachetools import LRUCache

from equisvm.detection import model_file
from equisvm.detection.model import Model
from equisvm.detection.search.outputs import provenance
from equisvm.detection.training.trainer import Trained
from equisvm.errors import EquisvmError
from equisvm.images.scale import parse_pixel_size
from equisvm.labelling.folder import Folder
from equisvm.labelling.notes import from_folder, plain, with_places
from equisvm.labelling.record.marks import BOX, OUTLINE, POINT
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import Note, Place, Run, SavedModel, Work, next_number, numbered, with_item
from equisvm.labelling.results.shelf import Shelf

LATEST = "model.safetensors"
_MOST_PLACES = 30
_UNSAID = re.compile("forgotten labels|the border cuts")
"""Of training's notes, the one is said in other words, and the other needs no answer."""


class Models:
    def __init__(self, record: Record, folder: Folder, shelf: Shelf) -> None:
        self._record, self._folder, self._shelf = record, folder, shelf
        self._loaded: LRUCache[str, Model] = LRUCache(2)

    def ready(self) -> SavedModel | None:
        """The one that was chosen, or else one that has learned from the marks as they are now."""
        document = self._record.document
        if chosen := numbered(document.work.models, document.work.settings.model):
            return chosen
        digest = self._folder.digest(document)
        fitting = (each for each in reversed(document.work.models) if each.labels == digest)
        return next((each for each in fitting if self._shelf.sha256(each.path) == each.sha256), None)

    def load(self, saved: SavedModel) -> Model:
        if self._shelf.sha256(saved.path) != saved.sha256:
            raise EquisvmError(
                f"The file of model {saved.number} is gone or has changed. Choose another model."
            )
        if (model := self._loaded.get(saved.sha256)) is None:
            model = _relabelled(model_file.load_model(self._shelf.path(saved.path)), saved.classes.get)
            self._loaded[saved.sha256] = model
        return model

    def for_this_folder(self, model: Model) -> Model:
        """One that has learned here has seen pixels of the stated size. Another reads the chosen channels."""
        settings = self._record.work.settings
        chosen = numbered(self._record.work.models, settings.model)
        if chosen is None or chosen.opened_from is None:
            stated = parse_pixel_size(settings.pixel_size)
            return replace(model, metres_per_pixel=stated) if stated else model
        if (
            settings.bands
            and settings.bands != model.values.bands
            and len(settings.bands) == model.values.channels
        ):
            return replace(model, values=replace(model.values, bands=settings.bands, bands_are_pages=True))
        return model

    def keep(self, trained: Trained, labels: str) -> SavedModel:
        """`labels` is the digest of what it has learned from."""
        work = self._record.work
        names, number = work.distinct_names(trained.model.classes), next_number(work.models)
        self._shelf.vacate(LATEST)
        model_file.save_model(self.named(self.for_this_folder(trained.model)), self._shelf.path(LATEST))
        saved = self._described(trained.model, LATEST, names, number).but(
            labels=labels, notes=self._notes(trained)
        )
        self._record.change_work(lambda work: work.but(models=with_item(work.models, saved)))
        self._loaded[saved.sha256] = trained.model
        return saved

    def open(self, path: Path, name: str) -> SavedModel:
        """Use a model from elsewhere as it is. A copy goes with the folder."""
        model, work = model_file.load_model(path), self._record.work
        content = path.read_bytes()
        with model_file.MODEL.file(self._shelf.path(copy := self._shelf.unused(f"opened/{LATEST}"))) as draft:
            draft.write_bytes(content)
        if known := next((each for each in work.models if self._is_twin(each, copy)), None):
            self._shelf.path(copy).unlink()
        saved = known or self._adopted(model, copy, opened_from=name)
        self._record.change_work(lambda work: work.with_settings(model=saved.number))
        return saved

    def adopt_latest(self) -> None:
        """A model that the record does not know, since an earlier release or another program saved it."""
        work, sha256 = self._record.work, self._shelf.sha256(LATEST)
        if sha256 and not any(each.sha256 == sha256 for each in work.models):
            self._adopted(model_file.load_model(self._shelf.path(LATEST)), LATEST, opened_from=None)

    def as_file(self, number: int) -> bytes:
        """With the names that its classes have now."""
        if (saved := numbered(self._record.work.models, number)) is None:
            raise EquisvmError(f"There is no model {number}.")
        model = self.load(saved)
        if saved.opened_from is None and (stated := parse_pixel_size(self._record.work.settings.pixel_size)):
            model = replace(model, metres_per_pixel=stated)
        return model_file.to_bytes(self.named(model))

    def provenance(self, run: Run) -> dict[str, Any]:
        """What a report should know of how a run's detections were made, as far as that is known."""
        if run.version is None or (saved := numbered(self._record.work.models, run.model)) is None:
            return {}
        try:
            made = provenance(self.named(self.load(saved)), saved.opened_from or f"number {saved.number}")
        except EquisvmError:
            return {}
        model = made["model"] | {"sha256": saved.sha256, "classes": list(self._record.work.names.values())}
        warnings = list(map(plain, made["warnings"]))
        return {"model": model, "warnings": warnings, "version": run.version, "date": run.time[:10]}

    def named(self, model: Model) -> Model:
        return _relabelled(model, self._record.work.distinct_names(model.classes).get)

    def _is_twin(self, saved: SavedModel, name: str) -> bool:
        return saved.sha256 == self._shelf.sha256(name) == self._shelf.sha256(saved.path)

    def _adopted(self, model: Model, path: str, opened_from: str | None) -> SavedModel:
        before = self._record.work
        labels = before.with_classes(model.classes)[1]
        own = _relabelled(model, labels.get)
        names = {label: name for name, label in labels.items()}
        saved = self._described(own, path, names, next_number(before.models))
        shaped = OUTLINE if model.options.outlines else BOX
        kinds = {label: POINT if own.finder_of(label).from_points else shaped for label in names}
        saved = saved.but(opened_from=opened_from, kinds=kinds)
        sizes = {label: own.summaries[label].length for label in names if kinds[label] == POINT}
        settings = {"bands": model.options.bands} if self._suits(model) and not before.settings.bands else {}

        def with_model(work: Work) -> Work:
            work = work.with_classes(model.classes)[0].with_settings(**settings)
            classes = tuple(each.but(size=each.size or sizes.get(each.id) or None) for each in work.classes)
            return work.but(classes=classes, models=with_item(work.models, saved))

        self._record.change_work(with_model, by_user=opened_from is not None)
        return saved

    def _suits(self, model: Model) -> bool:
        """Whether the images have the channels that it names."""
        try:
            self._folder.check_bands(model.options.bands)
        except EquisvmError:
            return False
        return True

    def _described(self, model: Model, path: str, names: Mapping[str, str], number: int) -> SavedModel:
        return SavedModel(
            number=number,
            path=path,
            classes={name: label for label, name in names.items()},
            sha256=self._shelf.sha256(path) or "",
            marks=sum(summary.objects for summary in model.summaries.values()),
            notes=tuple(with_places(warning, ()) for warning in model.warnings()),
        )

    def _notes(self, trained: Trained) -> tuple[Note, ...]:
        pictures = self._folder.listing.usable.values()
        notes = [
            with_places(from_folder(text, self._record.home.images), pictures)
            for text in trained.notes
            if not _UNSAID.search(text)
        ]
        by_title = {picture.title: picture.id for picture in pictures}
        places = [
            Place(image=by_title[each.image.name], box=each.xyxy.round(1).tolist())
            for each in trained.forgotten[:_MOST_PLACES]
            if each.image.name in by_title
        ]
        text = "These places are in finished areas, have no mark, and look like objects. Were they forgotten?"
        return (*notes, *[Note(text=text, places=tuple(places))] * bool(places))


def _relabelled(model: Model, new: Callable[[str], str | None]) -> Model:
    def of(label: str) -> str:
        return new(label) or label

    summaries = {
        of(label): replace(
            each, called=each.called and {of(key): count for key, count in each.called.items()}
        )
        for label, each in model.summaries.items()
    }
    finders = tuple(replace(each, classes=tuple(map(of, each.classes))) for each in model.finders)
    known = tuple(filter(None, map(new, model.known_classes)))
    return replace(model, finders=finders, summaries=summaries, known_classes=known)
