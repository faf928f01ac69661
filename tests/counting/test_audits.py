import csv
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from commands import refusal, rows_of, run
from mosaics import write_fields
from surveys import checked, save, write_survey

import equisvm
from equisvm.counting import audits, store


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    truth = write_survey(folder)
    run("audit", folder / "found.csv", folder / "site.tif", "-o", folder / "audit")
    return folder, truth


@pytest.fixture
def table(drawn, tmp_path):
    """plots.csv of a copy of the audit, filled in."""
    folder, truth = drawn
    path = shutil.copytree(folder, tmp_path / "moved") / "audit" / "plots.csv"
    save(path, checked(path, truth))
    return path


def total(table):
    return json.loads(run("count", table.parent, "--json").stdout)["classes"]["nest"]


def test_the_total_is_corrected_and_its_interval_holds_the_truth(table):
    own = total(table)
    assert own["plots"] == len(list((table.parent / "pictures").glob("*.png"))) == 30
    assert own["detected"] < 800 and own["low"] <= 900 <= own["high"] < own["low"] + 250
    counts = equisvm.count(table.parent)
    assert counts.classes["nest"].estimate == own["estimate"]
    assert counts.areas["ha"] == pytest.approx(0.36, rel=0.002)


def test_a_spreadsheet_may_sort_the_rows_and_change_the_separator(table):
    before = total(table)
    rows = sorted(rows_of(table), key=lambda row: row["counted"])
    save(table, [{name.title(): cell for name, cell in row.items()} for row in rows], delimiter=";")
    assert total(table) == before


@pytest.mark.parametrize("count", ["-1", "2.5", "many", "nan", "inf"])
def test_a_count_that_is_none_names_its_row(table, count):
    rows = rows_of(table)
    rows[6]["counted"] = count
    save(table, rows)
    assert "line 8 (plot 7)" in refusal("count", table.parent)


def test_half_of_the_plots_give_a_wider_interval_unless_they_were_picked(table):
    whole, rows = total(table), rows_of(table)
    save(table, rows[:15] + [row | {"counted": ""} for row in rows[15:]])
    half = total(table)
    assert half["plots"] == 15 and half["high"] - half["low"] > whole["high"] - whole["low"]
    rows.sort(key=lambda row: int(row["detected"]))
    save(table, rows[:15] + [row | {"counted": ""} for row in rows[15:]])
    assert "no fair sample" in refusal("count", table.parent)
    save(table, [row | {"counted": ""} for row in rows])
    assert "too few" in refusal("count", table.parent)


def test_more_plots_keep_the_counts_and_remarks_and_narrow_the_interval(table, drawn):
    folder, before = table.parents[1], total(table)
    save(table, rows := [row | {"Remark": f"=seen {row['plot']}"} for row in rows_of(table)])
    command = ("audit", folder / "found.csv", folder / "site.tif", "-o", table.parent)
    run(*command, "--plots", 60)
    after = rows_of(table)
    assert [row["counted"] for row in after] == [row["counted"] for row in rows] + [""] * 60
    assert after[3]["Remark"] == "'=seen 4"
    assert len({(row["xmin"], row["ymin"]) for row in after}) == 90
    assert total(table) == before
    save(table, checked(table, drawn[1]))
    assert total(table)["high"] - total(table)["low"] < 0.7 * (before["high"] - before["low"])
    assert "other detections" in refusal(*command, "--threshold", 0.8)


def test_each_polygon_has_its_total_and_the_report_stands_alone(tmp_path):
    truth, name = write_survey(tmp_path), "<b>west</b>"
    fields = write_fields(tmp_path / "fields.geojson", {name: (0, 0, 300, 600), "nook": (400, 0, 440, 40)})
    equisvm.audit(tmp_path / "found.csv", tmp_path / "site.tif", tmp_path / "audit", region=fields, seed=7)
    save(tmp_path / "audit/plots.csv", checked(tmp_path / "audit/plots.csv", truth))
    regions = equisvm.count(tmp_path / "audit", report=tmp_path / "report.html").regions
    assert regions[name]["nest"].low <= (truth[:, 0] < 300).sum() <= regions[name]["nest"].high
    assert regions["nook"]["nest"].estimate is None
    page = (tmp_path / "report.html").read_text()
    assert name not in page and "&lt;b&gt;west" in page and "seed 7" in page
    assert 'src="http' not in page and "<script" not in page


def test_a_detector_that_finds_nothing_is_corrected_too(tmp_path):
    truth = write_survey(tmp_path)
    (tmp_path / "found.csv").write_text("image,label,score,xmin,ymin,xmax,ymax\n")
    run("audit", tmp_path / "found.csv", tmp_path / "site.tif", "-o", tmp_path / "audit", "--class", "nest")
    save(tmp_path / "audit/plots.csv", checked(tmp_path / "audit/plots.csv", truth))
    own = equisvm.count(tmp_path / "audit", report=tmp_path / "report.html").classes["nest"]
    assert own.detected == 0 and own.low <= 900 <= own.high


@pytest.mark.parametrize("version", range(1, store.VERSION + 1))
def test_an_audit_of_every_format_still_gives_its_count(version):
    own = equisvm.count(Path(__file__).parent / "released" / str(version)).classes["nest"]
    assert (own.detected, own.plots) == (175, 30)
    assert own.low <= 200 <= own.high


def test_a_row_that_lost_its_number_is_not_passed_over(table):
    rows = rows_of(table)
    rows[2]["plot"] = ""
    save(table, rows)
    assert "line 4" in refusal("count", table.parent)


def test_neither_the_audit_nor_its_report_tells_where_the_files_are(table, drawn, tmp_path):
    equisvm.count(table.parent, report=tmp_path / "report.html")
    assert "Density map" in (tmp_path / "report.html").read_text()
    for file in (table, table.with_name(store.NAME), tmp_path / "report.html"):
        assert drawn[0].name.encode() not in file.read_bytes() and b"site.tif" in file.read_bytes()


def test_two_writers_keep_each_others_counts(table, monkeypatch):
    def fill_in(number):
        with audits.Audit.editing(table.parent) as audit:
            audit.fill_in(number, [100 + number])

    def picture_while_a_spreadsheet_saves(*arguments, draw=audits.plot_picture):
        save(table, [row | {"counted": 7} if row["plot"] == "20" else row for row in rows_of(table)])
        return draw(*arguments)

    monkeypatch.setattr(audits, "plot_picture", picture_while_a_spreadsheet_saves)
    folder = table.parents[1]
    with ThreadPoolExecutor(5) as pool:
        adding = pool.submit(equisvm.audit, folder / "found.csv", folder / "site.tif", table.parent, plots=5)
        list(pool.map(fill_in, range(8)))
    counted = [row["counted"] for row in rows_of(table)]
    assert (counted[:8], counted[19]) == (list(map(str, range(100, 108))), "7")
    assert adding.result() == len(counted) == 35


@pytest.mark.parametrize("saved_as", ["cp1252", "utf-8-sig"])
def test_the_round_trip_through_excel_on_windows_keeps_accents(tmp_path, saved_as):
    write_survey(tmp_path)
    found, table = tmp_path / "found.csv", tmp_path / "audit/plots.csv"
    found.write_text(found.read_text().replace("nest", "Möwe"), encoding="utf-8")
    equisvm.audit(found, tmp_path / "site.tif", table.parent)
    content = table.read_bytes()
    header, *rows = csv.reader(content.decode("utf-8-sig" if content[0] == 0xEF else "cp1252").splitlines())
    with table.open("w", newline="", encoding=saved_as) as file:
        csv.writer(file).writerows(
            [[*header, "notes"], *([*row[:-1], row[-2], "près du bord"] for row in rows)]
        )
    assert equisvm.count(table.parent).classes["Möwe"].plots == 30
