"""All that is open while the page is served."""

import logging
import secrets
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from equisvm._threads import libraries_on_one_thread
from equisvm.detection.progress import Progress
from equisvm.errors import EquisvmError
from equisvm.labelling.choices import Choices
from equisvm.labelling.folder import Folder
from equisvm.labelling.jobs import Cancelled, Job, Outcome, Task, warnings_by_thread
from equisvm.labelling.live.loop import Loop
from equisvm.labelling.live.training import LiveTraining
from equisvm.labelling.record import edits
from equisvm.labelling.record.home import Home
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import Work, numbered, with_item
from equisvm.labelling.results.auditing import Auditing
from equisvm.labelling.results.counts import Counts
from equisvm.labelling.results.measuring import Measurements
from equisvm.labelling.results.models import Models
from equisvm.labelling.results.runs import Runs
from equisvm.labelling.results.shelf import Shelf
from equisvm.labelling.sizes import with_guessed_sizes
from equisvm.labelling.tiles import Tiles

_log = logging.getLogger("equisvm")
_WATCHING_SHARE = 0.03
"""Of the time, which goes to looking for changes in the folder."""
_SWITCH_SECONDS = 0.0005
"""A save makes dozens of system calls, and after each it would wait Python's usual 5 ms for training."""


class Workspace:
    def __init__(self, home: Home, choices: Choices, scratch: Path) -> None:
        self.record, self.scratch, self.tiles = Record(home), scratch, Tiles(scratch)
        stated = {"bands": choices.bands and tuple(choices.bands), "format": choices.format}
        options: dict[str, Any] = {key: value for key, value in stated.items() if value}
        options |= {"distinct_photos": True} if choices.distinct_photos else {}
        self.folder = Folder(self.record, [choices.audit] if choices.audit else [])
        self.folder.open(options)
        self.shelf = Shelf(self.record, keeps_earlier=not choices.overwrite)
        self.models = Models(self.record, self.folder, self.shelf)
        self.training = LiveTraining(self.record, self.folder, self.models)
        self.loop = Loop(self.record, self.folder, self.models, self.training)
        self.runs = Runs(self.record, self.folder, self.shelf, self.models, self.training)
        self.counts, self.measurements = Counts(self.record, self.folder, self.runs), Measurements()
        self.auditing = Auditing(
            self.record, self.folder, self.counts, self.shelf, self.models, choices.audit
        )
        self.job: Job | None = None
        self.session = secrets.token_hex(4)
        """Tells a tab that the server has been started again."""
        self.trouble: str | None = None
        self.notes = [f"The work on these images is kept in {home.work}."] * home.is_apart
        self._adopt_results()
        if choices.model:
            self.models.open(choices.model, choices.model.name)
        self.refresh()

    def refresh(self) -> None:
        """Take in what has changed on disk."""
        self.folder.refresh()
        guesses = with_guessed_sizes(self.record.document, self.folder.listing, edits.Edit())
        if guesses.classes:
            self.record.change(lambda document: edits.apply(document, guesses)[0], by_user=False)

    def edit_marks(self, changes: Mapping[str, edits.Change], identity: str = "") -> None:
        """`changes` are by picture."""
        listing = self.folder.listing
        edit = edits.Edit(
            {
                listing.picture(key).id: change.but(
                    add=change.add.but(marks=list(map(edits.without_loops, change.add.marks)))
                )
                for key, change in changes.items()
            }
        )
        self.record.edit(lambda document: with_guessed_sizes(document, listing, edit), identity)

    def edit_class(self, change: edits.ClassChange, identity: str = "") -> None:
        self.record.edit(lambda document: edits.edit_of_class(document, change), identity)

    def change_settings(self, changed: Mapping[str, Any]) -> None:
        """Each run keeps its own threshold."""
        if "bands" in changed:
            self.folder.check_bands(changed["bands"])
        for kind in ("model", "run", "audit"):
            if changed.get(kind) is not None and not numbered(
                getattr(self.record.work, f"{kind}s"), changed[kind]
            ):
                raise EquisvmError(f"There is no {kind} {changed[kind]}.")

        def with_changes(work: Work) -> Work:
            work = work.with_settings(**changed)
            if (run := numbered(work.runs, work.settings.run)) is None:
                return work
            threshold = changed.get("threshold", run.threshold)
            return work.with_settings(threshold=threshold).but(
                runs=with_item(work.runs, run.but(threshold=threshold))
            )

        self.record.change_work(with_changes)
        if "audit" in changed:
            self.auditing.given = None
        if "bands" in changed:
            self.refresh()

    def set_groups(self, members: Mapping[str, Mapping[str, str]]) -> None:
        """The group and the replicate, by the identity of each file."""
        self.record.change_work(
            lambda work: work.but(files=tuple(file.but(**members.get(file.id, {})) for file in work.files))
        )

    def start(self, title: str, task: Task) -> Job:
        if self.job and self.job.is_running:
            raise EquisvmError(f"{self.job.title} is still going on. Wait for it, or cancel it.")

        def with_the_folder_as_it_is(progress: Progress) -> Outcome:
            self.refresh()
            return task(progress)

        self.job = Job(secrets.token_hex(4), title)
        self.job.start(with_the_folder_as_it_is)
        return self.job

    def learn(self, stop: threading.Event) -> None:
        def until_stopped(step: str, share: float) -> None:
            if stop.is_set():
                raise Cancelled

        while not stop.is_set():
            try:
                is_busy = not (self.job and self.job.is_running) and self.loop.background_step(until_stopped)
            except Cancelled:
                return
            except (EquisvmError, OSError) as error:
                _log.info(f"warning: {error}")
                is_busy = stop.wait(5)
            stop.wait(0.005 if is_busy else 0.1)

    def learn_aside(self, stop: threading.Event) -> None:
        """Apart from `learn`, which may be busy for a minute with finishing."""
        while not stop.wait(0.05):
            if not ((self.job and self.job.is_running) or self.training.learn_outlines()):
                self.training.learn_classes()

    def watch(self, stop: threading.Event) -> None:
        pause, revision = 1.0, -1
        while not stop.wait(pause):
            start = time.thread_time()
            try:
                self.refresh()
                pause = min(max((time.thread_time() - start) / _WATCHING_SHARE, 1), 30)
                if revision == (revision := self.record.revision):
                    self.record.catch_up()
                self.trouble = None
            except (EquisvmError, OSError) as error:
                self.trouble = str(error)

    def close(self) -> None:
        """What cannot be written now stays in the journal."""
        with suppress(EquisvmError):
            self.record.catch_up()

    def _adopt_results(self) -> None:
        for adopt in (self.models.adopt_latest, self.runs.adopt_latest, self.auditing.adopt_earlier):
            try:
                adopt()
            except EquisvmError as error:
                self.notes.append(f"An earlier result is left out. {error}")


@contextmanager
def opened(folder: Path, choices: Choices) -> Iterator[Workspace]:
    home, stop = Home(folder, choices.work), threading.Event()
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home.work / ".equisvm-labels.lock", timeout=0, thread_local=False))
        except Timeout:
            raise EquisvmError(
                f"{home.images} is open in another equisvm label. Use its page, or stop it first."
            ) from None
        except OSError as error:
            raise EquisvmError(
                f"the work cannot be kept in {home.work}: {error.strerror}. Name another folder with --work."
            ) from error
        stack.enter_context(libraries_on_one_thread())
        stack.enter_context(warnings_by_thread())
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_SECONDS)
        workspace = Workspace(home, choices, Path(stack.enter_context(TemporaryDirectory())))
        stack.callback(workspace.close)
        threading.Thread(target=workspace.training.fetch_network, daemon=True).start()
        for work in (workspace.learn, workspace.learn_aside, workspace.watch):
            (worker := threading.Thread(target=work, args=(stop,), daemon=True)).start()
            stack.callback(worker.join)
        stack.callback(stop.set)
        yield workspace
