"""A reader for each kind of file. Each module has `read(path, name)`, which gives a `File`.

A module is imported when its first file is met, so a flight of JPEGs does not wait for the others' libraries.
"""

import hashlib
import importlib
import os
import threading
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.images.readers import plate, whole
from equisvm.images.source import File, decoding

_BY_SUFFIX = {".czi": "czi", ".nd2": "nd2", ".lif": "lif", ".zarr": "ome_zarr", ".vrt": "vrt"}
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_KEPT_BYTES, _MOST_KEPT = 256 << 20, 8
_latest: LRUCache[tuple[int, str], File] = LRUCache(
    _KEPT_BYTES, getsizeof=lambda file: max(file.held_bytes, _KEPT_BYTES // _MOST_KEPT)
)
"""By process, since a forked one must not share the open files of its parent."""
_lock = threading.Lock()


def of_array(array: np.ndarray) -> File:
    return File([whole.ArrayStack(array)])


def opened(path: Path, name: str | None = None) -> tuple[File, str]:
    """The file as it is now, and its identity."""
    name, location = name or str(path), path.absolute()
    with decoding(name):
        if not archives.is_file(location):
            raise EquisvmError(
                f"{name} is not an image file." if path.exists() else f"{name} does not exist."
            )
        file = plate.joined(_read(location, name), location, name, _read)
        identity = identity_of(file.paths)
    with _lock:
        _latest.pop((os.getpid(), identity), None)
        if file.held_bytes <= _KEPT_BYTES:
            _latest[os.getpid(), identity] = file
    return file, identity


def reopened(path: Path, identity: str, name: str) -> File:
    with _lock:
        if file := _latest.get((os.getpid(), identity)):
            return file
    file, now = opened(path, name)
    if now != identity:
        raise EquisvmError(f"{name} was replaced after it was opened.")
    return file


def identity_of(paths: Iterable[Path]) -> str:
    return hashlib.sha256(ascii(list(map(archives.identity, paths))).encode()).hexdigest()


def _read(path: Path, name: str) -> File:
    kind = _BY_SUFFIX.get(path.suffix.lower())
    if kind is None:
        with archives.opened(path) as content:
            kind = "tiff" if content.read(4) in _TIFF_STARTS else "whole"
    file: File = importlib.import_module(f"{__name__}.{kind}").read(path, name)
    if not file.stacks:
        raise ValueError("it holds no picture")
    file.paths = file.paths or (path,)
    return file
