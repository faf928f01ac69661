"""Draw the pictures of the page on symmetry, beside this file."""

from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np

from equisvm import CanonicalPose, GroupPooling, actions, diagnostics, groups
from equisvm import transforms as T

SIDE = 64
SQUARE = T.from_group(groups.Dihedral(4))


def letter(character):
    image = np.zeros((SIDE, SIDE), dtype=np.uint8)
    (width, height), _ = cv2.getTextSize(character, cv2.FONT_HERSHEY_SIMPLEX, 1.5, 4)
    corner = (SIDE - width) // 2, (SIDE + height) // 2
    cv2.putText(image, character, corner, cv2.FONT_HERSHEY_SIMPLEX, 1.5, 255, 4, cv2.LINE_AA)
    return image / 255


def save(name, rows, titles=(), labels=()):
    columns = len(rows[0])
    size = 1.15 * columns + 0.9 * bool(labels), 1.15 * len(rows) + 0.3 * bool(titles)
    figure, grid = plt.subplots(len(rows), columns, figsize=size, squeeze=False, layout="constrained")
    for axes, image in zip(grid.ravel(), np.concatenate(rows), strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[])
    for axes, title in zip(grid[0], titles, strict=False):
        axes.set_title(title, fontsize=9)
    for axes, label in zip(grid[:, 0], labels, strict=False):
        axes.set_ylabel(label, fontsize=9, rotation=0, ha="right", va="center")
    figure.savefig(Path(__file__).with_name(f"symmetry-{name}.png"), dpi=90)


def draw_actions():
    image = letter("R")
    moves = {
        "SO2": (groups.SO2(), 30),
        "Dihedral(4)": (groups.Dihedral(4), (0, 1)),
        "Translations": (groups.Translations(), (12, -8)),
        "Similarities": (groups.Similarities(), groups.Similarities().element(-60, 0.6, (-8, 8))),
        "GL(3)": (groups.GL(3), [[1, 0, 0], [0, 1, 0], [0.012, -0.018, 1]]),
    }
    moved = [actions.Images().of(group).apply(g, image) for group, g in moves.values()]
    lit = actions.Intensities().apply((0.4, 0.35), image)
    save("actions", [[image, *moved, lit]], titles=["x", *moves, "Lighting"])


def draw_representations():
    copies = actions.orbit(groups.Dihedral(4), actions.Images(), letter("R"))
    pooled = GroupPooling(SQUARE).fit_transform(copies).reshape(copies.shape)
    canonical = CanonicalPose(SQUARE).fit_transform(copies)
    save("invariants", [copies, pooled, canonical], labels=["orbit", "GroupPooling", "CanonicalPose"])


def draw_matches():
    first, similarities = letter("R"), groups.Similarities()
    rows = []
    for character in "RK":
        second = actions.Images().apply(similarities.element(130, 1.2, (4, -3)), letter(character))
        match = diagnostics.find_element(first, second, T.from_group(similarities))
        rows.append(([first, second, match.moved, np.abs(match.residual)], match.unexplained))
    labels = [f"unexplained\n{unexplained:.0%}" for _, unexplained in rows]
    save("matches", [row for row, _ in rows], ["first", "second", "moved", "|residual|"], labels)


if __name__ == "__main__":
    draw_actions()
    draw_representations()
    draw_matches()
