"""Keeping the trainer up with the labels. It learns quickly after a change, and finishes in a pause."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from equisvm.detection.config import QuickLearning
from equisvm.detection.data.annotated import AnnotatedImage, AnnotatedSet
from equisvm.detection.model import Model
from equisvm.detection.options import Options
from equisvm.detection.progress import Progress
from equisvm.detection.training.trainer import Trained, Trainer
from equisvm.errors import EquisvmError
from equisvm.features.backbone import NAME, load_backbone
from equisvm.features.resnet import ResNet
from equisvm.images.bands import Bands
from equisvm.images.series import Plane
from equisvm.io.dataset import Annotation, Point
from equisvm.io.formats.page_labels import known_ground
from equisvm.labelling.entries import Document, shapes_of
from equisvm.labelling.folder import Picture, by_file
from equisvm.labelling.labels import Labels

_NO_NETWORK = (
    "The pretrained network could not be downloaded, so plants and other objects that are told by their "
    "texture are found less well. Start this once with the internet to fetch it."
)


class _Overtaken(Exception):
    """The labels have changed, and somebody is waiting for a model that knows the new ones."""


class LiveTraining:
    def __init__(self, images: list[Picture], labels: Labels, bands: Bands | None) -> None:
        self._images, self._labels, self._bands = images, labels, bands
        self._network: ResNet | None = None
        self._trainer = Trainer(network=lambda: None)
        self._followed: tuple[int, ResNet | None] = -1, None
        self._fault: EquisvmError | None = None
        self._trained: Trained | None = None
        self._rounds_owed = self._waiting = 0
        self._lock, self._finishing, self._fetching = threading.RLock(), threading.Lock(), threading.Lock()
        self._step = "training", 0.0
        self.model: Model | None = None
        """As far as it has been trained."""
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
            if (now := self._now()) == self._followed:
                return False
            if now[1] is not self._followed[1]:
                self._trainer = Trainer(network=lambda: now[1])
            self._followed, self._trained, self._fault = now, None, None
            data = labelled_set(self._images, self._labels.document)
            try:
                self._trainer.update(data, _options(data, self._bands))
                self.model = self._trainer.learn_quickly()
            except EquisvmError as fault:
                self.model, self._fault = None, fault
            self._rounds_owed = QuickLearning.ROUNDS
            return True

    def learn_more(self) -> bool:
        """Another quick round, while no area is done and so nothing can be trained to the end."""
        with self._lock:
            if not (self.model and self._rounds_owed) or self._trainer.has_background or self._trained:
                return False
            self._rounds_owed -= 1
            self.model = self._trainer.learn_quickly()
            return True

    @property
    def can_finish(self) -> bool:
        return bool(self.model and not (self._trained or self._fault) and self._trainer.has_background)

    def finish_behind(self, progress: Progress) -> None:
        """Gives way to anyone who waits for a model of later labels."""
        labels = self._now()

        def giving_way(step: str, share: float) -> None:
            progress(step, share)
            if self._waiting and self._now() != labels:
                raise _Overtaken

        with self._finishing, suppress(_Overtaken, EquisvmError):
            self._finish(giving_way)

    def finished(self, progress: Progress) -> Trained:
        """The model that has been making the proposals, trained to the end."""
        with self._turn_at(self._fetching, progress), self._turn_at(self._finishing, progress):
            return self._finish(progress)

    def _finish(self, progress: Progress) -> Trained:
        """A twin does it, so that proposals go on. It then takes over, and learns what changed meanwhile."""
        with self._lock:
            self.follow()
            if self._fault:
                raise self._fault
            if self._trained:
                return self._trained
            twin, followed = self._trainer.twin(), self._followed

        def noting(step: str, share: float) -> None:
            self._step = step, share
            progress(step, share)

        try:
            trained = twin.finish(noting)
        except EquisvmError as fault:
            with self._lock:
                self._fault = fault if followed == self._followed else self._fault
            raise
        with self._lock:
            self._trainer, self._followed = twin, followed
            self._trained, self.model = trained, trained.model
            self.follow()
        return trained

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

    def _now(self) -> tuple[int, ResNet | None]:
        return self._labels.revision, self._network


def labelled_set(images: list[Picture], document: Document) -> AnnotatedSet:
    """What `equisvm train` reads from the labels' file."""
    labelled = []
    for pictures in by_file([image for image in images if not image.fault]):
        shapes, done = list[Annotation | Point](), {}
        for picture in pictures:
            entries = document.images.get(picture.name)
            if entries and (entries.marks or entries.done or entries.rejected):
                shapes += [replace(shapes_of(mark)[0], plane=picture.plane) for mark in entries.marks]
                rejected = [each.box for each in entries.rejected]
                done[picture.plane or Plane()] = known_ground(
                    entries.done, rejected, picture.width, picture.height
                )
        boxed = tuple(shape for shape in shapes if isinstance(shape, Annotation))
        points = tuple(
            replace(shape, size=document.sizes.get(shape.label))
            for shape in shapes
            if isinstance(shape, Point)
        )
        if done:
            labelled.append(
                AnnotatedImage(pictures[0].file_name, pictures[0].file, boxed, points, done_by_plane=done)
            )
    return AnnotatedSet(tuple(labelled), tuple(document.classes))


def _options(data: AnnotatedSet, bands: Bands | None) -> Options:
    """The model gives the shapes that were drawn. Only the heatmap can learn between two clicks."""
    shapes = [shape for image in data.images for shape in image.annotations if not shape.ignore]
    turned = sum(shape.oriented is not None for shape in shapes)
    return Options(
        bands=None if bands is None else tuple(bands),
        outlines=any(shape.polygon is not None and shape.oriented is None for shape in shapes),
        oriented=2 * turned > len(shapes) + sum(len(image.points) for image in data.images),
        method="both",
    )
