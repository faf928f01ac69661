"""The poster's structured problem, for images with any number of objects.

An output is a window, or "nothing", whose joint feature is zero. The loss is 1 for an output that does not
overlap the right one by a half. There are two kinds of example:

- An object, in each of its transformed copies. Its window must outscore "nothing".
- A piece of ground, about as large as an object. "Nothing" must outscore every window in it that misses the
objects.

Together they put each object's window above every wrong one, which is the poster's constraint. Finding the
worst window of each piece is the search for hard background, and the solver does it as its constraint
generation.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from equisvm._compiled import compiled
from equisvm._threads import map_in_threads
from equisvm.convolution.plane import slot_scores
from equisvm.convolution.tying import TiedWeights
from equisvm.detection.config import CELL, Objective, Scan
from equisvm.detection.stages.scan import WINDOW, Level
from equisvm.detection.table import flat
from equisvm.detection.training.objective import with_bias
from equisvm.solver import Problem
from equisvm.solver.planes import new_planes
from equisvm.solver.row_pool import RowPool

_PIECE = Scan.LENGTH // CELL
"""Windows along a piece of ground."""
_WORTH_A_WHOLE_SCAN = 0.3
"""The share of a level's pieces from which scoring all of its windows is quicker than picking some."""


@dataclass(frozen=True)
class Ground:
    level: Level
    is_wrong: np.ndarray
    """For each window, whether it surely holds no object."""
    weight: float = 1.0

    @property
    def pieces(self) -> tuple[int, int]:
        rows, columns = self.is_wrong.shape
        return -(-rows // _PIECE), -(-columns // _PIECE)


@dataclass(frozen=True)
class ObjectWindows:
    """The right window of each copy of each object."""

    rows: np.ndarray
    owner: np.ndarray
    losses: np.ndarray
    """W(t)."""


class ScanProblem(Problem):
    """The objects are the first examples.

    A row's key is its copy, or after those the number of its window.
    """

    def __init__(
        self,
        objects: ObjectWindows,
        object_weights: np.ndarray,
        grounds: list[Ground],
        ties: TiedWeights,
        n_jobs: int | None,
    ) -> None:
        self._objects, self._grounds, self._ties, self._n_jobs = objects, grounds, ties, n_jobs
        self._first_piece = np.cumsum([len(object_weights), *(np.prod(each.pieces) for each in grounds)])
        self._first_key = np.cumsum([len(objects.rows), *(each.is_wrong.size for each in grounds)])
        piece_weights = np.repeat([each.weight for each in grounds], np.diff(self._first_piece))
        self.shape, self.dtype = (1, ties.count), np.dtype(np.float32)
        self.n_copies = np.append(
            np.bincount(objects.owner, minlength=len(object_weights)), np.ones(len(piece_weights), int)
        )
        self.example_weights = np.append(object_weights, piece_weights).astype(float)
        self._pool = RowPool(ties.count, self.dtype)

    def most_violated(
        self, weights: np.ndarray, examples: np.ndarray, n_worst: np.ndarray
    ) -> Iterator[np.ndarray]:
        objects = self._objects
        copies = np.flatnonzero(np.isin(objects.owner, examples))
        lead = (objects.rows @ weights[0])[copies]
        yield new_planes(objects.owner[copies], copies, loss=objects.losses[copies], lead=lead)

        templates, biases = unfolded(self._ties, weights[0])
        wanted = np.split(examples, np.searchsorted(examples, self._first_piece))[1:]

        def worst_windows(index: int) -> np.ndarray:
            pieces, first = wanted[index], self._first_piece[index]
            scores, windows = _worst_windows(self._grounds[index], pieces - first, templates, biases)
            planes = new_planes(pieces, pieces + self._first_key[0], loss=1, lead=-scores, sign=-1)
            planes["key"] = self._first_key[index] + windows
            return planes.compress(np.isfinite(scores))

        asked = [index for index in range(len(self._grounds)) if len(wanted[index])]
        yield from map_in_threads(worst_windows, asked, self._n_jobs)

    def rows_of(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._pool.hold(planes["key"], self._rows)

    def windows_of(self, keys: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For sorted keys, each ground that has some, with the rows and columns of their windows."""
        for index, of_ground in enumerate(np.split(keys, np.searchsorted(keys, self._first_key))[1:-1]):
            if len(of_ground):
                y, x = np.divmod(of_ground - self._first_key[index], self._grounds[index].is_wrong.shape[1])
                yield index, y, x

    def _rows(self, keys: np.ndarray) -> Iterator[np.ndarray]:
        yield self._objects.rows[keys[keys < self._first_key[0]]]
        for index, y, x in self.windows_of(keys):
            level = self._grounds[index].level
            yield joint_features(self._ties, level.cells_at(y, x), level.slots[y, x])


def joint_features(ties: TiedWeights, cells: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Ψ: each window's cells in the template of its slot, in the basis of the tied weights."""
    return ties.fold(with_bias(flat(cells)), slots)


def unfolded(ties: TiedWeights, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The template and the bias of each slot."""
    by_slot = ties.unfold(weights)
    templates = np.ascontiguousarray(by_slot[:, :-1]).reshape(len(by_slot), *WINDOW, -1)
    return templates, by_slot[:, -1] * Objective.BIAS


def _worst_windows(
    ground: Ground, pieces: np.ndarray, templates: np.ndarray, biases: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best score of a wrong window in each piece, or -inf, and that window's number."""
    level, scores, windows = ground.level, np.empty(len(pieces), np.float32), np.zeros(len(pieces), np.int64)
    is_whole = len(pieces) > _WORTH_A_WHOLE_SCAN * np.prod(ground.pieces)
    known = slot_scores(level.cells, level.slots, templates) if is_whole else np.empty((0, 0), np.float32)
    lines, patterns = level.cells.reshape(len(level.cells), -1), templates.reshape(*templates.shape[:2], -1)
    corners = _PIECE * np.column_stack(np.divmod(pieces, ground.pieces[1]))
    _best_of_pieces(lines, level.slots, ground.is_wrong, patterns, biases, known, corners, scores, windows)
    return scores, windows


@compiled
def _best_of_pieces(
    lines: np.ndarray,
    slots: np.ndarray,
    is_wrong: np.ndarray,
    patterns: np.ndarray,
    biases: np.ndarray,
    known: np.ndarray,
    corners: np.ndarray,
    scores: np.ndarray,
    windows: np.ndarray,
) -> None:
    """Each row of cells is one line. A window is scored here unless the scores are `known`."""
    (rows, columns), (_, height, length) = slots.shape, patterns.shape
    for piece in range(len(corners)):
        top, left, scores[piece] = corners[piece, 0], corners[piece, 1], -np.inf
        for y in range(top, min(top + _PIECE, rows)):
            for x in range(left, min(left + _PIECE, columns)):
                if not is_wrong[y, x]:
                    continue
                score = biases[slots[y, x]]
                if len(known):
                    score += known[y, x]
                else:
                    for row in range(height):
                        line, pattern = lines[y + row, x * (length // height) :], patterns[slots[y, x], row]
                        for k in range(length):
                            score += line[k] * pattern[k]
                if score > scores[piece]:
                    scores[piece], windows[piece] = score, y * columns + x
