"""The pictures that explain a model and its mistakes."""

from pathlib import Path

from equisvm.detection.drawing.close_ups import sheet_of_close_ups
from equisvm.detection.drawing.files import file_name, save_picture
from equisvm.detection.drawing.sheets import sheet
from equisvm.detection.drawing.templates import pictures_of
from equisvm.detection.evaluation.evaluate import Evaluation
from equisvm.detection.model import Model


def draw_model(model: Model, folder: Path) -> None:
    """A sheet for each class and each kind of picture that it has."""
    for name, stem in _file_stems(model).items():
        for title, pictures in pictures_of(model.classes[name]).items():
            save_picture(folder / f"{stem}-{file_name(title)}.png", sheet(f"{name}: {title}", pictures))


def draw_evaluation(evaluation: Evaluation, model: Model, folder: Path) -> None:
    from equisvm.detection.drawing.curves import precision_recall  # matplotlib is slow to import.

    save_picture(folder / "precision-recall.png", precision_recall(evaluation.classes))
    stems = _file_stems(model)
    for name, metrics in evaluation.classes.items():
        for title, mistakes in (
            ("false detections", metrics.false_detections()),
            ("misses", metrics.misses()),
        ):
            picture = sheet_of_close_ups(
                f"{name}: {title}", evaluation.places(name, mistakes), model.values.bands
            )
            save_picture(folder / f"{stems[name]}-{file_name(title)}.png", picture)


def _file_stems(model: Model) -> dict[str, str]:
    """Numbered if two names would otherwise share a file, or one would have none."""
    stems = {name: file_name(name) for name in model.classes}
    if len({stem.lower() for stem in stems.values()} - {""}) == len(stems):
        return stems
    return {name: f"{number}-{stem}" for number, (name, stem) in enumerate(stems.items(), start=1)}
