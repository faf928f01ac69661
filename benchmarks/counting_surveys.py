"""Invented surveys, with detectors from perfect to useless, on which the audit's design was chosen."""

from pathlib import Path

import numpy as np
from scipy.special import expit

from equisvm.counting.survey import Found, Image, Survey

DETECTORS = ("perfect", "good", "fair", "poor", "timid", "noisy", "fails in part", "weak in part", "blind")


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
