"""The tasks of the learners' benchmark: the data, the models compared on it, and the figure."""

from collections.abc import Callable
from typing import NamedTuple

import learners_data as data
import numpy as np
from sklearn.base import clone

from equisvm import (
    HOG,
    ChainSVM,
    EquivariantSVC,
    InvariantRanker,
    PoseRegressor,
    actions,
    equal_error_rate,
    groups,
)
from equisvm import transforms as T

JITTER = T.rotations(degrees=(-15, 15), steps=3) * T.shifts(pixels=1)
OUTLINE_STARTS = T.from_group(groups.Dihedral(427), on=actions.Signals())
EVERY_SEVENTH_START = T.from_group(groups.Dihedral(61), on=actions.Signals())
DEALS = T.from_group(
    groups.Product(groups.Symmetric(5), groups.Symmetric(4)),
    on=actions.Together(actions.Columns(block=2), actions.Values([1, 2, 3, 4], columns=range(0, 10, 2))),
)
TRAINING_SCENES, TEST_SCENES = ["TUD-Stadtmitte", "PETS09-S2L1", "MOT16-09"], ["TUD-Campus", "KITTI-17"]


class Task(NamedTuple):
    load: Callable
    models: dict
    judge: Callable


def three_ways(model):
    """The model as it is, without its transforms, and trained on every copy alike."""
    return {
        "invariant": model,
        "plain": clone(model).set_params(transforms=None),
        "augmented": clone(model).set_params(worst_fraction=1.0),
    }


def error(model, test):
    return f"error {1 - model.score(test.X, test.y):.2%}"


def error_from_any_start(model, test):
    numbers = np.random.default_rng(0).integers(len(OUTLINE_STARTS), size=len(test.y))
    moved = data.Split(OUTLINE_STARTS.copy(numbers, test.X), test.y)
    return f"{error(model, test)}; from random starts, {error(model, moved)}"


def ranking(model, test):
    scores = model.decision_function(test.X)
    return f"AUC {model.score(test.X, test.y):.4f}, equal-error rate {equal_error_rate(test.y, scores):.2%}"


def accuracy(model, test):
    return f"accuracy {model.score(test.X, test.y):.4f}"


def pose_errors(model, test):
    errors = model.predict(test.X) - test.y
    angles, lengths = np.abs((errors[:, 2] + 90) % 180 - 90), test.y[:, 3]
    return (
        f"median angle error {np.median(angles):.1f}°, {np.mean(angles > 15):.0%} over 15°; "
        f"centre {np.median(np.hypot(*errors[:, :2].T) / lengths):.0%} and "
        f"length {np.median(np.abs(errors[:, 3]) / lengths):.0%} of a length"
    )


def few_digits(root):
    train, test = data.mnist(root)
    return data.first_of_each_class(train, 10), test


def turned_digits(root):
    train, test = data.mnist(root)
    return data.turned_at_random(train.take(slice(12_000)), seed=0), data.turned_at_random(test, seed=1)


def tracked_pedestrians(root):
    return data.pedestrians(root, TRAINING_SCENES), data.pedestrians(root, TEST_SCENES)


def untracked_pedestrians(root):
    train, test = tracked_pedestrians(root)
    return data.Split(train.X, train.y), test


def one_frame_a_track(root):
    train, test = tracked_pedestrians(root)
    frames = [np.flatnonzero(train.tracks == track) for track in np.unique(train.tracks[train.tracks >= 0])]
    middles = [rows[len(rows) // 2] for rows in frames]
    return train.take(np.append(middles, np.flatnonzero(train.tracks < 0))), test


def words(root):
    return data.ocr_words(root, [1]), data.ocr_words(root, [0, *range(2, 10)])


def cars(root):
    return data.posed_cars(root, "train", seed=0), data.posed_cars(root, "test", seed=1)


def hands(root):
    dealt = data.poker_hands(root)
    return dealt.take(slice(100)), dealt.take(slice(-10_000, None))


def one_hot_cards(hands):
    cards = hands.reshape(len(hands), 5, 2, 1)
    return np.concatenate([cards[:, :, 0] == np.arange(1, 5), cards[:, :, 1] == np.arange(1, 14)], axis=2)


DIGITS = EquivariantSVC(JITTER, HOG(cell=4), C=10)
LEAVES = EquivariantSVC(EVERY_SEVENTH_START, C=100, tol=0.01)
TASKS = {
    "mnist-100": Task(few_digits, three_ways(DIGITS), error),
    "mnist-all": Task(data.mnist, three_ways(clone(DIGITS).set_params(n_components=4000, tol=0.05)), error),
    "mnist-turned": Task(
        turned_digits, three_ways(EquivariantSVC(T.rotations(steps=24), HOG(cell=4), C=30, tol=0.05)), error
    ),
    "pedestrians": Task(
        tracked_pedestrians,
        {
            "default": InvariantRanker(),
            "supremum": InvariantRanker(worst_fraction=0.0),
            "mean": InvariantRanker(worst_fraction=1.0),
        },
        ranking,
    ),
    "pedestrians-every-frame": Task(untracked_pedestrians, {"plain": InvariantRanker()}, ranking),
    "pedestrians-one-frame": Task(one_frame_a_track, {"plain": InvariantRanker()}, ranking),
    "letters": Task(words, three_ways(ChainSVM(T.shifts(pixels=1), C=0.1)), accuracy),
    "car-poses": Task(cars, three_ways(PoseRegressor(T.mirrors())), pose_errors),
    "leaves": Task(data.leaves, three_ways(LEAVES), error_from_any_start),
    "leaves-every-start": Task(
        data.leaves, {"invariant": clone(LEAVES).set_params(transforms=OUTLINE_STARTS)}, error_from_any_start
    ),
    "poker": Task(
        hands,
        three_ways(EquivariantSVC(DEALS, one_hot_cards, kernel="poly", degree=2, gamma=1.0, C=10, tol=0.05)),
        error,
    ),
}
