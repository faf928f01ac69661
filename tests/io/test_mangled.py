"""Whatever is done to a file, reading it gives a data set or our own error."""

import contextlib
import json
import random
import re
import zipfile

import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from label_files import HEIGHT, SUFFIXES, WIDTH, geotiff, image, voc, write

from equisvm.errors import EquisvmError
from equisvm.files import limits
from equisvm.images.raster import open_raster
from equisvm.io.dataset import Annotation, Dataset, LabelledImage
from equisvm.io.formats import READABLE, WRITABLE, page_labels
from equisvm.io.reading import read_dataset
from equisvm.io.writing import write_dataset

ODD_TEXT = ["", "-1", "nan", "1e999", "9" * 400, "../..", "x" * 300, "{}", *'\0\n"<[,é&']
ODD_VALUES = [None, True, -1, 1e308, np.nan, 10**400, "", "x", "\0", "\ud800", [], [[]], [None], {}, {"a": 1}]
MANGLING = settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def sample(folder, format):
    """A sound data set of one image."""
    path = geotiff(folder / "a.tif")
    outline = np.array([[10, 20], [50, 25], [45, 40], [30, 35], [15, 38]], float)
    objects = (
        Annotation("car", (10, 20, 50, 40), score=0.5),
        Annotation("boat", (74, 27, 126, 73), (100, 50, 50, 20, 36.87), ignore=True),
        Annotation("car", (10, 20, 50, 40), polygon=outline),
    )
    dataset = Dataset((LabelledImage("a.tif", path, WIDTH, HEIGHT, objects),), ())
    suffix = SUFFIXES.get(format)
    box = {"x": 5, "y": 20, "width": 20, "height": 20}
    if format in WRITABLE:
        write_dataset(dataset, folder / f"x{suffix}" if suffix else folder, format)
    elif format == "equisvm":
        own = {
            "marks": list(map(page_labels.as_entry, objects)),
            "done": [[0, 0, 99, 99]],
            "rejected": [{"box": [1, 1, 9, 9]}],
        }
        write(
            folder / page_labels.FILE_NAME,
            {"equisvm_labels": 1, "classes": ["car"], "sizes": {}, "images": {"a.tif": own}},
        )
    elif format == "via":
        region = {"shape_attributes": box | {"name": "rect"}, "region_attributes": {"kind": "car"}}
        write(folder / "x.json", {"a": {"filename": "a.tif", "regions": [region]}})
    elif format == "dotdotgoose":
        write(folder / "x.pnt", {"classes": ["car"], "points": {"a.tif": {"car": [box]}}})
    elif format == "cell-counter":
        kind = "<Marker_Type><Marker><MarkerX>2</MarkerX><MarkerY>6</MarkerY></Marker></Marker_Type>"
        write(
            folder / "x.xml",
            f"<CellCounter_Marker_File><Marker_Data>{kind}</Marker_Data></CellCounter_Marker_File>",
        )
    elif format == "imglab":
        boxes = "<box top='20' left='10' width='40' height='20' ignore='1'><label>car</label></box>"
        write(folder / "x.xml", f"<dataset><images><image file='a.tif'>{boxes}</image></images></dataset>")
    elif format == "createml":
        write(folder / "a.json", [{"image": "a.tif", "annotations": [{"label": "car", "coordinates": box}]}])
    else:
        result = {
            "original_width": WIDTH,
            "original_height": HEIGHT,
            "value": box | {"rotation": 9, "labels": ["a"]},
        }
        write(folder / "x.json", [{"data": {"image": "/a.tif"}, "annotations": [{"result": [result]}]}])
    return [file for file in sorted(folder.rglob("*.*")) if file != path]


def with_bytes_changed(content, rng):
    start = rng.randrange(len(content))
    end = rng.choice([start, start + 1, start + 4, start + 30, len(content)])
    return content[:start] + rng.randbytes(rng.choice([0, min(end - start, 30), 3])) + content[end:]


def with_a_word_changed(content, rng):
    word = rng.choice(list(re.finditer(rb"[\w.]+", content)))
    return content[: word.start()] + rng.choice(ODD_TEXT).encode() + content[word.end() :]


def with_a_value_changed(content, rng):
    def slots(node):
        for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from slots(node[key])

    holder = [json.loads(content)]
    node, key = rng.choice(list(slots(holder)))
    node[key] = rng.choice(ODD_VALUES)
    if node is not holder and rng.random() < 0.2:
        del node[key]
    return json.dumps(holder[0]).encode()


@contextlib.contextmanager
def mangled(file, rng):
    sound = file.read_bytes()
    ways = [with_bytes_changed, with_a_word_changed]
    if file.suffix.endswith("json"):
        ways += [with_a_value_changed] * 3
    file.write_bytes(rng.choice(ways)(sound, rng))
    try:
        yield
    except EquisvmError as error:
        assert "\n" not in str(error)
    finally:
        file.write_bytes(sound)


@pytest.mark.parametrize("format", READABLE)
def test_mangled_labels(tmp_path, format):
    files = sample(tmp_path, format)
    assert read_dataset(tmp_path).format == format

    @MANGLING
    @given(st.integers(0, 2**32))
    def check(seed):
        rng = random.Random(seed)
        with mangled(rng.choice(files), rng):
            dataset = read_dataset(tmp_path, format=rng.choice([None, format]))
            for item in (item for labelled in dataset.images for item in labelled.annotations):
                assert np.isfinite(item.xyxy).all()
                assert item.xyxy[0] < item.xyxy[2] and item.xyxy[1] < item.xyxy[3]
                assert item.label in dataset.classes

    check()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.webp", "a.jp2", "geo.tif", "stack.tif"])
def test_mangled_images(tmp_path, name):
    path = tmp_path / name
    if name == "geo.tif":
        geotiff(path, compress="lzw", nodata=0)
    elif name == "stack.tif":
        tifffile.imwrite(path, np.ones((2, 8, 8), np.uint16), ome=True, metadata={"axes": "CYX"})
    else:
        image(path, size=(8, 8), orientation=6)

    @MANGLING
    @given(st.integers(0, 2**32))
    def check(seed):
        with mangled(path, random.Random(seed)):
            raster = open_raster(path)
            height, width = min(raster.height, 500), min(raster.width, 500)
            assert raster.read((0, 0, width, height))[0].shape == (height, width, raster.channels)
            assert raster.georeference is None or len(raster.georeference.transform) == 6

    check()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "car">]>' + voc(label="&e;"), "entities"),
        (
            "x.xml",
            '<!DOCTYPE a [<!ENTITY e "a.png">]><annotations><image name="&e;"/></annotations>',
            "entities",
        ),
        ("a.xml", "<annotation>" + "<a>" * 200 + "</a>" * 200 + "</annotation>", "nested"),
        ("x.json", "[" * 100_000, "nested"),
        ("data.yaml", "names: " + "[" * 5000, "nested"),
    ],
    ids=range(5),
)
def test_past_a_limit(tmp_path, name, content, message):
    image(tmp_path / "a.png")
    with pytest.raises(EquisvmError, match=message):
        read_dataset(write(tmp_path / name, content))


def test_brackets_in_a_string_are_not_nesting(tmp_path):
    image(tmp_path / "a.png")
    label = '\\"' + "[" * 200
    shapes = {"shapes": [{"label": label, "points": [[1, 2], [3, 4], [5, 1]]}]}
    assert read_dataset(write(tmp_path / "a.json", shapes)).classes == (label,)


def test_a_file_or_an_archive_that_is_too_large(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANNOTATION_BYTES", 1000)
    image(tmp_path / "a.png")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.roi", bytes(2000))
    for path in (tmp_path / "a.zip", write(tmp_path / "a.xml", voc() + " " * 1000)):
        with pytest.raises(EquisvmError, match="too large"):
            read_dataset(path)


def test_yaml_runs_no_code(tmp_path):
    image(tmp_path / "a.png")
    write(tmp_path / "a.txt", "0 .5 .5 .1 .1")
    write(
        tmp_path / "data.yaml", f"names: [car]\ndownload: !!python/object/apply:os.mkdir ['{tmp_path}/ran']"
    )
    assert read_dataset(tmp_path).classes == ("car",)
    assert not (tmp_path / "ran").exists()
