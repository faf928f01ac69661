"""The totals, shares and densities of a whole survey, and of each of its groups and polygons."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from equisvm.counting.design import Design
from equisvm.counting.estimator import Corrected, correct, joined, share_of
from equisvm.counting.measurements import measurements_of
from equisvm.counting.results import Estimate, Total
from equisvm.counting.survey import Survey


class Study:
    """An audit's counts (classes, drawn plots), with the survey and the design that they belong to."""

    def __init__(self, survey: Survey, design: Design, counts: np.ndarray) -> None:
        self.survey, self.design, self.counts = survey, design, counts
        self.measurements = measurements_of(survey)
        unit, area = list(survey.areas().items())[-1]
        self.unit, area = ("megapixel", area / 1e6) if unit == "px" else (unit, area)
        self.plot_areas = design.ground * (area / design.ground.sum())
        self._group_of_plot, self.replicate_of_plot = survey.members_at(design.image, design.zone)

    @cached_property
    def groups(self) -> dict[str, "Part"]:
        return {name: Part(self, self._group_of_plot == k) for k, name in enumerate(self.survey.groups)}

    @cached_property
    def ungrouped(self) -> "Part | None":
        """What the groups leave out, if there are any."""
        within = self._group_of_plot < 0
        return Part(self, within) if self.groups and within.any() else None

    @cached_property
    def whole(self) -> "Part":
        """The sum of the groups, if each bears an interval: the detector may err otherwise in each."""
        pieces = [*self.groups.values(), *filter(None, [self.ungrouped])]
        return Part(self, np.ones(len(self.plot_areas), bool), pieces)

    def polygon(self, number: int) -> "Part":
        return Part(self, np.isin(self.design.zone, self.survey.zones_in(number)))


class Part:
    """Some of the plots of a study."""

    def __init__(self, study: Study, within: np.ndarray, pieces: Sequence["Part"] = ()) -> None:
        self.study, self.within = study, within
        self.area = float(study.plot_areas[within].sum())
        self.classes = [self._corrected(label, pieces) for label in range(len(study.counts))]

    def _corrected(self, label: int, pieces: Sequence["Part"]) -> Corrected | None:
        known = [own for piece in pieces if (own := piece.classes[label])]
        if pieces and len(known) == len(pieces):
            return joined(known)
        return correct(self.study.design, label, self.study.counts[label], self.within)

    @property
    def all_classes(self) -> list[Corrected]:
        """Empty unless every class bears an interval."""
        known = [each for each in self.classes if each]
        return known if len(known) == len(self.classes) else []

    def detected(self, label: int) -> int:
        return round(self.study.design.detected[label, self.within].sum(dtype=float))

    def measured(self, label: int, name: str) -> np.ndarray:
        """The rows of the detections of that class which lie here and have that measurement."""
        study = self.study
        is_here = self.within[study.design.plot_of_found] & (study.survey.found.label == label)
        return np.flatnonzero(is_here & np.isfinite(study.measurements[name]))

    def totals(self) -> dict[str, Total]:
        return {name: self._total(label) for label, name in enumerate(self.study.survey.classes)}

    def _total(self, label: int) -> Total:
        study, corrected, detected = self.study, self.classes[label], self.detected(label)
        plots = int((~np.isnan(study.counts[label]) & self.within[study.design.drawn]).sum())
        measured = {name: values[self.measured(label, name)] for name, values in study.measurements.items()}
        means = {name: float(values.mean()) for name, values in measured.items() if len(values)}
        if corrected is None:
            return Total(detected, None, None, None, plots, None, means=means)
        total, low, high = corrected.interval()
        # The variance falls as 1 / n − 1 / N.
        wanted = 1 / (0.25 / plots + 0.75 / self.within.sum()) if plots else 0
        return Total(
            detected,
            total,
            low,
            high,
            plots,
            more_plots=int(np.ceil(wanted - 1e-6)) - plots,
            share=self._share(label),
            density=Estimate(total / self.area, low / self.area, high / self.area) if self.area else None,
            detected_ratio=Estimate(detected / total, detected / high, detected / low) if low else None,
            means=means,
        )

    def _share(self, label: int) -> Estimate | None:
        if (linearised := share_of(label, self.all_classes)) is None:
            return None
        share, uncertainty, _ = linearised
        return Estimate(*np.clip(uncertainty.of_share(share).around(share), 0, 1).tolist())
