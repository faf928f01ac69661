"""What training has to tell."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suspect:
    """A place that was left as background and looks like an object."""

    scene: int
    xyxy: tuple[float, float, float, float]
    score: float


@dataclass(frozen=True)
class Summary:
    """The figures of one class's training, which the model keeps."""

    objects: int
    copies: int
    selected: int
    """How many of the transformed copies have weight in the solution."""
    gap: float
    """The largest relative duality gap of the stages, over the background that was searched."""
    precision: float | None
    recall: float | None
    """At a score of 0.5, on held-out objects. None when there are too few labels to tell."""


@dataclass(frozen=True)
class Report(Summary):
    notes: tuple[str, ...] = ()
    """A line for each odd box, with what became of it, and for anything else the user should know."""
    suspects: tuple[Suspect, ...] = ()
