"""What the page shows around the image: the images, the classes, the counts and the notes."""

import re
from dataclasses import asdict
from typing import Any

from equisvm.io.dataset import CLASS_COLOURS
from equisvm.labelling.live.checks import advice
from equisvm.labelling.notes import plain
from equisvm.labelling.pictures import Picture
from equisvm.labelling.record.work import Made, Note, Work, numbered
from equisvm.labelling.results.counts import NOT_SEARCHED, Count, FileCount
from equisvm.labelling.results.exports import formats_for
from equisvm.labelling.workspace import Workspace

Json = dict[str, Any]
_CLASS_IDENTITY = re.compile(r"\bc[0-9a-f]{10}\b")
_COLOURS = ("Red", "Green", "Blue")


def facts(workspace: Workspace) -> Json:
    """What changes only with the folder."""
    listing = workspace.folder.listing
    return {
        "folder": workspace.record.home.images.name,
        "listing": f"{workspace.session}-{listing.number}",
        "images": list(map(_picture, listing.pictures)),
        "opensAudit": workspace.auditing.given is not None,
    }


def status(workspace: Workspace) -> Json:
    """It is asked for twice a second, and says what else to ask for again."""
    job, run, work = workspace.job, workspace.runs.chosen, workspace.record.work
    listing = f"{workspace.session}-{workspace.folder.listing.number}"
    found = run and workspace.shelf.sha256(run.path)
    notes = [workspace.trouble, *workspace.training.notes, workspace.training.fault and _no_model(workspace)]
    return {
        "revision": f"{listing}-{workspace.record.revision}-{found}",
        "listing": listing,
        "version": workspace.loop.version + workspace.training.version,
        "plots": workspace.auditing.saved_at(),
        "isLearningOutlines": workspace.training.lacks_outliner,
        "notes": [plain(with_names(note, work)) for note in notes if note],
        "job": job and _with_names_in(asdict(job), work),
    }


def summary(workspace: Workspace) -> Json:
    count = workspace.counts.now()
    document, work = count.document, count.document.work
    has_total = count.run is not None and not count.loaded.fault and not count.overlapping
    totals = count.totals() if has_total else {}
    stored, colours = {file.id: file for file in work.files}, colours_of(work)
    model = numbered(work.models, count.run.model) if count.run else workspace.models.ready()
    warnings = [*(model.notes if model else ()), *(count.run.notes if count.run else ())]
    warnings += [Note(text=text) for text in count.notes()]
    return {
        "classes": [
            {
                "id": label,
                "name": name,
                "colour": colours[label],
                "size": work.sizes.get(label),
                "kind": document.kinds[label],
                "marks": document.marks_of(label),
                "total": totals.get(label),
            }
            for label, name in work.names.items()
        ],
        "files": {
            file.first.file_id: _file(count, file)
            | stored[file.first.file_id].model_dump(include={"group", "replicate"})
            for file in count.files
        },
        "settings": work.settings.model_dump(),
        "count": count.run and _count(count),
        "means": workspace.measurements.of(count),
        "models": [
            _made(each) | {"openedFrom": each.opened_from, "marks": each.marks} for each in work.models
        ],
        "runs": [_made(each) | {"images": len(each.images)} for each in work.runs],
        "audits": [_made(each) | {"run": each.run} for each in work.audits],
        "hasAudit": workspace.auditing.is_there,
        "formats": formats_for(document, count.listing),
        "advice": asdict(advice(document)),
        "warnings": [
            own.but(text=with_names(own.text, work)).model_dump() for own in dict.fromkeys(warnings)
        ],
        "notes": list(map(plain, [*workspace.notes, *workspace.folder.notes()])),
    }


def colours_of(work: Work) -> dict[str, str]:
    return {
        label: "#{:02x}{:02x}{:02x}".format(*CLASS_COLOURS[index % len(CLASS_COLOURS)])
        for index, label in enumerate(work.names)
    }


def with_names(text: str, work: Work) -> str:
    """Training speaks of the classes by their identities."""
    names = {each.id: each.name for each in work.classes}
    return _CLASS_IDENTITY.sub(lambda match: names.get(match[0], match[0]), text)


def _with_names_in(job: Json, work: Work) -> Json:
    return job | {key: job[key] and with_names(job[key], work) for key in ("step", "fault")}


def _no_model(workspace: Workspace) -> str | None:
    """Before there are marks, the hint says what to do."""
    is_begun = workspace.record.document.tallies.total() or workspace.record.work.settings.model
    return f"There is no model: {workspace.training.fault}" if is_begun else None


def _picture(picture: Picture) -> Json:
    named = {"id": picture.id, "file": picture.file_id, "name": picture.name, "fault": picture.fault}
    if picture.fault:
        return named | {"title": picture.name, "fault": plain(picture.fault)}
    series = picture.file.series[picture.plane.series if picture.plane else 0]
    has_names = bool(series.channel_names) and not series.is_rgb
    usual = [
        *_COLOURS * series.is_rgb,
        *(f"Channel {band + 1}" for band in range(3 * series.is_rgb, series.channels)),
    ]
    names = series.channel_names if has_names else usual
    return named | {
        "title": picture.title,
        "width": picture.width,
        "height": picture.height,
        "plane": picture.plane and picture.plane._asdict(),
        "series": len(picture.file.series) > 1
        and (series.name or f"series {picture.plane and picture.plane.series + 1}"),
        "well": series.well,
        "channels": [
            {"number": band, "name": names[band - 1], "band": names[band - 1] if has_names else band}
            for band in picture.channels
        ],
        "learned": picture.learned,
    }


def _file(count: Count, file: FileCount) -> Json:
    """The marks, the share that is done, and the count of each series, over all its planes."""
    series: dict[int, list[tuple[int, float, int]]] = {}
    for objects, tallies in zip(file.planes, file.tallies(count.threshold), strict=True):
        picture, entries = objects.picture, count.document.of(objects.picture.id)
        own = series.setdefault(picture.plane.series if picture.plane else 0, [])
        own.append((len(entries.marks), picture.share_in(entries.done), tallies.total()))
    sums = {number: list(map(sum, zip(*own, strict=True))) for number, own in series.items()}
    return {
        "isCounted": file.status != NOT_SEARCHED,
        "series": {
            number: {"marks": marks, "done": done / len(series[number]), "count": total}
            for number, (marks, done, total) in sums.items()
        },
    }


def _count(count: Count) -> Json:
    return {
        "origin": count.origin(),
        "reasons": list(map(plain, count.reasons())),
        "covered": len(count.files) - len(count.unsearched),
        "overlapping": len(count.overlapping),
    }


def _made(made: Made) -> Json:
    return {"number": made.number, "time": made.time}
