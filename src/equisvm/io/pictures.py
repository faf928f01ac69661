"""Pictures on disk. Each is signed, so that ours are never searched as if they were the user's images."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from equisvm.files.folders import absolute
from equisvm.images.inventory import SIGNATURE
from equisvm.io.replacing import Writer

PICTURES = Writer("a picture")
_KEPT_SUFFIXES = (".jpg", ".jpeg", ".png")


def write_picture(draft: Path, picture: np.ndarray) -> None:
    # Straight to a file, Pillow would not notice a full disk.
    content = io.BytesIO()
    if draft.suffix.lower() == ".png":
        text = PngImagePlugin.PngInfo()
        text.add_text("Comment", SIGNATURE)
        Image.fromarray(picture).save(content, "PNG", pnginfo=text, compress_level=3)
    else:
        Image.fromarray(picture).save(content, "JPEG", comment=SIGNATURE, quality=90, subsampling=0)
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_bytes(content.getvalue())


def picture_names(images: Sequence[Path], planes: Sequence[Sequence[object]]) -> dict[Path, list[Path]]:
    """For each image, the picture of each plane, which has a number or None.

    Subfolders are kept, since drones repeat file names."""
    root = os.path.commonpath([absolute(image).parent for image in images]) if images else ""
    names = {}
    for image, numbers in zip(images, planes, strict=True):
        name = absolute(image).relative_to(root)
        name = name if name.suffix.lower() in _KEPT_SUFFIXES else name.with_name(f"{name.name}.jpg")
        names[image] = [name if at is None else name.with_stem(f"{name.stem}-{at:04}") for at in numbers]
    return names


def file_name(text: str) -> str:
    """A class name may hold anything, such as the way out of a folder."""
    return re.sub(r"[^\w]+", "-", text).strip("-")[:60]
