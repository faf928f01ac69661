"""The parts of the method that the benchmarks turn off, to show what each earns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    transformed: bool = True
    """Whether the objects are turned, mirrored, shifted and scaled at all."""
    worst_fraction: float = 0.5
    """The share of an object's copies whose mean loss counts: 0 is the supremum, and 1 is augmentation."""
    slots: int = 8
