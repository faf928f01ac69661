import pytest
from label_files import image, rows, write

from equisvm.errors import EquisvmError
from equisvm.io.reading import read_dataset

HEADER = "image,label,xmin,ymin,xmax,ymax\n"


@pytest.fixture
def read(tmp_path):
    image(tmp_path / "a.png", size=(2000, 100))
    return lambda text, **options: read_dataset(write(tmp_path / "labels.csv", text), **options)


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "a.png,car,10.5,20,1250,40",
        "\ufeffHarbour count,,\r\n,,\r\n"
        + HEADER
        + "\r\n a.png , car ,10.5, 20,1250,40,,\r\n,,,\r\n"
        + HEADER,
        "sep=;\nImage;Class;X min (px);Y_MIN;x-max;ymax\na.png;car;10,5;20;1.250;40",
        "file\tspecies\tleft\ttop\twidth\theight\na.png\tcar\t10.5\t20\t1 239.5\t20",
        HEADER + 'a.png,car,10.5,20,"1,250",40',
        HEADER + 'a.png,car,"10,5",20,"1.250,0",40',
        "filename,width,height,class,xmin,ymin,xmax,ymax\nC:\\flight\\A.PNG,2000,100,car,1250,40,10.5,20",
        "image,label,xmin,ymin,xmax,ymax,width,height\na,car,10.5,20,1250,40,1240,20",
        "image,label,x_center,y_center,w,h\na.png,car,630.25,30,1239.5,20",
        "ImageID,LabelName,XMin,XMax,YMin,YMax\na,car,0.00525,0.625,0.2,0.4",
        "image,label,cx,cy,w,h,rotation\na.png,car,630.25,30,1239.5,20,0",
        "a.png,10.5,20,1250,40,car",
        " ,Label,X,Y,BX,BY,Width,Height,Class\n1,a.png:0030-0630,630.25,30,10.5,20,1239.5,20,car",
        "label,xmin,ymin,xmax,ymax\ncar,10.5,20,1250,40",
    ],
)
def test_every_spelling_gives_the_same_box(read, text):
    assert rows(read(text)) == [("a.png", "car", 10.5, 20, 1250, 40)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER.replace(",", ";") + "a.png;car;10;20;1,250;40", "line 2: 1,250 could be 1250 or 1.25"),
        (HEADER + "a.png,car,10,5,20,1250,40", "line 2: it has 7 cells"),
        (HEADER + "\na.png,car,10,,50,40", "line 3: ymin is empty"),
        (HEADER + ",car,10,20,50,40", "names no image"),
        (HEADER + 'a.png,"car,10,20,50,40\na.png,car,1,2,3,4', "quote"),
        ("image,width,height,xmin,ymin,xmax,ymax\na.png,800,600,1,2,3,4", "800 x 600"),
        ("image,width,height,xmin,ymin,xmax,ymax\na.png,800.0,600.0,1,2,3,4", "800 x 600"),
        ("image,width,height,bbox_x,bbox_y,bbox_w,bbox_h\na.png,800,600,1,2,3,4", "800 x 600"),
        ("image,X (\N{MICRO SIGN}m),Y (\N{MICRO SIGN}m)\na.png,1,2", "not in pixels"),
        ("image,Centroid X um,Centroid Y um\na.png,1,2", "not in pixels"),
        ("image,cx,cy,w,h,angle\na.png,9,9,4,2,1", "angle_degrees"),
        ("image,left,top,w,h,rotation\na.png,9,9,4,2,30", "angle_degrees"),
        ("image,cx,cy,w,h,angle_rad\na.png,9,9,4,2,0.5", "angle_degrees"),
        ("image,x,y,w,h\na.png,.5,.5,.1,.1", "centre or its corner"),
        ("image,count\na.png,3", "no row names the columns"),
    ],
)
def test_a_doubtful_table_is_refused(read, text, message):
    with pytest.raises(EquisvmError, match=message):
        read(text)


def test_a_row_without_a_box_marks_background(read):
    dataset = read(HEADER + "a.png,,,,,")
    assert (len(dataset), rows(dataset), dataset.classes) == (1, [], ())


def test_the_class_column_can_be_chosen(read):
    text = "image,Art,xmin,ymin,xmax,ymax\na.png,Möwe,1,2,3,4"
    assert read(text).classes == ("object",)
    assert "--label-field with one of: Art" in read(text).warnings()[0]
    assert read(text, label_field="art").classes == ("Möwe",)
    with pytest.raises(EquisvmError, match=r"no field 'kind'\. The fields are: Art"):
        read(text, label_field="kind")


def test_names_of_single_objects_are_doubted_as_classes(read):
    lines = "".join(f"a.png,tree {at},1,2,3,4\n" for at in range(10))
    assert "a class of its own" in read(HEADER + lines).warnings()[0]
    assert read(HEADER + lines * 2).warnings() == []


def test_differences_that_nobody_sees_or_means(read):
    dataset = read(HEADER + "a.png,small car,1,2,3,4\nA.PNG,small\u00a0car,１．５,2,3,4\na,small car,2,2,3,4")
    assert [row[:3] for row in rows(dataset)] == [("a.png", "small car", left) for left in (1, 1.5, 2)]
    assert dataset.warnings() == []


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("a.png,car,1,2,3,4\na.png,Car,5,6,7,8", "'car' and 'Car'"),
        ("a.png,car,1,2,3,4\na.png,,5,6,7,8", "no class are labelled 'object'"),
        ("a.png,car,500001,5299996,500005,5299998\na.png,car,1,2,3,4", "outside their image"),
        ("a.png,car,9.1,9.1,9.2,9.2\na.png,car,1,2,1.1,2.1", "smaller than a pixel"),
    ],
)
def test_a_likely_slip_is_kept_with_a_warning(read, lines, warning):
    dataset = read(HEADER + lines)
    assert len(rows(dataset)) == 2
    assert warning in dataset.warnings()[0]
