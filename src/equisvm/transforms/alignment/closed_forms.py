"""Alignments that need no search. Each returns candidate elements that take ``first`` towards ``second``."""

from typing import Any

import numpy as np
from scipy import fft, optimize

from equisvm import actions, groups
from equisvm.errors import EquisvmError
from equisvm.groups._plane import similarity

_TINY = 1e-12
_GRAPH_RESTARTS = 8


def procrustes(action: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The least-squares shift, rotation or similarity between two clouds of matched points."""
    source, target = _clouds(action, first, second)
    if isinstance(action.group, groups.Translations):
        return (target - source).mean(axis=0)[None]
    if isinstance(action.group, groups.SO3):
        left, _, right = np.linalg.svd(target.T @ source)
        return ((left * [1, 1, np.sign(np.linalg.det(left @ right))]) @ right)[None]
    # As complex numbers, a turn and a scaling are one multiplication.
    z, w = source @ [1, 1j], target @ [1, 1j]
    if isinstance(action.group, groups.SO2):
        return np.angle([np.vdot(z, w)], deg=True) % 360
    mirrored = np.stack([z, -z.conj()])
    centred = mirrored - mirrored.mean(axis=1, keepdims=True)
    spread = np.vdot(centred[0], centred[0]).real
    factors = centred.conj() @ (w - w.mean()) / spread if spread else np.ones(2)
    shifts = w.mean() - factors * mirrored.mean(axis=1)
    scales = np.maximum(np.abs(factors), _TINY)
    return similarity(np.angle(factors, deg=True), scales, np.c_[shifts.real, shifts.imag], [False, True])


def linear_fit(action: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The linear map or the homography between matched points, or the identity if that is singular."""
    source, target = _clouds(action, first, second)
    identity = action.group.identity
    if len(identity) == source.shape[1]:
        # Fitting the change leaves alone the directions that the points do not span.
        fitted = identity + np.linalg.lstsq(source, target - source)[0].T
    else:
        fitted = _homography(source, target)
    try:
        return action.group.check([identity, fitted])
    except EquisvmError:
        return identity[None]


def lighting(action: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Match the mean and the spread. Least squares would flatten an example that is unlike the target."""
    source, target = first.astype(float), second.astype(float)
    contrast = max(target.std() / source.std(), _TINY) if np.ptp(source) else 1.0
    return np.array([[contrast, target.mean() - contrast * source.mean()]])


def signal_shift(action: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The elements next to the peak of the circular cross-correlation, with and without reversal."""
    source, target = (np.moveaxis(signal[None].astype(float), action.axis, -1) for signal in (first, second))
    length = source.shape[-1]
    spectra = fft.rfft(np.stack([source, source[..., ::-1]])).conj() * fft.rfft(target)
    peaks = fft.irfft(spectra, length).reshape(2, -1, length).sum(axis=1).argmax(axis=1)
    if isinstance(action.group, groups.Integers):
        return (peaks[:1] + length // 2) % length - length // 2
    n = action.group.n
    reach = np.arange(-(n // length) - 1, n // length + 2)
    turns = (peaks[:, None] * n // length + reach) % n
    if isinstance(action.group, groups.Cyclic):
        return turns[0]
    return np.c_[turns.ravel(), np.repeat([0, 1], len(reach))]


def assignment(action: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The best matching of vertices, columns or blocks."""
    from scipy.spatial.distance import cdist

    if isinstance(action, actions.Columns):
        columns = slice(None) if action.columns is None else np.array(action.columns)
        first, second = (np.moveaxis(rows[..., columns], -1, 0) for rows in (first, second))
    source, target = (items.reshape(action.group.n, -1) for items in (first, second))
    return optimize.linear_sum_assignment(cdist(source, target, "sqeuclidean"))[1][None]


def graph_matching(action: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Renumberings that match two adjacency matrices. The problem is hard, so these are approximate."""
    from scipy.spatial.distance import cdist

    n = action.group.n
    source, target = (graph.reshape(n, n, -1).sum(axis=2, dtype=float) for graph in (first, second))
    found = [optimize.linear_sum_assignment(cdist(_signatures(source), _signatures(target)))[1]]
    for restart in range(_GRAPH_RESTARTS):
        start = "randomized" if restart else (np.eye(n)[found[0]] + 1 / n) / 2
        options = {"maximize": True, "P0": start, "rng": np.random.default_rng(restart)}
        found.append(optimize.quadratic_assignment(source, target, options=options).col_ind)
    return np.array(found)


def _signatures(adjacency: np.ndarray) -> np.ndarray:
    """For each vertex, numbers that no renumbering changes: its sorted weights of walks of 1 to 3 edges."""
    step = adjacency / max(np.abs(adjacency).sum(axis=1).max(), _TINY)
    walks = [step, step @ step, step @ step @ step]
    return np.hstack([np.sort(part, axis=1) for walk in walks for part in (walk, walk.T)])


def _clouds(action: Any, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
    dimension = first.shape[-1]
    return [points.reshape(-1, dimension) - action._centre(dimension) for points in (first, second)]


def _homography(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The direct linear transform, on points scaled to unit size to keep it well conditioned."""
    count, dimension = source.shape
    before, after = _normaliser(source), _normaliser(target)
    x, y = np.c_[source, np.ones(count)] @ before.T, np.c_[target, np.ones(count)] @ after.T
    # Each coordinate k of each point gives one equation: (Hx)_k − y_k (Hx)_last = 0.
    selectors = np.concatenate([np.tile(np.eye(dimension), (count, 1, 1)), -y[:, :-1, None]], axis=2)
    equations = np.einsum("nki,nj->nkij", selectors, x).reshape(count * dimension, -1)
    values, vectors = np.linalg.eigh(equations.T @ equations)
    # Too few points leave several solutions. Take the one nearest to the identity.
    solutions = vectors[:, values <= values[0] + _TINY * values[-1]]
    fitted = solutions @ (solutions.T @ np.eye(dimension + 1).ravel())
    fitted = np.linalg.solve(after, fitted.reshape(dimension + 1, -1) @ before)
    return fitted / (fitted[-1, -1] or 1.0)


def _normaliser(points: np.ndarray) -> np.ndarray:
    matrix = np.eye(points.shape[1] + 1)
    matrix[:-1, -1] = -points.mean(axis=0)
    matrix[:-1] /= (points - points.mean(axis=0)).std() or 1.0
    return matrix
