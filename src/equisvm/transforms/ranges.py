"""Sets that vary one parameter of a transformation, on a grid or continuously."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from equisvm.actions import Action
from equisvm.transforms.base import TransformSet
from equisvm.transforms.steps import Step


@dataclass(frozen=True)
class Interval:
    """The values of a parameter. A set's code is a share, from 0 to 1, of the way along it."""

    low: float
    high: float
    neutral: float = 0.0
    is_circle: bool = False
    is_ratio: bool = False

    def at(self, part: np.ndarray, whole: float = 1.0) -> np.ndarray:
        """The value ``part / whole`` of the way along. Dividing last keeps whole pixels and degrees whole."""
        if not self.is_ratio:
            return (self.low * (whole - part) + self.high * part) / whole
        values = np.clip(self.low * (self.high / self.low) ** (part / whole), self.low, self.high)
        return np.where(np.abs(values - 1) < 1e-12, 1.0, values)

    def neutral_share(self) -> float:
        low, high, neutral = (np.log if self.is_ratio else np.asarray)([self.low, self.high, self.neutral])
        share = (neutral - low) / (high - low) if high > low else 0.0
        return float(share % 1 if self.is_circle else np.clip(share, 0, 1))


@dataclass(frozen=True, repr=False)
class Parametric(TransformSet):
    """``make`` turns one value from each interval, (..., intervals), into the action's elements."""

    intervals: tuple[Interval, ...]
    make: Callable[[np.ndarray], np.ndarray]
    action: Action
    description: str = field(compare=False)

    def __repr__(self) -> str:
        return self.description

    def steps(self, codes: np.ndarray) -> list[Step]:
        return [Step(self.action, self.element(codes))]

    def _made(self, parts: np.ndarray, wholes: list[float]) -> np.ndarray:
        values = [interval.at(parts[..., axis], wholes[axis]) for axis, interval in enumerate(self.intervals)]
        return self.make(np.stack(values, axis=-1))


@dataclass(frozen=True, repr=False)
class Grid(Parametric):
    """``count`` evenly spaced values from each interval. The first interval changes fastest."""

    count: int

    @property
    def size(self) -> int:
        return self.count ** len(self.intervals)

    def element(self, codes: np.ndarray) -> np.ndarray:
        places = self.number_of(codes)[..., None] // self._strides() % self.count
        if self.count == 1:
            return self._made(places + [0 if one.is_circle else 0.5 for one in self.intervals], self._gaps())
        return self._made(places, self._gaps())

    def _gaps(self) -> list[float]:
        # The two ends of a circle are one copy.
        return [self.count if one.is_circle else max(self.count - 1, 1) for one in self.intervals]

    def _strides(self) -> np.ndarray:
        return self.count ** np.arange(len(self.intervals))

    def _central_number(self) -> int:
        places = np.round(np.multiply([one.neutral_share() for one in self.intervals], self._gaps()))
        return int(places % self.count @ self._strides())


@dataclass(frozen=True, repr=False)
class Range(Parametric):
    """Every value of each interval."""

    @property
    def size(self) -> None:
        return None

    @property
    def is_continuous(self) -> bool:
        return True

    @property
    def code_size(self) -> int:
        return len(self.intervals)

    @property
    def start_count(self) -> int:
        return 24 if self.intervals[0].is_circle else 12 * len(self.intervals)

    def element(self, codes: np.ndarray) -> np.ndarray:
        return self._made(codes, [1.0] * self.code_size)

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        fixed = np.array([[interval.neutral_share() for interval in self.intervals]])
        if not self.intervals[0].is_circle:
            # The worst copy is most often at an end.
            corners = np.indices((2,) * self.code_size).reshape(self.code_size, -1).T
            fixed = np.vstack([fixed, corners])
        spread = max(count - len(fixed), 0)
        strata = rng.permuted(np.tile(np.arange(spread)[:, None], self.code_size), axis=0)
        return np.vstack([fixed, (strata + rng.random(self.code_size)) / max(spread, 1)])[:count]

    def nearby(self, codes: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        moved = codes + rng.normal(scale=scale / 2, size=codes.shape)
        return moved % 1 if self.intervals[0].is_circle else np.clip(moved, 0, 1)
