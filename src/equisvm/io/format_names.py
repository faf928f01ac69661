"""The names of the formats. The command's help shows them, so nothing heavy is imported here."""

import re

from equisvm.errors import EquisvmError

READABLE = (
    "coco", "voc", "yolo", "dota", "cvat", "labelme", "label-studio", "createml", "imglab", "csv",
    "imagej", "qupath", "geojson", "gpkg", "shapefile",
)  # fmt: skip
WRITABLE = ("csv", "coco", "voc", "yolo", "dota", "cvat", "labelme", "qupath", "geojson", "gpkg")

_ALIASES = {
    "coco": ("cocojson", "mscoco"),
    "voc": ("pascalvoc", "pascal", "vocxml", "rolabelimg"),
    "yolo": ("yoloobb", "yoloseg", "darknet"),
    "cvat": ("cvatxml",),
    "labelme": ("labelmejson", "xanylabeling", "anylabeling"),
    "label-studio": ("labelstudio", "labelstudiojson"),
    "imglab": ("dlib", "dlibimglab"),
    "csv": ("tsv",),
    "imagej": ("fiji", "roi", "imagejroi"),
    "qupath": ("qupathgeojson",),
    "gpkg": ("geopackage",),
    "shapefile": ("shp",),
}


def format_name(typed: str, known: tuple[str, ...]) -> str:
    """Our name for a format, however its case and punctuation were typed."""
    key = re.sub(r"[\W_]", "", typed.lower())
    for name in known:
        if key == name or key in _ALIASES.get(name, ()):
            return name
    verb = "read" if known == READABLE else "written"
    raise EquisvmError(f"{typed!r} is not a format that can be {verb}. Choose from: {', '.join(known)}.")
