"""Tables whose columns are arrays."""

from collections.abc import Iterable
from typing import Self

import numpy as np


class Rows:
    """The base of a dataclass of arrays that have one length."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, which: np.ndarray | slice) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
