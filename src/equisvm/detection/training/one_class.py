"""Training the model of one class, from its crops: the templates, the heatmap, or both."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from equisvm.detection import config
from equisvm.detection.data.looks import Looks
from equisvm.detection.data.training_set import BACKGROUND, Rois, TrainingSet
from equisvm.detection.descriptors.hog import HogDescriptor, learn_words
from equisvm.detection.descriptors.network import Backbone, NetworkDescriptor
from equisvm.detection.geometry.pyramid import Patches, untoned
from equisvm.detection.geometry.similarities import centres, sizes
from equisvm.detection.heatmap.training import HeatmapTraining, levels_of
from equisvm.detection.model import ClassModel, Summary
from equisvm.detection.options import NO_OUTLINES, Options
from equisvm.detection.stages.calibrate import Calibration, HeldOut, Plots, balanced, fit_calibration
from equisvm.detection.stages.cascade import CascadeFit, CascadeTraining, Progress
from equisvm.detection.stages.outline import fit_outliner
from equisvm.detection.stages.pool import fit_pool
from equisvm.detection.stages.sides import fit_share, fit_sides
from equisvm.detection.stages.suppress import Detected, as_points, suppress
from equisvm.detection.table import best_first
from equisvm.detection.training import copies, forgotten, unlabelled, verdict
from equisvm.detection.training.folds import Folds
from equisvm.errors import EquisvmError
from equisvm.features.resnet import ResNet

_SHOWN = 32
Fitted = TypeVar("Fitted")


@dataclass(frozen=True)
class TrainedClass:
    model: ClassModel
    summary: Summary
    notes: list[str]
    """A line for each odd box, with what became of it, and for anything else the user should know."""
    suspects: HeldOut
    """Places that were left as background and look like objects, the likeliest first."""


@dataclass(frozen=True)
class _Candidate:
    """A model that is not yet calibrated, and what it found where it had not learned."""

    model: ClassModel
    data: TrainingSet
    found: list[Detected]
    can_hold_out: bool
    plots: Plots | None = None
    side_weights: np.ndarray | None = None

    def judge(self, found: list[Detected]) -> HeldOut:
        return HeldOut.of(self.data, found, self.plots)

    def finished(self, figures: Summary, partly: bool) -> TrainedClass:
        data, held_out = self.data, self.judge(self.found)
        objects = (
            self.plots.weights_at(data.objects.crop, data.objects.xyxy).sum()
            if self.plots
            else len(data.objects)
        )
        calibration = Calibration()
        if self.can_hold_out:
            # Where some objects have no label, there is no telling how many to count.
            calibration = fit_calibration(held_out) if partly else balanced(held_out, objects)
        counted = held_out[held_out.margins >= calibration.threshold] if self.can_hold_out else None
        summary, notes = verdict.judged(data, figures, counted, objects, partly)
        suspects = (
            held_out[:0] if partly or summary.usable is False else forgotten.suspects(held_out, calibration)
        )
        return TrainedClass(
            replace(self.model, calibration=calibration), summary, notes + data.notes, suspects
        )


def train_class(
    data: TrainingSet, options: Options, progress: Progress, network: Callable[[], ResNet | None]
) -> TrainedClass:
    if options.outlines and not data.objects.outlined.any():
        raise EquisvmError(NO_OUTLINES)
    pictures = _pictures(
        data, Rois(data.objects.crop, data.objects.poses, np.arange(len(data.objects))), options
    )
    looks = Looks.of(data.pyramids, data.shape.typical)
    model = ClassModel(data.shape, data.symmetry, None, Calibration(), pictures, pictures[:0], looks=looks)
    model = replace(model, from_points=data.has_points_only)
    figures, templates = Summary(len(data.objects), 0, 0, 0.0, None, None), None
    first, its_figures = _on_labelled_ground(model, figures, data, options, progress)
    data = first.data
    if options.method != "heatmap":
        templates, figures = first, its_figures
        trained = templates.finished(figures, options.partly_labelled)
        reason = verdict.need_of_heatmap(data, trained.summary)
        if reason is None and trained.model.cascade:
            sparing = replace(trained.model.cascade, is_sparing=True)
            trained = replace(trained, model=replace(trained.model, cascade=sparing))
        if options.method == "template" or options.scan_only or reason is None:
            return _with_sizes(trained, templates, options, progress)
        figures = replace(figures, reason=reason)
    progress("loading the network", 0.0)
    both = _with_heatmap(model, templates, data, network(), options, progress)
    return _with_sizes(both.finished(figures, options.partly_labelled), both, options, progress)


def _on_labelled_ground(
    model: ClassModel, figures: Summary, data: TrainingSet, options: Options, progress: Progress
) -> tuple[_Candidate, Summary]:
    """The templates. If ground far from the labels looks full of objects, some that never saw it decide."""
    survey, trained = unlabelled.Survey(data), _with_templates(model, figures, data, options, progress)
    if options.fully_labelled or not len(survey.far_objects(HeldOut.of(data, trained[0].found))):
        return trained
    once = replace(options, partly_labelled=False)
    cautious, _ = _with_templates(model, figures, survey.among_labels(), once, progress)
    known = survey.without_unlabelled(HeldOut.of(data, cautious.found))
    return trained if known is None else _with_templates(model, figures, known, options, progress)


def _with_sizes(
    trained: TrainedClass, candidate: _Candidate, options: Options, progress: Progress
) -> TrainedClass:
    """The last stages, which make the sizes true. Where objects hardly differ, they have nothing to add."""
    data, model = candidate.data, trained.model
    poses = data.objects.poses[data.objects.whole & ~data.objects.from_point]
    if options.outlines:
        progress("training the outlines", 0.9)
        model = replace(model, outliner=fit_outliner(data))
    elif len(poses) and not options.scan_only:
        low, high = np.percentile([sizes(poses), poses[:, 2] / poses[:, 3]], [5, 95], axis=1)
        # The aspects of upright boxes are guessed, and so vary whatever the objects are.
        if (high / low)[: 1 + data.objects.outlined.any()].max() > config.Sides.VARIED:
            folds = Folds(data, in_strips=True)
            weights = (
                fit_sides(data, folds, False) if candidate.side_weights is None else candidate.side_weights
            )
            model = replace(model, upright_sides=fit_share(data, folds, weights, candidate.found, False))
            if options.oriented and model.shape.is_long | data.objects.outlined.any():
                turned = fit_share(data, folds, fit_sides(data, folds, True), candidate.found, True)
                model = replace(model, turned_sides=turned)
    return replace(trained, model=model)


def _in_passes(
    data: TrainingSet,
    options: Options,
    progress: Progress,
    fit: Callable[[TrainingSet, Progress, bool], tuple[Fitted, list[Detected]]],
    passes: int,
) -> tuple[TrainingSet, Fitted, list[Detected]]:
    """With partial labels, each pass takes what looks like an object out of the next one's background."""
    passes = passes if options.partly_labelled else 1

    def run(data: TrainingSet, index: int) -> tuple[Fitted, list[Detected]]:
        return fit(data, lambda step, share: progress(step, (index + share) / passes), index == passes - 1)

    for index in range(passes - 1):
        data = forgotten.excuse(data, HeldOut.of(data, run(data, index)[1]))
    return data, *run(data, passes - 1)


def _with_templates(
    model: ClassModel, figures: Summary, data: TrainingSet, options: Options, progress: Progress
) -> tuple[_Candidate, Summary]:
    folds = Folds(data)
    training = CascadeTraining(data, _hog(data, options.scan_only), folds)

    def fit(data: TrainingSet, told: Progress, is_last: bool) -> tuple[CascadeFit, list[Detected]]:
        second = None
        if options.backbone and is_last:
            second = NetworkDescriptor(data.shape, data.symmetry, Backbone.named(options.backbone))
        fitted = (
            training.scan_alone(data, told) if options.scan_only else training.all_stages(data, told, second)
        )
        found = [suppress(*each, data.shape) for each in zip(data.pyramids, fitted.held_out, strict=True)]
        return fitted, [as_points(own, data.shape) for own in found] if data.has_points_only else found

    data, fitted, found = _in_passes(data, options, progress, fit, config.Forgotten.PASSES)
    chosen = fitted.samples.rois[fitted.solution.selected]
    objects, background = (
        _pictures(data, chosen[kind], options) for kind in (chosen.owner >= 0, chosen.owner < 0)
    )
    model = replace(model, cascade=fitted.cascade, selected_copies=objects, selected_background=background)
    made, selected = (int((rois.owner >= 0).sum()) for rois in (fitted.samples, chosen))
    figures = replace(figures, copies=made, selected=selected, gap=float(fitted.solution.gap))
    return _Candidate(model, data, found, folds.can_hold_out), figures


def _with_heatmap(
    model: ClassModel,
    templates: _Candidate | None,
    data: TrainingSet,
    network: ResNet | None,
    options: Options,
    progress: Progress,
) -> _Candidate:
    progress("describing the images", 0.0)
    data = templates.data if templates else data
    wrong = HeldOut.of(data, templates.found if templates else [Detected.none()])
    wrong = wrong[wrong.alone][best_first(wrong.margins[wrong.alone])[: config.Views.DECOYS]]
    decoys = Rois(wrong.crop, centres(wrong.xyxy), np.full(len(wrong), BACKGROUND))
    training = HeatmapTraining(data, network, levels_of(data, options.scale_range), decoys, options.oriented)

    def fit(data: TrainingSet, told: Progress, is_last: bool) -> tuple[ClassModel, list[Detected]]:
        fitted = training.fit(data, told)
        found = (
            [as_points(own, data.shape) for own in fitted.held_out]
            if data.has_points_only
            else fitted.held_out
        )
        return replace(
            templates.model if templates else model, heatmap=fitted.heatmap, knows_angles=options.oriented
        ), found

    data, model, found = _in_passes(data, options, progress, fit, config.Forgotten.HEATMAP_PASSES)
    alone = _Candidate(model, data, found, training.can_hold_out, training.plots, training.side_weights)
    if templates is None:
        return alone
    pool = fit_pool(templates.found, found, alone.judge, len(data.objects))
    return replace(
        alone, model=replace(model, pool=pool), found=list(map(pool.pooled, templates.found, found))
    )


def _hog(data: TrainingSet, scan_only: bool) -> HogDescriptor:
    words = None
    if not scan_only:
        greys = data.look(copies.draw(data, config.Hog.WORD_COPIES), Patches.grey)
        words = learn_words(greys, data.symmetry, data.random("k-means"))
    return HogDescriptor(data.shape, data.symmetry, data.channels, words)


def _pictures(data: TrainingSet, rois: Rois, options: Options) -> np.ndarray:
    """An even choice of the poses, as uint8 (n, h, w, channels), if the model is to keep any."""
    count = min(len(rois), _SHOWN) if options.keep_examples else 0
    chosen = rois[np.unique(np.linspace(0, len(rois) - 1, count).astype(int))]
    return data.look(chosen, lambda seen: np.moveaxis(untoned(seen.planes), 1, -1).astype(np.uint8))
