"""The names of measurements in a Shapefile, whose fields have ten letters at most."""

import re
from collections.abc import Iterable

from equisvm.files.fields import CLASS_SCORE
from equisvm.io.dataset import Dataset

_LONGEST = 10
_LENGTHS = {"perimeter": "perim", "major_axis": "major", "minor_axis": "minor"}
SHORT = {f"{name}_{unit}": f"{short}_{unit}" for name, short in _LENGTHS.items() for unit in ("m", "um")}
SHORT |= {CLASS_SCORE: "cls_score", "series_name": "ser_name"}
LONG = {short: name for name, short in SHORT.items()}
_OF_A_BAND = re.compile(r"(mean|total)_(.+)", re.DOTALL)


def shortened(names: Iterable[str]) -> dict[str, str]:
    """For each field, its name in a Shapefile. If one band's name does not fit, all go by their numbers."""
    of_bands = {name: _OF_A_BAND.fullmatch(name) for name in names}
    bands = list(dict.fromkeys(match[2] for match in of_bands.values() if match))
    are_distinct = len({band.lower() for band in bands}) == len(bands)
    fit = are_distinct and all(
        re.fullmatch(r"\w+", band, re.ASCII) and len(f"total_{band}") <= _LONGEST for band in bands
    )
    return {
        name: f"{match[1]}_{bands.index(match[2]) + 1}" if match and not fit else SHORT.get(name, name)
        for name, match in of_bands.items()
    }


def notes(dataset: Dataset) -> list[str]:
    measures = dict.fromkeys(
        name for image in dataset.images for mark in image.marks for name in mark.measures
    )
    numbered = [
        f"{short} is {name}" for name, short in shortened(measures).items() if short != SHORT.get(name, name)
    ]
    note = f"the names of the bands do not fit in a Shapefile's fields, so {', '.join(numbered)}."
    return [note] if numbered else []
