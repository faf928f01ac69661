"""What held-out objects say of a model: its estimate, and whether it needs the heatmap."""

from dataclasses import replace

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Verdict
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.model import Summary
from equisvm.detection.stages.calibrate import HeldOut
from equisvm.detection.table import best_first

_NO_BACKGROUND = (
    "its boxes fill the images and leave next to no background, so the model cannot learn what is not an "
    "object, and nothing can be said of its precision. Draw a box around each object, or add images "
    "without any."
)
_FOUND_NONE = (
    "the model found none of its few objects when they were held out, so it will find little. Check the "
    "labels with equisvm inspect --draw, and label more."
)


def judged(
    data: TrainingSet, figures: Summary, counted: HeldOut | None, objects: float, partly: bool
) -> tuple[Summary, list[str]]:
    """The figures with the estimate, and warnings. `counted` are the held-out detections that count."""
    area = sum(pyramid.width * pyramid.height for pyramid in data.pyramids)
    boxed = data.objects.xyxy[~data.objects.from_point]
    if len(boxed) <= 2 * len(data.pyramids) and boxes.area(boxed).sum() > Verdict.FILLED * area:
        return replace(figures, lacks_background=True), [_NO_BACKGROUND]
    if counted is None:
        return figures, []
    right = float(counted.weights @ counted.correct)
    if len(data.objects) < Verdict.FEWEST_TO_ESTIMATE:
        return figures, [_FOUND_NONE] * (right == 0 and len(data.objects) >= Verdict.FEWEST_TO_DOUBT)
    precision = None if partly else right / max(float(counted.weights.sum()), 1)
    return replace(figures, precision=precision, recall=min(right / max(float(objects), 1), 1.0)), []


def need_of_heatmap(data: TrainingSet, templates: Summary) -> str | None:
    """Why the templates do not suffice, if they do not."""
    small, large = np.percentile(data.objects.sizes[data.objects.whole], [3, 97])
    if templates.recall is None:
        return "there are too few labels to judge the templates"
    figure, name = (templates.recall, "recall") if templates.f1 is None else (templates.f1, "F1")
    if figure < (Verdict.GOOD_FOR_POINTS if data.has_points_only else Verdict.GOOD):
        return f"the templates alone reach a held-out {name} of only {figure:.2f}"
    if large / small > Verdict.WIDEST_SIZES:
        return f"the objects' sizes span a factor of {large / small:.1f}, too much for the templates alone"
    return None


def templates_may_suffice(data: TrainingSet, without_kernel: HeldOut) -> bool:
    """Whether they might do without the heatmap, at their best threshold and with the kernel's help."""
    if data.options.method != "auto":
        return data.options.method == "template"
    count = len(data.objects)
    hits = np.cumsum(without_kernel.correct[best_first(without_kernel.margins)])
    best_f1 = np.max(2 * hits / (np.arange(1, len(hits) + 1) + count), initial=0)
    hoped = 1.0 if data.options.partly_labelled else best_f1 + Verdict.KERNEL_MENDS * (1 - best_f1)
    figures = Summary(count, 0, 0, 0.0, hoped, hoped)
    return count >= Verdict.FEWEST_TO_ESTIMATE and need_of_heatmap(data, figures) is None


def by_class(
    data: TrainingSet, classes: tuple[str, ...], figures: Summary, confusion: np.ndarray | None
) -> dict[str, Summary]:
    """An object of a class must be found, and then be given that class."""
    if confusion is None:
        return {classes[0]: replace(figures, length=data.shape.typical_length)}
    summaries, right = {}, np.diag(confusion)
    precisions, recalls = (right / confusion.sum(axis=axis).clip(1) for axis in (0, 1))
    for index, name in enumerate(classes):
        objects = data.objects[data.objects.names == name]
        summaries[name] = replace(
            figures,
            objects=len(objects),
            precision=figures.precision and float(figures.precision * precisions[index]),
            recall=figures.recall and float(figures.recall * recalls[index]),
            length=float(np.median(objects.poses[:, 2:4].max(axis=1))),
            called=dict(zip(classes, confusion[index].tolist(), strict=True)),
            is_confused=bool(min(precisions[index], recalls[index]) < (figures.recall or 0)),
        )
    return summaries
