"""The detector, for programs."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any, Self

from equisvm.detection import labelled, model_file
from equisvm.detection.detections import Detections
from equisvm.detection.model import Model
from equisvm.detection.options import Options
from equisvm.detection.search.job import Job
from equisvm.detection.search.plan import Request
from equisvm.detection.search.workers import Threads
from equisvm.detection.sizes import ObjectSize
from equisvm.errors import EquisvmError
from equisvm.io.dataset import Dataset
from equisvm.io.regions import Regions


class Detector:
    """Finds objects at any angle, having learned them from a few labelled images.

    The keywords are the options of ``equisvm train``. The window and the scales come from the labels.

    Parameters
    ----------
    classes : sequence of str, optional
        The classes to find. The others are background. By default, all that have objects.
    ignore : sequence of str
        Classes whose objects are neither examples nor background.
    scan_only : bool
        Use the scan alone, which knows no angle.
    oriented : bool
        Give rotated boxes too, even if the labels were upright.
    backbone : str, optional
        ``"resnet18"``, or a folder with its weights: pretrained features beside the usual ones.
    partly_labelled : bool
        Only some of the objects are labelled, so what looks like one is not taken for background.
    object_size : float or str, optional
        The length of an object that is labelled with a point: pixels, or metres as in ``"4.5m"``.
    max_rotation : float
        Objects turn up to this many degrees either way from how they were labelled.
    mirror : bool
        An object's mirror image is an object too.
    scale_range : (float, float), optional
        Objects are from low to high times their labelled sizes. By default, a little either way.
    bands : sequence of int, optional
        The bands or pages of the images to use, counted from 1.
    seed : int
        The same seed gives the same model, whatever the number of threads.
    n_jobs : int, optional
        The number of threads. By default, one for each core.
    """

    def __init__(
        self,
        *,
        classes: Sequence[str] | None = None,
        ignore: Sequence[str] = (),
        scan_only: bool = False,
        oriented: bool = False,
        backbone: str | os.PathLike[str] | None = None,
        partly_labelled: bool = False,
        object_size: float | str | None = None,
        max_rotation: float = 180.0,
        mirror: bool = True,
        scale_range: tuple[float, float] | None = None,
        bands: Sequence[int] | None = None,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._options = Options(
            classes=_names(classes),
            ignore=_names(ignore),
            scan_only=scan_only,
            oriented=oriented,
            backbone=None if backbone is None else os.fspath(backbone),
            partly_labelled=partly_labelled,
            object_size=object_size,
            max_rotation=float(max_rotation),
            mirror=mirror,
            scale_range=_factors(scale_range),
            bands=None if bands is None else tuple(bands),
            seed=seed,
        )
        self._n_jobs = n_jobs
        self._model: Model | None = None

    @property
    def classes_(self) -> tuple[str, ...]:
        """The classes that the trained detector finds."""
        return tuple(self._trained().classes)

    def fit(
        self,
        images: Dataset | Sequence[Any],
        boxes: Sequence[Any] | None = None,
        labels: Sequence[Sequence[str]] | None = None,
        *,
        region: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Learn from a data set, or from images and their boxes.

        Odd boxes and places that look like forgotten labels are reported as warnings.

        Parameters
        ----------
        images : data set, or sequence of paths or arrays
            What `read_dataset` gives, or the images: grey (height, width), or (height, width,
            channels) with colour as RGB.
        boxes : sequence of arrays, optional
            For each image, its objects: upright boxes (n, 4), oriented boxes (n, 5), points (n, 2), or
            a list of polygons (k, 2). An image without any is background.
        labels : sequence of sequences of str, optional
            For each image, the class of each object. By default all are ``"object"``.
        region : path, optional
            A file of polygons that says which part of the images was labelled.
        """
        # Training needs scikit-learn, which takes longer to import than a small image does to search.
        from equisvm.detection.training.fitting import Training

        training = Training(self._options, self._n_jobs)
        self._model = training.run(_labelled_set(images, boxes, labels), _regions(region))
        _warn(training.notes + ([training.forgotten_note()] if training.forgotten else []))
        return self

    def detect(
        self,
        image: Any,
        threshold: float = 0.5,
        *,
        object_size: float | str | None = None,
        region: str | os.PathLike[str] | None = None,
    ) -> Detections:
        """Find the objects in one image, of any size.

        Parameters
        ----------
        image : path or array
            An array is grey (height, width), or (height, width, channels) with colour as RGB.
        threshold : float
            The least score, from 0 to 1. At 0 every candidate is given.
        object_size : float or str, optional
            How long a typical object is in this image, if not as in training: pixels, or metres as in
            ``"4.5m"``. A georeferenced raster is rescaled without it.
        region : path, optional
            A file of polygons. Only objects whose centres lie in them are found.
        """
        request = Request(threshold, ObjectSize.parse(object_size), _regions(region))
        job = Job(self._trained(), request, Threads(self._n_jobs))
        searched = job.run([labelled.as_source(image)])
        if job.faults:
            raise job.faults[0]
        _warn(job.notes)
        return searched[0].found

    def describe(self) -> dict[str, Any]:
        """The classes, and how they were trained: what ``equisvm inspect MODEL --json`` prints."""
        return model_file.describe(self._trained())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, whole or not at all. Every later release opens it."""
        model_file.save_model(self._trained(), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, n_jobs: int | None = None) -> Self:
        """Read a model file. No code in it is run."""
        model = model_file.load_model(path)
        detector = cls(**asdict(model.options), n_jobs=n_jobs)
        detector._model = model
        return detector

    def _trained(self) -> Model:
        if self._model is None:
            raise EquisvmError("this Detector is not trained. Call fit, or use Detector.load.")
        return self._model


def _labelled_set(images: Any, boxes: Any, labels: Any) -> labelled.LabelledSet:
    if isinstance(images, Dataset) and boxes is None and labels is None:
        return labelled.from_dataset(images)
    if isinstance(images, Dataset | str | os.PathLike) or boxes is None:
        raise EquisvmError("write fit(read_dataset(path)), or fit(images, boxes) with a list of each.")
    return labelled.from_arrays(images, boxes, labels)


def _names(names: Iterable[str] | None) -> tuple[str, ...]:
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def _factors(factors: Iterable[float] | None) -> Any:
    return None if factors is None else tuple(map(float, factors))


def _regions(path: str | os.PathLike[str] | None) -> Regions | None:
    return None if path is None else Regions(path)


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)
