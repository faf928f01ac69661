"""The table of groups, as people save it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from equisvm import EquisvmError
from equisvm.images.image import open_image
from equisvm.io.group_table import Grouping, GroupTable


@pytest.fixture
def grouping(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(text, names, polygons=(), encoding="utf-8"):
        for path in map(Path, names):
            path.parent.mkdir(exist_ok=True)
            Image.fromarray(np.zeros((8, 8), np.uint8)).save(path)
        Path("groups.csv").write_text(text, encoding=encoding)
        own = Grouping(GroupTable("groups.csv"), list(map(open_image, names)), polygons)
        own.check()
        return own

    return of


def members(grouping, count):
    return [grouping.member_of((image, 0)) for image in range(count)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("image,group\nin/007.png,Süd\nin/b.png,=2\n", "utf-8"),
        ("Our study;;\n\nFile name;Notes;GROUP\n7;; Süd \n;;\nB.PNG;x;'=2\n", "cp1252"),
        ("Treatment\tImage\r\nSüd\tC:\\work\\in\\007.png\r\n=2\t.\\in\\b\r\n", "utf-16"),
    ],
)
def test_every_spelling_gives_the_same_groups(grouping, text, encoding):
    own = grouping(text, ["in/007.png", "in/b.png"], encoding=encoding)
    assert members(own, 2) == [("Süd", "in/007.png"), ("=2", "in/b.png")]
    assert own.notes() == []


@pytest.mark.parametrize(
    "text",
    ["well,group\nb3,drug\nC04,none\n", "plate 1,3,4\nB,drug,\nC,,none\n", ",,3,4\n,B,drug,\n,C,,none\n"],
)
def test_the_fields_of_a_well_are_one_replicate(grouping, text):
    own = grouping(text, ["p_B03_s1.png", "p_B03_s2.png", "p C4 day2.png"])
    assert members(own, 3) == [("drug", "B03"), ("drug", "B03"), ("none", "C04")]


def test_a_replicate_is_not_split_by_its_spelling_or_in_silence(grouping):
    own = grouping("image,group,replicate\na,x,Mouse 1\nb,x,mouse 1\nc,x,\n", ["a.png", "b.png", "c.png"])
    assert members(own, 3) == [("x", "Mouse 1"), ("x", "Mouse 1"), ("x", "c.png")]
    assert "no replicate" in own.notes()[0] and "line 4" in own.notes()[0]


def test_folders_and_polygons_may_be_named(grouping):
    own = grouping("image,group,replicate\n2023,old,site\n2024,new,\n", ["2023/a.png", "2024/a.png"])
    assert members(own, 2) == [("old", "site"), ("new", "2024/a.png")]
    assert not own.share_a_group(0, 1)
    own = grouping("region,group\nWest,grazed\n", ["a.png"], ["west", "east"])
    assert (own.member_of((0, 0), [0]), own.member_of((0, 0), [1])) == (("grazed", "west"), None)
    assert "east" in own.notes()[0]


def test_what_is_left_out_or_spelled_twice_is_named(grouping):
    text = "image,group\nx/a.png,WT\nx/b.png,wt\nx/c.png,\ny/d.png,WT\n"
    rows, images, spelling = grouping(text, ["x/a.png", "x/b.png", "x/c.png", "x/d.png"]).notes()
    assert "line 5, y/d.png" in rows
    assert "x/c.png; x/d.png" in images
    assert "'WT' and 'wt'" in spelling


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,group\na.png,one\na.png,two\n", "lines 2 and 3 put x/a.png into two groups"),
        ("image,colour\na.png,one\n", "no row names the columns"),
        ("image,group\nb.png,one\n", "no row of groups.csv matches"),
        ("image,group\n,one\n", "line 2"),
        ("image,group\n", "no row that names a group"),
        ("region,group\nwest,one\n", "--region"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(grouping, text, cause):
    with pytest.raises(EquisvmError, match=cause):
        grouping(text, ["x/a.png", "y/a.png"])
