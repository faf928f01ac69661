"""The page's server, asked as the page asks it."""

import json
import time
import uuid
from contextlib import contextmanager

from commands import rows_of
from fastapi.testclient import TestClient

from equisvm.labelling import workspace
from equisvm.labelling.choices import Choices
from equisvm.labelling.web import routes, server

EVERYWHERE = [0, 0, 10**6, 10**6]


class Client(TestClient):
    def __init__(self, opened):
        super().__init__(server.guarded(routes.application(opened), "secret"), "http://127.0.0.1:8000/secret")
        self.workspace = opened

    def ask(self, path, body=None):
        answer = self.get(path) if body is None else self.post(path, json=body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def edit(self, path, body):
        """Gives the name by which it is undone."""
        self.ask(f"{path}?edit={(name := uuid.uuid4().hex)}", body)
        return name

    def undo(self, name):
        return self.edit(f"/undo/{name}", {})

    def image(self, name):
        return "/images/" + next(each["id"] for each in self.ask("/facts")["images"] if each["title"] == name)

    def add(self, name, *marks, **others):
        return self.edit(self.image(name), {"add": {"marks": marks, **others}})

    def marks(self, name):
        """With the names of their classes."""
        names = {each["id"]: each["name"] for each in self.summary()["classes"]}
        marks = self.ask(f"{self.image(name)}/marks", {"view": EVERYWHERE})["marks"]
        return [mark | {"label": names[mark["label"]]} for mark in marks]

    def proposals(self, name, of_run=False, view=EVERYWHERE):
        question = {"view": view, "of_run": of_run}
        while not (answer := self.ask(f"{self.image(name)}/proposals", question))["isWhole"]:
            pass
        return answer

    def summary(self):
        self.workspace.refresh()
        return self.ask("/summary")

    def label(self, name):
        return next(each["id"] for each in self.summary()["classes"] if each["name"] == name)

    def totals(self):
        return {each["name"]: each["total"] for each in self.summary()["classes"]}

    def notes(self):
        summary = self.summary()
        return " ".join([*summary["notes"], *(note["text"] for note in summary["warnings"])])

    def job(self, kind, fails=False, **order):
        self.ask("/job", {"kind": kind, **order})
        while (job := self.ask("/status")["job"])["is_running"]:
            time.sleep(0.02)
        assert bool(job["fault"]) == fails, job
        return job

    def download(self, kind, **order):
        """The path of a copy of what the browser would save."""
        address = self.job(kind, **order)["download"]
        (path := self.workspace.scratch / address.replace("/", "-")).write_bytes(self.get(address).content)
        return path

    def counts(self):
        return {row["image"]: row for row in rows_of(self.download("counts"))}


@contextmanager
def client_of(folder, **options):
    with workspace.opened(folder, Choices(**options)) as opened:
        yield Client(opened)


def record_of(folder):
    return json.loads((folder / "equisvm-labels.json").read_text(encoding="utf-8"))


def write_found(folder, rows, header="image,label,score,xmin,ymin,xmax,ymax"):
    """Detections that the page takes for a run, so that a test need not train."""
    (folder / "equisvm-results").mkdir(exist_ok=True)
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (folder / "equisvm-results/found.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
