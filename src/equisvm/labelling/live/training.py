"""Keeping the trainer up with the marks. It learns quickly after a change, and finishes in a pause."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from equisvm.detection.config import QuickLearning
from equisvm.detection.data.annotated import AnnotatedImage, AnnotatedSet
from equisvm.detection.model import Model
from equisvm.detection.options import Options
from equisvm.detection.progress import Progress
from equisvm.detection.stages.outline import Outliner, fit_outliner
from equisvm.detection.training.trainer import Trained, Trainer
from equisvm.errors import EquisvmError
from equisvm.features.backbone import NAME, load_backbone
from equisvm.features.resnet import ResNet
from equisvm.images.series import Plane
from equisvm.io.dataset import Annotation, Point
from equisvm.io.formats.page_labels import known_ground
from equisvm.labelling.folder import Folder, Listing
from equisvm.labelling.record.document import Document
from equisvm.labelling.record.marks import shape_of
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import SavedModel
from equisvm.labelling.results.models import Models

_NO_NETWORK = (
    "The pretrained network could not be downloaded, so plants and other objects that are told by their "
    "texture are found less well. Start this once with the internet to fetch it."
)


class _Overtaken(Exception):
    """The marks have changed, and somebody is waiting for a model that knows the new ones."""


class _Basis(NamedTuple):
    """All that the model depends on."""

    labels: str
    network: ResNet | None
    saved: tuple[int, str] | None
    """The number and the hash of a model that serves as it is."""


class LiveTraining:
    def __init__(self, record: Record, folder: Folder, models: Models) -> None:
        self._record, self._folder, self._models = record, folder, models
        self._network: ResNet | None = None
        self._trainer = Trainer(network=lambda: None)
        self._seen: tuple[ResNet | None, Listing] = None, Listing()
        """What the trainer has read and described its images with."""
        self._followed = _Basis("", None, None)
        self._trained: Trained | None = None
        self._outliner: tuple[Outliner | None, int] = None, 0
        """And the number of outlines that it has learned from."""
        self._has_outlines = False
        self._rounds_owed = self._waiting = 0
        self._lock, self._finishing, self._fetching = threading.RLock(), threading.Lock(), threading.Lock()
        self._step = "training", 0.0
        self.model: Model | None = None
        """As far as it has been trained."""
        self.version = 0
        """It grows when outlines or classes have been learned aside."""
        self.fault: EquisvmError | None = None
        self.notes: list[str] = []

    def fetch_network(self) -> None:
        with self._fetching:
            try:
                self._network = load_backbone(NAME).compact
            except EquisvmError:
                self.notes.append(_NO_NETWORK)

    def follow(self) -> bool:
        """Learn quickly from what has changed, and say whether anything has."""
        with self._lock:
            document, listing, saved = self._record.document, self._folder.listing, self._ready()
            if (now := self._basis(document, saved)) == self._followed:
                return False
            self._followed, self._trained, self.fault = now, None, None
            try:
                self.model = self._models.load(saved) if saved else self._learned(document, listing)
            except EquisvmError as fault:
                self.model, self.fault = None, fault
            return True

    def learn_more(self) -> bool:
        """Another quick round, while no area is done and so nothing can be trained to the end."""
        with self._lock:
            if not (self._is_unfinished and self._rounds_owed) or self._trainer.has_background:
                return False
            self._rounds_owed -= 1
            self.model = self._outlining(self._trainer.learn_quickly())
            return True

    def learn_outlines(self) -> bool:
        """From two, and whenever their number has doubled. It takes seconds, and leaves the page free."""
        with self._lock:
            is_learning = not (self._trained or self.fault or self._followed.saved)
            data = self._trainer.most_outlined() if is_learning else None
        least = 1 if self.lacks_outliner else 2 * (self._outliner[1] or 1)
        if data is None or (count := int(data.objects.outlined.sum())) < least:
            return False
        self._outliner = fit_outliner(data), count
        with self._lock:
            if self._is_unfinished:
                self._show(self._outlining(self._trainer.learn_quickly()))
        return True

    def learn_classes(self) -> bool:
        """It takes a second or two, and leaves the page free."""
        with self._lock:
            trainer = self._trainer.owing_classes() if self._is_unfinished else None
            if trainer is None:
                return False
            twin = trainer.twin()
        twin.learn_classes()
        with self._lock:
            before = trainer.finder
            trainer.take_classes_from(twin)
            if self._is_unfinished and self.model and before and (after := trainer.finder):
                finders = (
                    replace(each, classifier=after.classifier)
                    if each.classifier is before.classifier
                    else each
                    for each in self.model.finders
                )
                self._show(replace(self.model, finders=tuple(finders)))
        return True

    @property
    def lacks_outliner(self) -> bool:
        """Whether outlines have been drawn, and the model cannot give any yet."""
        if not (self._is_unfinished and self._has_outlines and self.model):
            return False
        return self._outliner[0] is None and not any(finder.outliner for finder in self.model.finders)

    @property
    def can_finish(self) -> bool:
        return self._is_unfinished and self._trainer.has_background

    def finish_behind(self, progress: Progress) -> None:
        """Gives way to anyone who waits for a model of later marks."""
        labels = self._followed.labels

        def giving_way(step: str, share: float) -> None:
            progress(step, share)
            if self._waiting and self._folder.digest(self._record.document) != labels:
                raise _Overtaken

        with self._finishing, suppress(_Overtaken, EquisvmError):
            self._finish(giving_way)

    def saved(self, progress: Progress) -> SavedModel | None:
        """The model that is making the proposals, if it is a saved one."""
        if self._record.work.settings.model is not None:
            return self._ready()
        with self._turn_at(self._fetching, progress):
            return self._ready()

    def finished(self, progress: Progress) -> tuple[Trained, str]:
        """The model that has been making the proposals, trained to the end, and the digest of its marks."""
        with self._turn_at(self._fetching, progress), self._turn_at(self._finishing, progress):
            return self._finish(progress)

    @property
    def _is_unfinished(self) -> bool:
        return bool(self.model and not (self._trained or self.fault or self._followed.saved))

    def _ready(self) -> SavedModel | None:
        """One that was not chosen is trained anew if it cannot be read, or could now have the network."""
        saved = self._models.ready()
        if saved is None or self._record.work.settings.model is not None:
            return saved
        with suppress(EquisvmError):
            if not (self._models.load(saved).lacks_network and self._network):
                return saved
        return None

    def _basis(self, document: Document, saved: SavedModel | None) -> _Basis:
        if saved:
            return _Basis("", None, (saved.number, saved.sha256))
        return _Basis(self._folder.digest(document), self._network, None)

    def _learned(self, document: Document, listing: Listing) -> Model | None:
        network, (known_network, known) = self._network, self._seen
        # The trainer keeps pixels by the names of their images.
        if network is not known_network or (
            listing is not known
            and any(listing.usable.get(key) != each for key, each in known.usable.items())
        ):
            self._trainer, self._outliner = Trainer(network=lambda: network), (None, 0)
        self._seen, self._rounds_owed = (network, listing), QuickLearning.ROUNDS
        data = labelled_set(listing, document)
        self._trainer.update(data, options := _options(data, document))
        self._has_outlines = options.outlines and self._trainer.most_outlined() is not None
        return self._outlining(self._trainer.learn_quickly())

    def _show(self, model: Model | None) -> None:
        self.model, self.version = model, self.version + 1

    def _outlining(self, model: Model | None) -> Model | None:
        return model and _with_outliner(model, self._outliner[0])

    def _finish(self, progress: Progress) -> tuple[Trained, str]:
        """A twin does it, so that proposals go on. It then takes over, and learns what changed meanwhile."""
        with self._lock:
            self.follow()
            if self.fault or self._followed.saved:
                raise self.fault or EquisvmError("The model was changed meanwhile. Try again.")
            if self._trained:
                return self._trained, self._followed.labels
            twin, followed, seen = self._trainer.twin(), self._followed, self._seen

        def noting(step: str, share: float) -> None:
            self._step = step, share
            progress(step, share)

        try:
            trained = twin.finish(noting)
        except EquisvmError as fault:
            with self._lock:
                self.fault = fault if followed == self._followed else self.fault
            raise
        with self._lock:
            self._trainer, self._followed, self._seen = twin, followed, seen
            self._trained, self.model = trained, trained.model
            self.follow()
        return trained, followed.labels

    @contextmanager
    def _turn_at(self, lock: threading.Lock, progress: Progress) -> Iterator[None]:
        """The wait shows the progress of the work behind, and can be cancelled."""
        self._waiting += 1
        try:
            while not lock.acquire(timeout=0.1):
                progress(*self._step)
        finally:
            self._waiting -= 1
        try:
            yield
        finally:
            lock.release()


def labelled_set(listing: Listing, document: Document) -> AnnotatedSet:
    """What `equisvm train` reads from the record, but with the identities of the classes for their names."""
    labelled, sizes = [], document.work.sizes
    for pictures in listing.files.values():
        shapes, done = list[Annotation | Point](), {}
        for picture in pictures:
            if entries := document.of(picture.id):
                shapes += [replace(shape_of(mark), plane=picture.plane) for mark in entries.marks.items]
                done[picture.plane or Plane()] = known_ground(
                    entries.done, entries.rejected_boxes.tolist(), picture.width, picture.height
                )
        boxed = tuple(shape for shape in shapes if isinstance(shape, Annotation))
        points = tuple(
            replace(each, size=sizes.get(each.label)) for each in shapes if isinstance(each, Point)
        )
        if done:
            labelled.append(
                AnnotatedImage(pictures[0].name, pictures[0].file, boxed, points, done_by_plane=done)
            )
    return AnnotatedSet(tuple(labelled), tuple(document.work.names))


def _options(data: AnnotatedSet, document: Document) -> Options:
    """The model gives the shapes that were drawn. Only the heatmap can learn between two clicks."""
    shapes = [shape for image in data.images for shape in image.annotations if not shape.ignore]
    turned = sum(shape.oriented is not None for shape in shapes)
    return Options(
        bands=document.work.settings.bands,
        outlines=any(shape.polygon is not None and shape.oriented is None for shape in shapes),
        oriented=2 * turned > len(shapes) + sum(len(image.points) for image in data.images),
        method="both",
    )


def _with_outliner(model: Model, outliner: Outliner | None) -> Model:
    if outliner is None or not model.options.outlines:
        return model
    finders = (
        each if each.from_points else replace(each, outliner=each.outliner or outliner)
        for each in model.finders
    )
    return replace(model, finders=tuple(finders))
