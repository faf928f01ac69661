"""QuPath's GeoJSON, whose coordinates are pixels: one file an image."""

from pathlib import Path

from equisvm.io.collector import Collector
from equisvm.io.dataset import Dataset
from equisvm.io.documents import write_json
from equisvm.io.fields import LABEL_FIELDS
from equisvm.io.formats.features import add_feature, tags_of, written_feature
from equisvm.io.formats.geojson import as_geojson, read_geojson
from equisvm.io.naming import label_files

# An object's name is a remark on that one object, and not its class.
_CLASS_FIELDS = ("classification", *(name for name in LABEL_FIELDS if name not in ("name", "type")))


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        layer = read_geojson(source)
        tags, sheet = tags_of(layer, collector, _CLASS_FIELDS), collector.companion()
        if sheet is not None:
            for tag, feature in collector.numbered(zip(tags, layer.features, strict=True), "feature"):
                add_feature(sheet, tag, feature)


def write(dataset: Dataset, draft: Path, target: Path) -> None:
    for image, file in zip(dataset.images, label_files(dataset, target, ".geojson"), strict=True):
        features = [written_feature(image, annotation) for annotation in image.annotations]
        for feature in features:
            name = feature.properties.pop("label")
            feature.properties.update(objectType="annotation", classification={"name": name})
        write_json(draft / file, as_geojson(features, places=3))
