"""The members of a set of transforms that training uses, and the numbers by which it names copies."""

import numpy as np

from equisvm import transforms as T
from equisvm.errors import EquisvmError
from equisvm.solver.planes import places_in_runs
from equisvm.transforms.base import TransformSet

# A mean over a group too large to list is taken over this many of its elements.
_SAMPLED_MEMBERS = 256


def _unchanged(batch: np.ndarray) -> np.ndarray:
    return batch


IDENTITY = T.from_functions([_unchanged])


def spread_codes(transforms: TransformSet, rng: np.random.Generator) -> np.ndarray:
    """Every member of a listed set, or a sample that stands for a set which is not."""
    if transforms.is_listed:
        return transforms.codes
    return transforms.start(4 * transforms.start_count if transforms.is_continuous else _SAMPLED_MEMBERS, rng)


class ListedMembers:
    """Copy j of row i has the number i·|T| + j."""

    def __init__(self, transforms: TransformSet, codes: np.ndarray) -> None:
        self.transforms, self.codes = transforms, codes
        self.count = len(codes)

    def numbers(self, rows: np.ndarray) -> np.ndarray:
        """The numbers of all the copies of some rows."""
        return (rows[:, None] * self.count + np.arange(self.count)).ravel()

    def decode(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the code of each copy."""
        return numbers // self.count, self.codes[numbers % self.count]


class SearchedMembers:
    """Copies are numbered as the search finds them. It finds one for each row, and starts there next time."""

    count = 1

    def __init__(self, transforms: TransformSet, n_rows: int, rng: np.random.Generator) -> None:
        self.transforms = transforms
        self.latest = np.tile(transforms.start(1, rng), (n_rows, 1))
        self._numbers: dict[tuple[int, bytes], int] = {}
        self._copies: list[tuple[int, bytes]] = []

    def record(self, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Note what the search found, and return the numbers of those copies."""
        self.latest[rows] = codes
        copies = [(row, code.tobytes()) for row, code in zip(rows.tolist(), self.latest[rows], strict=True)]
        for copy in copies:
            if self._numbers.setdefault(copy, len(self._copies)) == len(self._copies):
                self._copies.append(copy)
        return np.array([self._numbers[copy] for copy in copies], dtype=np.int64)

    def decode(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        copies = [self._copies[number] for number in numbers]
        codes = np.frombuffer(b"".join(code for _, code in copies)).reshape(-1, self.latest.shape[1])
        return np.array([row for row, _ in copies], dtype=np.int64), codes.copy()


Members = ListedMembers | SearchedMembers


def choose_members(
    transforms: TransformSet | None, worst_fraction: float, n_rows: int, rng: np.random.Generator
) -> Members:
    """A search finds the worst copy alone, so the mean of several is taken over a sample instead."""
    transforms = transforms or IDENTITY
    if transforms.is_listed or worst_fraction > 0:
        return ListedMembers(transforms, spread_codes(transforms, rng))
    return SearchedMembers(transforms, n_rows, rng)


def sample_copies(
    members: Members, rows: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, codes and numbers of `count` random copies of some rows, or of all if there are no more.

    The copies of a searched set have no numbers yet.
    """
    if isinstance(members, SearchedMembers):
        return (
            np.resize(rng.permutation(rows), count),
            members.transforms.start(count, rng),
            np.full(count, -1),
        )
    total = len(rows) * members.count
    numbers = np.sort(rng.choice(total, min(count, total), replace=False))
    places, codes = members.decode(numbers)
    return rows[places], codes, rows[places] * members.count + numbers % members.count


def selection(members: Members, numbers: np.ndarray, owners: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """(example, copy) pairs, given the example of each row and the row's place in its track.

    The copies of a searched set have no numbers of their own, so each example's are counted from 0.
    """
    rows, _ = members.decode(numbers)
    if isinstance(members, ListedMembers):
        return np.column_stack([owners[rows], frames[rows] * members.count + numbers % members.count])
    order = np.argsort(owners[rows], kind="stable")
    counted = np.empty(len(rows), np.int64)
    counted[order] = places_in_runs(owners[rows][order])
    return np.column_stack([owners[rows], counted])


def reachable_classes(y: np.ndarray, transforms: TransformSet, codes: np.ndarray) -> np.ndarray:
    """The labels, and all that the transforms make of them: "right" is a class if "left" is mirrored."""
    classes = np.unique(y)
    for _ in range(len(codes) if transforms.moves_labels else 0):
        moved = transforms.move_labels(codes, np.tile(classes, (len(codes), 1)))
        if set(moved.flat) <= set(classes):
            break
        if len({isinstance(label, str) for label in (*moved.flat, *classes)}) > 1:
            raise EquisvmError("acting_on_labels mixes text with numbers. Use labels of the same type as y.")
        classes = np.union1d(classes, moved)
    return classes
