"""Bands as users number them: from 1, over the pages of a file and then the samples of each page."""

import re
from collections.abc import Sequence

from equisvm.errors import EquisvmError
from equisvm.files import limits

Bands = Sequence[int | str]
"""Numbers, or the names of channels."""
_COLOURS = ("red", "green", "blue")


def parse_bands(text: str) -> tuple[int | str, ...]:
    """Read "2", "3,2,1", "1-4" or "DAPI,GFP"."""
    bands: list[int | str] = []
    parts = [part.strip() for part in re.split("[,;]", text) if part.strip()]
    for part in [word for each in parts for word in _words(each)] or [""]:
        if match := re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", part):
            first, last = int(match[1]), int(match[2] or match[1])
            bands += range(first, last + 1) if first <= last else range(first, last - 1, -1)
        elif re.search(r"[^\W\d]", part):
            bands.append(part)
        else:
            raise EquisvmError(
                f"{text!r} is not a list of bands. Give numbers, as in 2 or 3,2,1 or 1-4, or names."
            )
    if 0 in bands:
        raise EquisvmError("Bands are counted from 1, so there is no band 0.")
    if len(bands) > limits.CHANNELS:
        raise EquisvmError(f"{len(bands)} bands are more than the limit of {limits.CHANNELS}.")
    return tuple(bands)


def _words(part: str) -> list[str]:
    """Spaces separate numbers, and belong to a name."""
    return [part] if re.search(r"[^\W\d]", part) else re.sub(r"\s*-\s*", "-", part).split()


def band_indices(
    name: str, bands: Bands | None, count: int, alpha: int | None = None, names: Sequence[str] = ()
) -> list[int]:
    """The indices, from 0, of the chosen bands. With no choice, every band but alpha."""
    if bands is None:
        indices = [index for index in range(count) if index != alpha]
    else:
        names = names or (_COLOURS if count - (alpha is not None) == 3 else ())
        indices = [_index_of(name, band, names) if isinstance(band, str) else band - 1 for band in bands]
    for index in indices:
        if not 0 <= index < count:
            raise EquisvmError(f"{name} has no band {index + 1}: its bands are numbered from 1 to {count}.")
    if not 0 < len(indices) <= limits.CHANNELS:
        raise EquisvmError(
            f"{name}: {len(indices)} bands cannot be used. Choose 1 to {limits.CHANNELS} with --bands."
        )
    return indices


def _index_of(image: str, band: str, names: Sequence[str]) -> int:
    folded = [name.casefold() for name in names]
    if band.casefold() not in folded:
        known = f"Its bands are {', '.join(names)}" if names else "It names none, so give --bands by number"
        raise EquisvmError(f"{image} has no band named {band}. {known}.")
    return folded.index(band.casefold())
