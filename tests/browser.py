"""The labelling page in a real browser, driven as a user does."""

import os
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from commands import start
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

_KEEP_FAULTS = """
window.faults = [];
addEventListener("error", (event) => faults.push(event.error?.stack ?? event.message));
addEventListener("unhandledrejection", (event) => faults.push(`${event.reason} ${event.reason?.stack}`));
"""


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


def driver_named(name):
    if (driver := shutil.which(name)) is None:
        (pytest.fail if os.environ.get("NEEDS_BROWSER") else pytest.skip)(f"{name} is not installed")
    return driver


@contextmanager
def chromium(downloads):
    service, options = webdriver.ChromeService(driver_named("chromedriver")), webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    saving = {"download.default_directory": str(downloads)}
    saving["profile.default_content_setting_values.automatic_downloads"] = 1
    options.add_experimental_option("prefs", saving)
    with webdriver.Chrome(options, service) as browser:
        browser.set_window_size(1400, 960)
        yield browser


@contextmanager
def firefox(downloads):
    service, options = webdriver.FirefoxService(driver_named("geckodriver")), webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.binary_location = shutil.which("firefox-esr") or driver_named("firefox")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    with webdriver.Firefox(options, service) as browser:
        browser.set_window_size(1400, 960)
        yield browser


class Page:
    def __init__(self, browser, address):
        self.browser = browser
        browser.get(address)
        self._watch()

    def reload(self):
        self.browser.refresh()
        self._watch()

    def _watch(self):
        self.browser.execute_script(_KEEP_FAULTS)
        self.settle()

    def faults(self):
        """Those of the page's scripts."""
        return self.browser.execute_script("return faults")

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def find_all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def text(self, selector):
        return self.find(selector).text

    def wait(self, condition):
        WebDriverWait(self.browser, 240, 0.05).until(lambda _: self.faults() or condition())
        assert self.faults() == []

    def wait_for(self, selector, text):
        self.wait(lambda: text in self.text(selector))
        return self.text(selector)

    def settle(self):
        """Until all is saved, and all that is shown is up to date."""
        self.browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        self.wait(lambda: self.find("#marks").get_attribute("aria-busy") == "false")

    def click(self, selector):
        self.settle()
        self.find(selector).click()
        self.settle()

    def answer(self, button, text=""):
        """The question that a button asks."""
        self.click(button)
        self.press(text, Keys.ENTER)
        self.wait(lambda: not self.find("#question").is_displayed())
        self.settle()

    def choose(self, selector, text):
        self.settle()
        next(each for each in self.find_all(f"{selector} option") if text in each.text).click()
        self.settle()

    def job(self, kind):
        """Gives what it says at its end."""
        before = self.ask("state.status.job?.id")
        self.settle()
        next(each for each in self.find_all(f"[data-job={kind}]") if each.is_displayed()).click()
        self.wait(
            lambda: (job := self.ask("state.status.job")) and job["id"] != before and not job["is_running"]
        )
        self.settle()
        return self.text("#job-text")

    def ask(self, expression):
        return self.browser.execute_script(f"return equisvm.{expression}")

    def on_screen(self, point):
        camera, corner = self.ask("camera()"), self.find("#marks").rect
        offset = np.subtract(point, (camera["x"], camera["y"])) * camera["zoom"]
        return np.rint(offset + np.array([corner["x"], corner["y"]])).astype(int).tolist()

    def drag(self, *points, button=0, holding=None):
        """Through points of the image. With one it is a click."""
        first, *others = map(self.on_screen, points)
        with self._holding(holding):
            actions = ActionBuilder(self.browser, duration=0)
            actions.pointer_action.move_to_location(*first).pointer_down(button)
            for point in others:
                actions.pointer_action.move_to_location(*point)
            actions.pointer_action.pointer_up(button)
            actions.perform()

    def wheel(self, point, dx, dy, is_pinch=False):
        """A browser reports a pinch as a wheel with Ctrl. It is a new gesture, after a pause."""
        with self._holding(Keys.CONTROL if is_pinch else None):
            origin = ScrollOrigin.from_viewport(*self.on_screen(point))
            webdriver.ActionChains(self.browser).pause(0.3).scroll_from_origin(origin, dx, dy).pause(
                0.1
            ).perform()
        self.settle()

    @contextmanager
    def _holding(self, key):
        if key:
            webdriver.ActionChains(self.browser).key_down(key).perform()
        yield
        if key:
            webdriver.ActionChains(self.browser).key_up(key).perform()

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()

    def proposed(self):
        found = np.reshape([each["box"] for each in self.ask("shownProposals()")], (-1, 4))
        return (found[:, :2] + found[:, 2:]) / 2
