"""The images that the page shows. Each plane of a stack is one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import shapely

from equisvm.errors import EquisvmError
from equisvm.files.folders import relative_name
from equisvm.images.bands import Bands
from equisvm.images.image import Image
from equisvm.images.inventory import reasons, take_inventory
from equisvm.images.raster import open_raster
from equisvm.images.series import Plane
from equisvm.io.formats.page_labels import key_of


@dataclass(frozen=True)
class Picture:
    name: str
    """Its key in the labels' file."""
    title: str
    file_name: str
    """The path of its file from the folder."""
    opened: Image | None = None
    """The whole file, as the chosen bands see it."""
    plane: Plane | None = None
    """None if the file has no other."""
    width: int = 0
    height: int = 0
    bands: tuple[str, ...] = ()
    fault: str | None = None
    """Why it cannot be used."""

    @property
    def file(self) -> Image:
        assert self.opened is not None
        return self.opened

    @property
    def source(self) -> Image:
        """Narrowed to its plane."""
        return self.file.only(self.plane) if self.plane else self.file

    def share_in(self, areas: Sequence[Sequence[float]]) -> float:
        covered = shapely.union_all([shapely.box(*area) for area in areas])
        return covered.intersection(shapely.box(0, 0, self.width, self.height)).area / max(
            self.width * self.height, 1
        )

    def is_done(self, areas: Sequence[Sequence[float]]) -> bool:
        return self.share_in(areas) > 0.999


def images_of(folder: Path, bands: Bands | None) -> tuple[list[Picture], list[str]]:
    """The images, and notes on the files that were grouped or passed over."""
    if not folder.is_dir():
        raise EquisvmError(f"{folder} is not a folder. Name the folder that holds the images.")
    inventory = take_inventory([folder])
    images = [
        picture
        for path, entry in inventory.entries.items()
        for picture in _pictures(relative_name(path, folder), entry, bands)
    ]
    if all(image.fault for image in images):
        raise EquisvmError(f"no image in {folder} can be used. {images[0].fault}")
    passed_over = {path.relative_to(folder): why for path, why in inventory.passed_over.items()}
    return images, [
        *filter(None, [inventory.grouping()]),
        *(f"Passed over {line}" for line in reasons(passed_over)),
    ]


def by_file(pictures: Sequence[Picture]) -> list[list[Picture]]:
    return [list(own) for _, own in groupby(pictures, key=lambda picture: picture.file_name)]


def _pictures(name: str, entry: Image | EquisvmError, bands: Bands | None) -> Iterator[Picture]:
    if isinstance(entry, EquisvmError):
        yield Picture(name, name, name, fault=str(entry))
        return
    image = entry.with_pages_as_bands(bands)
    for plane in image.planes:
        key = key_of(name, entry.number_of(plane))
        title = f"{name} ({image.title_of(plane)})" if image.is_stack else name
        try:
            raster = open_raster(image, bands, plane)
        except EquisvmError as error:
            yield Picture(key, title, name, fault=str(error))
        else:
            own = plane if image.is_stack else None
            yield Picture(key, title, name, image, own, raster.width, raster.height, raster.band_names)
