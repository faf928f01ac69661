"""Serving the page to its user alone."""

import mimetypes
import re
import secrets
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from equisvm.labelling.web.routes import UNOBSERVED, application
from equisvm.labelling.workspace import Workspace

MOST_BYTES, MOST_BYTES_OF_A_MODEL = 16 << 20, 256 << 20
"""Of one request."""
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
        "worker-src blob:; frame-ancestors 'self'"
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
        if not _is_from_the_user(request, token):
            return PlainTextResponse("Open the whole address that equisvm label printed.", 403)
        if refusal := _refusal_of_size(request):
            return refusal
        response = await proceed(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    app.mount(f"/{token}", inner)
    return app


def serve(workspace: Workspace, listener: socket.socket, token: str) -> None:
    """Until Ctrl-C."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may know it as plain text, which browsers refuse.
    # Otherwise the body of each answer waits some 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    app = guarded(application(workspace), token)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3)).run([listener])


def _is_from_the_user(request: Request, token: str) -> bool:
    host = request.headers.get("host", "")
    given = request.scope["path"].removeprefix("/").partition("/")[0].encode(errors="replace")
    return (
        bool(re.fullmatch(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", host, re.IGNORECASE))
        and request.headers.get("origin", f"http://{host}") == f"http://{host}"
        and secrets.compare_digest(given, token.encode())
    )


def _refusal_of_size(request: Request) -> Response | None:
    """By its head alone, before any of it is read."""
    most = MOST_BYTES_OF_A_MODEL if request.scope["path"].endswith("/models") else MOST_BYTES
    if "transfer-encoding" in request.headers:
        return JSONResponse({"detail": "A request must state its length."}, 411)
    if int(request.headers.get("content-length", 0)) > most:
        return JSONResponse({"detail": f"That is more than the limit of {most >> 20} MB."}, 413)
    return None
