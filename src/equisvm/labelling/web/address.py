"""A folder's page keeps its address, so that an open tab goes on after the server is started again."""

import errno
import hashlib
import secrets
import socket
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from equisvm.errors import EquisvmError

LOOPBACK = "127.0.0.1"


def listen(folder: Path, port: int) -> tuple[socket.socket, str]:
    """Gives the socket and the token. Port 0 is the folder's last one if that is free, or else any."""
    kept = _place_for(folder)
    with suppress(OSError, ValueError, OverflowError):
        last_port, token = kept.read_text(encoding="ascii").split()
        if port in (0, int(last_port)):
            return socket.create_server((LOOPBACK, int(last_port))), token
    try:
        return socket.create_server((LOOPBACK, port)), secrets.token_urlsafe(24)
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise EquisvmError(
            f"port {port} {cause}. Give another --port, or none to take a free one."
        ) from error


def remember(folder: Path, port: int, token: str) -> None:
    """Where only its user can read it, and never with the images, which may be shared."""
    with suppress(OSError):
        (kept := _place_for(folder)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept.touch(mode=0o600)
        kept.write_text(f"{port} {token}", encoding="ascii")


def forwarding_page(address: str, private: Path) -> Path:
    """A file for the browser to open, since other users of the machine can read its command line."""
    page = private / "open-equisvm.html"
    page.touch(mode=0o600)
    page.write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">'
        f'<title>equisvm</title><a href="{address}">Open equisvm</a>',
        encoding="ascii",
    )
    return page


def _place_for(folder: Path) -> Path:
    """By the folder's number on its disk, which stays when it is renamed."""
    key: object = folder.resolve()
    with suppress(OSError):
        key = (status.st_dev, status.st_ino) if (status := folder.stat()).st_ino else key
    return (
        user_state_path("equisvm", appauthor=False)
        / "pages"
        / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    )
