"""The pictures of a report, as data for a page."""

import base64
import io
import warnings

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from equisvm.counting.pictures import raster_of
from equisvm.counting.survey import Survey
from equisvm.detection.drawing.close_ups import close_up
from equisvm.images.georeference import reprojected
from equisvm.images.raster import open_header
from equisvm.images.scale import Units

_MOST_IMAGES = 12


def density_map(survey: Survey, rows: np.ndarray) -> tuple[str, str]:
    """Of the detections in those rows, and its caption."""
    headers = [open_header(image.path) for image in survey.images]
    found = survey.found[rows]
    if all(header.georeference for header in headers):
        return _on_the_ground(
            survey, rows, [header.georeference for header in headers]
        ), "Detections on the map's coordinates. Grey was not searched."
    counts = np.bincount(found.image, minlength=len(headers))
    if len(headers) > 1 and all(header.image.gps for header in headers):
        figure = Figure(figsize=(7, 5), layout="constrained")
        axes = figure.add_subplot(xlabel="longitude", ylabel="latitude")
        north, east = np.transpose([header.image.gps for header in headers])  # type: ignore[arg-type]
        figure.colorbar(
            axes.scatter(east, north, c=counts, s=90, edgecolors="k"), label="detections in the photograph"
        )
        axes.set_aspect(1 / max(np.cos(np.radians(north.mean())), 0.05), adjustable="datalim")
        axes.ticklabel_format(useOffset=False)
        return _drawn(figure), "Detections by where each photograph was taken."
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_IMAGES])
    columns = int(np.ceil(len(shown) ** 0.5))
    side = max(survey.sizes[shown].max() / (24 if len(shown) == 1 else 8), 1)
    grids = []
    for image in shown:
        bins = np.maximum(np.rint(survey.sizes[image] / side), 1).astype(int)
        centres = found.centres[found.image == image]
        grid = np.histogram2d(centres[:, 0], centres[:, 1], bins, [(0, end) for end in survey.sizes[image]])[
            0
        ].T
        grids.append(grid / _area(survey, image, survey.sizes[image].prod() / grid.size)[0])
    lines = -(-len(shown) // columns)
    figure = Figure(
        figsize=(
            7,
            max(2.5, 5.6 * lines / columns * min(survey.sizes[0, 1] / survey.sizes[0, 0], 1.3) + 0.3 * lines),
        ),
        layout="constrained",
    )
    for place, (image, grid) in enumerate(zip(shown, grids, strict=True), 1):
        axes = figure.add_subplot(lines, columns, place, xticks=[], yticks=[])
        width, height = survey.sizes[image]
        colours = axes.imshow(
            grid, extent=(0, width, height, 0), vmin=0, vmax=max(max(each.max() for each in grids), 1e-9)
        )
        axes.set_title(survey.images[image].path.name[-26:], fontsize=8, parse_math=False)
    figure.colorbar(colours, ax=figure.axes, label=f"detections per {_area(survey, 0, 1)[1]}", shrink=0.8)
    return _drawn(figure), "Detections in each image." if len(shown) == len(
        headers
    ) else f"Detections in the {len(shown)} images that have most."


def _area(survey: Survey, image: int, pixels: float) -> tuple[float, str]:
    if survey.scales is None:
        return pixels / 1e6, "megapixel"
    units = Units.of(survey.scales[0])
    return pixels * survey.scales[image] ** 2 / units.square_metres, units.area.replace("2", "²")


def _on_the_ground(survey: Survey, rows: np.ndarray, places: list) -> str:
    """Detections over searched area, in cells. The area is that of many small pieces."""
    crs, found = places[0].crs, survey.found[rows]
    pieces, weights, points = [], [], []
    step = max((survey.pixels.sum() / 200_000) ** 0.5, 1)
    for index, place in enumerate(places):
        own = survey.searched[survey.searched[:, 0] == index, 2:].astype(float)
        areas = (own[:, 2:] - own[:, :2]).prod(axis=1)
        count = int(areas.sum() / step**2) + 1
        chosen = (
            own[np.searchsorted(np.cumsum(areas), (np.arange(count) + 0.5) / count * areas.sum())]
            if len(own)
            else own
        )
        shares = np.arange(len(chosen))[:, None] * (0.7548776662, 0.5698402910) % 1
        pieces.append(
            reprojected(
                place.to_map(chosen[:, :2] + shares * (chosen[:, 2:] - chosen[:, :2])), place.crs, crs
            )
        )
        weights.append(np.full(len(chosen), _area(survey, index, areas.sum() / count)[0]))
        points.append(place.to_map(found.centres[found.image == index], crs))
    ground, objects = np.vstack(pieces), np.vstack(points)
    low, high = ground.min(axis=0), ground.max(axis=0) + 1e-9
    in_degrees = bool(crs and crs.startswith("GEOG"))
    stretch = 1 / max(np.cos(np.radians(low[1])), 0.05) if in_degrees else 1
    spans = (high - low) * (1, stretch)
    bins = np.maximum(np.rint(spans / spans.max() * np.clip(len(objects) ** 0.5 / 1.5, 6, 80)), 1).astype(int)
    extent = list(zip(low, high, strict=True))
    area = np.histogram2d(ground[:, 0], ground[:, 1], bins, extent, weights=np.concatenate(weights))[0]
    density = np.histogram2d(objects[:, 0], objects[:, 1], bins, extent)[0] / np.where(
        area > 0.35 * area.max(), area, np.nan
    )
    figure = Figure(
        figsize=(7, float(np.clip(5.2 * spans[1] / spans[0] + 0.8, 2.5, 7))), layout="constrained"
    )
    names = ("longitude", "latitude") if in_degrees else ("easting", "northing")
    axes = figure.add_subplot(xlabel=names[0], ylabel=names[1], facecolor="0.85")
    colours = axes.imshow(
        density.T, origin="lower", extent=(low[0], high[0], low[1], high[1]), aspect=stretch, vmin=0
    )
    figure.colorbar(colours, label=f"detections per {_area(survey, 0, 1)[1]}", shrink=0.8)
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.locator_params(nbins=5)
    axes.set_title(crs.split('"')[1] if crs else "", fontsize=9, parse_math=False)
    return _drawn(figure)


def histogram(name: str, values: np.ndarray, colour: str) -> str:
    figure = Figure(figsize=(3.6, 2.3), layout="constrained")
    axes = figure.add_subplot(ylabel="detections")
    axes.hist(
        values, bins=int(np.clip(len(values) ** 0.5, 5, 40)), color=colour, edgecolor="0.2", linewidth=0.4
    )
    axes.set_xlabel(name, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    return _drawn(figure)


def close_ups(survey: Survey, rows: np.ndarray) -> list[tuple[str, str, str]]:
    """The picture, the score and the place of each detection."""
    found, pictures = survey.found, {}
    for image in np.unique(found.image[rows]):
        raster = raster_of(survey, image)
        for row in rows[found.image[rows] == image]:
            pad = 12 * (found.lengths[row] == 0) * np.array([-1, -1, 1, 1])
            Image.fromarray(close_up(raster, found.xyxy[row] + pad, survey.colour_of(found.label[row]))).save(
                content := io.BytesIO(), "JPEG", quality=85
            )
            pictures[row] = as_data("jpeg", content.getvalue())
    return [
        (
            pictures[row],
            "" if np.isnan(found.score[row]) else f"{found.score[row]:.2f}",
            survey.images[found.image[row]].name,
        )
        for row in rows
    ]


def _drawn(figure: Figure) -> str:
    with warnings.catch_warnings(action="ignore"):  # A font may lack the letters of a name.
        figure.savefig(content := io.BytesIO(), format="png", dpi=130, metadata={"Software": None})
    return as_data("png", content.getvalue())


def as_data(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
