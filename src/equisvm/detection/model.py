"""A trained detector: a model for each class, and what it takes to show it an image."""

from dataclasses import dataclass

from equisvm.detection.options import Options
from equisvm.detection.stages.model import ClassModel
from equisvm.detection.stages.report import Summary
from equisvm.io.images.values import ValueMapping


@dataclass(frozen=True)
class Model:
    classes: dict[str, ClassModel]
    summaries: dict[str, Summary]
    values: ValueMapping
    options: Options
    images: int
    """How many it was trained on."""
    metres_per_pixel: float | None

    @property
    def typical_length(self) -> float:
        """In pixels, of the class with the most labels. An object size speaks of that class."""
        return self.classes[max(self.summaries, key=lambda name: self.summaries[name].objects)].typical_length

    def prepare(self) -> None:
        """Load whatever is not in the model's file, so that its absence shows before the work starts."""
        for class_model in self.classes.values():
            class_model.prepare()
