"""A small survey whose truth is known, and a user who checks its plots."""

import csv

import cv2
import numpy as np
from commands import rows_of
from mosaics import write_geotiff

SIDE = 600


def write_survey(folder, objects=900, seed=0):
    """site.tif, and found.csv from a detector that misses a sixth and invents a tenth. Gives the truth."""
    rng = np.random.default_rng(seed)
    truth = rng.uniform(5, SIDE - 5, (objects, 2))
    pixels = np.full((SIDE, SIDE), 70, np.uint8)
    for x, y in truth.astype(int).tolist():
        cv2.circle(pixels, (x, y), 4, 220, -1)
    write_geotiff(folder / "site.tif", pixels[..., None])
    found = np.vstack([truth[objects // 6 :], rng.uniform(5, SIDE - 5, (objects // 10, 2))])
    scores = np.r_[rng.uniform(0.7, 1, objects - objects // 6), rng.uniform(0.2, 0.7, objects // 10)]
    rows = [
        ["site.tif", "nest", score, x - 4, y - 4, x + 4, y + 4]
        for score, (x, y) in zip(scores, found, strict=True)
    ]
    with (folder / "found.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["image", "label", "score", "xmin", "ymin", "xmax", "ymax"], *rows])
    return truth


def checked(path, truth):
    """The rows of plots.csv, with their true counts."""
    rows = rows_of(path)
    for row in rows:
        low, high = ([float(row[axis + end]) for axis in "xy"] for end in ("min", "max"))
        row["counted"] = int(((truth >= low) & (truth < high)).all(axis=1).sum())
    return rows


def save(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
