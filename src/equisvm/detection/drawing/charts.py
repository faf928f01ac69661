"""The precision–recall curve, and the confusion between classes."""

import warnings

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from equisvm.detection.drawing.marks import Colour
from equisvm.detection.evaluation.confusion import Confusion
from equisvm.detection.evaluation.metrics import Metrics


def precision_recall(classes: dict[str, Metrics], colours: dict[str, Colour]) -> np.ndarray:
    """An RGB picture with a curve for each class that has objects, and a dot at its threshold."""
    figure = Figure(figsize=(6, 4.5), dpi=120, layout="constrained")
    axes = figure.add_subplot(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    lines, names = [], []
    for name, metrics in classes.items():
        if metrics.ap is None:
            continue
        recall, precision = metrics.curve()
        (line,) = axes.plot(
            np.r_[0, recall],
            np.r_[precision[:1] if len(precision) else 0, precision],
            color=np.divide(colours[name], 255),
        )
        if metrics.counted:
            axes.plot([metrics.recall or 0], [metrics.precision or 0], "o", color=line.get_color())
        lines.append(line)
        names.append(f"{name}: AP {metrics.ap:.3f}")
        axes.set_title(f"A dot marks the score {metrics.threshold:g}", fontsize="medium")
    axes.grid(alpha=0.3)
    for text in axes.legend(lines, names, loc="lower left").get_texts():
        text.set_parse_math(False)
    return _pixels(figure)


def confusion_table(confusion: Confusion) -> np.ndarray:
    """An RGB picture. Each cell is shaded by its share of its row."""
    counts, side = confusion.counts, min(3 + 0.5 * len(confusion.classes), 16)
    figure = Figure(figsize=(side + 0.5, side), dpi=120, layout="constrained")
    axes = figure.add_subplot(xlabel="called", ylabel="labelled")
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    ticks = range(len(counts))
    axes.set_xticks(ticks, [*confusion.classes, "(missed)"], rotation=40, ha="right", parse_math=False)
    axes.set_yticks(ticks, [*confusion.classes, "(no object)"], parse_math=False)
    for row, column in np.argwhere(counts):
        ink = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{counts[row, column]:,}", ha="center", va="center", color=ink)
    return _pixels(figure)


def _pixels(figure: Figure) -> np.ndarray:
    canvas = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]
