"""Draw page.png: the page after a count of fluorescent nuclei, from the outlines of five images.

PYTHONPATH=tests python docs/pictures/draw_page.py SHARED

The images and outlines are of BBBC038, by the Carpenter lab at the Broad Institute (CC0).
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from browser import Page, chromium, served
from PIL import Image

from equisvm import read_dataset
from equisvm.io.writing import write_dataset

task, data = Path(sys.argv[1], "benchmarks/nuclei-fluo"), Path(sys.argv[1], "data/nuclei-fluo")
few = read_dataset(data / "outlines.json", images=data / "images", only=task / "few.txt")
others = [data / "images" / name for name in (task / "test.txt").read_text().split()[:11]]

with tempfile.TemporaryDirectory() as scratch:
    (folder := Path(scratch, "nuclei")).mkdir()
    paths = [folder / f"field-{number + 1}.png" for number in range(len(few) + len(others))]
    for source, path in zip([*(image.path for image in few.images), *others], paths, strict=True):
        shutil.copyfile(source, path)
    copies = (
        replace(each, name=path.name, path=path, opened=None)
        for each, path in zip(few.images, paths, strict=False)
    )
    write_dataset(replace(few, images=tuple(copies)), folder / "outlines.json")
    with served(folder) as (_, address), chromium(scratch) as browser:
        browser.set_window_size(1400, 960)
        page = Page(browser, address)
        page.click("[data-step=count]")
        page.job("run")
        page.job("measure")
        page.reload()
        counts = [int(row.text) for row in page.find_all("#images small")]
        page.click(f"#images li:nth-child({counts.index(max(counts[len(few) :])) + 1}) button")
        browser.save_screenshot(path := Path(__file__).with_name("page.png"))
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT).save(path, optimize=True)
