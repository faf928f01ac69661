"""How good the detections of one class are: COCO's AP at an overlap of 0.5, and the figures of counting."""

from dataclasses import dataclass

import numpy as np

from equisvm.detection.geometry.matching import match
from equisvm.io.outlines import enclosed_area

_RECALL_LEVELS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Comparison:
    """What was found in one image, best first, and what is there. All boxes are upright."""

    found: np.ndarray
    scores: np.ndarray
    objects: np.ndarray
    ignored: np.ndarray
    outlines: tuple[list[np.ndarray], list[np.ndarray]] | None = None
    """Of the detections and the objects, if they are to be matched by those."""
    class_scores: np.ndarray | None = None

    def by_certainty(self) -> "Comparison":
        """Ranked by the chance that there is an object, and that it is of this class."""
        scores = self.scores * (1 if self.class_scores is None else self.class_scores)
        order = np.argsort(-scores, kind="stable")
        outlines = self.outlines and ([self.outlines[0][index] for index in order], self.outlines[1])
        return Comparison(self.found[order], scores[order], self.objects, self.ignored, outlines)


@dataclass(frozen=True)
class Mistakes:
    """Worst first."""

    image: np.ndarray
    xyxy: np.ndarray
    scores: np.ndarray


class Metrics:
    """A figure is None where it has no meaning, such as recall without objects."""

    def __init__(self, comparisons: list[Comparison], threshold: float) -> None:
        self.threshold = threshold
        has_classes = any(comparison.class_scores is not None for comparison in comparisons)
        self._by_certainty = (
            Metrics([each.by_certainty() for each in comparisons], 0) if has_classes else None
        )
        self.labelled_by_image = np.array([len(comparison.objects) for comparison in comparisons])
        self._objects = np.concatenate([comparison.objects for comparison in comparisons])
        matchings = [
            match(comparison.found, comparison.objects, comparison.ignored, comparison.outlines)
            for comparison in comparisons
        ]
        first_objects = np.cumsum(self.labelled_by_image) - self.labelled_by_image
        targets = [
            np.where(matching.target < 0, -1, matching.target + first)
            for matching, first in zip(matchings, first_objects, strict=True)
        ]
        scores = np.concatenate([comparison.scores for comparison in comparisons])
        ranking = np.argsort(-scores, kind="stable")
        ranking = ranking[~np.concatenate([matching.excused for matching in matchings])[ranking]]
        self._ranking, self._scores = ranking, scores[ranking]
        self._target = np.concatenate(targets)[ranking]
        self._found = np.concatenate([comparison.found for comparison in comparisons])[ranking]
        self._image = np.repeat(
            np.arange(len(comparisons)), [len(comparison.scores) for comparison in comparisons]
        )[ranking]

    @property
    def labelled(self) -> int:
        return len(self._objects)

    @property
    def counted(self) -> int:
        return int(np.count_nonzero(self._scores >= self.threshold))

    @property
    def correct(self) -> int:
        return int(np.count_nonzero(self._target[: self.counted] >= 0))

    @property
    def precision(self) -> float | None:
        return self.correct / self.counted if self.counted else None

    @property
    def recall(self) -> float | None:
        return self.correct / self.labelled if self.labelled else None

    @property
    def f1(self) -> float | None:
        total = self.counted + self.labelled
        return 2 * self.correct / total if total else None

    @property
    def ap(self) -> float | None:
        if not self.labelled:
            return None
        recall, precision = self.curve()
        best_from_here = np.maximum.accumulate(np.append(precision, 0)[::-1])[::-1]
        return float(best_from_here[np.searchsorted(recall, _RECALL_LEVELS)].mean())

    @property
    def counted_by_image(self) -> np.ndarray:
        return np.bincount(self._image[: self.counted], minlength=len(self.labelled_by_image))

    @property
    def count_error(self) -> float:
        """The mean over images of the absolute error of the count."""
        return float(np.abs(self.counted_by_image - self.labelled_by_image).mean())

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Recall and precision after each detection, from the best down."""
        hits = np.cumsum((self._by_certainty or self)._target >= 0)
        return hits / max(self.labelled, 1), hits / np.arange(1, len(hits) + 1)

    def area_error(self, comparisons: list[Comparison]) -> float | None:
        """The median relative error of the areas of the correct detections that count."""
        sides = [
            [enclosed_area(each) for own in comparisons for each in (own.outlines or ((), ()))[k]]
            for k in (0, 1)
        ]
        rows = np.flatnonzero(self._target[: self.counted] >= 0)
        errors = np.take(sides[0], self._ranking[rows]) / np.take(sides[1], self._target[rows]) - 1
        return float(np.median(np.abs(errors))) if len(rows) else None

    def false_detections(self) -> Mistakes:
        false = np.flatnonzero(self._target[: self.counted] < 0)
        return Mistakes(self._image[false], self._found[false], self._scores[false])

    def misses(self) -> Mistakes:
        """Each has the score of the detection that found it below the threshold, or 0 if none did."""
        hit = self._target >= 0
        scores = np.full(self.labelled, -np.inf)
        scores[self._target[hit]] = self._scores[hit]
        missed = np.argsort(scores, kind="stable")[: self.labelled - self.correct]
        image = np.repeat(np.arange(len(self.labelled_by_image)), self.labelled_by_image)
        return Mistakes(image[missed], self._objects[missed], np.maximum(scores[missed], 0))
