"""Where the objects of a survey came from, as far as that is on record."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from equisvm.counting.survey import Survey
from equisvm.io.dataset import Dataset
from equisvm.io.replacing import provenance_of
from equisvm.io.writing import DETECTIONS


def how_made(source: Path | Dataset, survey: Survey, stated: Mapping[str, Any] | None) -> dict[str, Any]:
    """The provenance, with `by_hand`: how many objects were marked by hand, or None if nothing tells."""
    unscored = int(np.isnan(survey.found.score).sum())
    if isinstance(source, Dataset):
        return {**(stated or {}), "by_hand": unscored or (stated or {}).get("by_hand", 0)}
    made = provenance_of(source) | dict(stated or {})
    made["is_edited"] = "model" in made and bool(DETECTIONS.refused([source]))
    # Some formats hold no scores at all, not even a detector's.
    if 0 < unscored < len(survey.found):
        return made | {"by_hand": unscored}
    is_untouched = "model" in made and not made["is_edited"]
    return {"by_hand": 0 if is_untouched else None} | made
