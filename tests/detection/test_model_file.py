import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from commands import rows_of, run
from safetensors import safe_open
from scipy.special import logit
from surveys import save

from equisvm import Detector, EquisvmError
from equisvm.demo_scenes import draw_scene, save_scenes
from equisvm.detection import model_file
from equisvm.features.resnet import tensor_shapes


def rewritten(source, target, **changes):
    """The model with other metadata, as the safetensors library writes it."""
    with safe_open(source, "numpy") as file:
        metadata = file.metadata() | changes
    safetensors.numpy.save_file(safetensors.numpy.load_file(source), target, metadata)
    return target


def test_a_model_is_saved_again_to_the_same_bytes(demo, tmp_path):
    Detector.load(demo.model_path).save(tmp_path / "again.safetensors")
    assert (tmp_path / "again.safetensors").read_bytes() == demo.model_path.read_bytes()


def test_the_safetensors_library_reads_and_rewrites_it(demo, tmp_path):
    with safe_open(demo.model_path, "numpy") as file:
        assert file.metadata()["format_version"] == str(model_file.FORMAT_VERSION)
        assert json.loads(file.get_tensor("model").tobytes())["finders"][0]["classes"] == ["car"]
    assert Detector.load(rewritten(demo.model_path, tmp_path / "copy")).classes_ == ("car",)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": "99"}, "from a newer equisvm"),
        ({"format_version": "0"}, "before the first release of equisvm. Train again"),
        ({"format_version": "one"}, "damaged"),
        ({"program": "another"}, "not an equisvm model"),
        ({"format_version": "1"}, "damaged"),
    ],
)
def test_other_metadata_is_refused(demo, tmp_path, changes, message):
    with pytest.raises(EquisvmError, match=f"other.safetensors .*{message}"):
        Detector.load(rewritten(demo.model_path, tmp_path / "other.safetensors", **changes))


@pytest.mark.parametrize(
    "content",
    [
        safetensors.numpy.save({"weight": np.zeros(3)}),
        pickle.dumps({"weights": [1, 2]}),
        b"image,label\n" * 9,
    ],
)
def test_another_programs_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(EquisvmError, match="not an equisvm model"):
        Detector.load(tmp_path / "other")


def test_a_file_cut_anywhere_is_called_cut_off(demo, tmp_path):
    content = demo.model_path.read_bytes()
    for length in [0, 5, 8, 9, 200, len(content) // 2, len(content) - 1]:
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(EquisvmError, match="cut off"):
            Detector.load(tmp_path / "cut")


def test_a_changed_byte_is_refused_or_harmless(demo, tmp_path):
    content = demo.model_path.read_bytes()
    header_end = 8 + int.from_bytes(content[:8], "little")
    random = np.random.default_rng(0)
    for place in [*random.integers(0, header_end, 150), *random.integers(header_end, len(content), 5)]:
        changed = bytearray(content)
        changed[place] ^= 1 << random.integers(0, 4)
        (tmp_path / "changed").write_bytes(changed)
        try:
            model = model_file.load_model(tmp_path / "changed")
        except EquisvmError:
            continue
        assert model_file.to_bytes(model) == content


def test_an_array_with_a_changed_name_is_refused(demo, tmp_path):
    content = demo.model_path.read_bytes()
    for name in safetensors.numpy.load(content):
        (tmp_path / "changed").write_bytes(content.replace(name.encode(), name.upper().encode(), 1))
        with pytest.raises(EquisvmError, match="damaged"):
            Detector.load(tmp_path / "changed")


def test_the_manual_names_all_that_the_file_holds(demo):
    page = (Path(__file__).parents[2] / "docs/model-file.md").read_text(encoding="utf-8")
    with safe_open(demo.model_path, "numpy") as file:
        description = json.loads(file.get_tensor("model").tobytes())
        arrays = [name.removeprefix("0/") for name in file.keys()]  # noqa: SIM118
    names = [*description, *description["finders"][0], *arrays]
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.parametrize("version", range(1, model_file.FORMAT_VERSION + 1))
def test_a_file_of_each_format_version_finds_what_it_found(version, tmp_path):
    """Each folder holds a model of drawn shapes as its version saved it. They are never made again."""
    folder = Path(__file__).parent / "released" / str(version)
    Detector.load(folder / "model.safetensors").save(tmp_path / "again")
    detector = Detector.load(tmp_path / "again")
    found = detector.detect(folder / "scene.png")
    expected = np.loadtxt(folder / "found.csv", delimiter=",", skiprows=1)
    order = np.argsort(found.xyxy[:, 0])
    np.testing.assert_allclose(found.xyxy[order], expected[:, :4], atol=1)
    np.testing.assert_allclose(logit(found.scores[order]), expected[:, 4], atol=0.5)
    if version >= 3:
        assert found.labels[order].tolist() == [detector.classes_[int(index)] for index in expected[:, 5]]


def test_by_default_a_model_holds_no_crops_and_no_path(tmp_path):
    weights = {name: np.full(shape, 0.01, np.float32) for name, shape in tensor_shapes().items()}
    (folder := tmp_path / "private" / "weights").mkdir(parents=True)
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
    scene = draw_scene(0, width=320, height=240, cars=4)
    Detector(backbone=folder, method="template").fit([scene.pixels], [scene.xyxy]).save(tmp_path / "model")
    assert b"private" not in (tmp_path / "model").read_bytes()
    arrays = safetensors.numpy.load_file(tmp_path / "model")
    assert {name for name, array in arrays.items() if array.dtype == np.uint8 and array.size} == {
        "model",
        "sha256",
    }


def test_a_model_that_lacks_its_network_says_so_up_to_the_report(tmp_path, quick_heatmap, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_scenes(Path("scenes"), range(1))
    run("train", "scenes", "-o", "model", "--method", "heatmap")
    run("detect", "model", "scenes", "-o", "found.csv")
    run("audit", "found.csv", "scenes", "-o", "audit")
    save(table := Path("audit/plots.csv"), [row | {"counted": row["detected"]} for row in rows_of(table)])
    run("count", "audit", "--report", "report.html")
    for text in (run("inspect", "model").stdout, Path("report.html").read_text()):
        assert "trained without its pretrained network" in text
