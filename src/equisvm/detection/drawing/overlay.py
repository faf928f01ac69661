"""Images with their objects outlined."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np

from equisvm import boxes
from equisvm._threads import map_in_threads, thread_count
from equisvm.detection.data.annotated import Source
from equisvm.detection.drawing import marks
from equisvm.detection.geometry.tiles import Frame
from equisvm.errors import EquisvmError
from equisvm.io.dataset import Annotation, Dataset, LabelledImage
from equisvm.io.images.bands import Bands
from equisvm.io.images.display import for_display
from equisvm.io.images.raster import Plane, Raster, Window, open_raster
from equisvm.io.pictures import picture_names, write_picture
from equisvm.io.regions import Regions
from equisvm.io.replacing import Writer

LONGEST_SIDE = 4096
"""A larger image is drawn as an overview of this size."""

_SHORTEST_TAGGED = 16
_DOT_RADIUS = 3
_MOST_THREADS = 4
"""Each holds a decoded image and its picture."""


def open_to_show(source: Source, bands: Bands | None, plane: Plane = None) -> Raster:
    """With these bands if the image has them, else with its own, else with its first."""
    for choice in (bands, None):
        with suppress(EquisvmError):
            return open_raster(source, choice, plane)
    return open_raster(source, (1,))


@dataclass(frozen=True)
class Overlay:
    dataset: Dataset
    bands: Bands | None = None
    regions: Regions | None = None
    projected: bool = False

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
            if image.planes == 1:
                write_picture(
                    draft / names[image.path][0], self.draw(image, "max" if self.projected else None)
                )
                return
            for plane, name in enumerate(names[image.path]):
                shapes = tuple(each for each in image.annotations if each.plane == plane + 1)
                points = tuple(each for each in image.points if each.plane == plane + 1)
                write_picture(
                    draft / name, self.draw(replace(image, annotations=shapes, points=points), plane)
                )

        threads = min(thread_count(n_jobs), _MOST_THREADS)
        with (
            writer.folder(folder) as draft,
            closing(map_in_threads(save_one, self.dataset.images, threads)) as saved,
        ):
            for done, _ in enumerate(saved, start=1):
                progress("Drawing", done / len(names))

    def _names(self) -> dict[Path, list[Path]]:
        images = self.dataset.images
        return picture_names([image.path for image in images], [image.planes for image in images])

    def draw(self, image: LabelledImage, plane: Plane = None) -> np.ndarray:
        raster = open_to_show(image.path, self.bands, plane)
        zoom = min(1.0, LONGEST_SIDE / max(raster.width, raster.height))
        frame = Frame(Window(0, 0, raster.width, raster.height), zoom)
        picture = np.ascontiguousarray(for_display(raster, size=frame.size))
        for region in self.regions.on(raster) if self.regions else ():
            for ring in region.rings:
                marks.outline(picture, frame.points_in(ring), marks.WHITE, 2)
        # Detections come best first, and the best should lie on top.
        for annotation in reversed(image.annotations):
            self._mark(picture, frame.points_in(annotation.outline()), annotation)
        for point in image.points:
            centre = frame.points_in(np.array([point.x, point.y]))
            marks.dot(picture, centre, self._colour(point.label, point.ignore), _DOT_RADIUS)
        return picture

    def _mark(self, picture: np.ndarray, polygon: np.ndarray, annotation: Annotation) -> None:
        colour = self._colour(annotation.label, annotation.ignore)
        low, high = np.split(boxes.enclosing(polygon), 2)
        length = (high - low).max()
        if length < 2 * _DOT_RADIUS:
            marks.dot(picture, (low + high) / 2, colour, _DOT_RADIUS)
            return
        marks.outline(picture, polygon, colour, 1 if length < 60 else 2)
        text = self._text(annotation)
        # Tags would hide the outlines of small neighbours.
        if text and length >= _SHORTEST_TAGGED * (1 if annotation.polygon is None else 4):
            top_left = polygon[np.lexsort(polygon.T)[0]]
            marks.tag(picture, text, top_left, colour, float(np.clip(length / 200, 0.35, 0.8)))

    def _colour(self, label: str, ignore: bool) -> marks.Colour:
        return marks.GREY if ignore else marks.class_colour(self.dataset.classes.index(label))

    def _text(self, annotation: Annotation) -> str:
        label = annotation.label if len(self.dataset.classes) > 1 else ""
        return label if annotation.score is None else f"{label} {annotation.score:.2f}".strip()
