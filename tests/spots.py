"""Folders of bright spots among bars, with no labels."""

import cv2
import numpy as np

RADIUS, WIDTH, HEIGHT = 12, 400, 300


def write_spots(folder, count=3):
    """Gives the centres of the spots in each image."""
    folder.mkdir(exist_ok=True)
    truth = []
    for seed in range(count):
        rng, pixels = np.random.default_rng(seed), np.full((HEIGHT, WIDTH), 70, np.uint8)
        cells = np.stack(np.meshgrid(np.arange(8), np.arange(6)), -1).reshape(-1, 2)
        places = rng.permutation(cells * 48 + 30 + rng.integers(-6, 7, cells.shape))
        for x, y in places[:16].tolist():
            cv2.circle(pixels, (x, y), RADIUS, int(rng.integers(190, 230)), -1, cv2.LINE_AA)
        for x, y in places[16:22].tolist():
            cv2.line(pixels, (x - 14, y - 5), (x + 14, y + 5), 150, 3)
        cv2.imwrite(
            str(folder / f"well-{seed}.png"), (pixels + rng.normal(0, 4, pixels.shape)).astype(np.uint8)
        )
        truth.append(places[:16] + 0.5)
    return truth
