"""What an audit shows."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Estimate(NamedTuple):
    """A value, and the ends of its 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Total:
    """The count of one class. Without enough plots, only `detected`, `plots` and `means` are given.

    Attributes
    ----------
    detected : int
        What the detector counted.
    estimate, low, high : float
        The corrected total, and the ends of its 95% interval.
    plots : int
        How many checked plots it rests on.
    more_plots : int
        About how many more would halve the interval.
    share : `Estimate`
        Of the objects of all classes, from 0 to 1. It is None where there are none.
    density : `Estimate`
        For each ``Counts.unit`` of area.
    detected_ratio : `Estimate`
        The detector's count over the corrected one. It is None if the class may be absent.
    means : dict of float
        Of each measurement, over the detections that the frame does not cut. The audit does not correct them.
    """

    detected: int
    estimate: float | None
    low: float | None
    high: float | None
    plots: int
    more_plots: int | None
    share: Estimate | None = None
    density: Estimate | None = None
    detected_ratio: Estimate | None = None
    means: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Difference:
    """The second group less the first.

    Attributes
    ----------
    first, second : str
        The groups.
    label : str
        The class.
    of : str
        ``"share"``, ``"density"``, or the column of a measurement, whose means are compared.
    estimate, low, high : float
        The interval covers the audit's error and the variation between replicates. Those of all the groups
        that are compared with the first hold together in 95% of studies.
    is_clear : bool
        Whether it stays clear of 0 after allowing also for the number of shares, of densities or of means.
    replicated : bool
        False if a group has one replicate. The difference then holds for these images alone.
    """

    first: str
    second: str
    label: str
    of: str
    estimate: float
    low: float
    high: float
    is_clear: bool
    replicated: bool


@dataclass(frozen=True)
class Counts:
    """What an audit shows.

    Attributes
    ----------
    classes : dict of `Total`
        For each class.
    regions, groups : dict of dict of `Total`
        For each polygon of the region, or each group, and then each class.
    differences : list of `Difference`
        Between the first group and each other.
    areas : dict of float
        The searched area, as ``px``, and as ``ha`` or ``mm2`` where the scale is known.
    unit : str
        Of area, in densities: ``ha``, ``mm2``, or else ``megapixel``.
    """

    classes: dict[str, Total]
    regions: dict[str, dict[str, Total]]
    areas: dict[str, float]
    groups: dict[str, dict[str, Total]]
    differences: list[Difference]
    unit: str
