"""Images with their objects outlined."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from equisvm import boxes
from equisvm._threads import map_in_threads, thread_count
from equisvm.detection.data.annotated import Source
from equisvm.detection.drawing import legend, marks
from equisvm.detection.geometry.tiles import Frame
from equisvm.errors import EquisvmError
from equisvm.images.bands import Bands
from equisvm.images.display import for_display
from equisvm.images.image import Image, open_image
from equisvm.images.raster import Raster, Window, open_header, open_raster
from equisvm.images.series import Plane
from equisvm.images.values import ValueMapping
from equisvm.io.dataset import Annotation, Dataset, LabelledImage, Point
from equisvm.io.pictures import picture_names, write_picture
from equisvm.io.regions import Regions
from equisvm.io.replacing import Writer

LONGEST_SIDE = 4096
"""A larger image is drawn as an overview of this size."""

_DOT_RADIUS = 3
_MOST_THREADS = 4
"""Each holds a decoded image and its picture."""


def open_to_show(source: Source, bands: Bands | None, plane: Plane | None = None) -> Raster:
    """With these bands if the image has them, else with its own, else with its first."""
    image = open_image(source)
    for choice in (bands, None):
        with suppress(EquisvmError):
            return open_raster(image, choice, plane)
    return open_header(image, plane)


@dataclass(frozen=True)
class Overlay:
    dataset: Dataset
    values: ValueMapping | None = None
    """Of the model, whose bands are then shown."""
    regions: Regions | None = None
    pictured: str = "labelled"
    """Of a stack: the "labelled" planes, all "planes", or the "projections" of each series and time."""
    colour_order: tuple[str, ...] = ()
    """The classes as the model knew them, so that each has the colour that its labels had."""
    metres_per_pixel: float | None = None
    """If the user stated it."""

    def check(self, folder: Path, writer: Writer) -> None:
        names = list(chain.from_iterable(self._names().values()))
        images = {image.path.resolve() for image in self.dataset.images}
        for path in (folder / name for name in names if (folder / name).resolve() in images):
            raise EquisvmError(
                f"the image {path} would be overwritten by a picture. Draw into another folder."
            )
        writer.check_folder(folder, names)

    def save(
        self, folder: Path, writer: Writer, n_jobs: int | None, progress: Callable[[str, float], None]
    ) -> None:
        """Draw each plane of each image of the data set."""
        names = self._names()

        def save_one(image: LabelledImage) -> None:
            by_plane = self._by_plane(image)
            for (plane, own), name in zip(by_plane.items(), names[image.path], strict=True):
                write_picture(draft / name, self.draw(image.with_marks(own), plane))

        threads = min(thread_count(n_jobs), _MOST_THREADS)
        with (
            writer.folder(folder) as draft,
            closing(map_in_threads(save_one, self.dataset.images, threads)) as saved,
        ):
            for done, _ in enumerate(saved, start=1):
                progress("Drawing", done / len(names))

    def _by_plane(self, image: LabelledImage) -> dict[Plane, list[Annotation | Point]]:
        """The marks of each picture."""
        opened = open_image(image.opened or image.path)
        is_joined = self.pictured == "projections"
        every = () if self.pictured == "labelled" else opened.projections if is_joined else opened.planes
        by_plane: dict[Plane, list[Annotation | Point]] = {plane: [] for plane in every}
        for mark in image.marks:
            plane = mark.plane or (every or opened.projections)[0]
            by_plane.setdefault(plane.all_depths if is_joined else plane, []).append(mark)
        return by_plane or {opened.projections[0]: []}

    def _names(self) -> dict[Path, list[Path]]:
        images = self.dataset.images
        numbers = [
            [
                image.opened.columns_of(plane).get("plane") if image.opened else None
                for plane in self._by_plane(image)
            ]
            for image in images
        ]
        return picture_names([image.path for image in images], numbers)

    def _bands(self, image: Image, plane: Plane) -> Bands | None:
        with suppress(EquisvmError):
            return self.values.raster_of(image, plane).bands if self.values else None
        return None

    def draw(self, image: LabelledImage, plane: Plane | None = None) -> np.ndarray:
        opened = open_image(image.opened or image.path)
        opened.check_unchanged()
        plane = plane or opened.projections[0]
        raster = open_to_show(opened, self._bands(opened, plane), plane)
        zoom = min(1.0, LONGEST_SIDE / max(raster.width, raster.height))
        frame = Frame(Window(0, 0, raster.width, raster.height), zoom)
        picture = np.ascontiguousarray(for_display(raster, size=frame.size))
        for region in self.regions.on(raster) if self.regions else ():
            for ring in region.rings:
                marks.outline(picture, frame.points_in(ring), marks.WHITE, 2)
        # Detections come best first, and the best should lie on top.
        for annotation in reversed(image.annotations):
            self._mark(picture, frame.points_in(annotation.outline()), self._colour(annotation))
        for point in image.points:
            marks.dot(
                picture, frame.points_in(np.array([point.x, point.y])), self._colour(point), _DOT_RADIUS
            )
        pixel = raster.pixel_size(self.metres_per_pixel)
        scale = legend.scale_bar(picture.shape[1], zoom, pixel and pixel.width)
        # Both lie below the image, where they hide no object.
        return legend.stacked(picture, scale, self._key(image, picture.shape[1]))

    def _mark(self, picture: np.ndarray, polygon: np.ndarray, colour: marks.Colour) -> None:
        low, high = np.split(boxes.enclosing(polygon), 2)
        length = (high - low).max()
        if length < 2 * _DOT_RADIUS:
            marks.dot(picture, (low + high) / 2, colour, _DOT_RADIUS)
        else:
            marks.edged_outline(picture, polygon, colour, 1 if length < 24 else 2)

    def _key(self, image: LabelledImage, width: int) -> np.ndarray:
        counts = Counter(mark.label for mark in image.marks if not mark.ignore)
        entries = [
            (f"{name} {counts[name]:,}", self._colours[name])
            for name in self.dataset.classes
            if counts[name] or self.values
        ]
        if ignored := sum(mark.ignore for mark in image.marks):
            entries.append((f"ignored {ignored:,}", marks.GREY))
        return legend.key("Detected, uncorrected:" if self.values else "Labelled:", entries, width)

    @cached_property
    def _colours(self) -> dict[str, marks.Colour]:
        return marks.class_colours([*self.colour_order, *self.dataset.classes])

    def _colour(self, mark: Annotation | Point) -> marks.Colour:
        return marks.GREY if mark.ignore else self._colours[mark.label]
