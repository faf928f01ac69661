"""What a search of many images gives a program."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from equisvm.detection.detections import Detections
from equisvm.errors import EquisvmError
from equisvm.images.photographs import describe_overlap


@dataclass(frozen=True)
class Results:
    classes: tuple[str, ...]
    images: dict[Path, Detections]
    errors: tuple[EquisvmError, ...]
    passed_over: dict[Path, str]
    overlapping: list[Path]
    """The photographs that show the same ground as another."""
    files: int
    """How many the images were read from. It is more than the images where channels have their own."""
    groups: dict[str, dict[str, int]]
    """For each group, the uncorrected count of each class. It is empty where photographs overlap."""

    @property
    def counts(self) -> dict[str, int]:
        if self.overlapping:
            raise EquisvmError(describe_overlap(self.overlapping))
        labels = Counter(label for found in self.images.values() for label in found.labels.tolist())
        return {name: labels[name] for name in self.classes}
