"""The pictures that explain a model and its mistakes."""

from collections.abc import Iterable
from pathlib import Path

from equisvm.detection.drawing.close_ups import sheet_of_close_ups
from equisvm.detection.drawing.marks import class_colours
from equisvm.detection.drawing.sheets import sheet
from equisvm.detection.drawing.templates import pictures_of
from equisvm.detection.evaluation.evaluate import Evaluation
from equisvm.detection.evaluation.metrics import Metrics
from equisvm.detection.model import Model
from equisvm.io.pictures import file_name, write_picture
from equisvm.io.replacing import Writer

_CURVES, _CONFUSION = "precision-recall.png", "confusion.png"
_MISTAKES = {"false detections": Metrics.false_detections, "misses": Metrics.misses}


def draw_model(model: Model, folder: Path, writer: Writer) -> None:
    """A sheet for each class and each kind of picture that it has."""
    with writer.folder(folder) as draft:
        for name, stem in _file_stems(model.classes).items():
            for title, pictures in pictures_of(model.finder_of(name)).items():
                if pictures:
                    write_picture(draft / _sheet_name(stem, title), sheet(f"{name}: {title}", pictures))


def evaluation_names(classes: Iterable[str]) -> list[str]:
    return [
        _CURVES,
        _CONFUSION,
        *(_sheet_name(stem, title) for stem in _file_stems(classes).values() for title in _MISTAKES),
    ]


def draw_evaluation(evaluation: Evaluation, model: Model, folder: Path, writer: Writer) -> None:
    from equisvm.detection.drawing import charts  # matplotlib is slow to import.

    stems = _file_stems(model.classes)
    colours = class_colours([*model.known_classes, *model.classes])
    with writer.folder(folder) as draft:
        write_picture(draft / _CURVES, charts.precision_recall(evaluation.classes, colours))
        if evaluation.confusion:
            write_picture(draft / _CONFUSION, charts.confusion_table(evaluation.confusion))
        for name, metrics in evaluation.classes.items():
            for title, mistakes_of in _MISTAKES.items():
                places = evaluation.places(name, mistakes_of(metrics))
                picture = sheet_of_close_ups(f"{name}: {title}", places, model.values.bands, colours[name])
                write_picture(draft / _sheet_name(stems[name], title), picture)


def _sheet_name(stem: str, title: str) -> str:
    return f"{stem}-{file_name(title)}.png"


def _file_stems(classes: Iterable[str]) -> dict[str, str]:
    """Numbered if two names would otherwise share a file, or one would have none."""
    stems = {name: file_name(name) for name in classes}
    if len({stem.lower() for stem in stems.values()} - {""}) == len(stems):
        return stems
    return {name: f"{number}-{stem}" for number, (name, stem) in enumerate(stems.items(), start=1)}
