"""The images that the page shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import shapely

from equisvm.errors import EquisvmError
from equisvm.io.folders import relative_name
from equisvm.io.images.bands import Bands
from equisvm.io.images.raster import open_raster
from equisvm.io.inventory import reasons, take_inventory


@dataclass(frozen=True)
class Image:
    name: str
    path: Path
    width: int = 0
    height: int = 0
    bands: tuple[str, ...] = ()
    fault: str | None = None
    """Why it cannot be used."""

    def share_in(self, areas: Sequence[Sequence[float]]) -> float:
        covered = shapely.union_all([shapely.box(*area) for area in areas])
        return covered.intersection(shapely.box(0, 0, self.width, self.height)).area / max(
            self.width * self.height, 1
        )

    def is_done(self, areas: Sequence[Sequence[float]]) -> bool:
        return self.share_in(areas) > 0.999


def images_of(folder: Path, bands: Bands | None) -> tuple[list[Image], list[str]]:
    """The images, and a note on the files that were passed over."""
    if not folder.is_dir():
        raise EquisvmError(f"{folder} is not a folder. Name the folder that holds the images.")
    inventory = take_inventory([folder])
    images = [_opened(folder, path, bands) for path in inventory.images]
    if all(image.fault for image in images):
        raise EquisvmError(f"no image in {folder} can be used. {images[0].fault}")
    passed_over = {path.relative_to(folder): why for path, why in inventory.passed_over.items()}
    return images, [f"Passed over {line}" for line in reasons(passed_over)]


def _opened(folder: Path, path: Path, bands: Bands | None) -> Image:
    try:
        raster = open_raster(path, bands)
    except EquisvmError as error:
        return Image(relative_name(path, folder), path, fault=str(error))
    return Image(relative_name(path, folder), path, raster.width, raster.height, tuple(raster.band_names))
