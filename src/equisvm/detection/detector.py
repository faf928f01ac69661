"""The detector, for programs."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

from equisvm._threads import libraries_on_one_thread
from equisvm.detection import model_file
from equisvm.detection.data import annotated
from equisvm.detection.detections import Detections
from equisvm.detection.drawing.close_ups import sheet_of_close_ups
from equisvm.detection.model import Model
from equisvm.detection.options import Options
from equisvm.detection.progress import silent
from equisvm.detection.search.job import Job
from equisvm.detection.search.plan import Request
from equisvm.detection.search.results import Results
from equisvm.detection.search.run import Run
from equisvm.detection.search.workers import Threads
from equisvm.errors import EquisvmError, EquisvmWarning, PassedOverWarning
from equisvm.images.bands import Bands, parse_bands
from equisvm.images.image import Image
from equisvm.images.inventory import warnings_of
from equisvm.images.scale import ObjectSize, parse_pixel_size
from equisvm.io.dataset import Dataset
from equisvm.io.pictures import PICTURES, write_picture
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
    fully_labelled : bool
        Every object is labelled, so even ground that looks full of them is background.
    object_size : float or str, optional
        The length of an object that is labelled with a point: pixels, or metres as in ``"4.5m"``. By
        default it is estimated from the images.
    max_rotation : float
        Objects turn up to this many degrees either way from how they were labelled.
    mirror : bool
        An object's mirror image is an object too.
    scale_range : (float, float), optional
        Objects are from low to high times their labelled sizes. By default, a little either way.
    bands : sequence of int or str, optional
        The bands or pages of the images to use, counted from 1, or the names of their channels.
    outlines : bool
        Give each object's outline. The labels must be polygons or masks.
    pixel_size : str, optional
        The side of a pixel, as in ``"0.65um"``, for images that do not hold it.
    method : {"auto", "template", "heatmap", "both"}
        Templates suit rigid objects, and a map of centres on pretrained features suits living ones. By
        default the map is added to the templates unless they do well on held-out objects.
    keep_examples : bool
        Keep small crops of the training images in the model, for ``equisvm inspect --draw``.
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
        fully_labelled: bool = False,
        object_size: float | str | None = None,
        max_rotation: float = 180.0,
        mirror: bool = True,
        scale_range: tuple[float, float] | None = None,
        bands: Bands | None = None,
        outlines: bool = False,
        pixel_size: str | None = None,
        method: str = "auto",
        keep_examples: bool = False,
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
            fully_labelled=fully_labelled,
            object_size=object_size,
            max_rotation=float(max_rotation),
            mirror=mirror,
            scale_range=_factors(scale_range),
            bands=_bands(bands),
            outlines=outlines,
            pixel_size=pixel_size,
            keep_examples=keep_examples,
            seed=seed,
            method=str(method).lower(),
        )
        self._n_jobs = n_jobs
        self._model: Model | None = None
        self._forgotten: list[annotated.Sighting] = []
        self._file_name: str | None = None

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
        progress: Callable[[str, float], None] | None = None,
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
        progress : callable, optional
            Is called with the name of each step, and the share of the work that is done.
        """
        # Training needs scikit-learn, which takes longer to import than a small image does to search.
        from equisvm.detection.training.trainer import Trainer

        trainer = Trainer(self._n_jobs, _regions(region))
        with libraries_on_one_thread():
            trainer.update(_annotated_set(images, boxes, labels), self._options, progress or silent)
            trained = trainer.finish(progress or silent)
        self._model, self._forgotten, self._file_name = trained.model, trained.forgotten, None
        _warn(trained.notes)
        return self

    def draw_forgotten(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> bool:
        """Draw the places that looked like forgotten labels to the last `fit`, and say if there were any."""
        if self._forgotten:
            sheet = sheet_of_close_ups("Forgotten labels?", self._forgotten, self._options.bands)
            with replace(PICTURES, overwrite=overwrite).file(path) as draft:
                write_picture(draft, sheet)
        return bool(self._forgotten)

    def detect(
        self,
        image: Any,
        threshold: float = 0.5,
        *,
        object_size: float | str | None = None,
        region: str | os.PathLike[str] | None = None,
        measure: bool = False,
        pixel_size: str | None = None,
        bands: Bands | None = None,
        project: str | None = None,
        each_depth: bool = False,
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
            ``"4.5m"``. Without it, an image is rescaled by its pixel size, or else by a search.
        region : path, optional
            A file of polygons. Only objects whose centres lie in them are found.
        measure : bool
            Fill in the detections' `measures`.
        pixel_size : str, optional
            The side of a pixel, as in ``"0.65um"``, if the image does not hold it.
        bands : sequence of int or str, optional
            Where the model's bands are in this image, if not as in training.
        project : {"max"}, optional
            Search the projection of a stack's depths, and not each of them.
        each_depth : bool
            Count an object at every depth that shows it, and not only where it is sharpest.
        """
        request = _request(threshold, object_size, region, pixel_size, project, each_depth, measure)
        job = Job(self._reading(bands), request, Threads(self._n_jobs))
        searched = job.run([annotated.as_source(image)])
        if job.faults:
            raise job.faults[0]
        _warn(job.notes)
        return searched[0].found

    def detect_all(
        self,
        images: str | os.PathLike[str] | Iterable[str | os.PathLike[str] | Image],
        output: str | os.PathLike[str] | None = None,
        *,
        threshold: float = 0.5,
        object_size: float | str | None = None,
        region: str | os.PathLike[str] | None = None,
        groups: str | os.PathLike[str] | None = None,
        to: str | None = None,
        counts: str | os.PathLike[str] | None = None,
        candidates: str | os.PathLike[str] | None = None,
        draw: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
        resume: bool = False,
        points: bool = False,
        distinct_photos: bool = False,
        overwrite: bool = False,
        measure: bool = False,
        pixel_size: str | None = None,
        bands: Bands | None = None,
        project: str | None = None,
        each_depth: bool = False,
        progress: Callable[[str, float], None] | None = None,
    ) -> Results:
        """Search images and folders, as ``equisvm detect`` does. The keywords are its options.

        Parameters
        ----------
        images : path, or sequence of paths
            Images and folders. Folders are searched with their subfolders.
        output : path, optional
            The file or folder that the detections are written to.
        progress : callable, optional
            Is called with the name of each step, and the share of it that is done. An exception that it
            raises stops the search, which `resume` can then take up.

        Returns
        -------
        results
            ``results.images`` maps the path of each image to its `Detections`, and ``results.counts`` each
            class to its total. An image that cannot be searched is in neither: ``results.errors`` has an
            `EquisvmError` for each. ``results.passed_over`` says why each other file that may be an image was
            not searched. Where photographs overlap there is no total: ``results.overlapping`` lists them, and
            ``results.counts`` raises an `EquisvmError`. With `groups`, ``results.groups`` has the counts of
            each. All these counts are uncorrected.
        """
        request = _request(threshold, object_size, region, pixel_size, project, each_depth, measure)
        given = [images] if isinstance(images, str | os.PathLike) else images
        paths = [each if isinstance(each, Image) else Path(each) for each in given]
        files = {"output": output, "counts": counts, "candidates": candidates, "draw": draw}
        files |= {"region": region, "groups": groups}
        run = Run(
            self._reading(bands),
            request,
            paths,
            model_name=self._file_name,
            to=to,
            scheduler=scheduler,
            resume=resume,
            points=points,
            distinct_photos=distinct_photos,
            overwrite=overwrite,
            n_jobs=self._n_jobs,
            progress=progress or silent,
            **{name: None if path is None else Path(path) for name, path in files.items()},
        )
        notes: list[str] = []
        results = run.run(notes)
        _warn(notes)
        _warn(warnings_of(results.passed_over), PassedOverWarning)
        return results

    def describe(self) -> dict[str, Any]:
        """The classes, and how they were trained: what ``equisvm inspect MODEL --json`` prints."""
        return model_file.describe(self._trained())

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write one safetensors file, whole or not at all. Every later release opens it.

        Without `overwrite`, it replaces no file but a model that equisvm saved there.
        """
        model_file.save_model(self._trained(), path, overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, n_jobs: int | None = None) -> Self:
        """Read a model file. No code in it is run."""
        detector = cls._of(model_file.load_model(path), n_jobs)
        detector._file_name = Path(path).name
        return detector

    @classmethod
    def _of(cls, model: Model, n_jobs: int | None = None) -> Self:
        detector = cls(**asdict(model.options), n_jobs=n_jobs)
        detector._model = model
        return detector

    def _reading(self, bands: Bands | None) -> Model:
        """The model, taking these bands in place of its own."""
        model, chosen = self._trained(), _bands(bands)
        if chosen is None:
            return model
        if len(chosen) != model.values.channels:
            raise EquisvmError(
                f"--bands names {len(chosen)}, and the model learned from {model.values.channels}. Name "
                "as many."
            )
        return replace(model, values=replace(model.values, bands=chosen, bands_are_pages=True))

    def _trained(self) -> Model:
        if self._model is None:
            raise EquisvmError("this Detector is not trained. Call fit, or use Detector.load.")
        return self._model


def _annotated_set(images: Any, boxes: Any, labels: Any) -> annotated.AnnotatedSet:
    if isinstance(images, Dataset) and boxes is None and labels is None:
        return annotated.from_dataset(images)
    if isinstance(images, Dataset | str | os.PathLike) or boxes is None:
        raise EquisvmError("write fit(read_dataset(path)), or fit(images, boxes) with a list of each.")
    return annotated.from_arrays(images, boxes, labels)


def _names(names: Iterable[str] | None) -> tuple[str, ...]:
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def _bands(bands: Bands | None) -> tuple[int | str, ...] | None:
    return None if bands is None else parse_bands(bands) if isinstance(bands, str) else tuple(bands)


def _request(
    threshold: float,
    size: Any,
    region: Any,
    pixel_size: str | None,
    project: str | None,
    each_depth: bool,
    measure: bool,
) -> Request:
    if project is not None and project.lower() != "max":
        raise EquisvmError(f"--project takes max, not '{project}'.")
    if project and each_depth:
        raise EquisvmError("--project and --each-depth contradict each other. Choose one.")
    scale, depths = parse_pixel_size(pixel_size), "max" if project else "each" if each_depth else "join"
    return Request(threshold, ObjectSize.parse(size), _regions(region), scale, depths, measure)


def _factors(factors: Iterable[float] | None) -> Any:
    return None if factors is None else tuple(map(float, factors))


def _regions(path: str | os.PathLike[str] | None) -> Regions | None:
    return None if path is None else Regions(path)


def _warn(notes: list[str], category: type[Warning] = EquisvmWarning) -> None:
    for note in notes:
        warnings.warn(note, category, stacklevel=3)
