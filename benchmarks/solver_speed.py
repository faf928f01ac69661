"""The solver against LinearSVC and dlib, and against itself on ten times the work, in CPU seconds.

    python benchmarks/solver_speed.py [--shared DIR] [PART ...]

DIR holds `data/mnist`. Without it the digits are generated. Everything runs on one thread.
"""

import argparse
from pathlib import Path

import learners_data as data
import numpy as np
from command_cost import cpu_seconds
from learners_tasks import JITTER
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.svm import LinearSVC
from tables import print_header, print_row

from equisvm import HOG, EquivariantSVC, StructuredSVM
from equisvm import transforms as T
from equisvm._threads import libraries_on_one_thread

N_CLASSES = 10


def median_seconds(model, X, y, **options):
    """Of three fits, so that the one that compiles does not count."""
    return float(np.median([cpu_seconds(model.fit, X, y, **options)[0] for _ in range(3)]))


def error(predicted, test):
    return f"{np.mean(predicted != test.y):.2%}"


def against_linear_svc(train, test):
    train = train.take(slice(2000))
    copies = np.stack([JITTER.copy(number, train.X) for number in range(len(JITTER))], axis=1)
    hog = HOG(cell=4).transform(copies.reshape(-1, *train.X.shape[1:]))
    kernel_map = Nystroem(gamma=1 / (hog.shape[1] * float(hog.var())), n_components=1500, random_state=0)
    rows, test_rows = kernel_map.fit_transform(hog), kernel_map.transform(HOG(cell=4).transform(test.X))
    tracks = np.repeat(np.arange(len(train.y)), len(JITTER))

    ours = EquivariantSVC(kernel="linear", C=10, tol=1e-2, n_jobs=1, random_state=0)
    our_seconds = median_seconds(ours, rows, train.y[tracks], tracks=tracks)
    peer = LinearSVC(multi_class="crammer_singer", C=10 / len(JITTER), random_state=0)
    peer_seconds, _ = cpu_seconds(peer.fit, rows, train.y[tracks])
    print_header(f"{len(rows):,} × {rows.shape[1]:,} rows", "CPU s", "error", "LinearSVC's time over it")
    for name, model, seconds in (
        ("`EquivariantSVC`", ours, our_seconds),
        ("`LinearSVC`", peer, peer_seconds),
    ):
        print_row(
            name, f"{seconds:.2f}", error(model.predict(test_rows), test), f"{peer_seconds / seconds:.1f}×"
        )


class Multiclass:
    """One template for each class and the 0-1 loss, as a user would write it."""

    def joint_feature(self, X, Y):
        features = np.zeros((len(X), N_CLASSES, X.shape[1]), X.dtype)
        features[np.arange(len(X)), Y] = X
        return features.reshape(len(X), -1)

    def loss(self, Y, Y_predicted):
        return Y_predicted != Y

    def scores(self, X, w):
        return X @ w.reshape(N_CLASSES, -1).T

    def predict(self, X, w):
        return self.scores(X, w).argmax(axis=1)

    def most_violated(self, X, Y, w):
        return (self.scores(X, w) + (np.arange(N_CLASSES) != Y[:, None])).argmax(axis=1)

    def objective(self, X, Y, w, C):
        worst = self.most_violated(X, Y, w)
        leads = (self.joint_feature(X, Y) - self.joint_feature(X, worst)) @ w
        return w @ w / 2 + C * (self.loss(Y, worst) - leads).sum()


class OneAtATime:
    """A problem in dlib's protocol, whose C multiplies the mean loss and not the sum."""

    def __init__(self, problem, X, Y, C, vector):
        self.problem, self.X, self.Y, self.vector = problem, X[:, None], Y[:, None], vector
        self.C, self.num_samples, self.num_dimensions = C * len(X), len(X), N_CLASSES * X.shape[1]

    def get_truth_joint_feature_vector(self, index):
        return self.vector(self.problem.joint_feature(self.X[index], self.Y[index])[0].tolist())

    def separation_oracle(self, index, w):
        x, y = self.X[index], self.Y[index]
        worst = self.problem.most_violated(x, y, np.array(w))
        features = self.problem.joint_feature(x, worst)[0]
        return float(self.problem.loss(y, worst)[0]), self.vector(features.tolist())


def against_dlib(train, test, C=1.0):
    import dlib

    problem, train = Multiclass(), train.take(slice(300))
    X, X_test = (images.reshape(len(images), -1) / 255 for images in (train.X, test.X))
    peer = OneAtATime(problem, X, train.y, C, dlib.vector)
    peer_seconds, w = cpu_seconds(dlib.solve_structural_svm_problem, peer)
    runs = {"dlib": (peer_seconds, np.array(w))}
    peer_objective = problem.objective(X, train.y, np.array(w), C)

    # dlib stops well short of the optimum. Ours is timed at the loosest `tol` that does as well, and its own.
    default = StructuredSVM(problem, C=C, random_state=0)
    looser = (clone(default).set_params(tol=tol) for tol in (0.3, 0.2, 0.1, 0.03, 0.01, 1e-3, 1e-5))
    matched = next(model for model in looser if model.fit(X, train.y).objective_ <= peer_objective)
    for model in (matched, default):
        runs[f"`StructuredSVM`, `tol={model.tol:g}`"] = median_seconds(model, X, train.y), model.coef_
    print_header(f"{len(X)} digits", "CPU s", "error", "objective", "dlib's time over it")
    for name, (seconds, weights) in runs.items():
        objective, wrong = (
            problem.objective(X, train.y, weights, C),
            error(problem.predict(X_test, weights), test),
        )
        print_row(name, seconds, wrong, f"{objective:.5g}", f"{peer_seconds / seconds:.0f}×")


def tenfold(train, test):
    model = EquivariantSVC(features=HOG(cell=4), C=10, n_components=500, tol=1e-2, n_jobs=1, random_state=0)
    clone(model).set_params(transforms=JITTER).fit(train.X[:100], train.y[:100])  # It compiles.
    print_header("examples × copies", "CPU s", "error")
    for examples, copies in ((500, 9), (5000, 9), (500, 90)):
        model.set_params(transforms=T.rotations(degrees=15, steps=copies))
        seconds, _ = cpu_seconds(model.fit, train.X[:examples], train.y[:examples])
        print_row(f"{examples:,} × {copies}", f"{seconds:.2f}", error(model.predict(test.X), test))


PARTS = {"linear-svc": against_linear_svc, "dlib": against_dlib, "tenfold": tenfold}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, metavar="DIR")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; by default all")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    if options.shared is None:
        train, test = data.drawn_digits(5000, seed=0), data.drawn_digits(5000, seed=1)
    else:
        train, test = data.mnist(options.shared)
    with libraries_on_one_thread():
        for part in options.parts or PARTS:
            PARTS[part](train, test)


if __name__ == "__main__":
    main()
