"""The labelling page in a real browser, driven as a user does."""

import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from commands import start
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.support.wait import WebDriverWait


@contextmanager
def served(folder, *options):
    """The process, and the address that it prints."""
    with start("label", folder, "--no-browser", *options) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield process, address
        finally:
            process.kill()


@contextmanager
def chromium():
    if (driver := shutil.which("chromedriver")) is None:
        (pytest.fail if os.environ.get("NEEDS_BROWSER") else pytest.skip)(
            "Chromium's driver is not installed"
        )
    options = webdriver.ChromeOptions()
    for argument in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
    ):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        browser.set_window_size(1400, 960)
        yield browser


class Page:
    def __init__(self, browser, address):
        self.browser = browser
        browser.get(address)
        self.settle()

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def wait(self, condition):
        WebDriverWait(self.browser, 240, 0.05).until(lambda _: condition())

    def wait_for(self, selector, text):
        self.wait(lambda: text in self.find(selector).text)
        return self.find(selector).text

    def settle(self):
        """Until all is saved, and the proposals are those of the labels."""
        self.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        self.wait(lambda: self.find("#marks").get_attribute("aria-busy") == "false")

    def ask(self, module, expression):
        return self.browser.execute_script(f"return import('./{module}.js').then((own) => own.{expression})")

    def on_screen(self, point):
        camera, corner = self.ask("viewer", "camera()"), self.find("#marks").rect
        return np.rint(
            np.subtract(point, (camera["x"], camera["y"])) * camera["zoom"] + (corner["x"], corner["y"])
        )

    def drag(self, *points, button=0):
        """Through points of the image. With one it is a click."""
        actions = ActionBuilder(self.browser, duration=0)
        first, *others = (self.on_screen(point).tolist() for point in points)
        actions.pointer_action.move_to_location(*first).pointer_down(button)
        for point in others:
            actions.pointer_action.move_to_location(*point)
        actions.pointer_action.pointer_up(button)
        actions.perform()

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def proposed(self):
        found = np.reshape([each["box"] for each in self.ask("proposals", "shownProposals()")], (-1, 4))
        return (found[:, :2] + found[:, 2:]) / 2
