"""Differences between groups, with the audit's error and the variation between replicates."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from equisvm.counting.config import Interval
from equisvm.counting.estimator import Corrected, share_of
from equisvm.counting.measurements import varies
from equisvm.counting.results import Difference, Estimate
from equisvm.counting.study import Part, Study
from equisvm.counting.uncertainty import Uncertainty

SHARE, DENSITY = "share", "density"


@dataclass(frozen=True, eq=False)
class Summary:
    """A share, a density or a mean in one group."""

    value: float
    uncertainty: Uncertainty
    """As a statement about more such replicates, if there are several."""
    by_replicate: np.ndarray


class Comparison:
    def __init__(self, study: Study) -> None:
        self.study = study
        # Bonferroni's allowance for comparing each group with the first.
        self.level = 1 - (1 - Interval.LEVEL) / max(len(study.survey.groups) - 1, 1)

    @cached_property
    def summaries(self) -> dict[tuple[str, str], dict[str, Summary]]:
        """For what is compared and the class, and then each group that bears it."""
        classes = self.study.survey.classes
        quantities = [SHARE] * (len(classes) > 1) + [DENSITY, *self.study.measurements]
        return {
            (of, name): {
                group: summary
                for group, part in self.study.groups.items()
                if (summary := self._summary(part, label, of))
            }
            for of in quantities
            for label, name in enumerate(classes)
        }

    def differences(self) -> Iterator[Difference]:
        for first, second in self._pairs():
            for (of, name), groups in self.summaries.items():
                if first in groups and second in groups:
                    before, after = groups[first], groups[second]
                    uncertainty = after.uncertainty + before.uncertainty * -1
                    ends = uncertainty.around(after.value - before.value, self.level)
                    ends = Estimate(*np.clip(ends, -1, 1).tolist()) if of == SHARE else ends
                    replicated = min(len(before.by_replicate), len(after.by_replicate)) > 1
                    yield Difference(first, second, name, of, *ends, replicated)

    def unequal_errors(self) -> dict[int, list[str]]:
        """For a class, the groups in which the detector counts another part of it than in the first."""
        groups, unequal = self.study.groups, defaultdict(list)
        for label in range(len(self.study.survey.classes)):
            for first, second in self._pairs():
                if self._errs_unequally(label, groups[first], groups[second]):
                    unequal[label].append(second)
        return unequal

    def _errs_unequally(self, label: int, first: Part, second: Part) -> bool:
        one, other = first.classes[label], second.classes[label]
        if one is None or other is None:
            return False
        in_first, in_second = first.detected(label), second.detected(label)
        if not in_first or not in_second:
            missed = other.counted if in_first else one.counted
            return bool(in_first or in_second) and missed >= Interval.FEWEST_MISSED
        # These are the objects for each detection.
        ratios = one.total / in_first, other.total / in_second
        uncertainty = other.uncertainty * (1 / in_second) + one.uncertainty * (-1 / in_first)
        gap, low, high = uncertainty.around(ratios[1] - ratios[0], self.level)
        return (low > 0 or high < 0) and abs(gap) > Interval.NEGLIGIBLE * max(ratios)

    def _pairs(self) -> list[tuple[str, str]]:
        groups = self.study.survey.groups
        return [(groups[0], second) for second in groups[1:]]

    def _summary(self, part: Part, label: int, of: str) -> Summary | None:
        if of == SHARE:
            if (linearised := share_of(label, part.all_classes)) is None:
                return None
            counts = [self._counts(part, each) for each in part.all_classes]
            return self._ratio(part, *linearised, counts[label], np.sum(counts, axis=0))
        if of != DENSITY:
            return self._mean(part, label, of)
        if (own := part.classes[label]) is None or not part.area:
            return None
        linearised = own.total / part.area, own.uncertainty * (1 / part.area), own.residuals / part.area
        return self._ratio(
            part, *linearised, self._counts(part, own), self._sums(part, self.study.plot_areas)
        )

    def _sums(self, part: Part, by_plot: np.ndarray) -> np.ndarray:
        return np.bincount(self.study.replicate_of_plot[part.within], by_plot[part.within])

    def _counts(self, part: Part, corrected: Corrected) -> np.ndarray:
        return self._sums(part, corrected.spread())

    def _ratio(
        self,
        part: Part,
        value: float,
        audit: Uncertainty,
        residuals: np.ndarray,
        tops: np.ndarray,
        bottoms: np.ndarray,
    ) -> Summary:
        """`tops` and `bottoms` are guesses for each replicate, and `residuals` what those do not explain."""
        kept = bottoms > 0
        if (count := kept.sum()) < 2:
            return Summary(value, audit, tops[kept] / bottoms[kept])
        guessed = _between(tops[kept], bottoms[kept])
        # The detector may hide how replicates differ. Their checked plots show it, with the audit's noise.
        by_plot = np.zeros(len(part.within))
        by_plot[self.study.design.drawn] = residuals * bottoms.sum()
        checked = _between((tops + self._sums(part, by_plot))[kept], bottoms[kept]) - audit.variance
        between = Uncertainty(max(guessed, checked), count - 1)
        return Summary(value, audit + between, tops[kept] / bottoms[kept])

    def _mean(self, part: Part, label: int, name: str) -> Summary | None:
        rows = part.measured(label, name)
        if len(rows) < 2 or not varies(self.study.measurements[name][self.study.survey.found.label == label]):
            return None
        values = self.study.measurements[name][rows]
        replicate = np.unique(
            self.study.replicate_of_plot[self.study.design.plot_of_found[rows]], return_inverse=True
        )[1]
        sums, counts = np.bincount(replicate, values), np.bincount(replicate)
        # Replicates that happen to agree still vary as much as their objects make them.
        uncertainty = Uncertainty(values.var(ddof=1) / len(values), len(values) - 1)
        if len(counts) > 1:
            variance = max(_between(sums, counts), uncertainty.variance)
            uncertainty = replace(uncertainty, variance=variance, freedom=len(counts) - 1)
        return Summary(float(values.mean()), uncertainty, sums / counts)


def _between(tops: np.ndarray, bottoms: np.ndarray) -> float:
    """The jackknife's variance of the ratio of their sums."""
    without_each = (tops.sum() - tops) / np.maximum(bottoms.sum() - bottoms, 1e-12 * bottoms.sum())
    return float(without_each.var() * (len(tops) - 1))
