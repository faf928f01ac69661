"""A trained detector: a finder for each size of object, and what it takes to show them an image."""

from dataclasses import dataclass
from typing import Any

from equisvm.detection.config import Classes, Verdict
from equisvm.detection.finder import Finder
from equisvm.detection.options import Options
from equisvm.images.values import ValueMapping

FORMAT_VERSION = 3
WITHOUT_NETWORK = (
    "the model was trained without its pretrained network, which could not be downloaded. It finds fewer "
    "plants and other objects that are told by their texture. Train it again with the internet."
)


@dataclass(frozen=True)
class Summary:
    """The figures of one class's training. Those of the solver and the reason are its finder's."""

    objects: int
    copies: int
    selected: int
    """How many of the transformed copies have weight in the solution."""
    gap: float
    """The largest relative duality gap of the stages, over the background that was searched."""
    precision: float | None
    recall: float | None
    """At a score of 0.5, on held-out objects. None when there are too few labels to tell."""
    reason: str | None = None
    """Why the heatmap was added to the templates."""
    lacks_background: bool = False
    length: float = 0.0
    """Of its typical object, in pixels."""
    called: dict[str, int] | None = None
    """How many of its objects the classifier gave each class, when they were held out."""
    is_confused: bool = False
    """Whether it loses more to the classifier than to the finder."""

    @property
    def f1(self) -> float | None:
        if self.precision is None or self.recall is None:
            return None
        return 2 * self.precision * self.recall / max(self.precision + self.recall, 1e-9)

    @property
    def usable(self) -> bool | None:
        """With partial labels, only a poor recall says anything."""
        if self.lacks_background or (
            self.f1 is None and self.recall is not None and self.recall < Verdict.USABLE
        ):
            return False
        return None if self.f1 is None else self.f1 >= Verdict.USABLE

    @property
    def warning(self) -> str | None:
        if self.called and len(self.called) > 1 and self.objects < Classes.FEWEST:
            return (
                f"it has too few labels to be told from the other classes: {self.objects}. "
                f"Label {Classes.FEWEST} or more."
            )
        if self.usable is not False:
            return None
        if self.is_confused:
            return (
                "it is often confused with other classes, so do not trust its count. Label more of it, or "
                "merge the classes that cannot be told apart."
            )
        if self.recall is None:
            return "the model learned from no background, so do not trust its counts. Label whole images."
        return (
            f"the model is poor: it found {self.recall:.0%} of the held-out objects, so do not trust its "
            "counts. Check the labels with equisvm inspect --draw, and label more images. If only some "
            "objects are labelled, train with --partly-labelled. For a sound total even from a poor model, "
            "use equisvm audit."
        )


@dataclass(frozen=True)
class Model:
    finders: tuple[Finder, ...]
    summaries: dict[str, Summary]
    """For each class, in their order."""
    values: ValueMapping
    options: Options
    images: int
    """How many it was trained on."""
    metres_per_pixel: float | None
    known_classes: tuple[str, ...] = ()
    """Every class of the training data, in its order."""
    format_version: int = FORMAT_VERSION
    """Of the file that it was read from."""

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.summaries)

    def finder_of(self, name: str) -> Finder:
        return next(finder for finder in self.finders if name in finder.classes)

    @property
    def typical_length(self) -> float:
        """In pixels, of the class with the most labels. An object size speaks of that class."""
        return max(self.summaries.values(), key=lambda summary: summary.objects).length

    @property
    def lacks_network(self) -> bool:
        """Whether it was meant to use the pretrained network, and was trained when that could not be had."""
        return any(finder.heatmap and not finder.network for finder in self.finders)

    def warnings(self) -> list[str]:
        poor = [f"'{name}': {each.warning}" for name, each in self.summaries.items() if each.warning]
        return poor + [WITHOUT_NETWORK] * self.lacks_network

    def provenance(self) -> dict[str, Any]:
        """What a report on its detections should know."""
        return {"warnings": self.warnings()}
