"""The files of a folder that a user means, without those that operating systems add."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from equisvm.errors import EquisvmError

IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp",
    ".tif", ".tiff", ".geotiff", ".btf", ".tf8", ".svs",
)  # fmt: skip
IMAGE_KINDS = "JPEG, PNG, TIFF, BMP and WebP"
_OTHER_IMAGE_SUFFIXES = (
    ".heic", ".heif", ".avif", ".jxl", ".jp2", ".gif", ".pgm", ".ppm", ".ecw", ".sid", ".dng", ".cr2", ".cr3",
    ".nef", ".arw", ".czi", ".nd2", ".lif", ".oir", ".vsi", ".ndpi", ".mrxs", ".dcm",
)  # fmt: skip
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def is_clutter(name: str) -> bool:
    """Hidden files, macOS's `._` companions, and the lock files of office programs."""
    return name.startswith((".", "~$")) or name in _SYSTEM_FOLDERS


def walk(folder: Path, *, strict: bool = False) -> Iterator[Path]:
    """Every file under a folder, in a fixed order. Links are followed, but no folder is entered twice.

    A folder that cannot be listed is an error if `strict`, and is otherwise passed over.
    """
    seen = set()
    for parent, folders, files in os.walk(folder, onerror=_refuse if strict else None, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        here = Path(parent)
        # Real folders come first, so that a link to one of them is the copy that is passed over.
        folders[:] = sorted(
            (name for name in folders if not is_clutter(name)),
            key=lambda name: ((here / name).is_symlink(), name),
        )
        yield from (here / name for name in sorted(files) if not is_clutter(name))


def _refuse(error: OSError) -> None:
    raise EquisvmError(f"{error.filename} cannot be read: {error.strerror}.") from error


def find_images(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """The files among `paths` and the images under its folders, each once, spelled as they were given."""
    found: dict[Path, Path] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise EquisvmError(f"{path} does not exist.")
        images = list(filter(is_image, walk(path, strict=True))) if path.is_dir() else [path]
        if not images:
            raise EquisvmError(f"{path} holds no images. {IMAGE_KINDS} files are read.")
        for image in images:
            found.setdefault(absolute(image), image)
    return list(found.values())


def images_of_other_kinds(paths: Iterable[Path]) -> list[Path]:
    """Those under the folders that cannot be read, unless one that can has the same name, as beside a RAW."""
    files = [file for path in paths if path.is_dir() for file in walk(path)]
    readable = {file.with_suffix("") for file in filter(is_image, files)}
    others = (file for file in files if file.suffix.lower() in _OTHER_IMAGE_SUFFIXES)
    return [file for file in others if file.with_suffix("") not in readable]


def absolute(path: Path) -> Path:
    """Without `..`, but with links as they are: a linked image belongs to the folder that holds the link."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def relative_name(path: Path, folder: Path) -> str:
    """The way from a folder to a file, with forward slashes."""
    try:
        return os.path.relpath(path, folder).replace(os.sep, "/")
    except ValueError:  # On Windows there is no way to another drive.
        return absolute(path).as_posix()
