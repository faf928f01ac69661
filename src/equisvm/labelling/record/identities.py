"""Knowing each image again after it has been renamed, moved or replaced."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from equisvm.files.folders import walk
from equisvm.labelling.record.work import File, new_identity

_SAMPLES, _SAMPLE_BYTES = 8, 16384


def fingerprint(path: Path) -> str:
    """Of its size and of bytes from all along it, since a whole mosaic would take minutes."""
    digest = hashlib.sha256()
    try:
        parts = list(walk(path)) if path.is_dir() else [path]
        for part in parts[:: len(parts) // _SAMPLES + 1]:
            size = part.stat().st_size
            digest.update(str(size).encode())
            with part.open("rb") as file:
                for sample in range(_SAMPLES):
                    file.seek(max(size - _SAMPLE_BYTES, 0) * sample // (_SAMPLES - 1))
                    digest.update(file.read(_SAMPLE_BYTES))
    except OSError:
        return ""
    return digest.hexdigest()[:16]


def matched(known: Sequence[File], present: Mapping[str, str]) -> tuple[File, ...]:
    """The files, given the fingerprint of each name that is there now. Those that have gone are kept.

    A file is known by its name and its bytes, or else by its bytes, or else by its name.
    """
    names = {file.id: file.name for file in known if present.get(file.name) == file.content}
    taken, by_content = set(names.values()), defaultdict(list)
    for name, content in present.items():
        if content and name not in taken:
            by_content[content].append(name)
    for file in known:
        if file.id not in names and by_content[file.content]:
            names[file.id] = by_content[file.content].pop(0)
    taken = set(names.values())
    names |= {
        file.id: file.name
        for file in known
        if file.id not in names and file.name in present and file.name not in taken
    }
    files = {}
    for file in known:
        if name := names.get(file.id, ""):
            files[file.id] = file.but(name=name, content=present[name] or file.content)
        else:
            files[file.id] = file.but(name=f"{file.name} (gone {file.id})") if file.name in present else file
    taken = set(names.values())
    for name in (name for name in present if name not in taken):
        identity = new_identity("f", name, files)
        files[identity] = File(id=identity, name=name, content=present[name])
    return tuple(files.values())
