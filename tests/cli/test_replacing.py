"""Every command replaces only what equisvm wrote and nobody has changed since."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from commands import files_of_at_most, refusal, rows_of, run, start
from mosaics import write_geotiff
from surveys import save

from equisvm import Detector, EquisvmError
from equisvm.demo_scenes import draw_scene
from equisvm.detection.search import workers
from equisvm.detection.training.trainer import Trainer

DETECT = "detect cars.safetensors site.tif"
# Each command, and one of the files that it writes.
OUTPUTS = {
    f"{DETECT} -o out.csv": "out.csv",
    f"{DETECT} -o out.gpkg": "out.gpkg",
    f"{DETECT} -o out.shp": "out.prj",
    f"{DETECT} -o out --to labelme": "out/site.json",
    f"{DETECT} -o out --to masks": "out/site_masks.png",
    f"{DETECT} -o out --to yolo": "out/data.yaml",
    f"{DETECT} -o f.csv --counts out.csv": "out.csv",
    f"{DETECT} -o f.csv --candidates out.csv": "out.csv",
    f"{DETECT} -o f.csv --draw out": "out/site.tif.jpg",
    "convert labelled -o out.csv": "out.csv",
    "convert labelled -o out --to yolo": "out/labels/classes.txt",
    "train labelled --scan-only -o out": "out",
    "evaluate cars.safetensors labelled --draw out": "out/precision-recall.png",
    "inspect cars.safetensors --draw out": "out/car-templates.png",
    "inspect labelled --draw out": "out/scene-0.png",
    "count audit --report out.html": "out.html",
}


@pytest.fixture(scope="module")
def original(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    shutil.copy(demo.model_path, folder)
    shutil.copytree(demo.labelled, folder / "labelled")
    write_geotiff(folder / "site.tif", draw_scene(100).pixels)
    with chdir(folder):
        run(*f"{DETECT} -o found.csv".split())
        run("audit", "found.csv", "site.tif", "-o", "audit")
    save(table := folder / "audit/plots.csv", [row | {"counted": row["detected"]} for row in rows_of(table)])
    return folder


@pytest.fixture(autouse=True)
def study(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "study"))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused_before_the_work(command):
    before = contents()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workers, "search_tile", lambda *_: pytest.fail("the search began"))
        patch.setattr(Trainer, "update", lambda *_: pytest.fail("the training began"))
        message = refusal(*command.split())
    assert contents() == before and "--overwrite" in message
    return message


@pytest.mark.parametrize(("command", "output"), OUTPUTS.items())
def test_only_our_own_unchanged_file_is_replaced(command, output, tmp_path, monkeypatch):
    (output := Path(output)).parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes("Möwe".encode("cp1252"))
    assert "no record" in refused_before_the_work(command)
    run(*command.split(), "--overwrite")
    monkeypatch.chdir(shutil.copytree(tmp_path / "study", tmp_path / "copy"))
    run(*command.split())
    output.write_bytes(output.read_bytes() + b" ")
    assert "changed since" in refused_before_the_work(command)


def test_detections_do_not_replace_labels_that_equisvm_converted():
    run("convert", "labelled", "-o", "labels.csv")
    assert "holds labels" in refused_before_the_work(f"{DETECT} -o labels.csv")


def test_a_geopackage_with_edits_in_its_journal_counts_as_changed():
    run(*f"{DETECT} -o out.gpkg".split())
    Path("out.gpkg-wal").write_text("an edit")
    assert "changed since" in refused_before_the_work(f"{DETECT} -o out.gpkg")


def test_a_file_that_is_saved_during_the_work_is_kept():
    def save_meanwhile(step, share):
        if step == "Detecting":
            Path("out.csv").write_text("mine")

    with pytest.raises(EquisvmError, match="--overwrite"):
        Detector.load("cars.safetensors").detect_all("site.tif", "out.csv", progress=save_meanwhile)
    assert Path("out.csv").read_text() == "mine"


def test_a_corrected_partial_output_is_kept():
    command = "detect cars.safetensors labelled -o out.csv"
    run(*command.split())
    Path("labelled/scene-1.png").write_bytes(b"")
    run(*command.split(), status=1)
    Path("out-partial.csv").write_text("corrected")
    refused_before_the_work(command)


def test_an_audit_keeps_photographs_of_plots_and_the_counts_of_another_audit():
    Path("field/pictures").mkdir(parents=True)
    Path("field/pictures/plot-001.png").write_text("mine")
    assert "--overwrite" in refusal("audit", "found.csv", "site.tif", "-o", "field")
    assert Path("field/pictures/plot-001.png").read_text() == "mine"
    other = "audit found.csv site.tif -o audit --plot-size 50 --plots 9"
    refused_before_the_work(other)
    run(*other.split(), "--overwrite")
    assert len(rows_of(Path("audit/plots.csv"))) == len(list(Path("audit/pictures").glob("*.png"))) == 9


def test_a_second_demo_keeps_labels_that_were_added(demo):
    shutil.copytree(demo.folder, "equisvm-demo")
    with Path("equisvm-demo/test/labels.csv").open("a") as labels:
        labels.write("mine.png,car,10,10,55,35\n")
    assert "labels.csv has been changed" in refused_before_the_work("demo")


@pytest.mark.parametrize(
    ("output", "largest", "lacking"), [("out.shp", "out.dbf", 100), ("out.gpkg", "out.gpkg", 60_000)]
)
def test_a_layer_whose_last_bytes_find_no_room_is_an_error(output, largest, lacking):
    boxes = "".join(f"site.tif,car,{at},{at},{at + 20},{at + 20}\n" for at in range(300))
    Path("boxes.csv").write_text("image,label,xmin,ymin,xmax,ymax\n" + boxes)
    run("convert", "boxes.csv", "-o", output)
    room = files_of_at_most(Path(largest).stat().st_size - lacking)
    assert (
        "cannot be written"
        in start("convert", "boxes.csv", "-o", f"cut/{output}", preexec_fn=room).communicate()[1]
    )
    assert not Path("cut").exists()
