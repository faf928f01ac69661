"""The options of `equisvm label`."""

from dataclasses import dataclass
from pathlib import Path

from equisvm.images.bands import Bands


@dataclass(frozen=True)
class Choices:
    audit: Path | None = None
    model: Path | None = None
    work: Path | None = None
    format: str | None = None
    bands: Bands | None = None
    distinct_photos: bool = False
    overwrite: bool = False
