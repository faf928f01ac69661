"""The equal-error rate and the selected samples, as ever more frames of a track make one example.

The plain learners get one frame of each group. The invariant ones get the group, and train on its worst.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from crops import drawn_walkers, tracked_scenes
from sklearn.base import clone

from equisvm import HOG, EquivariantSVC, InvariantRanker, equal_error_rate

GROUP_SIZES = [1, 2, 4, 8, 16, 32]
LEARNERS = {
    "SVM": EquivariantSVC(kernel="linear", C=10, class_weight="balanced", tol=0.01, random_state=0),
    "ranking SVM": InvariantRanker(worst_fraction=0, random_state=0),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?", help=".npz files of tracked crops; without them people are drawn")
parser.add_argument("-o", "--out", default="grouping.png", help="the picture to write")
options = parser.parse_args()

try:
    (images, y, tracks), (test_images, test_y, _) = (
        tracked_scenes(options.folder) if options.folder else drawn_walkers()
    )
except ValueError as error:
    parser.error(str(error))
X, test_X = HOG().transform(images), HOG().transform(test_images)


def grouped(size):
    """For each crop, the row at which its run of `size` frames starts. Clutter stands alone."""
    starts = np.arange(len(tracks))
    for track in np.unique(tracks[tracks >= 0]):
        rows = np.flatnonzero(tracks == track)
        starts[rows] = rows[np.arange(len(rows)) // size * size]
    return starts


def measure(learner, size, invariant):
    groups = grouped(size)
    rows = slice(None) if invariant else np.unique(groups)
    model = clone(learner).fit(X[rows], y[rows], tracks=groups[rows])
    return 100 * equal_error_rate(test_y, model.decision_function(test_X)), len(model.selected_)


figure, (errors, samples) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
for colour, (kind, learner) in zip(["C0", "C1"], LEARNERS.items(), strict=True):
    for invariant in (False, True):
        rates, counts = zip(*(measure(learner, size, invariant) for size in GROUP_SIZES), strict=True)
        name, line = (f"invariant {kind}", "o-") if invariant else (kind, "o--")
        errors.plot(GROUP_SIZES, rates, line, color=colour, label=name)
        samples.plot(GROUP_SIZES, counts, line, color=colour)
        print(f"{name}: equal-error rates {np.round(rates, 2)} %, selected {np.array(counts)}")
for panel, label in ((errors, "equal-error rate, %"), (samples, f"selected, of {len(X):,} crops")):
    panel.set(xscale="log", xlabel="frames in a group", ylabel=label, ylim=(0, None))
    panel.set_xticks(GROUP_SIZES, labels=GROUP_SIZES)
    panel.minorticks_off()
errors.legend()
figure.savefig(options.out)
