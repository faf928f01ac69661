"""Outputs that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from equisvm.errors import EquisvmError

Moves = dict[Path, Path | None]
"""For each file that is about to change, the draft that takes its place, or None if it is only removed."""
Guard = Callable[[Moves], None]


def check_writable(path: str | os.PathLike[str], *, folder: bool = False) -> None:
    """Refuse an output that cannot be written, before any work is spent on it. Nothing is left behind."""
    path = Path(path)
    with _naming(path):
        if path.exists() and path.is_dir() != folder:
            found, wanted = ("a file", "a folder") if folder else ("a folder", "a file")
            raise EquisvmError(f"{path} is {found}, and this output is {wanted}. Choose another name.")
        if path.exists() and not os.access(path, os.W_OK):
            raise EquisvmError(f"{path} cannot be written: it is read-only.")
        if not _is_stream(path):
            with _staging_folder(path.resolve()):
                pass


def check_apart(
    outputs: dict[str, Path | None], inputs: dict[str, Path | None], images: Iterable[Path] = ()
) -> None:
    """Refuse an output that would replace an input or another output. The keys name them for the user."""
    taken = {path.resolve(): "an image" for path in images}
    taken |= {path.resolve(): name for name, path in inputs.items() if path and path.is_file()}
    for name, path in outputs.items():
        if path is None or path.is_char_device():
            continue
        other = taken.setdefault(path.resolve(), name)
        if other != name:
            raise EquisvmError(f"{path} is given as both {other} and {name}. Choose another name for {name}.")


@contextmanager
def whole_file(path: str | os.PathLike[str], guard: Guard = lambda moves: None) -> Iterator[Path]:
    """Give a scratch path to write. It takes the place of `path` only if the block ends without error.

    Other files that are written beside it, as the parts of a Shapefile are, go with it. Outputs come through
    `replacing.Writer`, which is their `guard`. Only a file that was just read and edited does without.
    """
    path = Path(path)
    check_writable(path)
    target = path.resolve()
    with _naming(path):
        if _is_stream(path):
            yield path
            return
        with _staging_folder(target) as staging:
            draft = staging / "new" / target.name
            draft.parent.mkdir()
            yield draft
            _flush(draft)
            if target.exists():
                shutil.copymode(target, draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            moves = _moves(draft.parent, target.parent)
            projection = [target.with_suffix(".prj")] if target.suffix.lower() == ".shp" else []
            guard(dict.fromkeys(projection) | moves)
            for stale in {*projection, *_companions(target)} - set(moves):
                stale.unlink(missing_ok=True)
            if len(moves) > 1:
                _merge(moves, backups=staging)
            else:
                draft.replace(target)


def _companions(target: Path) -> list[Path]:
    """What programs keep beside a file, and would apply to a new one: journals and indices."""
    if target.suffix.lower() == ".shp":
        return [target.with_suffix(suffix) for suffix in (".qix", ".sbn", ".sbx")]
    if target.suffix.lower() == ".gpkg":
        return [target.with_name(target.name + ending) for ending in ("-wal", "-shm", "-journal")]
    return []


@contextmanager
def whole_folder(path: str | os.PathLike[str], guard: Guard = lambda moves: None) -> Iterator[Path]:
    """Give a scratch folder to fill. Its files go to `path` only if the block ends without error.

    Files that are already there under other names stay, since the folder may hold the user's images.
    """
    path = Path(path)
    check_writable(path, folder=True)
    target = path.resolve()
    with _naming(path), _staging_folder(target) as staging:
        draft = staging / "new"
        draft.mkdir()
        yield draft
        moves = _moves(draft, target)
        for folder in {target, *(file.parent for file in moves)}:
            folder.mkdir(parents=True, exist_ok=True)
        guard(dict(moves))
        _merge(moves, backups=staging)


def _moves(draft: Path, target: Path) -> dict[Path, Path]:
    return {target / file.relative_to(draft): file for file in sorted(draft.rglob("*")) if file.is_file()}


def _merge(moves: dict[Path, Path], backups: Path) -> None:
    """Move files into their places, and put back what they replaced if one of them fails."""
    moved: list[tuple[Path, Path]] = []
    try:
        for number, (destination, file) in enumerate(moves.items()):
            backup = backups / str(number)
            if destination.is_file():
                shutil.copy2(destination, backup, follow_symlinks=False)
            file.replace(destination)
            moved.append((destination, backup))
    except BaseException:
        for destination, backup in moved:
            if backup.exists():
                backup.replace(destination)
            else:
                destination.unlink()
        raise


@contextmanager
def _staging_folder(target: Path) -> Iterator[Path]:
    """A hidden folder on the target's own file system, where renaming is atomic."""
    nearest = next(place for place in (target, *target.parents) if place.exists())
    home = target.parent if nearest == target and not target.is_dir() else nearest
    # On Windows, what comes out of a private temporary folder stays private.
    staging = home / f".equisvm-{secrets.token_hex(6)}"
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Name the user's output in an error, not our scratch file."""
    try:
        yield
    except OSError as error:
        raise EquisvmError(f"{path} cannot be written: {error.strerror or error}.") from error


def _is_stream(path: Path) -> bool:
    """Whether this is a pipe or a device, such as /dev/stdout, which a rename would destroy."""
    return path.is_fifo() or path.is_char_device()


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())
