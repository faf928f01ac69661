"""A set that adds something to another's members, and leaves the members alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.transforms.base import TransformSet, function_name
from equisvm.transforms.product import ProductSet
from equisvm.transforms.steps import Step


@dataclass(frozen=True, repr=False)
class Wrapped(TransformSet):
    """``given`` holds one value for each copy, or is a function of the element."""

    base: TransformSet
    given: tuple[Any, ...] | Callable[[Any], Any]

    @property
    def size(self) -> int | None:
        return self.base.size

    @property
    def is_continuous(self) -> bool:
        return self.base.is_continuous

    @property
    def moves_labels(self) -> bool:
        return self.base.moves_labels

    @property
    def code_size(self) -> int:
        return self.base.code_size

    @property
    def start_count(self) -> int:
        return self.base.start_count

    def code_of(self, numbers: np.ndarray) -> np.ndarray:
        return self.base.code_of(numbers)

    def number_of(self, codes: np.ndarray) -> np.ndarray:
        return self.base.number_of(codes)

    def element(self, codes: np.ndarray) -> np.ndarray:
        return self.base.element(codes)

    def steps(self, codes: np.ndarray) -> list[Step]:
        return self.base.steps(codes)

    def weight(self, codes: np.ndarray) -> np.ndarray:
        return self.base.weight(codes)

    def move_labels(self, codes: np.ndarray, y: ArrayLike) -> np.ndarray:
        return self.base.move_labels(codes, y)

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.base.start(count, rng)

    def nearby(self, codes: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        return self.base.nearby(codes, scale, rng)

    def _distinct_values(self, codes: np.ndarray) -> tuple[list[Any], np.ndarray]:
        """The given value of each distinct code, and the place of each code among those."""
        if callable(self.given):
            distinct, places = np.unique(codes.reshape(-1, self.code_size), axis=0, return_inverse=True)
            values = [self.given(element) for element in self.element(distinct)]
        else:
            numbers, places = np.unique(self.number_of(codes), return_inverse=True)
            values = [self.given[number] for number in numbers]
        return values, places.reshape(codes.shape[:-1])

    def _as_call(self, method: str) -> str:
        base = f"({self.base})" if isinstance(self.base, ProductSet) else repr(self.base)
        if callable(self.given):
            return f"{base}.{method}({function_name(self.given)})"
        shown = [repr(value) for value in self.given[:6]] + ["…"] * (len(self.given) > 6)
        return f"{base}.{method}([{', '.join(shown)}])"
