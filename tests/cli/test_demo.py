import json

from commands import refusal, rows_of, run
from PIL import Image


def test_the_demo_prints_the_true_ap_and_leaves_its_work(demo):
    measured = json.loads(run("evaluate", demo.model_path, demo.test, "--json").stdout)
    assert measured["ap"] > 0.9
    assert f"{measured['ap']:.3f}" in demo.printed
    assert len(rows_of(demo.folder / "found.csv")) == measured["classes"]["car"]["counted"]
    pictures = sorted((demo.folder / "pictures").glob("*.png"))
    assert [Image.open(path).width for path in pictures] == [640] * 8


def test_training_ends_with_its_figures(demo):
    summary = demo.model.summaries["car"]
    assert f"car: 30 objects; {summary.selected:,} of their {summary.copies:,} transformed" in demo.printed
    assert "Trained on 3 images in" in demo.printed


def test_the_demo_replaces_none_of_a_users_files(tmp_path):
    (tmp_path / "cars.safetensors").write_text("earlier work")
    assert "--overwrite" in refusal("demo", "--out", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier work"]
