"""Differences between groups, with the audit's error and the variation between replicates."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from equisvm.counting.config import Interval, UnequalErrors
from equisvm.counting.estimator import Linearised, density_of, share_of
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
        of_each_kind = Counter(_kind(of) for (of, _), groups in self.summaries.items() if groups)
        for first, second in self._pairs():
            for (of, name), groups in self.summaries.items():
                if first not in groups or second not in groups:
                    continue
                before, after = groups[first], groups[second]
                value, uncertainty = after.value - before.value, after.uncertainty + before.uncertainty * -1
                ends = uncertainty.around(value, self.level)
                ends = Estimate(*np.clip(ends, -1, 1).tolist()) if of == SHARE else ends
                # Of six classes that do not differ, one would often seem to.
                strict = uncertainty.around(value, 1 - (1 - self.level) / of_each_kind[_kind(of)])
                replicated = min(len(before.by_replicate), len(after.by_replicate)) > 1
                yield Difference(
                    first, second, name, of, *ends, strict.low > 0 or strict.high < 0, replicated
                )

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
            return bool(in_first or in_second) and missed >= UnequalErrors.FEWEST_MISSED
        # These are the objects for each detection. What was counted by eye bounds them, so the ends are used.
        fewer, more = sorted(
            Estimate(*np.divide(own.interval(self.level), detected))
            for own, detected in ((one, in_first), (other, in_second))
        )
        reach = np.hypot(fewer.high - fewer.estimate, more.estimate - more.low)
        # Even exact counts differ by the luck of which objects were missed.
        errors = abs(one.total - in_first) + abs(other.total - in_second)
        pooled = max((one.total + other.total) / (in_first + in_second), 1)
        luck = ndtri((1 + self.level) / 2) * np.sqrt(pooled * errors / (in_first * in_second))
        return bool(
            more.estimate - fewer.estimate > max(reach, luck, UnequalErrors.NEGLIGIBLE * more.estimate)
        )

    def _pairs(self) -> list[tuple[str, str]]:
        groups = self.study.survey.groups
        return [(groups[0], second) for second in groups[1:]]

    def _summary(self, part: Part, label: int, of: str) -> Summary | None:
        if of == SHARE:
            if (share := share_of(label, part.all_classes)) is None:
                return None
            counts = [self._sums(part, each.spread()) for each in part.all_classes]
            summary = self._ratio(part, share, counts[label], np.sum(counts, axis=0))
            return replace(summary, uncertainty=summary.uncertainty.of_share(summary.value))
        if of == DENSITY:
            if (own := part.classes[label]) is None or not part.area:
                return None
            areas = self._sums(part, self.study.plot_areas)
            return self._ratio(part, density_of(own, part.area), self._sums(part, own.spread()), areas)
        return self._mean(part, label, of)

    def _sums(self, part: Part, by_plot: np.ndarray) -> np.ndarray:
        """Over each replicate."""
        return np.bincount(self.study.replicate_of_plot[part.within], by_plot[part.within])

    def _ratio(self, part: Part, ratio: Linearised, tops: np.ndarray, bottoms: np.ndarray) -> Summary:
        """`tops` and `bottoms` are the best guesses at the two totals in each replicate."""
        by_plot = np.zeros(len(part.within))
        by_plot[self.study.design.drawn] = ratio.unchecked * bottoms.sum()
        kept = bottoms > 0
        tops, bottoms, unchecked = tops[kept], bottoms[kept], self._sums(part, by_plot)[kept]
        if len(tops) < 2:
            return Summary(ratio.value, ratio.uncertainty, tops / bottoms)
        guessed = _between(tops, bottoms)
        # The detector may hide how replicates differ. Their checked plots show it, with the audit's noise.
        checked = _between(tops + unchecked, bottoms) - ratio.uncertainty.variance
        between = Uncertainty(max(guessed, checked), len(tops) - 1)
        return Summary(ratio.value, ratio.uncertainty + between, tops / bottoms)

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


def _kind(of: str) -> str:
    return of if of in (SHARE, DENSITY) else "mean"


def _between(tops: np.ndarray, bottoms: np.ndarray) -> float:
    """The jackknife's variance of the ratio of their sums."""
    without_each = (tops.sum() - tops) / np.maximum(bottoms.sum() - bottoms, 1e-12 * bottoms.sum())
    return float(without_each.var() * (len(tops) - 1))
