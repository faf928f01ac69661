"""What every group offers. Elements are plain arrays, and leading axes make a batch of them."""

import math
from abc import ABC, abstractmethod
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from equisvm.errors import EquisvmError
from equisvm.groups.arguments import Seed, as_generator, common_batch, whole_number

# 512 MB of integers: enough for Symmetric(10), not for Symmetric(11).
MAX_LISTED_NUMBERS = 2**26
# How far a matrix may be from its group's form. It lets single precision through.
TOLERANCE = 1e-5


class Group(ABC):
    """A group whose elements are arrays of shape ``element_shape``.

    Every method takes a batch of elements as well as one, and batches broadcast as in numpy.
    """

    @property
    def element_shape(self) -> tuple[int, ...]:
        """The shape of one element."""
        return self.identity.shape

    @property
    @abstractmethod
    def identity(self) -> np.ndarray:
        """The element that changes nothing."""

    @property
    def order(self) -> int | None:
        """The number of elements, or None if there are infinitely many."""
        return None

    @property
    def log_order(self) -> float:
        """log₁₀ of the order, which is quick even where the order has millions of digits.

        :meta private:
        """
        return math.log10(self.order or math.inf)

    def compose(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """The product ab, which does b first and then a."""
        a, b = self.check(a), self.check(b)
        common_batch(self.batch_shape(a), self.batch_shape(b))
        return np.asarray(self._compose(a, b))

    def inverse(self, a: ArrayLike) -> np.ndarray:
        """The element that undoes a."""
        return np.asarray(self._inverse(self.check(a)))

    def sample(self, size: int | None = None, random_state: Seed = None) -> np.ndarray:
        """Draw ``size`` elements, or one. The draw is uniform if the group is finite or compact."""
        count = 1 if size is None else whole_number(size, "size", least=0)
        drawn = self._sample(count, as_generator(random_state))
        return drawn[0, ...] if size is None else drawn

    def elements(self) -> np.ndarray:
        """Every element of a finite group, in a fixed order. A list over 512 MB is refused."""
        if not self.has_at_most(MAX_LISTED_NUMBERS // self.identity.size, "list its elements"):
            raise EquisvmError(
                f"{self} has about 10^{self.log_order:.0f} elements, too many to list. "
                "Draw some with sample()."
            )
        return self._elements()

    def index(self, a: ArrayLike) -> np.ndarray:
        """The position of a in ``elements()``, found without listing them."""
        if not self.has_at_most(np.iinfo(np.int64).max, "number its elements"):
            raise EquisvmError(f"{self} has too many elements to number them in 64 bits.")
        return np.asarray(self._index(self.check(a)))

    def check(self, a: ArrayLike) -> np.ndarray:
        """Return a as an array of this group's elements, or say what an element should be."""
        try:
            array = np.asarray(a)
        except ValueError:
            self._refuse("rows of unequal lengths")
        if array.dtype.kind not in "biuf":
            self._refuse(f"values of type {array.dtype}")
        identity = self.identity
        if array.ndim < identity.ndim or array.shape[array.ndim - identity.ndim :] != identity.shape:
            self._refuse(f"an array of shape {array.shape}")
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            self._refuse("NaN or infinity")
        converted = array.astype(identity.dtype, copy=False)
        if identity.dtype.kind == "i" and array.dtype.kind == "f" and (converted != array).any():
            self._refuse("fractions")
        members = np.asarray(self._contains(converted))
        if not members.all():
            self._refuse(_one_line(converted[~members][0]))
        return converted

    def matrix(self, a: ArrayLike, dimension: int = 2) -> np.ndarray:
        """The homogeneous matrix, of side ``dimension + 1``, by which a moves points."""
        matrices = self._matrix(self.check(a), dimension)
        if matrices is None:
            raise EquisvmError(f"{self} does not move points in {dimension} dimensions.")
        return matrices

    def permutation(self, a: ArrayLike) -> np.ndarray:
        """The permutation by which a moves items: item i goes to place ``permutation(a)[i]``."""
        permutations = self._permutation(self.check(a))
        if permutations is None:
            raise EquisvmError(
                f"{self} does not permute items. Expected a group such as Symmetric, Cyclic or Dihedral."
            )
        return permutations

    def nearby(self, a: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        """One random local move from each of a batch of elements: far at scale 1, short near 0.

        :meta private:
        """
        return self._compose(self._small(len(a), scale, rng), a)

    def batch_shape(self, a: np.ndarray) -> tuple[int, ...]:
        return a.shape[: a.ndim - len(self.element_shape)]

    def finite_order(self, purpose: str) -> int:
        if self.order is None:
            raise EquisvmError(f"{self} is infinite. Expected a finite group, to {purpose}.")
        return self.order

    def has_at_most(self, count: int, purpose: str) -> bool:
        # The exact order is worked out only if it is close, or to refuse an infinite group.
        return (
            not math.log10(count + 1) + 1 < self.log_order < math.inf and self.finite_order(purpose) <= count
        )

    def _refuse(self, found: str) -> NoReturn:
        raise EquisvmError(f"Not an element of {self}: expected {self._expected()}, got {found}.")

    @abstractmethod
    def _expected(self) -> str:
        """What an element is, in words."""

    @abstractmethod
    def _compose(self, a: np.ndarray, b: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _inverse(self, a: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _sample(self, count: int, rng: np.random.Generator) -> np.ndarray: ...

    def _small(self, count: int, scale: float, rng: np.random.Generator) -> np.ndarray:
        """Elements near the identity. Where there is no notion of distance, any element is."""
        return self._sample(count, rng)

    def _contains(self, a: np.ndarray) -> np.ndarray:
        """Which of some arrays, of the right shape and type, are elements."""
        return np.ones(self.batch_shape(a), dtype=bool)

    def _elements(self) -> np.ndarray:
        raise NotImplementedError

    def _index(self, a: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _matrix(self, a: np.ndarray, dimension: int) -> np.ndarray | None:
        return None

    def _permutation(self, a: np.ndarray) -> np.ndarray | None:
        return None


def require_group(group: object) -> Group:
    if isinstance(group, type) and issubclass(group, Group):
        raise EquisvmError(f"Expected a group, got the class {group.__name__}. Call it: {group.__name__}(…).")
    if not isinstance(group, Group):
        raise EquisvmError(f"Expected a group, such as groups.Dihedral(4), got {group!r}.")
    return group


def _one_line(element: np.ndarray) -> str:
    return " ".join(np.array2string(np.asarray(element), threshold=20, precision=4).split())
