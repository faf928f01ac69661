"""The kinds of file that are decoded whole, each by its library."""

import io
import re
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import cv2
import numpy as np
from PIL import BmpImagePlugin, Jpeg2KImagePlugin, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from equisvm.files.folders import IMAGE_KINDS
from equisvm.images.readers.palettes import is_inverting, is_lookup_table

# Image.open would apply Pillow's own limit on pixels, which is below ours and is global.
_PILLOW: dict[bytes, Any] = {
    b"\xff\xd8\xff": JpegImagePlugin.JpegImageFile,
    b"\x89PNG": PngImagePlugin.PngImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
    b"RIFF": WebPImagePlugin.WebPImageFile,
    b"\0\0\0\x0cjP  ": Jpeg2KImagePlugin.Jpeg2KImageFile,
    b"\xff\x4f\xff\x51": Jpeg2KImagePlugin.Jpeg2KImageFile,
}
_END_MARKERS = {"JPEG": b"\xff\xd9", "JPEG2000": b"\xff\xd9", "PNG": b"IEND\xaeB`\x82"}
_GREY_MODES = ("1", "L", "LA", "I", "I;16", "I;16B")
_GEO_BOXES = (b"uuid\xb1\x4b\xf8\xbd", b"gml.data")
_DAMAGE = re.compile("Corrupt JPEG|Premature end|Unsupported marker|Bogus|Invalid JPEG file")


@dataclass(frozen=True)
class Header:
    size: tuple[int, int]
    colours: int
    has_alpha: bool
    is_deep: bool
    exif: bytes | None
    decode: Callable[[bytes, set[str]], np.ndarray]
    """To grey or RGB, and then any alpha. It adds to the set what the user should know."""
    is_whole: bool = True
    has_geo_tags: bool = False
    transparent: int | None = None
    """The grey value that stands for no data."""
    dots_an_inch: tuple[float, float] | None = None


def read_header(file: IO[bytes], content: Any) -> Header:
    """`content` is the same file as bytes, which may be mapped."""
    start = content[:32]
    if start[4:8] == b"ftyp":
        return _heif_header(bytes(content))
    kind = next((kind for magic, kind in _PILLOW.items() if start.startswith(magic)), None)
    if kind is None:
        raise ValueError(f"it is of no kind that is read: {IMAGE_KINDS}")
    with warnings.catch_warnings(action="ignore"):
        image = kind(file)
    name, is_grey = image.format or "", image.mode in _GREY_MODES
    if name in _END_MARKERS:
        # A JPEG's thumbnail has an end marker of its own, in the header; cameras append data after the end.
        is_whole = content.rfind(_END_MARKERS[name], file.tell()) >= 0
    else:
        is_whole = int.from_bytes(content[2:6] if name == "BMP" else content[4:8], "little") <= len(content)
    if name == "JPEG2000":
        depth = content[content.find(b"\xff\x4f\xff\x51") + 42]  # Of the first band, less one.
        placed = any(box in content[: 1 << 16] for box in _GEO_BOXES)
        return Header(
            image.size,
            1 if is_grey else 3,
            image.has_transparency_data,
            depth > 7,
            None,
            _jpeg2000,
            is_whole,
            placed,
        )
    transparent = image.info.get("transparency") if is_grey else None
    has_alpha = transparent is None and (
        image.has_transparency_data or (name == "JPEG" and _mask_start(content) > 0)
    )
    decode = _jpeg if name == "JPEG" and image.mode != "CMYK" else _by_opencv
    if image.mode == "P" and not has_alpha and _has_lookup_table(image):
        is_grey, decode = True, lambda content, remarks: np.asarray(kind(io.BytesIO(content)))
    return Header(
        image.size,
        colours=1 if is_grey else 3,
        has_alpha=has_alpha,
        is_deep=name == "PNG" and start[24] == 16,
        exif=image.info.get("exif"),
        decode=decode,
        is_whole=is_whole,
        transparent=transparent,
        # A camera's JPEG states the size of a print.
        dots_an_inch=image.info.get("dpi") if name == "PNG" else None,
    )


def _has_lookup_table(image: Any) -> bool:
    entries = np.frombuffer(image.palette.palette, np.uint8)
    colours = entries.reshape(256, -1)[:, :3] if len(entries) in (3 * 256, 4 * 256) else np.empty((0, 3))
    return is_lookup_table(colours) and not is_inverting(colours)


def _by_opencv(content: bytes, remarks: set[str]) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError("its pixel data is damaged")
    if image.ndim == 2 or image.shape[2] < 3:
        return image
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.shape[2] == 3 else cv2.COLOR_BGRA2RGBA, dst=image)


def _jpeg(content: bytes, remarks: set[str]) -> np.ndarray:
    """OpenCV would print the damage, without the file's name, and go on."""
    import simplejpeg

    try:
        colours = "GRAY" if simplejpeg.decode_jpeg_header(content, strict=False)[2] == "Gray" else "RGB"
    except (ValueError, KeyError):  # It knows only the usual samplings of colour.
        return _by_opencv(content, remarks)
    try:
        image = simplejpeg.decode_jpeg(content, colours)
    except ValueError as error:
        if _DAMAGE.search(str(error)):
            remarks.add(f"it is damaged, and a part of it may be wrong or missing ({error})")
        image = simplejpeg.decode_jpeg(content, colours, strict=False)
    if not (start := _mask_start(content)):
        return image
    count = image.shape[0] * image.shape[1]
    bits = np.frombuffer(zlib.decompressobj().decompress(content[start:-4], count), np.uint8)
    return np.dstack(
        [image, np.unpackbits(bits, count=count, bitorder="little").reshape(image.shape[:2]) * 255]
    )


def _mask_start(content: Any) -> int:
    """GDAL appends a JPEG's mask, and then the length of the JPEG itself. 0 if there is none."""
    length = int.from_bytes(content[-4:], "little")
    return (
        length if 2 < length < len(content) - 4 and content[length - 2 : length + 1] == b"\xff\xd9\x78" else 0
    )


def _jpeg2000(content: bytes, remarks: set[str]) -> np.ndarray:
    import imagecodecs

    return imagecodecs.jpeg2k_decode(content, planar=False)


def _heif_header(content: bytes) -> Header:
    """The library turns the pixels as the file says, and so takes the orientation out of its EXIF."""
    import pi_heif

    def decode(content: bytes, remarks: set[str]) -> np.ndarray:
        return np.array(pi_heif.open_heif(io.BytesIO(content)))

    file = pi_heif.open_heif(io.BytesIO(content))
    pi_heif.set_orientation(file.info)
    return Header(
        file.size, 1 if file.mode in _GREY_MODES else 3, file.has_alpha, False, file.info.get("exif"), decode
    )
