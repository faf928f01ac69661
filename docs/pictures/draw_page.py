"""Draw page.png: the page after a count of drawn nuclei, from the outlines of three images.

PYTHONPATH=tests python docs/pictures/draw_page.py
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from browser import Page, chromium, served
from PIL import Image

LABELLED, FIELDS, SHAPE = 3, 12, (400, 520)


def field(rng):
    """Mottled nuclei on a dark ground, and their label image."""
    mask, light = np.zeros(SHAPE, np.uint8), np.zeros(SHAPE)
    for _ in range(rng.integers(50, 110)):
        one, length = np.zeros(SHAPE, np.uint8), rng.uniform(22, 40)
        ellipse = rng.uniform(0, SHAPE[::-1]), (length, length * rng.uniform(0.6, 0.95)), rng.uniform(0, 180)
        inside = cv2.ellipse(one, ellipse, 1, cv2.FILLED) > 0
        if not mask[inside].any():
            mask[inside], light[inside] = mask.max() + 1, rng.uniform(80, 190)
    mottle = 1 + cv2.GaussianBlur(rng.normal(0, 1, SHAPE), (0, 0), 1.8)
    pixels = 18 + cv2.GaussianBlur(light * mottle, (0, 0), 1.1) + rng.normal(0, 4, SHAPE)
    return pixels.clip(0, 255).astype(np.uint8), mask


with tempfile.TemporaryDirectory() as scratch:
    (folder := Path(scratch, "nuclei")).mkdir()
    for number in range(1, FIELDS + 1):
        pixels, mask = field(np.random.default_rng(number))
        Image.fromarray(pixels).save(folder / f"field-{number}.png")
        if number <= LABELLED:
            Image.fromarray(mask).save(folder / f"field-{number}_masks.png")
    with served(folder) as (_, address), chromium(scratch) as browser:
        browser.set_window_size(1400, 960)
        page = Page(browser, address)
        page.click("[data-step=count]")
        page.job("run")
        page.job("measure")
        page.reload()
        counts = [int(row.text) for row in page.find_all("#images small")]
        page.click(f"#images li:nth-child({counts.index(max(counts[LABELLED:]), LABELLED) + 1}) button")
        browser.save_screenshot(path := Path(__file__).with_name("page.png"))
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT).save(path, optimize=True)
