"""The page in Chromium and in Firefox, used as people do."""

import json
import shutil

import instruments
import numpy as np
import pytest
from browser import Page, chromium, firefox, served
from commands import rows_of
from page_client import write_found
from selenium.webdriver import Keys
from spots import RADIUS, write_spots

from equisvm import read_dataset


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request, downloads):
    with request.param(downloads) as browser:
        yield browser


def gaps(points, others):
    return np.linalg.norm(points[:, None] - others, axis=2).min(axis=1, initial=np.inf)


def saved(page, folder):
    page.settle()
    return json.loads((folder / "equisvm-labels.json").read_text())


def saved_marks(page, folder):
    return saved(page, folder)["images"]["well-0.png"]["marks"]


def downloaded(page, downloads, name):
    page.wait(lambda: (downloads / name).exists() and (downloads / name).stat().st_size)
    page.wait(lambda: not any(downloads.glob("*.part")))
    return (downloads / name).rename(downloads / f"seen-{name}")


def finish_the_view(page, truth):
    """Gives the number of corrections."""
    for corrections in range(40):
        page.settle()
        proposed = page.proposed()
        marked = np.reshape([mark["point"] for mark in page.ask("state.entries.marks")], (-1, 2))
        if len(wrong := proposed[gaps(proposed, truth) > RADIUS / 2]):
            page.drag(wrong[0], holding=Keys.CONTROL)
        elif len(missed := truth[gaps(truth, np.vstack([proposed, marked])) > RADIUS]):
            page.drag(missed[0])
        else:
            page.click("#accept")
            page.wait_for("#hint", "Done here")
            return corrections
    raise AssertionError("the proposals do not improve")


@pytest.mark.parametrize("browser", [chromium], indirect=True)  # It trains, and so takes long.
def test_a_study_from_a_bare_folder_to_its_table_and_report(browser, tmp_path, downloads):
    truth = write_spots(folder := tmp_path / "plate", 4)
    for number, group in enumerate(["control", "control", "treated", "treated"]):
        (folder / f"well-{number}.png").rename(folder / f"{group}_{number}.png")
    with served(folder) as (_, address):
        page = Page(browser, address)
        assert not page.find("#accept").is_enabled()
        for point in truth[0][:3]:
            page.drag(point)
        page.settle()
        assert RADIUS < float(page.find("#size").get_attribute("value")) < 4 * RADIUS
        page.click("[data-action=measure]")
        page.drag(truth[0][0] - (RADIUS, 0), truth[0][0] + (RADIUS, 0))
        page.settle()
        assert page.find("#size").get_attribute("value") == str(2 * RADIUS)
        assert (gaps(truth[0][3:], page.proposed()) < RADIUS).mean() > 0.7
        finish_the_view(page, truth[0])
        page.click("[data-action=next]")
        page.wait(lambda: page.ask("state.place"))
        assert finish_the_view(page, truth[int(page.ask("state.picture.name")[-5])]) <= 2
        page.wait_for("#advice", "Of the last 16 objects")
        page.answer("#rename-class", "spot")

        page.click("[data-step=count]")
        assert "searched 4 of 4" in page.job("run")
        assert page.text("#classes strong") == "64" and "From run 1" in page.text("#origin")
        assert [row.text for row in page.find_all("#images small")] == ["16"] * 4

        page.click("[data-step=review]")
        assert page.text("#review-range") == "1 to 32 of 32"
        for card in page.find_all("#gallery button")[:2]:
            card.click()
        page.click("#review-reject")
        assert page.text("#classes strong") == "62"
        page.click("[data-action=undo]")

        page.click("[data-step=groups]")
        page.choose("#group-from", "control, treated")
        page.click("[data-step=count]")
        page.job("counts")
        rows = rows_of(downloaded(page, downloads, "plate-counts-run-1.csv"))
        assert [(row["group"], row["count"]) for row in rows] == [("control", "16")] * 2 + [
            ("treated", "16")
        ] * 2

        page.click("[data-step=audit]")
        page.job("audit")
        plots = len(page.find_all("#plots button"))
        for number in range(plots):
            page.wait_for("#plot-title", f"Plot {number + 1} of")
            page.wait_for("#saved", "Saved")
            page.press(Keys.ENTER)
        page.wait_for("#audit-progress", "complete")
        page.wait_for("#totals", "95% interval")

        page.click("[data-step=report]")
        page.click("#get-html")
        report = downloaded(page, downloads, "plate-report-audit-1.html").read_text(encoding="utf-8")
        assert "32 objects marked by hand" in report and "treated less control" in report
        assert "From audit 1" in report and "Out of date" not in report
    assert sum(len(image.points) for image in read_dataset(folder).images) == 32


def test_marks_are_drawn_edited_and_undone_and_names_stay_text(browser, tmp_path):
    write_spots(tmp_path, 1)
    name = "<img src=x onerror=alert(1)>"
    (tmp_path / f"{name}.png").write_bytes(b"no image")
    with served(tmp_path) as (_, address):
        page = Page(browser, address)
        assert name in page.text("#images") and "unreadable" in page.text("#images")
        page.answer("#add-class", name)
        page.click("[data-action=box]")
        page.drag((100, 100), (160, 140))
        page.drag((100, 110))  # On its edge.
        page.drag((130, 120), (140, 130))
        page.drag((170, 150), (190, 170))
        page.press("ee")
        (mark,) = saved_marks(page, tmp_path)
        assert (mark["label"], mark["degrees"]) == (name, 10)
        assert mark["box"] == pytest.approx([110, 110, 190, 170], abs=1.5)
        page.click("[data-action=remove]")
        assert saved_marks(page, tmp_path) == []
        page.press("zzzy")
        assert saved_marks(page, tmp_path) == [mark | {"degrees": 5}]

        page.drag((150, 140))
        page.answer("#add-class", "other")
        page.press("1", "2")
        assert saved_marks(page, tmp_path)[0]["label"] == name
        page.drag((150, 140))
        page.click("#selection-classes button:last-child")
        assert saved_marks(page, tmp_path)[0]["label"] == "other"

        page.press("o")
        page.drag((250, 100), (300, 100), (320, 130), (300, 160), (250, 160))
        page.drag((280, 130))
        page.drag((320, 130), (340, 130))
        outline = saved_marks(page, tmp_path)[1]["outline"]
        assert np.array(outline)[:3] == pytest.approx(np.array([[250, 100], [300, 100], [340, 130]]), abs=1.5)
        page.click("[data-action=erase]")
        page.drag((280, 130))
        assert len(saved_marks(page, tmp_path)) == 1


def test_a_trackpad_alone_moves_about_and_the_place_outlasts_a_reload(browser, tmp_path):
    write_spots(tmp_path, 2)
    with served(tmp_path) as (_, address):
        page = Page(browser, address)
        page.click("#images li:last-child button")
        cameras = [page.ask("camera()")]
        for gesture in ((0, -120), (0, -20, True), (12, 20)):
            page.wheel((200, 150), *gesture)
            cameras.append(page.ask("camera()"))
        whole, wheeled, pinched, swiped = cameras
        assert whole["zoom"] < wheeled["zoom"] < pinched["zoom"] == pytest.approx(swiped["zoom"])
        assert swiped["x"] > pinched["x"] and swiped["y"] > pinched["y"]
        page.drag((200, 150), (180, 140))
        page.settle()
        assert page.ask("camera()")["x"] == pytest.approx(swiped["x"] + 20, abs=1)
        assert not (tmp_path / "equisvm-labels.json").exists()  # The drag set no size.
        assert page.find("#minimap").is_displayed() and "px" in page.text("#scale-bar")

        page.answer("#add-class", "first")
        page.answer("#add-class", "second")
        page.click("[data-step=count]")
        place = page.ask("camera()")
        page.find("#channels [type=range]").send_keys(Keys.RIGHT * 5)
        page.settle()
        assert page.ask("camera()") == pytest.approx(place)
        page.reload()
        assert page.ask("camera()") == pytest.approx(place, rel=0.01)
        assert page.ask("state.picture.name") == "well-1.png"
        assert "second" in page.text("#classes [aria-pressed=true]")
        assert page.text("nav [aria-pressed=true]") == "2 Count"
        assert page.find("#channels [type=range]").get_attribute("value") == "0.05"

        page.press("?", "b")
        page.press(Keys.ESCAPE)
        page.wait(lambda: not page.find("#help").is_displayed())
        assert page.ask("state.tool") == "point"
        page.find("#model").send_keys("b")
        assert page.ask("state.tool") == "box"


def test_a_stack_has_sliders_and_a_choice_of_channels(browser, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 4000, (1, 2, 3, 2, 60, 80), np.uint16)
    instruments.write_ome_tiff(tmp_path / "a.ome.tif", pixels, ["DAPI", "Alexa Fluor 488"])
    with served(tmp_path) as (_, address):
        page = Page(browser, address)
        assert len(page.find_all("#images li")) == 1 and "Alexa Fluor 488" in page.text("#channels")
        page.find("#depth").send_keys(Keys.RIGHT)
        page.find("#time").send_keys(Keys.RIGHT)
        page.click(".channel:last-child label:last-of-type input")
        page.drag((30, 30))
        record = saved(page, tmp_path)
        assert (record["settings"]["bands"], list(record["images"])) == (["DAPI"], ["a.ome.tif#5"])


def test_a_second_tab_follows_and_marks_outlast_the_server(browser, tmp_path):
    write_spots(tmp_path, 1)
    with served(tmp_path) as (_, address):
        page, first = Page(browser, address), browser.current_window_handle
        browser.switch_to.new_window()
        Page(browser, address).press("b")
        page.drag((100, 100), (160, 140))
        page.settle()
        browser.close()
        browser.switch_to.window(first)
        page.wait_for("#in-view", "1 marked")
    page.press("b")
    page.drag((200, 100), (260, 140))
    page.wait_for("#fault", "Not saved. The server does not answer")
    assert page.text("#saved") == "Not saved"
    shutil.copy(tmp_path / "well-0.png", tmp_path / "a copy.png")
    with served(tmp_path):
        page.wait_for("#saved", "Saved")
        assert len(saved_marks(page, tmp_path)) == 2
        assert "a copy.png" in page.text("#images") and not page.find("#fault").is_displayed()


def test_the_page_counts_what_is_clicked_in_a_plot(browser, tmp_path):
    truth = write_spots(tmp_path, 2)
    rows = [
        (f"well-{image}.png", "spot" if index % 2 else "speck", 0.6, *(point - 12), *(point + 12))
        for image, points in enumerate(truth)
        for index, point in enumerate(points)
    ]
    write_found(tmp_path, rows)
    with served(tmp_path) as (_, address):
        page = Page(browser, address)
        page.click("[data-step=audit]")
        page.job("audit")
        table = rows_of(tmp_path / "equisvm-results/audit/plots.csv")
        number = next(int(row["plot"]) for row in table if row["label"] == "speck" and row["detected"] == "1")
        page.click(f"#plots button:nth-child({number})")
        page.wait_for("#plot-title", f"Plot {number} of")
        page.settle()
        plot = page.ask("state.plot")
        (speck,) = (each["box"] for each in plot["detections"] if each["isInside"] and each["label"] == 0)
        spots = sum(each["isInside"] and each["label"] == 1 for each in plot["detections"])
        page.drag(np.add(speck[:2], 12))
        page.click("#plot-menu button:nth-child(2)")
        corners = np.array([plot["box"][:2], plot["box"][2:]]) + np.array([[1], [-1]])
        page.drag(corners[gaps(corners, truth[int(plot["name"][-5])]).argmax()])
        page.click("#plot-menu button:nth-child(2)")
        page.press(Keys.ENTER)
        page.wait_for("#audit-progress", "1 of")
        page.wait(lambda: page.ask("state.plot.number") != number - 1)
        typed = page.ask("state.plot.number") + 1
        page.press("7", Keys.TAB, "0", Keys.ENTER)
        page.wait_for("#audit-progress", "2 of")
        table = rows_of(tmp_path / "equisvm-results/audit/plots.csv")
        assert [int(row["counted"]) for row in table if row["plot"] == str(number)] == [0, spots + 2]
        assert [int(row["counted"]) for row in table if row["plot"] == str(typed)] == [7, 0]
        assert page.text(f"#plots button:nth-child({typed})").split() == [str(typed), "7"]
