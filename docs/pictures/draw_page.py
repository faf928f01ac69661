"""Draw page.png: the labelling page on the demo's scenes, once the first is done.

PYTHONPATH=tests python docs/pictures/draw_page.py
"""

import tempfile
import time
from pathlib import Path

from browser import Page, chromium, served
from PIL import Image
from selenium.webdriver import Keys

from equisvm.demo_scenes import draw_scene

with tempfile.TemporaryDirectory() as scratch:
    (folder := Path(scratch, "flight")).mkdir()
    scenes = [draw_scene(seed, width=640, height=520, cars=14) for seed in range(6)]
    for number, scene in enumerate(scenes):
        Image.fromarray(scene.pixels).save(folder / f"photo-{number}.png")
    with served(folder) as (_, address), chromium() as browser:
        browser.set_window_size(1400, 880)
        page = Page(browser, address)
        page.find("#class-name").send_keys("car", Keys.ENTER)
        page.press("b")
        for box in scenes[0].xyxy:
            page.drag(box[:2], box[2:])
        page.settle()
        for wrong in page.proposed():
            page.drag(wrong, button=2)
        page.settle()
        page.press(Keys.ENTER)
        time.sleep(8)  # It refits behind.
        page.press(".")
        page.settle()
        for right in page.proposed()[:3]:
            page.drag(right)
        page.settle()
        time.sleep(1)
        browser.save_screenshot(path := Path(__file__).with_name("page.png"))
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)
