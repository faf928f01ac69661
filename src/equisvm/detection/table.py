"""Tables whose columns are arrays, and arrays in chunks."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from equisvm.detection.config import CHUNK


class Table:
    """The base of a dataclass of arrays that have one length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, which: Any) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def chunks(count: int, size: int = CHUNK) -> list[slice]:
    """There is one even of nothing, so that results keep their shape."""
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def flat(features: np.ndarray) -> np.ndarray:
    return features.reshape(len(features), math.prod(features.shape[1:]))


def best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")
