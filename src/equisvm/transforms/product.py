"""The product of two sets."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.groups import Lighting, Similarities
from equisvm.transforms.base import TransformSet
from equisvm.transforms.steps import Step

_MOST_STARTS = 96


@dataclass(frozen=True, repr=False)
class ProductSet(TransformSet):
    """Every member of ``outer`` after every member of ``inner``, which changes fastest."""

    outer: TransformSet
    inner: TransformSet

    def __repr__(self) -> str:
        return f"{self.outer} * {self.inner}"

    @property
    def size(self) -> int | None:
        return (self.outer.size or 0) * (self.inner.size or 0) or None

    @property
    def is_continuous(self) -> bool:
        return self.outer.is_continuous or self.inner.is_continuous

    @property
    def moves_labels(self) -> bool:
        return self.outer.moves_labels or self.inner.moves_labels

    @property
    def code_size(self) -> int:
        return self.outer.code_size + self.inner.code_size

    @property
    def start_count(self) -> int:
        return min(self.outer.start_count * self.inner.start_count, _MOST_STARTS)

    def code_of(self, numbers: np.ndarray) -> np.ndarray:
        outer, inner = map(np.asarray, np.divmod(numbers, len(self.inner)))
        return np.concatenate([self.outer.code_of(outer), self.inner.code_of(inner)], axis=-1)

    def number_of(self, codes: np.ndarray) -> np.ndarray:
        outer, inner = self._split(codes)
        return self.outer.number_of(outer) * len(self.inner) + self.inner.number_of(inner)

    def element(self, codes: np.ndarray) -> np.ndarray:
        """The composed element if both sets are of similarities or of lighting, or else the pair."""
        outer, inner = self._split(codes)
        after, before = self.outer.element(outer), self.inner.element(inner)
        groups = {step.action.group for step in self.steps(codes)}
        for group in (Similarities(), Lighting()):
            if groups == {group}:
                return group.compose(after, before)
        pairs = np.empty(codes.shape[:-1], dtype=object)
        for place in np.ndindex(pairs.shape):
            pairs[place] = (after[place], before[place])
        return pairs

    def steps(self, codes: np.ndarray) -> list[Step]:
        outer, inner = self._split(codes)
        return self.inner.steps(inner) + self.outer.steps(outer)

    def weight(self, codes: np.ndarray) -> np.ndarray:
        outer, inner = self._split(codes)
        return self.outer.weight(outer) * self.inner.weight(inner)

    def move_labels(self, codes: np.ndarray, y: ArrayLike) -> np.ndarray:
        outer, inner = self._split(codes)
        return self.outer.move_labels(outer, self.inner.move_labels(inner, y))

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        for listed, other in ((self.outer, self.inner), (self.inner, self.outer)):
            if listed.is_listed and len(listed) * 8 <= count:
                # Each member of a short list, such as a mirror, gets the whole spread of the other set.
                spread = other.start(-(-count // len(listed)), rng)
                members = np.tile(listed.start(len(listed), rng), (len(spread), 1))
                parts = [members, np.repeat(spread, len(listed), axis=0)]
                return np.hstack(parts if listed is self.outer else parts[::-1])[:count]
        outer, inner = self.outer.start(count, rng), self.inner.start(count, rng)
        rng.shuffle(inner[1:])
        return np.hstack([outer, inner])

    def nearby(self, codes: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        outer, inner = self._split(codes)
        moved = np.hstack([self.outer.nearby(outer, scale, rng), self.inner.nearby(inner, scale, rng)])
        # One factor moves at a time. A listed one jumps, which is of less use as the search settles.
        outer_share, inner_share = (
            factor.code_size * (scale if factor.is_listed else 1.0) + 1e-9
            for factor in (self.outer, self.inner)
        )
        outer_moves = rng.random((len(codes), 1)) < outer_share / (outer_share + inner_share)
        return np.where(outer_moves == (np.arange(self.code_size) < self.outer.code_size), moved, codes)

    def _split(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return codes[..., : self.outer.code_size], codes[..., self.outer.code_size :]
