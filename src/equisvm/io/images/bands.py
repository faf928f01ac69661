"""Bands as users number them: from 1, over the pages of a file and then the samples of each page."""

import re
from collections.abc import Sequence

from equisvm.errors import EquisvmError
from equisvm.io import limits


def parse_bands(text: str) -> tuple[int, ...]:
    """Read "2", "3,2,1" or "1-4"."""
    bands: list[int] = []
    for part in re.findall(r"[^\s,;]+", re.sub(r"\s*-\s*", "-", text)) or [""]:
        match = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", part)
        if match is None:
            raise EquisvmError(f"{text!r} is not a list of bands. Give numbers, as in 2 or 3,2,1 or 1-4.")
        first, last = int(match[1]), int(match[2] or match[1])
        bands += range(first, last + 1) if first <= last else range(first, last - 1, -1)
    if min(bands) < 1:
        raise EquisvmError("Bands are counted from 1, so there is no band 0.")
    if len(bands) > limits.CHANNELS:
        raise EquisvmError(f"{len(bands)} bands are more than the limit of {limits.CHANNELS}.")
    return tuple(bands)


def band_indices(name: str, bands: Sequence[int] | None, count: int, alpha: int | None = None) -> list[int]:
    """The indices, from 0, of the chosen bands. With no choice, every band but alpha."""
    if bands is None:
        indices = [index for index in range(count) if index != alpha]
    else:
        indices = [band - 1 for band in bands]
    for index in indices:
        if not 0 <= index < count:
            raise EquisvmError(f"{name} has no band {index + 1}: its bands are numbered from 1 to {count}.")
    if not 0 < len(indices) <= limits.CHANNELS:
        raise EquisvmError(
            f"{name}: {len(indices)} bands cannot be used. Choose 1 to {limits.CHANNELS} with --bands."
        )
    return indices
