"""Labels that can be read, but that are more likely a slip than meant. They are kept, with a warning."""

import re
from collections import defaultdict
from collections.abc import Iterator

from equisvm.io.dataset import LabelledImage, some_of
from equisvm.io.fields import plain


def doubts(images: list[LabelledImage], classes: list[str]) -> Iterator[str]:
    if outside := [image.name for image in images if any(_lies_outside(image))]:
        yield f"some objects lie outside their image. Are the coordinates pixels? See {some_of(outside)}"
    if specks := [image.name for image in images if image.annotations and all(_is_below_a_pixel(image))]:
        yield f"every box is smaller than a pixel. Are the coordinates fractions? See {some_of(specks)}"
    labels = [mark.label for image in images for mark in image.marks]
    if len(set(labels)) == len(labels) >= 10:
        yield f"every object has a class of its own. Are these names of single objects? {some_of(labels)}"
    spellings = defaultdict(list)
    for name in classes:
        spellings[re.sub(r"\s|\.$", "", plain(name).casefold())].append(name)
    if alike := [" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1]:
        yield f"these count as different classes, though they are spelled almost alike: {some_of(alike)}"


def _lies_outside(image: LabelledImage) -> Iterator[bool]:
    for left, top, right, bottom in (mark.xyxy for mark in image.marks):
        yield right < 0 or bottom < 0 or left > image.width or top > image.height


def _is_below_a_pixel(image: LabelledImage) -> Iterator[bool]:
    for left, top, right, bottom in (item.xyxy for item in image.annotations):
        yield max(right - left, bottom - top) < 1
