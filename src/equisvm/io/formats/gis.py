"""Labels drawn on a map: a layer over one or several georeferenced rasters."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from equisvm.errors import EquisvmError, some_of
from equisvm.files import fields
from equisvm.images.georeference import LONGITUDE_LATITUDE, Georeference
from equisvm.images.raster import Raster, open_header
from equisvm.io.collector import Collector
from equisvm.io.dataset import Dataset
from equisvm.io.documents import write_json
from equisvm.io.faults import shown_path
from equisvm.io.formats import kml
from equisvm.io.formats.features import (
    Feature,
    Layer,
    add_feature,
    moved,
    tags_of,
    within_longitudes,
    written_feature,
)
from equisvm.io.formats.geojson import as_geojson
from equisvm.io.formats.layer_files import in_pixels, layer_names, near, read_layer, write_layer
from equisvm.io.pairing.finder import Match
from equisvm.io.pairing.index import EXACT
from equisvm.io.pairing.spellings import folded
from equisvm.io.recognition import Glance, Guess

_NO_AREA = "lines, and features with no geometry"

Placed = dict[Path, dict[int, Feature]]
"""For each raster, its features in pixels, by their index in the layer."""


def recognise(glance: Glance) -> Guess | None:
    if glance.suffix.endswith("json"):
        return Guess("geojson", sure=glance.has("geometry")) if glance.has_features else None
    # A flight's plan is KML too.
    return {".gpkg": Guess("gpkg"), ".shp": Guess("shapefile"), ".kml": Guess("kml", sure=False)}[
        glance.suffix
    ]


def read(sources: list[Path], collector: Collector) -> None:
    for source, name in _chosen_layers(sources, collector):
        collector.cursor.source, collector.cursor.item = source, ""
        layer = read_layer(source, name)
        tags = tags_of(layer, collector, fields.LABEL_FIELDS)
        for path, features in _placed(layer, source, collector).items():
            if (sheet := collector.sheet(Match((EXACT,), path), path.name)) is not None:
                for index, feature in sorted(features.items()):
                    collector.cursor.item = f"feature {index + 1}"
                    add_feature(sheet, tags[index], feature, usual_shape="box")


def _chosen_layers(sources: list[Path], collector: Collector) -> list[tuple[Path, str]]:
    layers = [(source, name) for source in sources for name in layer_names(source)]
    listed = ", ".join(name for _, name in layers) or "none"
    where = shown_path(sources[0] if len(sources) == 1 else collector.folder)
    if collector.layer is not None:
        wanted = folded(collector.layer)
        layers = [(source, name) for source, name in layers if wanted in (folded(name), folded(source.name))]
        if not layers:
            raise EquisvmError(f"{where} has no layer {collector.layer!r}. Its layers are: {listed}.")
    elif len(layers) != 1 and not (len(layers) == len(sources) and all(map(collector.finder.twin, sources))):
        raise EquisvmError(f"{where} has {len(layers)} layers: {listed}. Choose the labels with --layer.")
    return layers


def _placed(layer: Layer, source: Path, collector: Collector) -> Placed:
    """Features go to the image that they name, as ours do, and otherwise to the rasters that they lie on."""
    named, unnamed = _by_named_image(layer, source, collector)
    placed: Placed = defaultdict(dict)
    for path, indices in named.items():
        if collector.wants(path):
            pixels = in_pixels(
                layer, [layer.features[index] for index in indices], open_header(collector.opened(path))
            )
            placed[path].update(zip(indices, pixels, strict=True))
    if unnamed or not layer.features:
        for path, features in _by_position(
            layer, unnamed, list(named) or _rasters(source, collector), collector
        ).items():
            placed[path].update(features)
    return placed


def _by_named_image(
    layer: Layer, source: Path, collector: Collector
) -> tuple[dict[Path, list[int]], list[int]]:
    field = fields.find_field(layer.field_names(), ("image", "imagepath"))
    by_name = defaultdict(list)
    for index, feature in enumerate(layer.features):
        by_name[str(feature.properties.get(field or "") or "")].append(index)
    matches = {name: collector.finder.named(name, source) for name in by_name}
    if collector.finder.given_file or not any(matches.values()):
        return {}, list(range(len(layer.features)))
    named: dict[Path, list[int]] = defaultdict(list)
    for name, match in matches.items():
        if match is not None:
            named[match.path] += by_name[name]
        elif name:
            collector.sheet(None, name)
    return named, by_name.get("", [])


def _rasters(source: Path, collector: Collector) -> list[Path]:
    finder = collector.finder
    if finder.twin(source) and (twin := finder.beside(source)) is not None:
        return [twin.path]
    if georeferenced := [path for path in finder.images if collector.opened(path).is_georeferenced]:
        return georeferenced
    if (companion := finder.companion(source)) is not None:
        return [companion.path]
    raise ValueError("no georeferenced raster was found for this layer. Name it with --images.")


def _by_position(layer: Layer, indices: list[int], rasters: list[Path], collector: Collector) -> Placed:
    placed: Placed = {}
    to_place = np.array(indices, int)
    for path in rasters:
        raster = open_header(collector.opened(path))
        nearby = to_place[near(layer, raster)[to_place]].tolist()
        features = zip(nearby, in_pixels(layer, [layer.features[at] for at in nearby], raster), strict=True)
        on_it = {index: feature for index, feature in features if _touches(feature, raster)}
        if on_it or len(rasters) == 1:
            placed[path] = on_it
    hits = Counter(index for features in placed.values() for index in features)
    if indices and not hits:
        raise ValueError(
            f"none of its features lies on {some_of([shown_path(path) for path in rasters])}. "
            "Check --images and the layer's coordinate system, or give --from qupath for pixels."
        )
    if collector.finder.given is None and 2 * sum(count > 1 for count in hits.values()) > len(hits):
        names = some_of([shown_path(path) for path in placed])
        raise ValueError(
            f"it lies on several rasters: {names}. Name the one that was labelled with --images."
        )
    for index in (index for index in indices if index not in hits):
        collector.cursor.item = f"feature {index + 1}"
        collector.skip(
            "features that lie on no raster" if len(layer.features[index].vertices()) else _NO_AREA
        )
    return placed


def _touches(feature: Feature, raster: Raster) -> bool:
    points = feature.vertices()
    if len(points) == 0:
        return False
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    # A hundredth of a pixel, so that rounding does not put a box that ends at a seam on the next raster.
    return right > 0.01 and bottom > 0.01 and left < raster.width - 0.01 and top < raster.height - 0.01


def georeference_for(raster: Raster, format: str) -> Georeference:
    """The place of a raster, or the reason why it cannot be written in a map format."""
    place = raster.georeference
    if place is None:
        raise EquisvmError(
            f"{raster.name} is not georeferenced, so {format} cannot place its objects on a map. "
            "Write CSV, or use --to qupath for GeoJSON in pixels."
        )
    if format in ("geojson", "kml") and not place.is_on_earth:
        raise EquisvmError(
            f"{raster.name} does not say where on the earth it lies, and {format} is in longitude and "
            "latitude. Write a GeoPackage (.gpkg), which keeps the raster's own coordinates."
        )
    return place


def write_geojson(dataset: Dataset, draft: Path, target: Path) -> None:
    features, _ = _on_the_map(dataset, "geojson", LONGITUDE_LATITUDE)
    write_json(draft, as_geojson(list(map(within_longitudes, features)), places=11))


def write_kml(dataset: Dataset, draft: Path, target: Path) -> None:
    kml.write_kml(draft, list(map(within_longitudes, _on_the_map(dataset, "kml", LONGITUDE_LATITUDE)[0])))


def write(dataset: Dataset, draft: Path, target: Path, driver: str = "GPKG") -> None:
    write_layer(draft, driver, *_on_the_map(dataset, "a map layer", None))


def _on_the_map(dataset: Dataset, format: str, crs: str | None) -> tuple[list[Feature], str | None]:
    """Every annotation in one coordinate system: `crs`, or else that of the first raster."""
    features = []
    for image in dataset.images:
        place = georeference_for(open_header(image.opened or image.path), format)
        crs = crs or place.crs
        in_image = [written_feature(image, annotation) for annotation in image.marks]
        features += moved(in_image, partial(place.to_map, crs=crs))
    return features, crs


write_shapefile = partial(write, driver="ESRI Shapefile")
