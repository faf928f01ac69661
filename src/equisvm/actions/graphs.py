"""The actions on values that a graph carries, when its vertices are renumbered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equisvm.actions.permuting import Permuting, permuted, positions
from equisvm.errors import EquisvmError
from equisvm.groups.arguments import as_array, wrong_shape


@dataclass(frozen=True, repr=False)
class Vertices(Permuting):
    """Values on vertices, (n, vertices) or (n, vertices, features). Vertex i becomes vertex p[i]."""

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        values = as_array(x, "values on vertices, (n, vertices, ...)", 1)
        axis = min(1, values.ndim - 1)
        return permuted(values, self._permutations(g, values.shape[axis], "vertices"), axis)


@dataclass(frozen=True, repr=False)
class Edges(Permuting):
    """Values on edges. The edge (i, j) becomes (p[i], p[j]).

    Parameters
    ----------
    edges : list of (i, j), optional
        Without it, examples are adjacency matrices (n, vertices, vertices, ...), and any permutation
        acts. With it, they are (n, edges, ...), and an element must map the edges onto themselves.
    directed : bool
        Whether (i, j) and (j, i) in ``edges`` differ.
    """

    edges: Sequence[Sequence[int]] | None = None
    directed: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.edges is None:
            return
        edges = positions(self.edges, "edges to be pairs of vertices")
        if edges.shape[1:] != (2,):
            raise wrong_shape("edges to be pairs of vertices", edges)
        if len(np.unique(self._keys(edges, edges.max() + 1))) != len(edges):
            raise EquisvmError("Expected each edge once. If (i, j) and (j, i) differ, give directed=True.")
        object.__setattr__(self, "edges", tuple(map(tuple, edges.tolist())))

    def apply(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        return self._move_matrices(g, x) if self.edges is None else self._move_list(g, x)

    def _move_matrices(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        expected = "adjacency matrices (n, vertices, vertices, ...)"
        values = as_array(x, expected, 2)
        axis = min(1, values.ndim - 2)
        count, after = values.shape[axis], values.shape[axis + 2 :]
        if values.shape[axis + 1] != count:
            raise wrong_shape(expected, values)
        moves = self._permutations(g, count, "vertices")
        pairs = (moves[..., :, None] * count + moves[..., None, :]).reshape(*moves.shape[:-1], count**2)
        moved = permuted(values.reshape(*values.shape[:axis], count**2, *after), pairs, axis)
        return moved.reshape(*moved.shape[: moved.ndim - 1 - len(after)], count, count, *after)

    def _move_list(self, g: ArrayLike, x: ArrayLike) -> np.ndarray:
        edges = np.array(self.edges)
        expected = f"values on edges, (n, {len(edges)}, ...)"
        values = as_array(x, expected, 1)
        axis = min(1, values.ndim - 1)
        if values.shape[axis] != len(edges):
            raise wrong_shape(expected, values)
        # Vertices past the last one that has an edge are allowed: they carry nothing.
        given = np.shape(g if self.group is None else self.group.permutation(g))
        count = max([int(edges.max()) + 1, *given[-1:]])
        keys = self._keys(edges, count)
        moved_keys = self._keys(self._permutations(g, count, "vertices")[..., edges], count)
        order = np.argsort(keys)
        places = order[np.searchsorted(keys, moved_keys, sorter=order) % len(keys)]
        lost = np.nonzero(keys[places] != moved_keys)[-1]
        if len(lost):
            raise EquisvmError(
                f"Expected a symmetry of the graph, but the edge {tuple(edges[lost[0]].tolist())} moves to "
                "a pair that is no edge. For any renumbering, use Edges() on adjacency matrices."
            )
        return permuted(values, places, axis)

    def _keys(self, edges: np.ndarray, count: int) -> np.ndarray:
        ends = edges if self.directed else np.sort(edges, axis=-1)
        return ends[..., 0] * count + ends[..., 1]
