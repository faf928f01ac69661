"""Pictures on disk. Each is signed, so that ours are never searched as if they were the user's images."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from equisvm.io.folders import absolute
from equisvm.io.replacing import Writer

PICTURES = Writer("a picture")
_SIGNATURE = b"drawn by equisvm"
_KEPT_SUFFIXES = (".jpg", ".jpeg", ".png")


def write_picture(draft: Path, picture: np.ndarray) -> None:
    # Straight to a file, Pillow would not notice a full disk.
    content = io.BytesIO()
    if draft.suffix.lower() == ".png":
        text = PngImagePlugin.PngInfo()
        text.add_text("Comment", _SIGNATURE)
        Image.fromarray(picture).save(content, "PNG", pnginfo=text, compress_level=3)
    else:
        Image.fromarray(picture).save(content, "JPEG", comment=_SIGNATURE, quality=90, subsampling=0)
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_bytes(content.getvalue())


def is_our_picture(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(256)


def picture_names(images: Sequence[Path], planes: Sequence[int]) -> dict[Path, list[Path]]:
    """For each image, the picture of each plane. Subfolders are kept, since drones repeat file names."""
    root = os.path.commonpath([absolute(image).parent for image in images]) if images else ""
    names = {}
    for image, count in zip(images, planes, strict=True):
        name = absolute(image).relative_to(root)
        name = name if name.suffix.lower() in _KEPT_SUFFIXES else name.with_name(f"{name.name}.jpg")
        names[image] = (
            [name] if count == 1 else [name.with_stem(f"{name.stem}-{k + 1:04}") for k in range(count)]
        )
    return names


def file_name(text: str) -> str:
    """A class name may hold anything, such as the way out of a folder."""
    return re.sub(r"[^\w]+", "-", text).strip("-")[:60]
