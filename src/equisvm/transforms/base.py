"""The set T of transformations, with its weights W(t) and its action on labels."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.base import Action
from equisvm.errors import EquisvmError
from equisvm.groups.base import MAX_LISTED_NUMBERS
from equisvm.transforms import steps
from equisvm.transforms.steps import Step


class TransformSet(ABC):
    """A set of transformations, each of which makes one copy of an example.

    ``a * b`` holds every pair, and applies b first. A listed set has a ``len``, ``elements`` and
    ``weights``. A continuous range or a large group has none of them, and is searched instead.
    """

    # Inside the library a member of any set is named by a code, a row of `code_size` floats. Methods
    # that take codes take one for a whole batch, or one for each example.

    @property
    @abstractmethod
    def size(self) -> int | None:
        """The number of copies, or None if the set is not listed.

        :meta private:
        """

    @property
    def is_listed(self) -> bool:
        """Whether the copies are numbered, and not searched."""
        return self.size is not None

    @property
    def is_continuous(self) -> bool:
        return False

    @property
    def moves_labels(self) -> bool:
        return False

    @property
    def code_size(self) -> int:
        return 1

    @property
    def start_count(self) -> int:
        """How many starts cover the set well enough for local moves to do the rest.

        :meta private:
        """
        return min(len(self), 32)

    def __len__(self) -> int:
        if self.size is None:
            raise TypeError(f"{self} is searched, not listed, so it has no length.")
        return self.size

    def __bool__(self) -> bool:
        return True

    def __mul__(self, other: "TransformSet") -> "TransformSet":
        from equisvm.transforms.product import ProductSet

        return ProductSet(self, other) if isinstance(other, TransformSet) else NotImplemented

    @property
    def codes(self) -> np.ndarray:
        count = self.listed_size("list its copies")
        if count * max(self.code_size, 9) > MAX_LISTED_NUMBERS:
            raise EquisvmError(f"{self} has {count:,} copies, too many to list. Use fewer steps.")
        return self.code_of(np.arange(count))

    @property
    def elements(self) -> np.ndarray:
        """The element of each copy. Turns, shifts, scalings and mirrors are 3 × 3 matrices."""
        return self.element(self.codes)

    @property
    def weights(self) -> np.ndarray:
        """W(t) for each copy."""
        return self.weight(self.codes)

    def copy(self, number: ArrayLike, X: ArrayLike) -> np.ndarray:
        """Copy ``number`` of every example in a batch. An array of numbers gives each example its own."""
        count, numbers = self.listed_size("number its copies"), np.asarray(number)
        if numbers.dtype.kind not in "iu" or ((numbers < 0) | (numbers >= count)).any():
            raise EquisvmError(f"Expected the number of a copy, from 0 to {count - 1}, got {number!r}.")
        return self.apply(self.code_of(numbers), X)

    def weighted(self, weights: ArrayLike | Callable[[Any], float]) -> "TransformSet":
        """The same set with the loss of each copy multiplied by W(t) ≥ 0.

        Give one weight for each copy, or a function of the element. In a product the weights multiply.
        """
        from equisvm.transforms.weights import with_weights

        return with_weights(self, weights)

    def acting_on_labels(
        self, changes: Sequence[Mapping[Any, Any]] | Callable[[Any], Mapping[Any, Any]]
    ) -> "TransformSet":
        """The same set with labels that change: a mirrored "left" is a "right".

        Give one dictionary from old labels to new for each copy, or a function of the element that
        returns one. Labels that a dictionary does not name stay as they are.
        """
        from equisvm.transforms.labels import with_label_changes

        return with_label_changes(self, changes)

    def apply(self, codes: np.ndarray, X: ArrayLike, on: Action | None = None) -> np.ndarray:
        """Transform a batch, through the set's own actions or through ``on``.

        :meta private:
        """
        if not isinstance(codes, np.ndarray) or codes.shape[-1:] != (self.code_size,):
            raise EquisvmError(
                "Expected the set's own codes. To make a copy use copy(number, X), and to move data by an "
                "element use an action's apply."
            )
        own = self.steps(codes)
        return steps.run(own if on is None else steps.through(own, on), X)

    def weight(self, codes: np.ndarray) -> np.ndarray:
        return np.ones(codes.shape[:-1])

    def move_labels(self, codes: np.ndarray, y: ArrayLike) -> np.ndarray:
        """t·y for a batch of labels.

        :meta private:
        """
        return np.asarray(y)

    def label_table(self, codes: np.ndarray, classes: ArrayLike) -> np.ndarray:
        """For codes (m, k), the place of t·class among the classes, (m, classes).

        :meta private:
        """
        names = np.asarray(classes)
        place = {name: number for number, name in enumerate(names.tolist())}
        moved = self.move_labels(codes, np.tile(names, (len(codes), 1)))
        try:
            return np.array([place[name] for name in moved.ravel().tolist()], dtype=int).reshape(moved.shape)
        except KeyError as error:
            raise EquisvmError(
                f"The transforms change a label to {error.args[0]!r}. Expected one of {list(place)}."
            ) from None

    def listed_size(self, purpose: str) -> int:
        if self.size is None:
            raise EquisvmError(f"{self} is not listed. Expected a set with steps, to {purpose}.")
        return self.size

    def code_of(self, numbers: np.ndarray) -> np.ndarray:
        """The codes of some copies of a listed set.

        :meta private:
        """
        return numbers[..., None].astype(float)

    def number_of(self, codes: np.ndarray) -> np.ndarray:
        """The inverse of `code_of`.

        :meta private:
        """
        return codes[..., 0].astype(int)

    def start(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Codes spread over the set, with the one nearest to the identity first.

        :meta private:
        """
        order = rng.permutation(len(self))
        first = self._central_number()
        return self.code_of(np.resize(np.append(first, order[order != first]), count))

    def nearby(self, codes: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
        """One random move from each code, inside the set: far at scale 1, short near 0.

        :meta private:
        """
        return self.code_of(rng.integers(len(self), size=len(codes)))

    @abstractmethod
    def element(self, codes: np.ndarray) -> np.ndarray:
        """The members as users see them.

        :meta private:
        """

    @abstractmethod
    def steps(self, codes: np.ndarray) -> list[Step]:
        """What to do to a batch, first step first.

        :meta private:
        """

    def _central_number(self) -> int:
        return 0


def require_transforms(transforms: object) -> TransformSet:
    if not isinstance(transforms, TransformSet):
        raise EquisvmError(
            "Expected a set of transforms, such as transforms.rotations(steps=4) or "
            f"transforms.from_group(group, on=action), got {transforms!r}."
        )
    return transforms


def function_name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", None) or repr(function)
