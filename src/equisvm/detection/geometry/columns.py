"""Following boxes from each depth of a stack to the next."""

from collections.abc import Sequence

import numpy as np

from equisvm import boxes
from equisvm.detection.config import Depths
from equisvm.detection.geometry.matching import first_come, meeting


def columns_through(xyxy: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For the upright boxes at each depth, the runs of those that lie under each other.

    A run holds the rows of its boxes, counted over all depths. Each box is in one run.
    """
    columns: list[list[int]] = []
    above, open_columns, first_row = np.empty((0, 4)), list[list[int]](), 0
    for here in xyxy:
        ours, theirs = meeting(here, above)
        overlaps = boxes.overlap(here[ours], above[theirs])
        order = np.argsort(-overlaps)[: np.sum(overlaps > Depths.LEAST_OVERLAP)]
        partners = first_come(ours[order], theirs[order], len(here))
        open_columns = [open_columns[partner] if partner >= 0 else [] for partner in partners]
        columns += [column for column in open_columns if not column]
        for row, column in enumerate(open_columns, first_row):
            column.append(row)
        above, first_row = here, first_row + len(here)
    return list(map(np.array, columns))
