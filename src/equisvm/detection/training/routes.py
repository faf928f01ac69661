"""Choosing the heatmap's zoom and levels, and whether the templates stay beside it, by held-out objects."""

import math
from dataclasses import dataclass, replace

import numpy as np

from equisvm.detection.config import Choice
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.finder import Finder
from equisvm.detection.heatmap.centres import Heatmap
from equisvm.detection.heatmap.trial import held_out_detections
from equisvm.detection.stages.calibrate import HeldOut, Plots
from equisvm.detection.stages.pool import fit_pool
from equisvm.detection.stages.suppress import Detected
from equisvm.detection.training.folds import Folds


@dataclass(frozen=True)
class Trial:
    """A finder that is not yet calibrated, and what it found in each crop where it had not learned."""

    finder: Finder
    data: TrainingSet
    found: list[Detected]
    can_hold_out: bool
    plots: Plots | None = None

    def judge(self, found: list[Detected]) -> HeldOut:
        return HeldOut.of(self.data, found, self.plots)

    @property
    def objects(self) -> float:
        """How many labels the searched plots stand for."""
        labels = self.data.objects
        return self.plots.weights_at(labels.crop, labels.xyxy).sum() if self.plots else len(labels)

    @property
    def ap(self) -> float:
        return self.judge(self.found).summed_precision / max(self.objects, 1)

    def beside(self, templates: "Trial") -> "Trial":
        pool = fit_pool(templates.found, self.found, self.judge, len(self.data.objects))
        both = replace(self.finder, cascade=templates.finder.cascade, pool=pool)
        return replace(self, finder=both, found=list(map(pool.pooled, templates.found, self.found)))


def best_routes(alone: Trial, templates: Trial, folds: Folds) -> Trial:
    """From the heatmap at its usual levels. Few objects choose by chance, so a change must clearly pay."""
    heatmap, data = alone.finder.heatmap, alone.data
    assert heatmap is not None

    def pooled(trial: Trial) -> Trial:
        return trial if data.options.method == "heatmap" else trial.beside(templates)

    def at_levels(sizes: np.ndarray) -> Trial:
        other = replace(heatmap, sizes=sizes)
        found, _ = held_out_detections(other, data, folds)
        return replace(alone, finder=replace(alone.finder, heatmap=other), found=found)

    usual, count = pooled(alone), len(data.objects)
    # An unlabelled object counts as a mistake, and a stated range of sizes is the user's to choose.
    if (
        count < Choice.FEWEST
        or not alone.can_hold_out
        or data.options.partly_labelled
        or data.options.scale_range
    ):
        return usual
    coarser = at_levels(heatmap.sizes * Choice.ZOOM_STEP)
    tried = [alone, coarser]
    if pooled(coarser).ap < usual.ap:
        tried.append(at_levels(heatmap.sizes / Choice.ZOOM_STEP))
    elif len(heatmap.sizes) > 1:
        tried.append(at_levels(heatmap.sizes[1:]))

    doubt = Choice.DOUBT / math.sqrt(count)

    def merit(trial: Trial) -> float:
        price = Choice.PRICE * math.log(_work(trial.finder.heatmap))
        return pooled(trial).ap - price - doubt * (trial is not alone)

    best = max(tried, key=merit)
    both = pooled(best)
    do_harm = best.ap - both.ap > doubt
    return best if do_harm and data.options.method == "auto" else both


def _work(heatmap: Heatmap | None) -> float:
    """In proportion to the pixels that the network sees."""
    assert heatmap is not None
    return float((heatmap.sizes**-2).sum())
