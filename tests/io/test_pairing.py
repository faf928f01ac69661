"""Which image a label belongs to, and which images `only` keeps."""

import unicodedata

import pytest
from label_files import coco, image, rows, voc, write

from equisvm.errors import EquisvmError
from equisvm.io.reading import read_dataset

LINE = "0 .15 .3 .2 .2"


def make(folder, images, files):
    for name in images:
        image(folder / name)
    for name, content in files.items():
        write(folder / name, content)
    return folder


def named(dataset):
    return [(name, label) for name, label, *_ in rows(dataset)]


def test_a_files_own_name_outweighs_a_stale_one_inside(tmp_path):
    files = {
        "a.xml": voc("b.png", "first"),
        "b.xml": voc("a.png", "second"),
        "old.xml": voc("c.png", "third"),
    }
    dataset = read_dataset(make(tmp_path, ["a.png", "b.png", "c.png"], files))
    assert named(dataset) == [("a.png", "first"), ("b.png", "second"), ("c.png", "third")]


def test_namesakes_keep_their_own_labels(tmp_path):
    files = {
        "labels/train/1.txt": LINE,
        "labels/val/1.txt": "1" + LINE[1:],
        "labels/test/1.txt": "2" + LINE[1:],
    }
    dataset = read_dataset(make(tmp_path, ["images/train/1.png", "images/val/1.png"], files))
    assert named(dataset) == [("images/train/1.png", "0"), ("images/val/1.png", "1")]
    assert "labels/test/1.txt" in dataset.warnings()[0]


@pytest.mark.parametrize("format", ["coco", "voc"])
def test_many_flights_repeat_one_name(tmp_path, format):
    flights = [f"flight{at:02d}" for at in range(30)]
    if format == "coco":
        files = {"x.json": coco(*(f"D:/survey/{flight}/left/1.png" for flight in flights))}
    else:
        files = {
            f"done/{flight}/1.xml": voc("1.png", box=(10 + at, 20, 50, 40))
            for at, flight in enumerate(flights)
        }
    images = [f"photos/{flight}/left/1.png" for flight in flights]
    dataset = read_dataset(make(tmp_path, images, files))
    assert rows(dataset) == [(name, "car", 10 + at, 20, 50, 40) for at, name in enumerate(images)]


def test_a_namesake_does_not_stand_in_for_an_absent_image(tmp_path):
    files = {"x.json": coco("east/1.png", "west/1.png", "west/2.png")}
    dataset = read_dataset(make(tmp_path, ["east/1.png", "east/2.png", "west/3.png"], files))
    assert rows(dataset) == [("east/1.png", "car", 10, 20, 50, 40)]


def test_the_name_of_a_coco_file_chooses_between_splits(tmp_path):
    files = {"annotations/instances_val.json": coco("1.png")}
    make(tmp_path, ["images/train/1.png", "images/val/1.png"], files)
    assert named(read_dataset(tmp_path)) == [("images/val/1.png", "car")]
    assert named(read_dataset(tmp_path / next(iter(files)))) == [("../images/val/1.png", "car")]


@pytest.mark.parametrize(
    ("images", "names"),
    [(["east/1.png", "west/1.png"], ["1.png"]), (["1.png"], ["east/1.png", "west/1.png"])],
)
def test_a_name_that_fits_two_images_is_refused(tmp_path, images, names):
    with pytest.raises(EquisvmError, match="could be any of"):
        read_dataset(make(tmp_path, images, {"x.json": coco(*names)}))


@pytest.mark.parametrize("written", ["D:\\survey\\KÜSTE v1.2.PNG", "/home/x/Küste v1.2.jpg", "Küste v1.2"])
def test_a_name_from_another_computer(tmp_path, written):
    stored = unicodedata.normalize("NFD", "photos/Küste v1.2.png")
    assert named(read_dataset(make(tmp_path, [stored], {"x.json": coco(written)}))) == [(stored, "car")]


@pytest.mark.parametrize(
    "address",
    [
        "/data/local-files/?d=survey%5Ceast%5Cbay%201.png",
        "/data/local-files/?d=east/bay%201.png",
        "https://example.org/east/bay%201.png?signature=a/b",
        "east/bay%201.png",
    ],
)
def test_a_name_inside_a_web_address(tmp_path, address):
    dataset = read_dataset(make(tmp_path, ["east/bay 1.png", "west/bay 1.png"], {"x.json": coco(address)}))
    assert named(dataset) == [("east/bay 1.png", "car")]


@pytest.mark.parametrize("name", ["12345678-bay_1", "0f6142fb__bay%201", "east%5Cbay%201"])
def test_a_label_file_that_a_server_named(tmp_path, name):
    dataset = read_dataset(make(tmp_path, ["images/bay 1.png"], {f"labels/{name}.txt": LINE}))
    assert named(dataset) == [("images/bay 1.png", "0")]


def test_a_date_is_not_the_prefix_of_an_upload(tmp_path):
    files = {"x.json": coco("20240501-north.png", "20240501-south.png")}
    dataset = read_dataset(make(tmp_path, ["20240501-north.png", "20240502-south.png"], files))
    assert named(dataset) == [("20240501-north.png", "car")]


def test_masks_and_system_files_are_not_taken_for_images_or_labels(tmp_path):
    files = {
        "Annotations/a.xml": voc("a"),
        "Annotations/._a.xml": "\0",
        "__MACOSX/a.xml": "\0",
        "ImageSets/t.txt": "a",
    }
    dataset = read_dataset(make(tmp_path, ["JPEGImages/a.jpg", "SegmentationClass/a.png"], files))
    assert (named(dataset), dataset.warnings()) == ([("JPEGImages/a.jpg", "car")], [])


def test_images_kept_elsewhere(tmp_path):
    make(tmp_path, ["disk/a.png", "work/a.png"], {"work/x.json": coco("a.png")})
    assert read_dataset(tmp_path / "work", images=tmp_path / "disk").images[0].path == tmp_path / "disk/a.png"


@pytest.mark.parametrize("data", ["", "data.yaml", "train", "train/labels", "train/labels/a.txt"])
def test_any_part_of_a_yolo_data_set_finds_the_names_and_the_images(tmp_path, data):
    make(
        tmp_path,
        ["train/images/a.png"],
        {"train/labels/a.txt": LINE, "data.yaml": "train: ../x\nnames: [car]"},
    )
    (labelled,) = read_dataset(tmp_path / data).images
    assert (labelled.path, labelled.annotations[0].label) == (tmp_path / "train/images/a.png", "car")


def test_an_image_in_two_files_is_not_labelled_twice(tmp_path):
    files = {"all.json": coco("a.png", "b.png"), "train.json": coco("a.png")}
    assert len(rows(read_dataset(make(tmp_path, ["a.png", "b.png"], files)))) == 2


def test_detections_saved_among_the_labels_are_passed_over(tmp_path):
    files = {"a.xml": voc(), "found.csv": "image,label,score,xmin,ymin,xmax,ymax\na.png,boat,0.9,1,2,3,4"}
    dataset = read_dataset(make(tmp_path, ["a.png"], files))
    assert named(dataset) == [("a.png", "car")]
    assert "found.csv" in dataset.warnings()[0]


@pytest.fixture
def flights(tmp_path):
    files = {
        "east/1.xml": voc(),
        "west/1.xml": voc(),
        "west/2.xml": voc(),
        "west/broken.xml": voc(label="boat"),
    }
    make(tmp_path, ["east/1.png", "west/1.png", "west/2.png", "west/3.png"], files | {"west/broken.png": "?"})
    return tmp_path


def test_only_opens_no_other_image_but_knows_every_class(flights):
    listed = write(flights / "few.txt", '\ufeff# a few\r\n"EAST\\1.PNG" \r\n\r\n2\r\n')
    for only in (listed, ["./east/1.png", flights / "west/2.png"]):
        dataset = read_dataset(flights, only=only)
        assert [labelled.name for labelled in dataset.images] == ["east/1.png", "west/2.png"]
        assert dataset.counts() == {"car": 2, "boat": 0}


def test_only_says_what_is_wrong_with_a_name(flights):
    assert "no annotation (1): 3.png" in read_dataset(flights, only=["2.png", "3.png"]).warnings()[0]
    with pytest.raises(EquisvmError, match=r"not in the data: 9\.png"):
        read_dataset(flights, only=["2.png", "9.png"])
    with pytest.raises(EquisvmError, match="Give its folder too"):
        read_dataset(flights, only="1.png")
