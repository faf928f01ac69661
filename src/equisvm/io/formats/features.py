"""Features in the manner of GeoJSON, which QuPath's files and every map layer become."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from equisvm import boxes
from equisvm.files import fields
from equisvm.io.collector import Collector
from equisvm.io.dataset import Annotation, LabelledImage, Point
from equisvm.io.sheet import LINES, Sheet, Tag, vertices


@dataclass(frozen=True)
class Feature:
    properties: dict[str, Any]
    polygons: list[list[np.ndarray]]
    """The rings (k, 2) of each part: its outline, and then its holes."""
    points: np.ndarray
    lines: int = 0
    plane: dict[str, int] | None = None
    """QuPath's z and t, from 0."""

    def vertices(self) -> np.ndarray:
        return np.concatenate([self.points, *(ring for rings in self.polygons for ring in rings)])


@dataclass(frozen=True)
class Layer:
    features: list[Feature]
    crs: str | None
    """None if the file does not say."""
    is_geojson: bool = False

    @cached_property
    def bounds(self) -> np.ndarray:
        """The box (n, 4) around each feature, which is NaN for one with no area and no point."""
        every = (feature.vertices() for feature in self.features)
        return np.reshape(
            [boxes.enclosing(points) if len(points) else [np.nan] * 4 for points in every], (-1, 4)
        )

    @cached_property
    def extent(self) -> np.ndarray | None:
        """The two opposite corners (2, 2) of all features together."""
        known = self.bounds[~np.isnan(self.bounds[:, 0])]
        return boxes.enclosing(known.reshape(-1, 2)).reshape(2, 2) if len(known) else None

    def field_names(self) -> list[str]:
        return list(dict.fromkeys(name for feature in self.features for name in feature.properties))


def feature_of(geometry: dict[str, Any] | None, properties: dict[str, Any] | None) -> Feature:
    polygons, points, lines = [], [np.empty((0, 2))], 0
    for kind, coordinates in _single_parts(geometry):
        if kind == "Polygon":
            polygons.append([vertices(ring) for ring in coordinates])
        elif kind == "Point":
            points.append(vertices([coordinates]))
        else:
            lines += 1
    return Feature(
        dict(properties or {}), polygons, np.concatenate(points), lines, (geometry or {}).get("plane")
    )


def _single_parts(geometry: dict[str, Any] | None) -> Iterator[tuple[str, Any]]:
    if geometry is None:
        return
    kind = geometry["type"]
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from _single_parts(member)
        return
    if kind.removeprefix("Multi") not in ("Polygon", "Point", "LineString"):
        raise ValueError(f"{fields.shown(kind)} is not a kind of geometry.")
    parts = geometry["coordinates"] if kind.startswith("Multi") else [geometry["coordinates"]]
    yield from ((kind.removeprefix("Multi"), part) for part in parts if len(part))


def moved(features: list[Feature], move: Callable[[np.ndarray], np.ndarray]) -> list[Feature]:
    """The features with every vertex moved, in one call, since each reprojection is slow to set up."""
    if not features:
        return []
    everything = move(np.concatenate([feature.vertices() for feature in features]))
    at = 0

    def next_like(points: np.ndarray) -> np.ndarray:
        nonlocal at
        at += len(points)
        return everything[at - len(points) : at]

    return [
        replace(
            feature,
            points=next_like(feature.points),
            polygons=[[next_like(ring) for ring in rings] for rings in feature.polygons],
        )
        for feature in features
    ]


def property_text(value: Any) -> Any:
    """QuPath's classification is an object with a name, or with the names of a derived class."""
    if isinstance(value, dict):
        value = value.get("name") or value.get("names")
    return ": ".join(map(str, value)) if isinstance(value, list) else value


def tags_of(layer: Layer, collector: Collector, usual_fields: tuple[str, ...]) -> list[Tag]:
    names = layer.field_names()
    if collector.label_field is not None and layer.features:
        label: str | None = fields.chosen_field(names, collector.label_field)
    else:
        filled = {
            name
            for feature in layer.features
            for name, value in feature.properties.items()
            if value is not None
        }
        label = fields.find_field([name for name in names if name in filled], usual_fields)
    if label is None and usual_fields == fields.LABEL_FIELDS:
        collector.note_unused_fields([name for name in names if fields.field_key(name) not in ("id", "fid")])
    ignore, score = (
        fields.find_field(names, fields.IGNORE_FIELDS),
        fields.find_field(names, fields.SCORE_FIELDS),
    )
    rows: list[dict[Any, Any]] = [feature.properties for feature in layer.features]
    return [
        collector.tag(property_text(row.get(label)), row.get(ignore), row.get(score)).with_columns(
            row if score else {}
        )
        for row in collector.numbered(rows, "feature")
    ]


def add_feature(sheet: Sheet, tag: Tag, feature: Feature, usual_shape: str = "polygon") -> None:
    """A feature in pixels. An upright rectangle is a plain box, if its `shape` or the usual one says so."""
    outlines, tag = [rings[0] for rings in feature.polygons], sheet.placed_by(tag, feature.properties)
    if (
        len(outlines) == 1
        and (feature.properties.get("shape") or usual_shape) == "box"
        and _is_upright(outlines[0])
    ):
        sheet.box_around(tag, outlines[0])
    elif outlines:
        sheet.polygons(tag, outlines)
    if len(feature.points):
        sheet.mark(tag, feature.points)
    elif feature.lines:
        sheet.skip(LINES)
    elif not outlines:
        sheet.skip("features with no geometry")


def _is_upright(ring: np.ndarray) -> bool:
    return len(ring) == 5 and bool((np.abs(np.diff(ring, axis=0)).min(axis=1) < 0.05).all())


def written_feature(image: LabelledImage, mark: Annotation | Point) -> Feature:
    if isinstance(mark, Point):
        shape, polygons, points = "point", [], np.array([[mark.x, mark.y]])
    else:
        shape = "box" if mark.is_plain_box else "rotated box" if mark.polygon is None else "polygon"
        polygons, points = [[np.vstack([mark.outline(), mark.outline()[:1]])]], np.empty((0, 2))
    properties = {"image": image.name, "label": mark.label, "ignore": int(mark.ignore), "shape": shape}
    properties |= {} if mark.score is None else {"score": mark.score}
    return Feature(properties | image.place_of(mark) | dict(mark.measures), polygons, points)


def anticlockwise(ring: np.ndarray) -> np.ndarray:
    """In the direction that GeoJSON requires."""
    x, y = (ring - ring[0]).T
    return ring if x[:-1] @ y[1:] >= x[1:] @ y[:-1] else ring[::-1]


def geometry_of(feature: Feature, places: int) -> dict[str, Any]:
    """Of a written feature, as GeoJSON has it."""
    if len(feature.points):
        return {"type": "Point", "coordinates": feature.points[0].round(places).tolist()}
    parts = [[anticlockwise(rings[0]).round(places).tolist()] for rings in feature.polygons]
    return (
        {"type": "Polygon", "coordinates": parts[0]}
        if len(parts) == 1
        else {"type": "MultiPolygon", "coordinates": parts}
    )


def within_longitudes(feature: Feature) -> Feature:
    """With longitudes from -180 to 180, and cut in two where it lies across the end of them."""
    points = np.column_stack([(feature.points[:, 0] + 180) % 360 - 180, feature.points[:, 1]])
    if (
        not feature.polygons
        or np.ptp(ring := feature.polygons[0][0], axis=0)[0] < 180 > np.abs(ring[:, 0]).max()
    ):
        return replace(feature, points=points)
    import shapely

    whole = shapely.Polygon(
        np.column_stack([np.unwrap((ring[:, 0] + 180) % 360 - 180, period=360), ring[:, 1]])
    )
    parts = [
        [shapely.get_coordinates(part.exterior) - (turn, 0)]
        for turn in (0, 360, -360)
        for part in shapely.get_parts(
            shapely.make_valid(whole) & shapely.box(turn - 180, -90, turn + 180, 90)
        )
        if part.area > 0
    ]
    return replace(feature, polygons=parts)
