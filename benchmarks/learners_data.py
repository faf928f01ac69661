"""The data sets of the learners' benchmarks. `root` is the folder that holds `data/` and `benchmarks/`."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from equisvm import actions, groups, read_dataset
from equisvm.actions.patches import sample_patches

CROP_SIDE = 176


class Split(NamedTuple):
    X: np.ndarray | list
    y: np.ndarray | list
    tracks: np.ndarray | None = None

    def take(self, rows):
        return Split(self.X[rows], self.y[rows])


def mnist(root: Path) -> tuple[Split, Split]:
    data = np.load(root / "data/mnist/mnist.npz")
    return tuple(Split(data[f"{part}_images"], data[f"{part}_labels"]) for part in ("train", "test"))


def drawn_digits(count: int, seed: int) -> Split:
    """A stand-in for MNIST: printed digits, bent by smooth random warps."""
    rng = np.random.default_rng(seed)
    labels, images = rng.integers(10, size=count), np.empty((count, 28, 28), np.uint8)
    grid = np.stack(np.meshgrid(*[np.arange(28, dtype=np.float32)] * 2), axis=-1)
    for image, label in zip(images, labels, strict=True):
        font, thickness = int(rng.choice([0, 2, 3, 6, 7])), int(rng.integers(1, 3))
        printed = cv2.putText(
            np.zeros_like(image), str(label), (6, 22), font, 0.8, 255, thickness, cv2.LINE_AA
        )
        bends = cv2.resize(
            rng.normal(0, 2, (4, 4, 2)).astype(np.float32), (28, 28), interpolation=cv2.INTER_CUBIC
        )
        image[:] = cv2.remap(printed, grid + bends, None, cv2.INTER_LINEAR)
    return Split(images, labels)


def first_of_each_class(split: Split, count: int) -> Split:
    rows = [np.flatnonzero(split.y == label)[:count] for label in np.unique(split.y)]
    return split.take(np.sort(np.concatenate(rows)))


def turned_at_random(split: Split, seed: int) -> Split:
    degrees = np.random.default_rng(seed).uniform(0, 360, len(split.y))
    return Split(actions.Images().apply(groups.Similarities().element(degrees=degrees), split.X), split.y)


def pedestrians(root: Path, scenes: list[str]) -> Split:
    files = [np.load(root / f"data/mot-pedestrians/{scene}.npz") for scene in scenes]
    # A track's id is unique only within its scene.
    tracks = [np.where(file["track"] < 0, -1, file["track"] + 1000 * n) for n, file in enumerate(files)]
    images, labels = (np.concatenate([file[name] for file in files]) for name in ("images", "labels"))
    return Split(images, labels, np.concatenate(tracks))


def ocr_words(root: Path, folds: list[int]) -> Split:
    data = np.load(root / "data/ocr-letters/ocr_letters.npz")
    chosen = np.isin(data["fold"], folds)
    starts = np.flatnonzero(data["position"][chosen] == 0)[1:]
    return Split(np.split(data["pixels"][chosen], starts), np.split(data["letter"][chosen], starts))


def leaves(root: Path) -> tuple[Split, Split]:
    data = np.load(root / "data/ucr-outlines/OSULeaf.npz")
    return tuple(Split(data[f"{part}_series"], data[f"{part}_labels"]) for part in ("train", "test"))


def poker_hands(root: Path) -> Split:
    table = np.loadtxt(root / "data/poker-hand/poker-hand-training-true.data", delimiter=",", dtype=np.int8)
    return Split(table[:, :10], table[:, 10])


def posed_cars(root: Path, part: str, seed: int) -> Split:
    """Each listed car at any angle, up to a quarter of its length off centre, scaled 0.8–1.25."""
    truth = _cars(root, (root / f"benchmarks/hit-uav-thermal/{part}.txt").read_text().split())
    rng, plane = np.random.default_rng(seed), groups.Similarities()
    crops, poses = [], []
    for path, (cx, cy, length, _, degrees) in truth:
        turn, scale = rng.uniform(0, 360), 1.25 ** rng.uniform(-1, 1)
        offset = scale * length / 4 * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
        to_image = plane.element(degrees=-turn, scale=1 / scale, shift=(cx, cy))
        to_image = to_image @ plane.element(shift=(-offset.real, -offset.imag))
        image = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[..., None]
        crops.append(sample_patches(image, to_image[None], (CROP_SIDE, CROP_SIDE))[0, 0])
        poses.append(
            [CROP_SIDE / 2 + offset.real, CROP_SIDE / 2 + offset.imag, degrees + turn, scale * length]
        )
    return Split(np.array(crops), np.array(poses))


def _cars(root: Path, names: list[str]) -> list[tuple[Path, tuple]]:
    images = read_dataset(root / "data/hit-uav-thermal").images
    listed = [image for image in images if image.path.name in set(names)]
    return [(image.path, car.oriented) for image in listed for car in image.annotations if car.label == "Car"]
