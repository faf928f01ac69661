"""What the page asks for. It names things by their identities, so no request holds a path."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field, NonNegativeInt, StringConstraints

from equisvm.detection.progress import Progress
from equisvm.errors import EquisvmError
from equisvm.labelling.jobs import Outcome, Task
from equisvm.labelling.notes import plain
from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.edits import Change, ClassChange, Conflict
from equisvm.labelling.record.home import NotSaved
from equisvm.labelling.record.marks import Box, Number
from equisvm.labelling.record.work import Click, Settings
from equisvm.labelling.results import reports
from equisvm.labelling.results.exports import export
from equisvm.labelling.tiles import Layer
from equisvm.labelling.web import audit_views, overview, views
from equisvm.labelling.workspace import Workspace

UNOBSERVED: dict[str, Any] = {
    "openapi_url": None,
    # FastAPI would hand each request's path, and so the token, to any OpenTelemetry exporter that is set up.
    "telemetry": dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False),
}
_FOR_AN_HOUR = {"Cache-Control": "private, max-age=3600"}
_LAYER = r"^\d{1,6}-[0-9a-f]{6}-[01](\.\d+)?-[01](\.\d+)?$"
"""The channel, its colour, and the shares of its range that are black and white."""
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


class Order(BaseModel):
    kind: Literal["model", "run", "measure", "export", "counts", "audit", "plots"]
    format: str = "csv"


class Question(BaseModel):
    view: Box
    of_run: bool = False


class Member(BaseModel):
    group: Text = ""
    replicate: Text = ""


class _Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        """Escaped, since a file's name need not be valid text."""
        return json.dumps(content, separators=(",", ":")).encode()


def application(workspace: Workspace) -> FastAPI:
    def refusal(request: Request, error: Exception) -> Response:
        """Status 507 tells the page to keep its change, and to try again."""
        if isinstance(error, RequestValidationError):
            return _Json({"detail": error.errors()[0]["msg"].removeprefix("Value error, ")}, 422)
        may_pass = isinstance(error, OSError | NotSaved) or isinstance(error.__cause__, OSError)
        said = plain(overview.with_names(str(error), workspace.record.work))
        return _Json({"detail": said}, 409 if isinstance(error, Conflict) else 507 if may_pass else 400)

    app = FastAPI(**UNOBSERVED, default_response_class=_Json)
    for kind in (EquisvmError, OSError, RequestValidationError):
        app.add_exception_handler(kind, refusal)
    for routes in (_of_the_folder, _of_images, _of_results, _of_audits):
        app.include_router(routes(workspace))
    app.mount("/", StaticFiles(directory=Path(__file__).parents[1] / "page", html=True))
    return app


def _of_the_folder(workspace: Workspace) -> APIRouter:
    """`edit` is the page's name for a change, by which it can undo it."""
    routes = APIRouter()

    @routes.get("/facts")
    def facts() -> Response:
        return _Json(overview.facts(workspace))

    @routes.get("/status")
    def status() -> Response:
        return _Json(overview.status(workspace))

    @routes.get("/summary")
    def summary() -> Response:
        return _Json(overview.summary(workspace))

    @routes.post("/changes")
    def change_many(changes: dict[str, Change], edit: str = "") -> None:
        workspace.edit_marks(changes, edit)

    @routes.post("/classes")
    def change_class(change: ClassChange, edit: str = "") -> None:
        workspace.edit_class(change, edit)

    @routes.post("/undo/{undone}")
    def undo(undone: str, edit: str = "") -> None:
        workspace.record.undo(undone, edit)

    @routes.post("/settings")
    def change_settings(settings: Settings) -> None:
        workspace.change_settings(settings.model_dump(exclude_unset=True))

    @routes.post("/groups")
    def set_groups(members: dict[str, Member]) -> None:
        workspace.set_groups({file: each.model_dump(exclude_unset=True) for file, each in members.items()})

    @routes.post("/next")
    def next_place(label: Annotated[str, Body(embed=True)]) -> Response:
        place = workspace.loop.next_place(label)
        return _Json(place and place.model_dump())

    return routes


def _of_images(workspace: Workspace) -> APIRouter:
    routes = APIRouter(prefix="/images/{key}")

    def usable(key: str) -> Picture:
        return workspace.folder.listing.picture(key)

    def shown(
        layer: Annotated[tuple[Annotated[str, Field(pattern=_LAYER)], ...], Query()] = (),
    ) -> list[Layer]:
        parts = (each.split("-") for each in layer)
        return [
            Layer(int(at), tuple(bytes.fromhex(rgb)), float(low), float(high)) for at, rgb, low, high in parts
        ]

    image, look = Depends(usable), Depends(shown)

    @routes.post("")
    def change(key: str, change: Change, edit: str = "") -> None:
        workspace.edit_marks({key: change}, edit)

    @routes.post("/marks")
    def marks(question: Question, picture: Picture = image) -> Response:
        return _Json(views.marks_in(workspace.record.document, picture, question.view))

    @routes.post("/proposals")
    def proposals(question: Question, picture: Picture = image) -> Response:
        return _Json(views.proposals_in(workspace, picture, question.view, question.of_run))

    @routes.get("/tiles/{level}/{column}/{row}")
    def tile(
        level: Annotated[int, Field(ge=0, le=30)],
        column: NonNegativeInt,
        row: NonNegativeInt,
        projected: bool = False,
        picture: Picture = image,
        layers: list[Layer] = look,
    ) -> Response:
        png = workspace.tiles.tile(picture, (2**level, column, row), layers, projected)
        return Response(png, media_type="image/png", headers=_FOR_AN_HOUR)

    @routes.get("/close-up")
    def close_up(
        box: Annotated[list[Number], Query(min_length=4, max_length=4)],
        picture: Picture = image,
        layers: list[Layer] = look,
    ) -> Response:
        return Response(
            workspace.tiles.close_up(picture, box, layers), media_type="image/png", headers=_FOR_AN_HOUR
        )

    return routes


def _of_results(workspace: Workspace) -> APIRouter:
    routes, counts = APIRouter(), workspace.counts

    def save_model(progress: Progress) -> Outcome:
        number = workspace.runs.save_model(progress).number
        return Outcome(f"Model {number} is saved with this folder.", download=f"models/{number}")

    def exporting(format: str | None) -> Task:
        return lambda progress: export(counts.now(), workspace.shelf, workspace.models, format, progress)

    @routes.post("/job")
    def start(order: Order) -> str:
        tasks: dict[str, tuple[str, Task]] = {
            "model": ("Training", save_model),
            "run": ("Counting", workspace.runs.run),
            "measure": ("Measuring", lambda progress: workspace.measurements.take(counts.now(), progress)),
            "export": ("Exporting", exporting(order.format)),
            "counts": ("Exporting", exporting(None)),
            "audit": ("Drawing plots", workspace.auditing.draw),
            "plots": ("Drawing plots", lambda progress: workspace.auditing.add_plots()),
        }
        return workspace.start(*tasks[order.kind]).id

    @routes.post("/job/cancel")
    def cancel() -> None:
        if workspace.job:
            workspace.job.is_cancelled = True

    @routes.get("/gallery")
    def gallery(label: str, of_marks: bool = False, start: NonNegativeInt = 0) -> Response:
        return _Json(views.gallery(counts.now(), label, of_marks, start))

    @routes.post("/models")
    def open_model(
        content: Annotated[bytes, Body(media_type="application/octet-stream")], name: Text
    ) -> None:
        (path := workspace.scratch / "opened.safetensors").write_bytes(content)
        try:
            workspace.models.open(path, name)
        except EquisvmError as error:
            raise EquisvmError(str(error).replace(str(path), name).partition(" Make one")[0]) from None
        workspace.refresh()

    @routes.get("/models/{number}")
    def model(number: int) -> Response:
        return Response(workspace.models.as_file(number), media_type="application/octet-stream")

    @routes.get("/exports/{folder}/{name}")
    def exported(folder: str, name: str) -> Response:
        path, is_ours = workspace.shelf.path(f"{folder}/{name}"), re.fullmatch(r"export(-\d+)?", folder)
        if not (is_ours and re.fullmatch(r"(counts|objects)\.(csv|zip)", name) and path.is_file()):
            raise EquisvmError("That export is no longer there.")
        return FileResponse(path)

    return routes


def _of_audits(workspace: Workspace) -> APIRouter:
    routes, auditing = APIRouter(), workspace.auditing

    @routes.get("/audit")
    def audit() -> Response:
        return _Json(audit_views.state(auditing.opened()))

    @routes.get("/audit/{number}")
    def plot(number: int) -> Response:
        return _Json(audit_views.plot(auditing.opened(number), number))

    @routes.post("/audit/{number}")
    def fill_in(
        number: int, counts: list[Annotated[int, Field(ge=0, le=10**9)]], of: int | None = None
    ) -> None:
        auditing.fill_in(number, counts, of)

    @routes.post("/audit/{number}/clicks")
    def keep_clicks(number: int, clicks: tuple[Click, ...], of: int | None = None) -> None:
        auditing.keep_clicks(number, clicks, of)

    @routes.get("/audit/{number}/picture")
    def picture(number: int) -> Response:
        return FileResponse(auditing.picture(number))

    @routes.get("/reports/{suffix}")
    def report(suffix: Literal["html", "svg", "csv"]) -> Response:
        kinds = {"html": "text/html", "svg": "image/svg+xml", "csv": "text/csv"}
        return Response(
            reports.report(auditing.opened(), suffix, workspace.scratch), media_type=kinds[suffix]
        )

    return routes
