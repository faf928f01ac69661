"""Pictures on disk. Each is signed, so that ours are never mistaken for a user's images, or the reverse."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from equisvm.errors import EquisvmError
from equisvm.io.atomic import check_writable, whole_file
from equisvm.io.folders import absolute

_SIGNATURE = b"drawn by equisvm"
_KEPT_SUFFIXES = (".jpg", ".jpeg", ".png")


def save_picture(path: Path, picture: np.ndarray) -> None:
    # Straight to a file, Pillow would not notice a full disk.
    content = io.BytesIO()
    with whole_file(path) as draft:
        if path.suffix.lower() == ".png":
            text = PngImagePlugin.PngInfo()
            text.add_text("Comment", _SIGNATURE)
            Image.fromarray(picture).save(content, "PNG", pnginfo=text, compress_level=3)
        else:
            Image.fromarray(picture).save(content, "JPEG", comment=_SIGNATURE, quality=90, subsampling=0)
        draft.write_bytes(content.getvalue())


def is_our_picture(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(256)


def picture_paths(folder: Path, images: Sequence[Path]) -> list[Path]:
    """Where each image's picture goes. Subfolders are kept, since drones repeat file names."""
    check_writable(folder, folder=True)
    root = os.path.commonpath([absolute(image).parent for image in images]) if images else ""
    paths = [folder / absolute(image).relative_to(root) for image in images]
    paths = [p if p.suffix.lower() in _KEPT_SUFFIXES else p.with_name(f"{p.name}.jpg") for p in paths]
    for path in paths:
        if path.exists() and not is_our_picture(path):
            raise EquisvmError(f"{path} would be overwritten by a picture. Draw into another folder.")
    return paths


def file_name(text: str) -> str:
    """A class name may hold anything, such as the way out of a folder."""
    return re.sub(r"[^\w]+", "-", text).strip("-")[:60]
