"""QuPath's GeoJSON, whose coordinates are pixels: one file an image."""

import re
from dataclasses import replace
from pathlib import Path

from equisvm.files.fields import LABEL_FIELDS
from equisvm.io import planes
from equisvm.io.collector import Collector
from equisvm.io.dataset import CLASS_COLOURS, Dataset
from equisvm.io.documents import write_json
from equisvm.io.formats.features import add_feature, tags_of, written_feature
from equisvm.io.formats.geojson import as_geojson, read_geojson
from equisvm.io.naming import series_files
from equisvm.io.recognition import Glance, Guess

# An object's name is a remark on that one object, and not its class.
_CLASS_FIELDS = ("classification", *(name for name in LABEL_FIELDS if name not in ("name", "type")))
_MARKS = re.compile(
    r'"(?:(?:objectType|object_type)"\s*:\s*"(?:annotation|detection|cell|tile|tmaCore|tma_core|root)"'
    r'|classification"\s*:\s*\{|isLocked"|PathAnnotationObject")'
)


def recognise(glance: Glance) -> Guess | None:
    is_ours = glance.has_features and _MARKS.search(glance.text) and not glance.has("crs")
    return Guess("qupath", sure=glance.has("geometry")) if is_ours else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        layer = read_geojson(source)
        tags, sheet = tags_of(layer, collector, _CLASS_FIELDS), collector.companion()
        if sheet is not None:
            for tag, feature in collector.numbered(zip(tags, layer.features, strict=True), "feature"):
                # QuPath states no plane for the first. Our own properties can also name a projection.
                if "shape" not in feature.properties:
                    depth, time = (int((feature.plane or {}).get(axis, 0)) + 1 for axis in "zt")
                    tag = sheet.placed(tag, planes.from_slice_and_frame, depth, time)
                    feature = replace(feature, properties={})
                add_feature(sheet, tag, feature)


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    for image, _, file in series_files(dataset, target, ".geojson"):
        features = [written_feature(image, annotation) for annotation in image.marks]
        document = as_geojson(features, places=3)
        for mark, entry in zip(image.marks, document["features"], strict=True):
            properties = {
                key: value
                for key, value in entry["properties"].items()
                if key not in (*mark.measures, "label")
            }
            colour = CLASS_COLOURS[dataset.classes.index(mark.label) % len(CLASS_COLOURS)]
            properties |= {
                "objectType": "annotation",
                "classification": {"name": mark.label, "color": colour},
            }
            if mark.plane and (mark.plane.time or mark.plane.depth is not None):
                entry["geometry"]["plane"] = {"c": -1, "z": mark.plane.depth or 0, "t": mark.plane.time}
            measured = {name: value for name, value in mark.measures.items() if value is not None}
            entry["properties"] = properties | ({"measurements": measured} if measured else {})
        write_json(draft / file, document)
