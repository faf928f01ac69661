"""Three points, one of each class, under growing ranges of rotation."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap

from equisvm import EquivariantSVC, actions
from equisvm import transforms as T

POINTS, LABELS = np.array([[1.0, 0.0], [-1.0, 1.7], [-1.5, -2.6]]), np.arange(3)
COLOURS = ListedColormap(["tab:red", "tab:green", "tab:blue"])

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-o", "--out", default="three-points.png", help="the picture to write")
options = parser.parse_args()

plane = np.stack(np.meshgrid(*[np.linspace(-3.6, 3.6, 300)] * 2), axis=-1)
figure, panels = plt.subplots(1, 4, figsize=(11, 3.2), layout="constrained")
for panel, degrees in zip(panels, [0, 30, 90, 180], strict=True):
    # With no `steps` the range is continuous, and is searched for each point's worst angle.
    turns = T.rotations(degrees=degrees, on=actions.Points()) if degrees else None
    model = EquivariantSVC(turns, gamma=0.5, C=100, random_state=0).fit(POINTS, LABELS)
    predicted = model.predict(plane.reshape(-1, 2)).reshape(plane.shape[:2])
    copies = model.selected_copies(POINTS)
    panel.pcolormesh(plane[..., 0], plane[..., 1], predicted, cmap=COLOURS, alpha=0.25)
    panel.scatter(*copies.T, s=14, color=COLOURS(LABELS[model.selected_rows_]))
    panel.scatter(*POINTS.T, s=90, color=COLOURS(LABELS), edgecolors="black")
    panel.set(title=f"±{degrees}°: {len(copies)} selected copies", aspect="equal", xticks=[], yticks=[])
    print(panel.get_title())
figure.savefig(options.out)
