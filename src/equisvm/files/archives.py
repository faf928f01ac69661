"""Files inside other files: the members of a ZIP, and the image that a LabelMe file holds.

Such a file has the path of its container, and then its own: export.zip/train/a.jpg. Nothing is unpacked under
the name that it gives itself, so no name can lead anywhere.
"""

import base64
import hashlib
import io
import json
import os
import shutil
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import IO

from equisvm.errors import EquisvmError
from equisvm.files import limits

_CONTAINERS = (".zip", ".json")
_UNPACKING = threading.Lock()


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and os.path.isfile(path)  # noqa: PTH113


def container_of(path: Path) -> Path | None:
    # It is asked many times for each image, and walking the parents is slow.
    if not any(suffix in str(path).lower() for suffix in _CONTAINERS):
        return None
    inside = (parent for parent in path.parents if parent.suffix.lower() in _CONTAINERS)
    return next(filter(os.path.isfile, inside), None)


def members(archive: Path) -> list[Path]:
    return [archive / name for name in _index(archive)[1]]


def is_file(path: Path) -> bool:
    """An OME-Zarr image is a folder, and counts as one file."""
    if (container := container_of(path)) is None:
        return os.path.isfile(path) or (path.suffix.lower() == ".zarr" and os.path.isdir(path))  # noqa: PTH112, PTH113
    return not is_zip(container) or _inner_name(path, container) in _index(container)[1]


def size_of(path: Path) -> int:
    container = container_of(path)
    if container is None or not is_zip(container):
        return (container or path).stat().st_size
    return _member(path, container).file_size


def identity(path: Path) -> tuple[str, int, int]:
    """It differs for another file, and for the same file once it has changed."""
    status = (container_of(path) or path).stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    if (container := container_of(path)) is None:
        with path.open("rb") as file:
            yield file
    elif not is_zip(container):
        yield io.BytesIO(base64.b64decode(json.loads(container.read_bytes())["imageData"]))
    else:
        with _explained(container), _index(container)[0].open(_member(path, container)) as member:
            yield member


def on_disk(path: Path) -> Path:
    """For a library that needs a real file: a copy of it and its namesakes, which lasts as long as we run."""
    if (container := container_of(path)) is None:
        return path
    folder = Path(_scratch().name, hashlib.sha256(repr(identity(path)).encode()).hexdigest()[:24])
    with _UNPACKING:
        if not folder.exists():
            draft = Path(tempfile.mkdtemp(dir=folder.parent))
            beside = members(container) if is_zip(container) else [path]
            for file in (file for file in beside if file.parent == path.parent):
                ending = file.name.removeprefix(path.stem)
                if ending.startswith(".") and ending.replace(".", "").isalnum():
                    with opened(file) as source, (draft / f"file{ending}").open("wb") as copy:
                        shutil.copyfileobj(source, copy)
            draft.rename(folder)
    return folder / f"file{path.suffix}"


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="equisvm-", ignore_cleanup_errors=True)


def _inner_name(path: Path, archive: Path) -> str:
    return path.relative_to(archive).as_posix()


def _member(path: Path, archive: Path) -> zipfile.ZipInfo:
    member = _index(archive)[1].get(_inner_name(path, archive))
    if member is None:
        raise FileNotFoundError(2, "No such file in the archive", str(path))
    if member.file_size > limits.DECODED_BYTES:
        raise EquisvmError(
            f"{path} unpacks to over {limits.DECODED_BYTES >> 30} GB, the limit. Unpack it first."
        )
    return member


def _index(archive: Path) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    status = archive.stat()
    return _read_index(archive.absolute(), status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=8)
def _read_index(
    archive: Path, *what_makes_it_stale: int
) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    with _explained(archive):
        file = zipfile.ZipFile(archive)
    index = {}
    for member in file.infolist():
        name = member.filename.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts or name[1:3] == ":/":
            raise EquisvmError(
                f"{archive} has an entry that names a path outside it: {name!r}. It is not read."
            )
        if parts and not name.endswith("/"):
            index["/".join(parts)] = member
    return file, dict(sorted(index.items()))


@contextmanager
def _explained(archive: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise EquisvmError(f"{archive} is not a ZIP file, or is cut off or damaged.") from error
    except RuntimeError as error:  # A password, or a compression that Python lacks.
        raise EquisvmError(f"{archive} cannot be read in place ({error}). Unpack it first.") from error
