"""The audits of a folder. Each one's plots.csv holds its counts, so a spreadsheet may share it."""

from pathlib import Path

from equisvm.counting import store, table
from equisvm.counting.audits import Audit, audit
from equisvm.counting.config import PLOTS
from equisvm.detection.progress import Progress
from equisvm.errors import EquisvmError, some_of
from equisvm.labelling.folder import Folder
from equisvm.labelling.groups import members_of, table_of
from equisvm.labelling.jobs import Outcome, listening
from equisvm.labelling.pictures import as_searched, natural
from equisvm.labelling.record.edits import Conflict
from equisvm.labelling.record.store import Record
from equisvm.labelling.record.work import Click, SavedAudit, Searched, Work, next_number, numbered, with_item
from equisvm.labelling.results.audit_now import AuditNow
from equisvm.labelling.results.counts import NOT_SEARCHED, Counts
from equisvm.labelling.results.measuring import measured
from equisvm.labelling.results.models import Models
from equisvm.labelling.results.runs import is_older, time_of
from equisvm.labelling.results.shelf import Shelf


class Auditing:
    def __init__(
        self, record: Record, folder: Folder, counts: Counts, shelf: Shelf, models: Models, given: Path | None
    ) -> None:
        self._record, self._folder, self._counts = record, folder, counts
        self._shelf, self._models = shelf, models
        self.given = Audit.open(given).folder if given else None
        """One that the command has named. It is shown until another is chosen, and has the number 0."""

    @property
    def is_there(self) -> bool:
        return self.given is not None or self._record.work.settings.audit is not None

    def saved_at(self) -> float | None:
        """When the counts of the chosen one last changed."""
        chosen = numbered(self._record.work.audits, self._record.work.settings.audit)
        folder = self.given or (self._shelf.path(chosen.path) if chosen else None)
        return path.stat().st_mtime if folder and (path := folder / table.NAME).is_file() else None

    def opened(self, plot: int = 0, number: int | None = None) -> AuditNow:
        """The chosen one. It must have this plot, and this number if one is given."""
        document = self._record.document
        if self.given:
            stored = Audit.open(self.given)
            saved = self._described(stored, 0, "given")
        elif chosen := numbered(document.work.audits, document.work.settings.audit):
            stored, saved = Audit.open(self._shelf.path(chosen.path)), chosen
        else:
            raise EquisvmError("There is no audit yet.")
        if number not in (None, saved.number):
            raise Conflict("Another tab has chosen another audit, so this count was left out.")
        if len(saved.images) != len(stored.survey.images):
            raise EquisvmError(f"The folder {saved.path} now holds another audit than audit {saved.number}.")
        if not 0 <= plot < len(stored.design.drawn):
            raise EquisvmError(f"The audit has no plot {plot + 1}.")
        return AuditNow(stored, saved, document, self._folder.listing)

    def draw(self, progress: Progress) -> Outcome:
        """Of the corrected objects."""
        count = self._counts.now()
        work, run = count.document.work, count.run
        # Plots are drawn where objects were found, and would seldom fall on an image that was not searched.
        if names := [
            file.first.name for file in count.unsearched if not (run and file.first.file_id in run.failed)
        ]:
            raise EquisvmError(
                count.loaded.fault or f"Some images are {NOT_SEARCHED}: {some_of(names)}. Count all first."
            )
        files, path = (
            [file for file in count.files if file.status != NOT_SEARCHED],
            self._shelf.unused("audit"),
        )
        data, totals = measured(count, files, progress, for_audit=True), count.totals()
        members = members_of(work, count.listing)
        progress("Drawing plots", 1.0)
        with listening() as notes, table_of(members, count.listing) as groups:
            plots = audit(
                data,
                [file.first.file for file in files],  # type: ignore[misc]
                self._shelf.path(path),
                threshold=count.threshold,
                classes=[name for label, name in work.names.items() if totals[label]],
                groups=groups,
                pixel_size=work.settings.pixel_size,
                distinct_photos=work.settings.distinct_photos,
                provenance=self._models.provenance(run) if run else None,
            )
        saved = self._described(
            Audit.open(self._shelf.path(path)), next_number(self._record.work.audits), path
        )
        saved = saved.but(run=run and run.number, labels=count.labels, pixel_size=work.settings.pixel_size)
        self._keep(saved, by_user=True)
        self.given = None
        notes = [note.replace("Run the same command again to add plots", "Add plots") for note in notes]
        return Outcome(f"Audit {saved.number} has {plots} plots to check.", notes)

    def add_plots(self) -> Outcome:
        now = self.opened()
        with Audit.editing(now.stored.folder) as before:
            if len(before.design.drawn) == len(before.design.weights):
                raise EquisvmError("Every plot is drawn already, so the count is exact.")
            more = now.with_todays_paths(before).with_more(PLOTS, 0)
        return Outcome(f"The audit now has {len(more.design.drawn)} plots.")

    def fill_in(self, plot: int, counts: list[int], number: int | None) -> None:
        with Audit.editing(self.opened(plot, number).stored.folder) as opened:
            if len(counts) != len(opened.survey.classes):
                raise EquisvmError("Give a count for each class.")
            opened.fill_in(plot, counts)

    def keep_clicks(self, plot: int, clicks: tuple[Click, ...], number: int | None) -> None:
        """So that a plot shows again how its count came about."""
        chosen = self.opened(plot, number).saved.number

        def with_clicks(work: Work) -> Work:
            if (saved := numbered(work.audits, chosen)) is None:
                return work
            return work.but(audits=with_item(work.audits, saved.but(clicks=saved.clicks | {plot: clicks})))

        self._record.change_work(with_clicks)

    def picture(self, plot: int) -> Path:
        """For a plot whose image is not in the folder."""
        stored = self.opened(plot).stored
        path = stored.folder / stored.picture_path(plot)
        if not path.is_file() or not path.resolve().is_relative_to(stored.folder.resolve()):
            raise EquisvmError(f"{path} is missing.")
        return path

    def adopt_earlier(self) -> None:
        """Audits that the record does not know, since an earlier release or the command drew them."""
        known = {each.path for each in self._record.work.audits}
        designs = sorted(
            self._record.home.results.glob(f"audit*/{store.NAME}"), key=lambda path: natural(path.parent.name)
        )
        for design in (path for path in designs if path.parent.name not in known):
            work = self._record.work
            saved = self._described(Audit.open(design.parent), next_number(work.audits), design.parent.name)
            runs = [
                run
                for run in work.runs
                if run.version is None and is_older(self._shelf.path(run.path), design)
            ]
            self._keep(saved.but(run=runs[-1].number if runs else None), by_user=False)

    def _keep(self, saved: SavedAudit, by_user: bool) -> None:
        def with_audit(work: Work) -> Work:
            work = work.with_classes(list(saved.classes))[0].with_settings(audit=saved.number)
            return work.but(audits=with_item(work.audits, saved))

        self._record.change_work(with_audit, by_user)

    def _described(self, stored: Audit, number: int, path: str) -> SavedAudit:
        files = {Path(own[0].file.name).resolve(): own for own in self._folder.listing.files.values()}
        images = tuple(
            as_searched(own)
            if (own := files.get(image.path.resolve()))
            else Searched(id="", name=image.name, content="")
            for image in stored.survey.images
        )
        known = {name: label for label, name in self._record.work.names.items()}
        classes = self._record.work.with_classes(stored.survey.classes)[1]
        return SavedAudit(
            number=number,
            path=path,
            time=time_of(stored.folder / store.NAME),
            classes=classes if number else {name: label for name, label in classes.items() if name in known},
            run=None,
            threshold=stored.survey.threshold,
            images=images,
        )
