"""Invented surveys, with detectors from perfect to useless, on which the audit's design was chosen."""

from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from equisvm.counting.survey import Found, Image, Survey

DETECTORS = ("perfect", "good", "fair", "poor", "timid", "noisy", "fails in part", "weak in part", "blind")
COLONY_SIDE, LENGTH = 3000, 12


def invented(detector, rng):
    """A survey, and its true objects as (image, x, y)."""
    count = int(rng.choice([1, 6, 20, 50]))
    objects = int(np.exp(rng.uniform(np.log(50), np.log(8000))))
    length = rng.uniform(12, 50)
    cover = np.exp(rng.uniform(np.log(0.005), np.log(0.5)))
    side = int(max(np.sqrt(objects * length**2 / cover / count), 3 * length))
    truth = _scattered(objects, count, side, length, rng)
    image, centres, scores = _detections(detector, truth, count, side, length, rng)
    # Half of the users give only what passed the threshold.
    kept = scores >= rng.choice([0.0, 0.5])
    xyxy = np.hstack([centres - length / 2, centres + length / 2])
    found = Found(image, np.zeros(len(image), int), scores, xyxy)[kept]
    searched = np.array([(index, 0, 0, 0, side, side) for index in range(count)])
    images = tuple(Image(Path(f"{index}.png"), f"{index}.png", side, side) for index in range(count))
    return Survey(images, ("object",), 0.5, (), ((),), searched, found, np.zeros(len(found), int)), truth


def _scattered(objects, count, side, length, rng):
    """In groups of 1 to 12 on average, on images that differ in density."""
    groups = max(objects // int(rng.choice([1, 1, 4, 12])), 10)
    density = rng.gamma(rng.choice([1, 3, 30]), size=count)
    image, middle = rng.choice(count, groups, p=density / density.sum()), rng.uniform(0, side, (groups, 2))
    member = rng.integers(groups, size=objects) if groups < objects else np.arange(objects)
    spread = length * np.sqrt(objects / groups) * rng.uniform(0.7, 2)
    return np.column_stack([image[member], rng.normal(middle[member], spread) % side])


def _detections(detector, truth, count, side, length, rng):
    image, centres = truth[:, 0].astype(int), truth[:, 1:]
    if detector in ("perfect", "blind"):
        kept = slice(None if detector == "perfect" else 0)
        return image[kept], centres[kept], np.full(len(image), 0.95)[kept]
    # The mean logit of an object, the share never proposed, and the false candidates for each object.
    logit, missed, false = {
        "fair": (1.5, 0.1, 1),
        "poor": (-1, 0.4, 1),
        "timid": (-4, 0.2, 1),
        "noisy": (1.5, 0.1, 8),
    }.get(detector, (3.5, 0.02, 0.5))
    logits = rng.normal(logit + rng.normal(0, 0.5, count)[image], 1.5)
    extra = int(false * len(image))
    beside = rng.integers(len(image), size=extra)
    anywhere = rng.random(extra) < 0.6
    image = np.r_[image, np.where(anywhere, rng.integers(count, size=extra), image[beside])]
    others = np.where(
        anywhere[:, None], rng.uniform(0, side, (extra, 2)), rng.normal(centres[beside], length)
    )
    centres = np.vstack([rng.normal(centres, length * rng.uniform(0.03, 0.12)), others]).clip(0, side - 0.01)
    logits = np.r_[logits, rng.normal(min(-2.5, logit - 2), 1.5, extra)]
    kept = rng.random(len(image)) > missed
    if detector.endswith("in part"):
        share = rng.choice([0.05, 0.1, 0.2, 0.5])
        failed = rng.permutation(count)[: max(1, round(share * count))]
        part = np.isin(image, failed) if count > 1 else centres[:, 0] < share * side
        kept &= ~part | (rng.random(len(image)) < (0.4 if detector == "weak in part" else 0))
    return image[kept], centres[kept], expit(logits[kept])


def colony(rng):
    """The detector saturates: however many there are, it finds only a few within two lengths."""
    centres, most = _in_colonies(rng), rng.uniform(2, 10)
    neighbours = KDTree(centres).query_ball_point(centres, 2 * LENGTH, return_length=True) - 1
    is_found = rng.random(len(centres)) < 0.97 / (1 + (neighbours / most) ** 2) ** 0.5
    return _one_site(Path("site.png"), COLONY_SIDE, centres, centres[is_found], rng)


def thinned_colony(rng):
    """Of objects that lie closer than about their length, the detector finds one."""
    centres = _in_colonies(rng)
    is_found = np.ones(len(centres), bool)
    for first, second in sorted(KDTree(centres).query_pairs(rng.uniform(0.3, 1.2) * LENGTH)):
        is_found[second] &= not is_found[first]
    return _one_site(Path("site.png"), COLONY_SIDE, centres, centres[is_found], rng)


def _in_colonies(rng):
    """Half or more of the objects crowd in a few spots."""
    spots, objects = rng.integers(2, 9), rng.integers(2000, 8000)
    middles, spreads = rng.uniform(300, COLONY_SIDE - 300, (spots, 2)), rng.uniform(25, 110, spots)
    member = rng.integers(spots, size=int(rng.uniform(0.5, 0.9) * objects))
    in_spots = rng.normal(middles[member], spreads[member, None])
    alone = rng.uniform(0, COLONY_SIDE, (objects - len(member), 2))
    return np.vstack([in_spots, alone]).clip(0, COLONY_SIDE - 0.01)


def flocks(rng, path, contrast=1.0):
    """A quarter of the objects are in a few flocks, of which none is detected. The site is drawn at `path`.

    Its ground is blotchy, with as many stones as objects. The flocks have that share of the contrast.
    """
    side, scattered = 2000, 900
    middles = rng.uniform(100, side - 100, (rng.integers(2, 7), 2))
    in_flocks = rng.normal(middles[rng.integers(len(middles), size=scattered // 3)], rng.uniform(15, 40))
    alone, stones = rng.uniform(0, side, (2, scattered, 2))
    ground = 110 + 15 * cv2.resize(rng.normal(size=(12, 12)), (side, side), interpolation=cv2.INTER_CUBIC)
    ground += 4 * cv2.resize(rng.normal(size=(side // 6, side // 6)), (side, side))
    marks = np.zeros((side, side))
    for centres, brightness in ((stones, -40), (alone, 80), (in_flocks, 80 * contrast)):
        for x, y in centres.astype(int).tolist():
            cv2.circle(marks, (x, y), LENGTH // 3, brightness, cv2.FILLED)
    cv2.imwrite(str(path), rng.normal(ground + marks, 4).clip(0, 255).astype(np.uint8))
    centres = np.vstack([alone, in_flocks]).clip(0, side - 0.01)
    found = alone[rng.random(scattered) < 0.95]
    return _one_site(path, side, centres, found, rng)


def _one_site(path, side, truth, centres, rng):
    zeros = np.zeros(len(centres), int)
    xyxy = np.hstack([centres - LENGTH / 2, centres + LENGTH / 2])
    found = Found(zeros, zeros, rng.uniform(0.7, 1, len(centres)), xyxy)
    searched = np.array([(0, 0, 0, 0, side, side)])
    survey = Survey(
        (Image(path, path.name, side, side),), ("object",), 0.5, (), ((),), searched, found, zeros
    )
    return survey, np.column_stack([np.zeros(len(truth)), truth])
