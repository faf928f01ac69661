"""How far an estimate may be from the truth. See docs/method/counts.md."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from equisvm.counting.config import Interval
from equisvm.counting.results import Estimate


@dataclass(frozen=True)
class Uncertainty:
    """By default there is none."""

    variance: float = 0.0
    freedom: float = np.inf
    """The degrees of freedom of the variance."""
    third_moment: float = 0.0
    unseen_below: float = 0.0
    unseen_above: float = 0.0
    """How far one more wrong plot, of a kind that the sample did not show, would move the estimate."""

    @classmethod
    def of_sample(
        cls, residuals: np.ndarray, chances: np.ndarray, freedom: float, unseen: tuple[float, float]
    ) -> "Uncertainty":
        """The residuals are centred, and divided by their chances."""
        return cls((1 - chances) @ residuals**2, freedom, (1 - chances) ** 2 @ residuals**3, *unseen)

    def __add__(self, other: "Uncertainty") -> "Uncertainty":
        """Of the sum of two independent estimates. The degrees of freedom are Satterthwaite's."""
        parts = [each.variance + each.unseen_above**2 for each in (self, other)]
        inverse = parts[0] ** 2 / self.freedom + parts[1] ** 2 / other.freedom
        return Uncertainty(
            self.variance + other.variance,
            sum(parts) ** 2 / inverse if inverse else np.inf,
            self.third_moment + other.third_moment,
            np.hypot(self.unseen_below, other.unseen_below),
            np.hypot(self.unseen_above, other.unseen_above),
        )

    def __mul__(self, factor: float) -> "Uncertainty":
        unseen = np.abs(factor) * np.array([self.unseen_below, self.unseen_above])
        below, above = unseen if factor >= 0 else unseen[::-1]
        return Uncertainty(
            self.variance * factor**2, self.freedom, self.third_moment * factor**3, below, above
        )

    def of_share(self, share: float) -> "Uncertainty":
        """A share that comes out too near 0 or 1 has too small a variance as well, as Wilson saw.

        So the side towards a half takes the variance that the share would have at that end.
        """
        near = min(share, 1 - share)
        end = min(near + 2 * self.variance**0.5, 0.5)
        times = min(end * (1 - end) / (near * (1 - near)), Interval.MOST_TIMES) if near > 0 else 1
        more = (self.variance * (times - 1)) ** 0.5
        if share < 0.5:
            return replace(self, unseen_above=np.hypot(self.unseen_above, more))
        return replace(self, unseen_below=np.hypot(self.unseen_below, more))

    def around(self, value: float, level: float = Interval.LEVEL) -> Estimate:
        """Student's interval, with Hall's correction for skewness."""
        quantile, ends = stdtrit(self.freedom, (1 + level) / 2), []
        for sign, unseen in ((-1, self.unseen_below), (1, self.unseen_above)):
            variance, third_moment = self.variance + unseen**2, self.third_moment + sign * unseen**3
            shift = Interval.SKEW * third_moment / variance if variance else 0
            ends.append(float(value + sign * quantile * variance**0.5 + shift))
        return Estimate(float(value), min(ends[0], float(value)), max(ends[1], float(value)))
