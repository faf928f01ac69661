"""Running a model on labelled images, and judging each class."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.detection.data.annotated import AnnotatedImage, AnnotatedSet, Sighting
from equisvm.detection.evaluation.metrics import Comparison, Metrics, Mistakes
from equisvm.detection.geometry import coverage
from equisvm.detection.geometry.matching import boxes_for_points
from equisvm.detection.geometry.similarities import centres
from equisvm.detection.search.job import Job, Searched
from equisvm.errors import EquisvmError


@dataclass(frozen=True)
class Evaluation:
    images: list[AnnotatedImage]
    classes: dict[str, Metrics]
    outlines: dict[str, dict[str, float | None]]
    """The mask AP and the error of areas, for the classes whose model and truth both have outlines."""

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
        return {"images": len(self.images), "ap": self.mean_ap, "classes": classes}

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
    searched = job.run([image.source for image in data.images])
    if not searched:
        raise job.faults[0] if job.faults else EquisvmError("the data has no labelled image.")
    labels_of = {id(image.source): image for image in data.images}
    images = [labels_of[id(each.plan.source)] for each in searched]
    classes, outlines = {}, {}
    for name in names:
        length = model.classes[name].typical_length
        pairs = zip(images, searched, strict=True)
        comparisons = [_compare(name, ignore + model.options.ignore, length, *pair) for pair in pairs]
        classes[name] = Metrics([replace(each, outlines=None) for each in comparisons], threshold)
        drawn = (
            mark.polygon is not None for image in images for mark in image.annotations if mark.label == name
        )
        if model.options.outlines and any(drawn):
            by_mask = Metrics(comparisons, threshold)
            outlines[name] = {"mask_ap": by_mask.ap, "area_error": by_mask.area_error(comparisons)}
    return Evaluation(images, classes, outlines)


def _compare(
    name: str, ignore: tuple[str, ...], length: float, image: AnnotatedImage, searched: Searched
) -> Comparison:
    own = searched.found.labels == name
    found = searched.found.xyxy[own]
    shapes = [mark for mark in image.annotations if mark.label in (name, *ignore)]
    points = [mark for mark in image.points if mark.label in (name, *ignore)]
    places = np.reshape([(point.x, point.y) for point in points], (-1, 2))
    xyxy = np.reshape([shape.xyxy for shape in shapes], (-1, 4))
    xyxy = np.vstack([xyxy, boxes_for_points(places, found, length / searched.plan.zoom)])
    wanted = np.array([mark.label == name and not mark.ignore for mark in shapes + points], dtype=bool)
    wanted &= coverage.covered(searched.plan.regions, centres(xyxy))
    true = [shape.outline() for shape in shapes] + list(boxes.upright_corners(xyxy[len(shapes) :]))
    ours = searched.found[own].outlines
    outlines = None if ours is None else (ours, list(compress(true, wanted)))
    return Comparison(found, searched.found.scores[own], xyxy[wanted], xyxy[~wanted], outlines)
