"""A picture of the copies that a model selected."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from equisvm.actions.images import unflattened

from ._embedding import are_images
from ._inputs import CopyLearner
from ._validation import check_number

_GAP = 2


def plot_selected(model: CopyLearner, X: ArrayLike, ax: Axes | None = None, max_examples: int = 12) -> Axes:
    """Draw the copies in ``selected_`` of a fitted classifier or ranker, given its training X.

    Images get one row for each of the ``max_examples`` examples with the most selected copies: the example,
    then those copies. Points in the plane are drawn where they lie. For other inputs, each selected
    (example, copy) pair is a dot. Returns the axes.
    """
    check_number("max_examples", max_examples, low=1, whole=True)
    copies = model.selected_copies(X)
    inputs = unflattened(np.asarray(X), model.image_shape)
    if ax is None:
        import matplotlib.pyplot as plt  # It picks a back end, which callers with their own axes do not need.

        ax = plt.subplots(layout="constrained")[1]
    if are_images(inputs, least_side=4) and inputs.shape == (len(inputs), *copies.shape[1:]):
        _draw_images(ax, model, inputs, copies, max_examples)
    elif inputs.shape[1:] == copies.shape[1:] == (2,):
        ax.scatter(inputs[:, 0], inputs[:, 1], color="0.3", s=14, label="examples", zorder=3)
        ax.scatter(
            copies[:, 0], copies[:, 1], s=70, facecolors="none", edgecolors="C3", label="selected copies"
        )
        ax.set_aspect("equal", adjustable="datalim")
        ax.legend()
    else:
        ax.scatter(model.selected_[:, 0], model.selected_[:, 1], s=8)
        ax.set(xlabel="example", ylabel="copy")
        ax.locator_params(integer=True)
    ax.set_title(f"{len(copies)} selected copies of {len(np.unique(model.selected_[:, 0]))} examples")
    return ax


def _draw_images(ax: Axes, model: CopyLearner, inputs: np.ndarray, copies: np.ndarray, most: int) -> None:
    examples, counts = np.unique(model.selected_[:, 0], return_counts=True)
    shown = np.sort(examples[np.argsort(-counts, kind="stable")[:most]])
    n_columns = 1 + min(counts.max(initial=0), most)
    height, width = inputs.shape[1] + _GAP, inputs.shape[2] + _GAP
    is_colour = inputs.ndim == 4 and inputs.shape[3] in (3, 4)
    low, span = float(inputs.min()), float(inputs.max()) - float(inputs.min())
    sheet = np.ones((max(len(shown), 1) * height, n_columns * width + 2 * _GAP, 3))
    for row, example in enumerate(shown):
        own = np.flatnonzero(model.selected_[:, 0] == example)[:most]
        for column, image in enumerate([inputs[model.selected_rows_[own[0]]], *copies[own]]):
            shades = image[..., :3] if is_colour else np.atleast_3d(image).mean(axis=2, keepdims=True)
            top, left = row * height, column * width + 2 * _GAP * (column > 0)
            sheet[top : top + height - _GAP, left : left + width - _GAP] = (shades - low) / (span or 1)
    ax.imshow(sheet.clip(0, 1), interpolation="nearest")
    ax.set_yticks((np.arange(len(shown)) + 0.5) * height, labels=shown)
    ax.set_xticks([width / 2, (n_columns + 1) / 2 * width], labels=["example", "its selected copies"])
    ax.tick_params(length=0)
    ax.set_frame_on(False)
