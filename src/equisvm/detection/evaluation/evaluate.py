"""Running a model on labelled images, and judging each class."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.detection.data.annotated import AnnotatedImage, AnnotatedSet, Sighting
from equisvm.detection.data.planes import by_plane
from equisvm.detection.evaluation.confusion import Confusion
from equisvm.detection.evaluation.metrics import Comparison, Metrics, Mistakes
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.matching import boxes_for_points
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.search.job import Job, Searched
from equisvm.errors import EquisvmError
from equisvm.images.image import Image, open_image


@dataclass(frozen=True)
class Evaluation:
    images: list[AnnotatedImage]
    classes: dict[str, Metrics]
    outlines: dict[str, dict[str, float | None]]
    """The mask AP and the error of areas, for the classes whose model and truth both have outlines."""
    confusion: Confusion | None
    """One class has none."""

    @property
    def mean_ap(self) -> float | None:
        known = [metrics.ap for metrics in self.classes.values() if metrics.ap is not None]
        return float(np.mean(known)) if known else None

    def places(self, name: str, mistakes: Mistakes) -> list[Sighting]:
        rows = zip(mistakes.image, mistakes.xyxy, mistakes.scores, strict=True)
        return [Sighting(self.images[image], name, xyxy, score) for image, xyxy, score in rows]

    def describe(self) -> dict[str, Any]:
        classes = {
            name: self._describe_class(metrics) | self.outlines.get(name, {})
            for name, metrics in self.classes.items()
        }
        confusion = self.confusion and self.confusion.describe()
        return {"images": len(self.images), "ap": self.mean_ap, "classes": classes, "confusion": confusion}

    def _describe_class(self, metrics: Metrics) -> dict[str, Any]:
        counts = zip(self.images, metrics.labelled_by_image, metrics.counted_by_image, strict=True)
        figures = ("labelled", "counted", "ap", "precision", "recall", "f1", "count_error", "threshold")
        return {
            **{figure: getattr(metrics, figure) for figure in figures},
            "by_image": [
                {
                    "image": image.name,
                    "labelled": int(true),
                    "counted": int(found),
                    "error": int(found - true),
                }
                for image, true, found in counts
            ],
        }


def evaluate_on(data: AnnotatedSet, job: Job, threshold: float, ignore: tuple[str, ...] = ()) -> Evaluation:
    """`job` should ask for every candidate, since AP takes them all. `threshold` is for the other figures.

    Images that cannot be read are left out, and their faults are the job's.
    """
    model = job.model
    data.check_known(ignore)
    names = [name for name in model.classes if name in data.classes and name not in ignore]
    if not names:
        raise EquisvmError(
            f"the model finds {', '.join(model.classes)}, and the data labels none of these. "
            f"Its classes are: {', '.join(data.classes) or 'none'}."
        )
    planes = by_plane(data, model.values.axes_of, job.notes).images
    searched = job.run([image.source for image in planes])
    if not searched:
        raise job.faults[0] if job.faults else EquisvmError("the data has no labelled image.")
    labels_of = {_key(open_image(image.source)): image for image in planes}
    images = [labels_of[_key(each.image)] for each in searched]
    classes, outlines, pairs = {}, {}, list(zip(images, searched, strict=True))
    ignore += model.options.ignore
    for name in names:
        comparisons = [_compare([name], ignore, model.summaries[name].length, *pair)[0] for pair in pairs]
        classes[name] = Metrics([replace(each, outlines=None) for each in comparisons], threshold)
        drawn = (
            mark.polygon is not None for image in images for mark in image.annotations if mark.label == name
        )
        if model.options.outlines and any(drawn):
            by_mask = Metrics(comparisons, threshold)
            outlines[name] = {"mask_ap": by_mask.ap, "area_error": by_mask.area_error(comparisons)}
    confusion = Confusion(names, np.zeros((len(names) + 1, len(names) + 1), int))
    for image, each in pairs:
        counted = each.found[(each.found.scores >= threshold) & np.isin(each.found.labels, names)]
        blind, labelled = _compare(names, ignore, model.typical_length, image, replace(each, found=counted))
        confusion.add(blind, counted.labels.tolist(), labelled)
    return Evaluation(images, classes, outlines, confusion if len(names) > 1 else None)


def _key(image: Image) -> object:
    return image.identity, image.shown


def _compare(
    names: list[str], ignore: tuple[str, ...], length: float, image: AnnotatedImage, searched: Searched
) -> tuple[Comparison, list[str]]:
    """The detections and the objects of some classes, and the class of each object."""
    found = searched.found[np.isin(searched.found.labels, names)]
    shapes = [mark for mark in image.annotations if mark.label in (*names, *ignore)]
    points = [mark for mark in image.points if mark.label in (*names, *ignore)]
    places = np.reshape([(point.x, point.y) for point in points], (-1, 2))
    xyxy = np.reshape([shape.xyxy for shape in shapes], (-1, 4))
    xyxy = np.vstack([xyxy, boxes_for_points(places, found.xyxy, length / searched.plans[0].zoom)])
    wanted = np.array([mark.label in names and not mark.ignore for mark in shapes + points], dtype=bool)
    wanted &= coverage.covered(searched.plans[0].regions, centres(xyxy))
    true = [shape.outline() for shape in shapes] + list(boxes.upright_corners(xyxy[len(shapes) :]))
    outlines = None if found.outlines is None else (found.outlines, list(compress(true, wanted)))
    comparison = Comparison(
        found.xyxy, found.scores, xyxy[wanted], xyxy[~wanted], outlines, found.class_scores
    )
    return comparison, [mark.label for mark in compress(shapes + points, wanted)]
