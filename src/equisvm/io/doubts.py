"""Labels that can be read, but that are more likely a slip than meant. They are kept, with a warning."""

import re
from collections import defaultdict
from collections.abc import Iterator

from equisvm.errors import some_of
from equisvm.files.fields import plain
from equisvm.io.dataset import LabelledImage

_GARBLED = re.compile(r"[\x80-\xff\u0152-\u0192\u02c6\u02dc\u2013-\u2122]{4}|\ufffd")
"""No word of a language that Windows-1252 is for has so many of its further signs in a row."""


def doubts(images: list[LabelledImage], classes: list[str]) -> Iterator[str]:
    if outside := [image.name for image in images if any(_lies_outside(image))]:
        yield f"some objects lie outside their image. Are the coordinates pixels? See {some_of(outside)}"
    if specks := [image.name for image in images if image.annotations and all(_is_below_a_pixel(image))]:
        yield f"every box is smaller than a pixel. Are the coordinates fractions? See {some_of(specks)}"
    labels = [mark.label for image in images for mark in image.marks]
    if len(set(labels)) == len(labels) >= 10:
        yield f"every object has a class of its own. Are these names of single objects? {some_of(labels)}"
    if garbled := list(filter(_GARBLED.search, classes)):
        yield (
            f"these classes look garbled: {some_of(garbled)}. Their file is in neither UTF-8 nor "
            "Windows-1252. "
            'Save it as UTF-8 ("CSV UTF-8" in Excel)'
        )
    spellings = defaultdict(list)
    for name in classes:
        spellings[re.sub(r"\s|\.$", "", plain(name).casefold())].append(name)
    if alike := [" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1]:
        yield f"these count as different classes, though they are spelled almost alike: {some_of(alike)}"


def _lies_outside(image: LabelledImage) -> Iterator[bool]:
    for mark in image.marks:
        (left, top, right, bottom), (width, height) = mark.xyxy, image.size_of(mark.plane)
        yield right < 0 or bottom < 0 or left > width or top > height


def _is_below_a_pixel(image: LabelledImage) -> Iterator[bool]:
    for left, top, right, bottom in (item.xyxy for item in image.annotations):
        yield max(right - left, bottom - top) < 1
