"""A user's own functions, as a set of transforms."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions import Action
from equisvm.errors import EquisvmError
from equisvm.transforms.base import TransformSet, function_name
from equisvm.transforms.steps import Step

BatchFunction = Callable[[np.ndarray], Any]


@dataclass(frozen=True, repr=False)
class Calls(Action):
    """The element j calls function j."""

    functions: tuple[BatchFunction, ...]

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        numbers, batch = np.asarray(g), np.asarray(x)
        if not numbers.ndim:
            # Functions get a copy, because many are written to change their argument in place.
            return self._call(int(numbers), batch.copy())
        if numbers.shape != batch.shape[:1]:
            raise EquisvmError(f"Expected a copy for each of {len(batch)} examples, got {numbers.shape}.")
        parts = [self._call(number, batch[numbers == number]) for number in np.unique(numbers)]
        if len({part.shape[1:] for part in parts}) > 1:
            raise EquisvmError("Expected every function to return examples of the same shape.")
        grouped = np.concatenate(parts) if parts else batch
        return grouped[np.argsort(np.argsort(numbers, kind="stable"))]

    def _call(self, number: int, batch: np.ndarray) -> np.ndarray:
        function = self.functions[number]
        moved = np.asarray(function(batch))
        if moved.shape[:1] != batch.shape[:1]:
            raise EquisvmError(
                f"Expected function {number} ({function_name(function)}) to map a batch to a batch, but it "
                f"turned shape {batch.shape} into {moved.shape}."
            )
        return moved


@dataclass(frozen=True, repr=False)
class FunctionSet(TransformSet):
    functions: tuple[BatchFunction, ...]

    def __repr__(self) -> str:
        return f"from_functions([{', '.join(map(function_name, self.functions))}])"

    @property
    def size(self) -> int:
        return len(self.functions)

    def element(self, codes: np.ndarray) -> np.ndarray:
        return np.fromiter(self.functions, dtype=object)[self.number_of(codes), ...]

    def steps(self, codes: np.ndarray) -> list[Step]:
        return [Step(Calls(self.functions), self.number_of(codes))]


def from_functions(functions: Iterable[BatchFunction]) -> TransformSet:
    """One copy for each function, which maps a batch to a batch. No identity is added.

    A function must give the same result each time. The set's elements are the functions themselves.
    """
    if not isinstance(functions, Iterable):
        raise EquisvmError(f"Expected a list of functions, got {functions!r}.")
    listed = tuple(functions)
    if not listed:
        raise EquisvmError("The set of transforms is empty. Expected at least one function.")
    for function in listed:
        if not callable(function):
            raise EquisvmError(f"Expected functions that map a batch to a batch, got {function!r}.")
    return FunctionSet(listed)
