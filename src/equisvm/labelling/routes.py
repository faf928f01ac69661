"""What the page asks for. It names images and plots by number, so no request holds a path."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, NonNegativeInt

from equisvm.errors import EquisvmError
from equisvm.io.formats import WRITABLE, format_name
from equisvm.labelling.entries import Box, Change, ClassChange
from equisvm.labelling.jobs import Work
from equisvm.labelling.labels import Conflict
from equisvm.labelling.tiles import SIDE, Look
from equisvm.labelling.workspace import Workspace

Share = Annotated[float, Field(ge=0, le=1)]
UNOBSERVED: dict[str, Any] = {
    "openapi_url": None,
    # FastAPI would hand each request's path, and so the token, to any OpenTelemetry exporter that is set up.
    "telemetry": dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False),
}


class Order(BaseModel):
    kind: Literal["model", "run", "export", "audit", "plots"]
    format: str = "csv"
    threshold: Share = 0.5


class _Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        """Escaped, since a file's name need not be valid text."""
        return json.dumps(content).encode()


def _refusal(request: Request, error: Exception) -> Response:
    """Status 507 tells the page to keep its change, and to try again."""
    if isinstance(error, RequestValidationError):
        return _Json({"detail": error.errors()[0]["msg"]}, 422)
    is_disk = isinstance(error, OSError) or isinstance(error.__cause__, OSError)
    return _Json({"detail": str(error)}, 409 if isinstance(error, Conflict) else 507 if is_disk else 400)


def application(workspace: Workspace) -> FastAPI:
    app = FastAPI(**UNOBSERVED, default_response_class=_Json)
    for kind in (EquisvmError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

    def usable(index: int) -> int:
        if not 0 <= index < len(workspace.images):
            raise HTTPException(404, "There is no such image.")
        if fault := workspace.images[index].fault:
            raise EquisvmError(fault)
        return index

    image = Depends(usable)
    results, auditing = workspace.results, workspace.auditing

    @app.get("/facts")
    def facts() -> Response:
        return _Json(workspace.facts())

    @app.get("/status")
    def status() -> Response:
        return _Json(workspace.status())

    @app.get("/images/{index}")
    def overview(index: int = image) -> Response:
        return _Json(workspace.overview(index))

    @app.post("/images/{index}")
    def change(change: Change, index: int = image) -> int:
        return workspace.labels.apply(workspace.images[index].name, change)

    @app.post("/classes")
    def change_class(change: ClassChange) -> int:
        return workspace.labels.change_class(change)

    @app.get("/images/{index}/tiles/{level}/{column}/{row}")
    def tile(
        level: Annotated[int, Field(ge=0, le=30)],
        column: NonNegativeInt,
        row: NonNegativeInt,
        band: Annotated[list[NonNegativeInt], Query(min_length=3, max_length=3)],
        black: Share = 0,
        white: Share = 1,
        index: int = image,
    ) -> Response:
        own, span = workspace.images[index], SIDE * 2**level
        if column * span >= own.width or row * span >= own.height or max(band) >= len(own.bands):
            raise HTTPException(404, "There is no such tile.")
        look = Look(tuple(band), black, max(white, black + 0.005))
        picture = workspace.tiles.png(index, 2**level, column, row, look)
        return Response(picture, media_type="image/png", headers={"Cache-Control": "private, max-age=3600"})

    @app.post("/images/{index}/proposals")
    def proposals(view: Annotated[Box | None, Body(embed=True)] = None, index: int = image) -> Response:
        return _Json(workspace.proposals(index, view and list(view)))

    @app.post("/next")
    def next_place(name: Annotated[str, Body(embed=True)]) -> Response:
        return _Json(workspace.loop.next_place(name))

    @app.post("/job")
    def start(order: Order) -> None:
        format = format_name(order.format, WRITABLE)
        jobs: dict[str, tuple[str, Work]] = {
            "model": ("Training", results.save_model),
            "run": ("The run", results.run),
            "export": ("The export", lambda progress: results.export(format, order.threshold)),
            "audit": ("Drawing plots", lambda progress: auditing.draw(order.threshold)),
            "plots": ("Drawing plots", lambda progress: auditing.add_plots()),
        }
        workspace.start(*jobs[order.kind])

    @app.post("/job/cancel")
    def cancel() -> None:
        if workspace.job:
            workspace.job.is_cancelled = True

    @app.get("/audit")
    def audit() -> Response:
        return _Json(auditing.state())

    @app.post("/audit/{number}")
    def fill_in(number: int, counts: list[Annotated[int, Field(ge=0, le=10**9)]]) -> Response:
        auditing.fill_in(number, counts)
        return _Json(auditing.state())

    @app.get("/audit/{number}/picture")
    def picture(number: int) -> Response:
        return FileResponse(auditing.picture(number))

    @app.get("/report.html")
    def report() -> Response:
        return HTMLResponse(auditing.report().encode(errors="replace"))

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app
