"""What a data set holds."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np

from equisvm.io.dataset import Annotation, Dataset


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    """What ``equisvm inspect DATA --json`` prints."""
    annotations = defaultdict(list)
    points: Counter[str] = Counter()
    images: Counter[str] = Counter()
    for image in dataset.images:
        for annotation in image.annotations:
            annotations[annotation.label].append(annotation)
        points.update(point.label for point in image.points)
        images.update({mark.label for mark in image.annotations + image.points})
    classes = {
        name: {
            "objects": len(annotations[name]),
            "ignored": sum(annotation.ignore for annotation in annotations[name]),
            "points": points[name],
            "images": images[name],
            "length": _spread([_length(annotation) for annotation in annotations[name]]),
        }
        for name in dataset.classes
    }
    return {
        "format": dataset.format,
        "images": len(dataset),
        "background_images": sum(not (image.annotations or image.points) for image in dataset.images),
        "width": _spread([image.width for image in dataset.images]),
        "height": _spread([image.height for image in dataset.images]),
        "classes": classes,
        "skipped": [asdict(skipped) for skipped in dataset.skipped],
        "notes": list(dataset.notes),
    }


def _length(annotation: Annotation) -> float:
    left, top, right, bottom = annotation.xyxy
    return annotation.oriented[2] if annotation.oriented else max(right - left, bottom - top)


def _spread(values: list[float]) -> dict[str, float] | None:
    if not values:
        return None
    return dict(
        zip(("min", "median", "max"), np.percentile(values, (0, 50, 100)).round(1).tolist(), strict=True)
    )
