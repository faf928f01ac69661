"""Labelling a sequence as a structured problem, with compiled Viterbi."""

from dataclasses import dataclass

import numpy as np

from equisvm._compiled import compiled


@dataclass(frozen=True)
class Sequences:
    """Sequences end to end. Sequence i is values[bounds[i]:bounds[i + 1]]."""

    values: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of_lengths(cls, values: np.ndarray, lengths: np.ndarray) -> "Sequences":
        return cls(values, np.append(0, np.cumsum(lengths)))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, indices: np.ndarray) -> "Sequences":
        lengths = self.lengths[indices]
        shifts = np.repeat(self.bounds[indices] - (np.cumsum(lengths) - lengths), lengths)
        return Sequences.of_lengths(self.values[np.arange(len(shifts)) + shifts], lengths)

    def holding(self, values: np.ndarray) -> "Sequences":
        return Sequences(values, self.bounds)

    def split(self) -> list[np.ndarray]:
        return np.split(self.values, self.bounds[1:-1])


class ChainTask:
    """w is a template for each label, then a score for each pair of neighbouring labels."""

    def __init__(self, n_labels: int, fit_intercept: bool) -> None:
        self.n_labels, self.fit_intercept = n_labels, fit_intercept

    def parts(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The coefficients (labels, d), the intercepts (labels,) and the transitions (labels, labels)."""
        templates, transitions = (
            part.reshape(self.n_labels, -1) for part in np.split(w, [-(self.n_labels**2)])
        )
        return templates[:, :-1], templates[:, -1], transitions

    def joint_feature(self, X: Sequences, Y: Sequences) -> np.ndarray:
        rows = _rows(X)
        features = np.zeros((len(X), self.n_labels * (rows.shape[1] + 1 + self.n_labels)), rows.dtype)
        _add_features(rows, Y.values, X.bounds, self.n_labels, float(self.fit_intercept), features)
        return features

    def loss(self, Y: Sequences, Y_predicted: Sequences) -> np.ndarray:
        return np.add.reduceat(Y.values != Y_predicted.values, Y.bounds[:-1], dtype=np.int64)

    def predict(self, X: Sequences, w: np.ndarray) -> Sequences:
        return self._best_paths(X, w, self._label_scores(X, w))

    def most_violated(self, X: Sequences, Y: Sequences, w: np.ndarray) -> Sequences:
        scores = self._label_scores(X, w)
        scores[np.arange(len(scores)), Y.values] -= 1  # The same peak as adding 1 for every wrong label.
        return self._best_paths(X, w, scores)

    def _label_scores(self, X: Sequences, w: np.ndarray) -> np.ndarray:
        coefficients, intercepts, _ = self.parts(w)
        return np.add(_rows(X) @ coefficients.T, intercepts, dtype=np.float64)

    def _best_paths(self, X: Sequences, w: np.ndarray, scores: np.ndarray) -> Sequences:
        paths = np.empty(len(scores), np.int64)
        _viterbi(scores, self.parts(w)[2].astype(np.float64), X.bounds, np.empty(scores.shape[1]), paths)
        return X.holding(paths)


def _rows(X: Sequences) -> np.ndarray:
    return np.ascontiguousarray(X.values.reshape(len(X.values), -1))


@compiled
def _add_features(
    rows: np.ndarray,
    labels: np.ndarray,
    bounds: np.ndarray,
    n_labels: int,
    constant: float,
    features: np.ndarray,
) -> None:
    width = rows.shape[1]
    transitions = n_labels * (width + 1)
    for sequence in range(len(features)):
        for position in range(bounds[sequence], bounds[sequence + 1]):
            template = features[sequence, labels[position] * (width + 1) :]
            for feature in range(width):
                template[feature] += rows[position, feature]
            template[width] += constant
            if position > bounds[sequence]:
                features[sequence, transitions + labels[position - 1] * n_labels + labels[position]] += 1


@compiled
def _viterbi(
    scores: np.ndarray, transitions: np.ndarray, bounds: np.ndarray, best: np.ndarray, paths: np.ndarray
) -> None:
    """`scores` (positions, labels) becomes the score of the best path that ends in each label."""
    n_labels = len(best)
    for sequence in range(len(bounds) - 1):
        start, stop = bounds[sequence], bounds[sequence + 1]
        # Without pointers back, the forward loop vectorises. One column a position finds them again.
        for position in range(start + 1, stop):
            best[:] = -np.inf
            for before in range(n_labels):
                so_far = scores[position - 1, before]
                for label in range(n_labels):
                    best[label] = max(best[label], so_far + transitions[before, label])
            for label in range(n_labels):
                scores[position, label] += best[label]
        for position in range(stop - 1, start - 1, -1):
            highest = -np.inf
            paths[position] = 0
            for label in range(n_labels):
                onward = transitions[label, paths[position + 1]] if position < stop - 1 else 0.0
                if scores[position, label] + onward > highest:
                    highest, paths[position] = scores[position, label] + onward, label
