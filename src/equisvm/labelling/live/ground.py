"""Reading parts of the images, as the detector takes them."""

from functools import lru_cache

import numpy as np

from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.io.images.bands import Bands
from equisvm.io.images.raster import Window, open_raster
from equisvm.io.images.values import ValueMapping
from equisvm.labelling.folder import Image


class Ground:
    def __init__(self, images: list[Image], bands: Bands | None, examples: dict[int, np.ndarray]) -> None:
        """The values are mapped to suit the objects (n, 4) of these images."""
        self.images = images
        rasters = (open_raster(images[index].path, bands) for index in examples)
        self.values = ValueMapping.fit(rasters, bands, list(examples.values()))
        self._opened = lru_cache(maxsize=4)(lambda index: self.values.open(self.images[index].path))

    def extent(self, image: int) -> tuple[int, int]:
        return self.images[image].width, self.images[image].height

    def read(self, image: int, xyxy: np.ndarray, shrink: float) -> tuple[Pyramid, np.ndarray]:
        """The part of a box that is in the image, and the map from its pixels to the image's."""
        extent = np.array(self.extent(image))
        low = np.floor(xyxy[:2]).clip(0, extent - 1).astype(int)
        sides = np.ceil(xyxy[2:]).clip(low + 1, extent).astype(int) - low
        size = np.ceil(sides / max(shrink, 1)).astype(int)
        pixels, valid = self._opened(image).read(Window(*low.tolist(), *sides.tolist()), tuple(size.tolist()))
        to_image = np.diag([*sides / size, 1])
        to_image[:2, 2] = low
        return Pyramid(pixels, valid), to_image
