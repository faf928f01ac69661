"""The learners at their defaults, from few examples, beside scikit-learn.

python benchmarks/few_examples.py --shared DIR [PART]...
"""

import argparse
import itertools
import time
from pathlib import Path

import cv2
import learners_data as data
import numpy as np
from detection_tasks import Task, judge, train
from scipy.spatial.transform import Rotation
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from tables import print_header, print_row

from equisvm import EquivariantLocalizer, EquivariantSVC, EquivariantSVR, actions, groups
from equisvm import transforms as T
from equisvm._threads import libraries_on_one_thread
from equisvm.detection.evaluation.metrics import Comparison, Metrics

TURNS = T.rotations(steps=24)
KCAL_A_HARTREE, MASSES = 627.5095, {"H": 1.008, "O": 15.999}


def tuned_svc(X, y):
    """On all copies, with gamma and C chosen by three folds of the examples. Kernels are computed once."""
    copies = np.stack([TURNS.copy(k, X) for k in range(len(TURNS))], axis=1).reshape(len(X) * len(TURNS), -1)
    owners, scale, hits = np.arange(len(X)).repeat(len(TURNS)), 1 / copies.shape[1] / copies.var(), {}
    for factor in (0.5, 1, 2, 4):
        gram = rbf_kernel(copies, gamma=factor * scale)
        for C, (rest, held) in itertools.product((1, 10), StratifiedKFold(3).split(X, y)):
            kept = np.isin(owners, rest)
            model = SVC(C=C, kernel="precomputed").fit(gram[np.ix_(kept, kept)], y[owners[kept]])
            hits[factor, C] = hits.get((factor, C), 0) + model.score(
                gram[held * len(TURNS)][:, kept], y[held]
            )
    factor, C = max(hits, key=hits.get)
    model = SVC(C=C, kernel="precomputed").fit(rbf_kernel(copies, gamma=factor * scale), y[owners])
    return lambda test: model.predict(rbf_kernel(test.reshape(len(test), -1), copies, gamma=factor * scale))


def digits(shared):
    every, test = data.mnist(shared)
    test = data.turned_at_random(test.take(slice(2000)), seed=100)
    learners = {
        "`EquivariantSVC`": lambda X, y: EquivariantSVC(TURNS, n_jobs=1, random_state=0).fit(X, y).predict,
        "`SVC` on the copies, tuned": tuned_svc,
    }
    learners["`EquivariantSVC`"](every.X[:20] / np.float32(255), every.y[:20])  # It compiles.
    print_header("turned digits, ten a class", "right", "CPU s to fit")
    for name, fit in learners.items():
        runs = []
        for seed in range(3):
            shuffled = every.take(np.random.default_rng(seed).permutation(len(every.y)))
            few, start = (
                data.turned_at_random(data.first_of_each_class(shuffled, 10), seed),
                time.process_time(),
            )
            predict, seconds = fit(few.X / np.float32(255), few.y), time.process_time() - start
            runs.append((np.mean(predict(test.X / np.float32(255)) == test.y), seconds))
        print_row(name, "{:.1%} | {:.1f}".format(*np.mean(runs, axis=0)))


def molecules(shared):
    stored, rng = np.load(shared / "data/zundel/zundel.npz"), np.random.default_rng(0)
    species, orders = stored["species"], np.array(list(itertools.permutations(range(len(stored["species"])))))
    like = groups.from_permutations(orders[(species[orders] == species).all(axis=1)][1:].tolist())
    group, together = (
        groups.Product(groups.SO3(), like),
        actions.Together(actions.Points(), actions.Vertices()),
    )
    clouds = (
        stored["positions"] - np.average(stored["positions"], 1, [MASSES[name] for name in species])[:, None]
    )

    def scrambled(clouds, outputs):
        turns = Rotation.random(len(clouds), rng).as_matrix()
        moved = together.of(group).apply(group.join(turns, like.sample(len(clouds), rng)), clouds)
        return moved, actions.Points().apply(turns, outputs) if outputs.ndim > 1 else outputs

    print_header("Zundel, from 200 molecules", "mean absolute error", "error of equivariance", "CPU s to fit")
    for name, values, on in (
        ("energy, kcal/mol", stored["energy"] * KCAL_A_HARTREE, None),
        ("dipole, atomic units", stored["dipole"], actions.Points()),
    ):
        (X, y), start = scrambled(clouds, values), time.process_time()
        model = EquivariantSVR(T.from_group(group, together), on_outputs=on, n_jobs=1, random_state=0)
        model, seconds = model.fit(X[:200], y[:200]), time.process_time() - start
        others, wanted = scrambled(X[800:], predicted := model.predict(X[800:]))
        drift = np.abs(model.predict(others) - wanted).max() / y.std()
        print_row(name, f"{np.abs(predicted - y[800:]).mean():.2g}", f"{drift:.0e}", f"{seconds:.0f}")


def crops(scenes, rng):
    """A square of three lengths near each object, in which the others are painted out."""
    images, found = [], []
    for scene in scenes:
        for label in scene.labels:
            side, pixels = int(3 * (label.xyxy[2:] - label.xyxy[:2]).max()), scene.pixels.copy()
            for left, top, right, bottom in (other.xyxy.clip(0).astype(int) for other in scene.labels):
                pixels[top:bottom, left:right] = np.median(
                    scene.pixels[top:bottom:2, left:right:2], axis=(0, 1)
                )
            left, top, right, bottom = label.xyxy.clip(0).astype(int)
            pixels[top:bottom, left:right] = scene.pixels[top:bottom, left:right]
            middle = (label.xyxy[:2] + label.xyxy[2:]) / 2 + rng.uniform(-0.25, 0.25, 2) * side
            images.append(cv2.getRectSubPix(pixels, (side, side), tuple(middle - 0.5)))
            found.append(label.xyxy - np.tile(middle - side / 2, 2))
    return images, np.array(found)


def cars(shared):
    """The poster's comparison, and the localizer as a scan of whole images beside the product's own."""
    task, rng = Task(shared, "nwpu-vehicles"), np.random.default_rng(0)
    others = [scene for scene in task.train if scene.name not in {each.name for each in task.few}]
    few, held = crops(task.few, rng), crops(others, rng)
    print_header("aerial cars", "found in a crop", "AP as a scan")
    for kernel, turns in itertools.product(("linear", "slot"), (None, TURNS)):
        model = EquivariantLocalizer(turns, kernel=kernel, random_state=0).fit(*few)
        print_row(
            f"{kernel}, {'24' if turns else 'no'} turns", f"{model.score(*held):.0%}", scan(model, others)
        )
    print_row("the detector with `--scan-only`", "", judge(train(task.few, scan_only=True), others).ap)


def scan(model, scenes):
    comparisons = []
    for each in scenes:
        objects = np.reshape([label.xyxy for label in each.labels], (-1, 4))
        comparisons.append(Comparison(*model._found(each.pixels, 60), objects, each.ignored))
    return Metrics(comparisons, 0).ap


def main():
    known = {part.__name__: part for part in (digits, molecules, cars)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("part", nargs="*", default=list(known), help=f"any of {', '.join(known)}")
    arguments = parser.parse_args()
    with libraries_on_one_thread():
        for name in arguments.part:
            known[name](arguments.shared)


if __name__ == "__main__":
    main()
