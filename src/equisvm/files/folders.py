"""The files of a folder that a user means, without those that operating systems add."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from equisvm.errors import EquisvmError
from equisvm.files import archives

IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp",
    ".tif", ".tiff", ".geotiff", ".btf", ".tf8", ".svs",
    ".jp2", ".j2k", ".jpx", ".jpf", ".heic", ".heif", ".hif",
    ".qptiff", ".czi", ".nd2", ".lif", ".zarr", ".vrt",
)  # fmt: skip
IMAGE_KINDS = "JPEG, PNG, TIFF, BMP, WebP, JPEG 2000, HEIC, CZI, ND2, LIF, OME-Zarr and VRT"
_SELDOM_OPENED = IMAGE_SUFFIXES[IMAGE_SUFFIXES.index(".jp2") :]
_MASK_ENDING = re.compile(
    r"[_\-. ]((cp_)?(masks?|labels?|seg|instances?)|simple.segmentation( stage \d)?"
    r"|object.(identities|predictions))$",
    re.IGNORECASE,
)
_SIDE_ENDING = re.compile(
    r"_((cp_)?(flows|dP|cellprob|outlines|output|img)|((object|blockwise).)?probabilities( stage \d)?"
    r"|uncertainty|features)$",
    re.IGNORECASE,
)
"""What Cellpose and ilastik save beside an image, other than its mask."""
_SERIES_ENDING = re.compile(r"_series(\d+)(?=$|[_.])")
_MASK_FOLDER = re.compile(
    r"masks?|labels?|(instance|label|binary)s?[_ -]?(masks|images)|ground[_ -]?truth", re.IGNORECASE
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


RESULTS = "equisvm-results"
"""What the labelling page makes, inside the folder of the images. It is read only when it is named."""


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_clutter(name: str) -> bool:
    """Hidden files, macOS's `._` companions, and the lock files of office programs."""
    return name.startswith((".", "~$")) or name in _SYSTEM_FOLDERS


def walk(folder: Path, *, strict: bool = False) -> Iterator[Path]:
    """Every file under a folder or in a ZIP, in a fixed order. Links are followed, each once.

    A folder that cannot be listed is an error if `strict`, and is otherwise passed over.
    """
    if archives.is_zip(folder):
        inside = archives.members(folder)
        yield from (file for file in inside if not any(map(is_clutter, file.relative_to(folder).parts)))
        return
    seen = set()
    for parent, folders, files in os.walk(folder, onerror=_refuse if strict else None, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        here = Path(parent)
        stores = [name for name in folders if is_image(here / name) and archives.is_file(here / name)]
        # Real folders come first, so that a link to one of them is the copy that is passed over.
        folders[:] = sorted(
            (name for name in folders if not is_clutter(name) and name not in (RESULTS, *stores)),
            key=lambda name: ((here / name).is_symlink(), name),
        )
        yield from (here / name for name in sorted(files + stores) if not is_clutter(name))


def _refuse(error: OSError) -> None:
    raise EquisvmError(f"{error.filename} cannot be read: {error.strerror}.") from error


def images_among(files: Iterable[Path]) -> list[Path]:
    """Those that a label may mean, by their names alone: neither masks nor the originals of copies."""
    images = list(filter(is_image, files))
    others = masks_among(images) | side_files_among(images) | originals_among(images)
    return [image for image in images if image not in others]


def originals_among(files: list[Path]) -> dict[Path, Path]:
    """For each HEIC, RAW or microscope's own file, its copy in a usual format if it has one."""
    usual = {file.with_suffix(""): file for file in files if is_image(file) and not _is_seldom_opened(file)}
    unusual = (file for file in files if _is_seldom_opened(file) or not is_image(file))
    return {file: usual[file.with_suffix("")] for file in unusual if file.with_suffix("") in usual}


def _is_seldom_opened(image: Path) -> bool:
    return image.suffix.lower() in _SELDOM_OPENED


def masks_among(files: Iterable[Path]) -> dict[Path, Path]:
    """The image of each mask: a.png for a_masks.png, and images/a.png or a.png for masks/a.png."""
    images = [file for file in files if is_image(file)]
    by_place = {(image.parent.parts, bare_stem(image.stem).casefold()): image for image in images}
    pairs = {}
    for mask in images:
        parts, stem = mask.parent.parts, image_of_mask(mask).casefold()
        homes = [parts] if _MASK_ENDING.search(bare_stem(mask.stem)) else []
        for at in [at for at, part in enumerate(parts) if _MASK_FOLDER.fullmatch(part)][-1:]:
            others = (("images",), ("Images",), ("image",), ("imgs",), ("img",), ("raw",), ())
            homes += [(*parts[:at], *other, *parts[at + 1 :]) for other in others]
        stems = stem, bare_stem(_SERIES_ENDING.sub("", stem))
        if image := next(filter(None, (by_place.get((home, own)) for home in homes for own in stems)), None):
            pairs[mask] = image
    return pairs


def side_files_among(images: list[Path]) -> dict[Path, Path]:
    """The image of each, such as a.tif for a_flows.tif."""
    by_place = {(image.parent, bare_stem(image.stem)): image for image in images}
    places = {image: (image.parent, bare_stem(_SIDE_ENDING.sub("", image.stem))) for image in images}
    return {
        image: by_place[place]
        for image, place in places.items()
        if place in by_place and _SIDE_ENDING.search(image.stem)
    }


def is_named_as_mask(image: Path) -> bool:
    folders = image.parent.parts[-3:]
    return bool(_MASK_ENDING.search(bare_stem(image.stem))) or any(map(_MASK_FOLDER.fullmatch, folders))


def image_of_mask(mask: Path) -> str:
    """Its name without the extension."""
    return bare_stem(_MASK_ENDING.sub("", bare_stem(mask.stem)))


def bare_stem(stem: str) -> str:
    return stem.removesuffix(".ome")


def series_ending(series: int) -> str:
    """What follows an image's name in that of a file about one of its series, which counts from 0 here."""
    return f"_series{series + 1}"


def series_in_name(file: Path) -> int | None:
    """The inverse of `series_ending`."""
    numbers = _SERIES_ENDING.findall(file.stem)
    return int(numbers[-1]) - 1 if numbers else None


def absolute(path: Path) -> Path:
    """Without `..`, but with links as they are: a linked image belongs to the folder that holds the link."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def relative_name(path: Path, folder: Path) -> str:
    """The way from a folder to a file, with forward slashes."""
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:  # On Windows there is no way to another drive.
        return absolute(path).as_posix()
