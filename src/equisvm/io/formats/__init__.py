"""The formats. A new one is a file of this folder, and a line of the table.

The command's help shows their names, so nothing heavy is imported here. A format's module may have:

- `recognise(glance)`, which says whether a file is its own, as a `Guess` or None;
- `read(sources, collector)`;
- `write(dataset, draft, target)`, which fills the path `draft` that will become `target`.
"""

import importlib
import re
from types import ModuleType
from typing import NamedTuple

from equisvm.errors import EquisvmError

FOLDER = "/"


class Format(NamedTuple):
    file: str
    reads: tuple[str, ...]
    """The suffixes of its files."""
    writes: str | None = None
    """The suffix of the one file that is written. After FOLDER, it is the end of the name of each image's."""
    traits: str = ""
    """Any of these words. `twin`: a file that is named after an image holds its labels, however empty or
    damaged it is. `fields`: it has named columns. `map`: it is in map coordinates. `points`, `scores`: it is
    written with those. `xml`: it cannot hold every name. `pictures`: its labels are in image files.
    `series`: each series of an image gets a file. `stored`: its tools ignore a TIFF's orientation."""
    aliases: str = ""
    writer: str = "write"

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"{__name__}.{self.file}")

    @property
    def writes_folder(self) -> bool:
        return self.writes is not None and self.writes.startswith(FOLDER)

    def has(self, trait: str) -> bool:
        return trait in self.traits.split()


_JSON, _XML, _TEXT, _TABLE = (".json",), (".xml",), (".txt",), (".csv", ".tsv")
_LAYER = "map fields points scores"

# A file is of the first format that recognises it.
FORMATS = {
    "equisvm": Format("page_labels", _JSON),
    "labelme": Format(
        "labelme", _JSON, "/.json", "twin points scores", "labelmejson xanylabeling anylabeling"
    ),
    "qupath": Format(
        "qupath",
        (".geojson", ".json"),
        "/.geojson",
        "twin fields points scores series stored",
        "qupathgeojson",
    ),
    "geojson": Format("gis", (".geojson", ".json"), ".geojson", _LAYER, writer="write_geojson"),
    "gpkg": Format("gis", (".gpkg",), ".gpkg", _LAYER, "geopackage"),
    "shapefile": Format("gis", (".shp",), ".shp", _LAYER, "shp", "write_shapefile"),
    "kml": Format("gis", (".kml",), ".kml", f"{_LAYER} xml", writer="write_kml"),
    "via": Format("via", _JSON + _TABLE, None, "fields", "vgg via2 via3 viajson viacsv"),
    "coco": Format("coco", _JSON, ".json", "points scores", "cocojson mscoco"),
    "coco-results": Format("coco", (), ".json", "points scores", writer="write_results"),
    "label-studio": Format("label_studio", _JSON + _TABLE, aliases="labelstudiojson labelstudiocsv"),
    "createml": Format("createml", _JSON),
    "dotdotgoose": Format("dotdotgoose", (".pnt",), aliases="pnt"),
    "voc": Format("voc", _XML, "/.xml", "twin points scores xml", "pascalvoc pascal vocxml rolabelimg"),
    "cvat": Format("cvat", _XML, ".xml", "points scores xml", "cvatxml"),
    "imglab": Format("imglab", _XML, aliases="dlib dlibimglab"),
    "cell-counter": Format("cell_counter", _XML, traits="stored"),
    "dota": Format("dota", _TEXT, "/.txt", "twin"),
    "yolo": Format("yolo", _TEXT, "/.txt", "twin", "yoloobb yoloseg darknet"),
    "napari": Format("napari", _TABLE, "/.csv", "twin fields points series stored"),
    "csv": Format("table", (*_TABLE, ".txt", ".xls"), ".csv", "fields points scores", "tsv"),
    "imagej": Format(
        "imagej", (".zip", ".roi"), "/_RoiSet.zip", "twin points pictures series stored", "fiji roi imagejroi"
    ),
    "masks": Format("masks", (), "/_masks.png", "pictures series stored", "mask cellpose stardist ilastik"),
}
READABLE = tuple(name for name, each in FORMATS.items() if each.reads or each.has("pictures"))
WRITABLE = tuple(name for name, each in FORMATS.items() if each.writes)


def format_name(typed: str, known: tuple[str, ...]) -> str:
    """Our name for a format, however its case and punctuation were typed."""
    key = re.sub(r"[\W_]", "", typed.lower())
    for name in known:
        if key in (name.replace("-", ""), *FORMATS[name].aliases.split()):
            return name
    verb = "read" if known == READABLE else "written"
    raise EquisvmError(f"{typed!r} is not a format that can be {verb}. Choose from: {', '.join(known)}.")
