"""All that is open while the page is served."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from equisvm._threads import libraries_on_one_thread
from equisvm.errors import EquisvmError, some_of
from equisvm.files.fields import rounded
from equisvm.files.folders import absolute
from equisvm.io.atomic import check_writable
from equisvm.io.formats import WRITABLE, page_labels
from equisvm.labelling.auditing import Auditing
from equisvm.labelling.choices import Choices
from equisvm.labelling.entries import Entries
from equisvm.labelling.folder import Picture, images_of
from equisvm.labelling.jobs import Cancelled, Job, Work
from equisvm.labelling.labels import Labels
from equisvm.labelling.live.loop import Loop, Proposed
from equisvm.labelling.live.training import LiveTraining
from equisvm.labelling.proposals import as_labelled, shaped_classes, unanswered
from equisvm.labelling.results import Results
from equisvm.labelling.tiles import Tiles

_log = logging.getLogger("equisvm")


class Workspace:
    def __init__(self, folder: Path, images: list[Picture], choices: Choices, scratch: Path) -> None:
        audit, bands = choices.audit, choices.bands
        self.folder, self.images = folder, images
        self.labels = Labels(folder, choices.format, [audit] if audit else [])
        self.training = LiveTraining(images, self.labels, bands)
        self.loop, self.tiles = Loop(images, self.labels, self.training), Tiles(images, bands, scratch)
        self.results = Results(folder, images, self.labels, self.training, choices)
        self.auditing, self._opens_audit = Auditing(self.results, audit), audit is not None
        self.job: Job | None = None
        self._shares: dict[str, tuple[Entries, float]] = {}
        if faults := [image.fault for image in images if image.fault]:
            self.labels.notes.append(f"Left out ({len(faults)}), until mended or replaced: {some_of(faults)}")

    def start(self, title: str, work: Work) -> None:
        if self.job and self.job.is_running:
            raise EquisvmError(f"{self.job.title} is still going on. Wait for it, or cancel it.")
        self.job = Job(title)
        self.job.start(work)

    def facts(self) -> dict[str, Any]:
        """What does not change."""
        shown = ("name", "title", "width", "height", "bands", "fault")
        images = [{key: getattr(image, key) for key in shown} for image in self.images]
        return {
            "folder": self.folder.name,
            "images": images,
            "formats": WRITABLE,
            "opensAudit": self._opens_audit,
        }

    def status(self) -> dict[str, Any]:
        return {
            "revision": self.labels.revision,
            "version": self.loop.version,
            "runs": self.results.runs,
            "hasResults": bool(self.results.found),
            "hasAudit": self.auditing.folder is not None,
            "estimates": self.loop.estimates,
            "notes": self.labels.notes + self.training.notes,
            "job": self.job and asdict(self.job),
        }

    def overview(self, index: int) -> dict[str, Any]:
        """The labels of one image, and the state of all."""
        revision, document = self.labels.revision, self.labels.document
        tallies = dict.fromkeys(document.classes, 0)
        for mark in (mark for own in document.images.values() for mark in own.marks):
            tallies[mark.label] = tallies.get(mark.label, 0) + 1
        classes = [
            {"name": name, "marks": marks, "size": document.sizes.get(name)}
            for name, marks in tallies.items()
        ]
        states = [[len(self.labels.of(image.name).marks), self._share_done(image)] for image in self.images]
        entries = document.images.get(self.images[index].name, Entries()).plain()
        return {"revision": revision, "classes": classes, "states": states, "entries": entries}

    def _share_done(self, image: Picture) -> float:
        own = self.labels.of(image.name)
        if own.done and self._shares.get(image.name, [None])[0] is not own:
            self._shares[image.name] = own, image.share_in(own.done)
        return self._shares[image.name][1] if own.done else 0.0

    def proposals(self, index: int, view: list[float] | None) -> dict[str, Any]:
        """The live model's in a view, or else all of the last run's in the image."""
        image = self.images[index]
        whole = Proposed([0, 0, image.width, image.height], self.results.found.get(image.name, []))
        proposed = whole if view is None else self.loop.propose(index, view)
        found = unanswered(proposed.found, self.labels.of(image.name))
        marks = as_labelled(found, shaped_classes(self.labels.document))
        return {
            "area": proposed.area,
            "isWhole": proposed.is_whole,
            "found": [
                {
                    "mark": page_labels.as_entry(mark),
                    "box": rounded(each.xyxy),
                    "score": round(float(each.score or 0), 3),
                }
                for each, mark in zip(found, marks, strict=True)
            ],
        }

    def work_behind(self, stop: threading.Event) -> None:
        def until_stopped(step: str, share: float) -> None:
            if stop.is_set():
                raise Cancelled

        while not stop.is_set():
            try:
                is_busy = not (self.job and self.job.is_running) and self.loop.work_behind(until_stopped)
            except Cancelled:
                return
            except EquisvmError as error:
                _log.info(f"warning: {error}")
                is_busy = stop.wait(5)
            stop.wait(0.005 if is_busy else 0.1)


@contextmanager
def opened(folder: Path, choices: Choices) -> Iterator[Workspace]:
    folder, stop = absolute(folder), threading.Event()
    images, notes = images_of(folder, choices.bands)
    with ExitStack() as stack:
        try:
            check_writable(folder / page_labels.FILE_NAME)
            stack.enter_context(FileLock(folder / ".equisvm-labels.lock", timeout=0, thread_local=False))
        except Timeout:
            raise EquisvmError(
                f"{folder} is open in another equisvm label. Use its page, or stop it first."
            ) from None
        except (EquisvmError, OSError) as error:
            raise EquisvmError(
                "the labels cannot be saved beside the images. Copy the folder to a place that you can "
                f"write to. {error}"
            ) from error
        stack.enter_context(libraries_on_one_thread())
        workspace = Workspace(folder, images, choices, Path(stack.enter_context(TemporaryDirectory())))
        workspace.labels.notes += notes
        threading.Thread(target=workspace.training.fetch_network, daemon=True).start()
        (worker := threading.Thread(target=workspace.work_behind, args=(stop,), daemon=True)).start()
        stack.callback(worker.join)
        stack.callback(stop.set)
        yield workspace
