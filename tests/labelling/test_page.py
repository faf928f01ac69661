import json

import numpy as np
import pytest
from browser import Page, chromium, served
from commands import rows_of
from selenium.webdriver import Keys
from spots import RADIUS, write_spots
from surveys import checked

from equisvm import read_dataset


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def gaps(points, others):
    return np.linalg.norm(points[:, None] - others, axis=2).min(axis=1, initial=np.inf)


def saved_marks(page, folder):
    page.settle()
    return json.loads((folder / "equisvm-labels.json").read_text())["images"]["well-0.png"]["marks"]


def finish_the_view(page, truth):
    """Gives the number of corrections."""
    for corrections in range(40):
        page.settle()
        proposed = page.proposed()
        marked = np.reshape([mark["point"] for mark in page.ask("state", "state.entries.marks")], (-1, 2))
        if len(wrong := proposed[gaps(proposed, truth) > RADIUS / 2]):
            page.drag(wrong[0], button=2)
        elif len(missed := truth[gaps(truth, np.vstack([proposed, marked])) > RADIUS]):
            page.drag(missed[0])
        else:
            page.press(Keys.ENTER)
            page.wait_for("#hint", "Done here")
            return corrections
    raise AssertionError("the proposals do not improve")


def test_from_a_folder_with_no_labels_to_an_exported_count_and_its_interval(browser, tmp_path):
    truth = write_spots(tmp_path, 4)
    with served(tmp_path) as (_, address):
        page = Page(browser, address)
        page.wait_for("#hint", "drag across one object")
        page.drag(truth[0][0] - (RADIUS, 0), truth[0][0] + (RADIUS, 0))
        page.drag(truth[0][1])
        page.drag(truth[0][2])
        page.settle()
        assert (gaps(truth[0][3:], page.proposed()) < RADIUS).mean() > 0.7
        finish_the_view(page, truth[0])
        page.press("n")
        page.wait(lambda: page.ask("state", "state.place"))
        assert finish_the_view(page, truth[page.ask("state", "state.image")]) <= 2
        page.wait_for("#estimate", "16 objects are checked")

        page.find("[data-step=run]").click()
        page.settle()
        page.find("[data-job=run]").click()
        page.wait_for("#job-text", "Searched 4 of 4")
        page.find("[data-job=export]").click()
        page.wait_for("#job-text", "counts.csv")
        counts = rows_of(tmp_path / "equisvm-results/export/counts.csv")
        assert [int(row["count"]) for row in counts] == [16] * 4

        page.find("[data-step=audit]").click()
        page.settle()
        page.find("[data-job=audit]").click()
        table = tmp_path / "equisvm-results/audit/plots.csv"
        for number in range(10):
            page.wait_for("#plot-title", f"Plot {number + 1} of".upper())
            image = int(rows_of(table)[number]["image"][-5])
            page.press(str(checked(table, truth[image])[number]["counted"]), Keys.ENTER)
        assert "95% interval" in page.wait_for("#totals", "10 plots are checked")
        assert browser.get_log("browser") == []
        browser.get(page.find("#report a").get_attribute("href"))
        assert "Methods" in page.find("body").text
    assert sum(len(image.points) for image in read_dataset(tmp_path).images) == 32


def test_marks_are_drawn_edited_and_undone_and_names_stay_text(browser, tmp_path):
    write_spots(tmp_path, 1)
    name = "<img src=x onerror=alert(1)>"
    (tmp_path / f"{name}.png").write_bytes(b"no image")
    with served(tmp_path) as (_, address):
        page = Page(browser, address)
        assert name in page.find("#images").text and "unreadable" in page.find("#images").text
        page.find("#class-name").send_keys(name, Keys.ENTER)
        page.press("b")
        page.drag((100, 100), (160, 140))
        page.drag((130, 120))
        page.drag((130, 120), (140, 130))
        page.drag((170, 150), (190, 170))
        page.press("ee")
        (mark,) = saved_marks(page, tmp_path)
        assert (mark["label"], mark["degrees"]) == (name, 10)
        assert mark["box"] == pytest.approx([110, 110, 190, 170], abs=1.5)
        assert name in page.find("#classes").text
        page.press(Keys.DELETE)
        assert saved_marks(page, tmp_path) == []
        page.press("zzzy")
        assert saved_marks(page, tmp_path) == [mark | {"degrees": 5}]

        page.press("o")
        page.drag((250, 100), (300, 100), (320, 130), (300, 160), (250, 160))
        page.drag((280, 130))
        page.drag((320, 130), (340, 130))
        outline = saved_marks(page, tmp_path)[1]["outline"]
        assert np.array(outline)[:3] == pytest.approx(np.array([[250, 100], [300, 100], [340, 130]]), abs=1.5)


def test_a_second_tab_follows_and_a_stopped_server_is_shown(browser, tmp_path):
    write_spots(tmp_path, 1)
    with served(tmp_path) as (process, address):
        page, first = Page(browser, address), browser.current_window_handle
        browser.switch_to.new_window()
        Page(browser, address).press("b")
        page.drag((100, 100), (160, 140))
        page.settle()
        browser.close()
        browser.switch_to.window(first)
        page.wait_for("#in-view", "1 marked")
        process.kill()
        process.wait()
        page.press("b")
        page.drag((200, 100), (260, 140))
        page.wait_for("#fault", "Not saved. The server does not answer")
        assert page.find("#saved").text == "Not saved"
    assert read_dataset(tmp_path).counts() == {"object": 1}
