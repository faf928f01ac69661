"""Schreier–Sims: the order and members of a permutation group, without listing it."""

import numpy as np

from equisvm.errors import EquisvmError
from equisvm.groups._permutations import compose, invert
from equisvm.groups.base import MAX_LISTED_NUMBERS


class Level:
    """The orbit of one item under the permutations that fix the items of all earlier levels."""

    def __init__(self, item: int, degree: int) -> None:
        self.item = item
        self.generators = np.empty((0, degree), dtype=int)
        # Row r of `carriers` takes the item to the place p for which row_of[p] is r. Off the orbit, r is −1.
        self.carriers = np.arange(degree)[None]
        self.returners = self.carriers
        self.row_of = np.where(np.arange(degree) == item, 0, -1)

    def add(self, generator: np.ndarray, room: int) -> np.ndarray:
        """Grow the orbit by at most ``room``. Return the new products of a generator and a carrier."""
        self.generators = np.vstack([self.generators, generator])
        carriers, repeats = [self.carriers], []
        products, size = generator[self.carriers], len(self.carriers)
        while len(products):
            places, first = np.unique(products[:, self.item], return_index=True)
            new = first[self.row_of[places] < 0]
            self.row_of[products[new, self.item]] = size + np.arange(len(new))
            size += len(new)
            if size > len(self.carriers) + room:
                raise EquisvmError(
                    f"The group of these permutations of {len(generator):,} items needs over 1 GB. "
                    "Expected a smaller one, or Symmetric, Cyclic, Dihedral or a Product of them."
                )
            carriers.append(products[new])
            repeats.append(np.delete(products, new, axis=0))
            products = self.generators[:, carriers[-1]].reshape(-1, len(generator))
        self.carriers = np.vstack(carriers)
        self.returners = invert(self.carriers)
        return np.vstack(repeats)

    def strip(self, permutations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bring the item back to its place, where the orbit allows. Return the rows used and the rest."""
        rows = np.maximum(self.row_of[permutations[..., self.item]], 0)
        return rows, self.returners[rows[..., None], permutations]


class StabiliserChain:
    """Writes each member of a group as one product of carriers, a carrier from each level."""

    def __init__(self, generators: np.ndarray) -> None:
        self.degree = generators.shape[1]
        self.levels: list[Level] = []
        # Each entry holds permutations that the levels from some depth on must come to generate.
        pending = [(0, generators)]
        while pending:
            depth, permutations = pending.pop()
            outsiders = self._outsiders(permutations, depth)
            if not len(outsiders):
                continue
            if depth == len(self.levels):
                moved = np.flatnonzero(outsiders[0] != np.arange(self.degree))
                self.levels.append(Level(int(moved[0]), self.degree))
            level = self.levels[depth]
            room = MAX_LISTED_NUMBERS // self.degree - sum(self.sizes)
            _, stabilising = level.strip(level.add(outsiders[0], room))
            pending += [(depth, outsiders[1:]), (depth + 1, stabilising)]

    @property
    def sizes(self) -> list[int]:
        return [len(level.carriers) for level in self.levels]

    def contains(self, permutations: np.ndarray, depth: int = 0) -> np.ndarray:
        for level in self.levels[depth:]:
            _, permutations = level.strip(permutations)
        return (permutations == np.arange(self.degree)).all(axis=-1)

    def index(self, permutations: np.ndarray) -> np.ndarray:
        index = np.zeros(permutations.shape[:-1], dtype=int)
        for level in self.levels:
            rows, permutations = level.strip(permutations)
            index = index * len(level.carriers) + rows
        return index

    def members(self) -> np.ndarray:
        listed = np.arange(self.degree)[None]
        for level in self.levels:
            listed = listed[:, level.carriers].reshape(-1, self.degree)
        return listed

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        drawn = np.tile(np.arange(self.degree), (count, 1))
        for level in self.levels:
            drawn = compose(drawn, rng.choice(level.carriers, count))
        return drawn

    def _outsiders(self, permutations: np.ndarray, depth: int) -> np.ndarray:
        return permutations[~self.contains(permutations, depth)] if len(permutations) else permutations
