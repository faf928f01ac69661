"""Find, for each example, the member of a set with the highest score."""

from collections.abc import Callable

import numpy as np

from equisvm.transforms.base import TransformSet

# One code, for all examples, or one code for each, to one score for each example.
Score = Callable[[np.ndarray], np.ndarray]

_FIRST_SCALE = 0.15
_GROWTH, _SHRINKAGE = 1.6, 0.78
_LEAST_PATIENCE = 30


def maximise(
    transforms: TransformSet,
    score: Score,
    n_examples: int,
    rng: np.random.Generator,
    starts: int | None = None,
    moves: int = 40,
    warm: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each example's best code (n, k) and its score (n,).

    A listed set is tried in full. Any other is tried at ``starts`` members and at the ``warm`` codes,
    and then each example climbs from its best by ``moves`` local moves.
    """
    tried = (
        transforms.codes if transforms.is_listed else transforms.start(starts or transforms.start_count, rng)
    )
    best = _Best(np.tile(tried[0], (n_examples, 1)), np.array(score(tried[0]), dtype=float))
    for code in tried[1:]:
        best.offer(code, score(code))
    if transforms.is_listed:
        return best.codes, best.values
    if warm is not None:
        best.offer(warm, score(warm))
    return climb(transforms, score, best.codes, best.values, rng, moves)


def climb(
    transforms: TransformSet,
    score: Score,
    codes: np.ndarray,
    values: np.ndarray,
    rng: np.random.Generator,
    moves: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Take local moves that raise the score. An example's moves lengthen as they succeed, or shorten.

    On a discrete set, an example that is stuck starts again elsewhere. The best that it saw is returned.
    """
    best, current = (_Best(codes.copy(), values.copy()) for _ in range(2))
    scales, failures = np.full(len(codes), _FIRST_SCALE), np.zeros(len(codes), dtype=int)
    # A permutation of k items has about k²/2 swaps to try.
    patience = np.inf if transforms.is_continuous else max(_LEAST_PATIENCE, transforms.code_size**2 // 2)
    for _ in range(moves):
        proposed = np.empty_like(best.codes)
        # Examples at like scales move in one call.
        classes = np.round(np.log2(scales))
        for size in np.unique(classes):
            alike = classes == size
            proposed[alike] = transforms.nearby(current.codes[alike], 2**size, rng)
        stuck = failures >= patience
        if stuck.any():
            proposed[stuck] = transforms.start(stuck.sum() + 1, rng)[1:]
            current.values[stuck], scales[stuck] = -np.inf, _FIRST_SCALE
        improved = current.offer(proposed, score(proposed))
        best.offer(current.codes, current.values)
        failures = np.where(improved, 0, failures + 1)
        scales = np.clip(
            scales * np.where(improved, _GROWTH, _SHRINKAGE ** (1 / min(codes.shape[1], 4))), 1e-12, 1
        )
    return best.codes, best.values


class _Best:
    def __init__(self, codes: np.ndarray, values: np.ndarray) -> None:
        self.codes, self.values = codes, values

    def offer(self, codes: np.ndarray, values: np.ndarray) -> np.ndarray:
        better = values > self.values
        np.copyto(self.codes, codes, where=better[:, None])
        np.copyto(self.values, values, where=better)
        return better
