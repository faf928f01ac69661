"""Serving the page to its user alone."""

import errno
import mimetypes
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse

from equisvm.errors import EquisvmError
from equisvm.labelling.routes import UNOBSERVED, application
from equisvm.labelling.workspace import Workspace

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
        "worker-src blob:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def guarded(inner: FastAPI, token: str) -> FastAPI:
    """The token is the first part of every path. A tunnel may bring the page to another port."""
    app = FastAPI(**UNOBSERVED)

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        host = request.headers.get("host", "")
        is_ours = re.fullmatch(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", host, re.IGNORECASE)
        given = request.scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
        if (
            not is_ours
            or request.headers.get("origin", f"http://{host}") != f"http://{host}"
            or not secrets.compare_digest(given, token.encode())
        ):
            return PlainTextResponse("Open the whole address that equisvm label printed.", 403)
        response = await proceed(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app.mount(f"/{token}", inner)
    return app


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


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise EquisvmError(
            f"port {port} {cause}. Give another --port, or none to take a free one."
        ) from error


def serve(workspace: Workspace, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may know it as plain text, which browsers refuse.
    token = secrets.token_urlsafe(24)
    app = guarded(application(workspace), token)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3))
    announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/{token}/")
    server.run([listener])
