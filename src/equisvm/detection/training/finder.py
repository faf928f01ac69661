"""Fitting one finder, from top to bottom: the templates, the heatmap, the calibration, sizes and classes."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from equisvm.detection.config import (
    Centres,
    Classes,
    Forgotten,
    QuickLearning,
    Scan,
    SideSettings,
    ViewSettings,
)
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.descriptors.appearance import Appearance
from equisvm.detection.finder import Finder
from equisvm.detection.geometry.pyramid import untoned
from equisvm.detection.geometry.similarities import centres, sizes
from equisvm.detection.heatmap.training import HeatmapState, changes_between
from equisvm.detection.heatmap.trial import held_out_detections
from equisvm.detection.heatmap.views import Spots
from equisvm.detection.model import Summary
from equisvm.detection.options import Options
from equisvm.detection.progress import Progress, between
from equisvm.detection.stages.calibrate import (
    Calibration,
    HeldOut,
    balanced,
    fit_calibration,
)
from equisvm.detection.stages.classify import Classifier
from equisvm.detection.stages.outline import fit_outliner
from equisvm.detection.stages.sides import fit_share, fit_sides
from equisvm.detection.stages.usual import Usual, spacing, sureness
from equisvm.detection.table import best_first
from equisvm.detection.training import forgotten, verdict
from equisvm.detection.training.classifier import ClassifierTrainer
from equisvm.detection.training.folds import Folds
from equisvm.detection.training.routes import Trial, best_routes
from equisvm.detection.training.templates import Templates, train_templates
from equisvm.features.resnet import ResNet

_EXAMPLES_KEPT = 32
_NO_OUTLINES = "none of its labels is an outline, so it gets the ellipse in each box."
_NONE_DONE = "no area is marked as done, so training takes the images for partly labelled."


@dataclass(frozen=True)
class TrainedFinder:
    finder: Finder
    summaries: dict[str, Summary]
    notes: list[str]
    """A line for each odd box, with what became of it, and for anything else the user should know."""
    suspects: HeldOut
    """Places that were left as background and look like objects, the likeliest first."""


@dataclass
class FinderTrainer:
    """Keeps its features and its working sets, and goes on from them when the labels change."""

    n_jobs: int | None
    network: Callable[[], ResNet | None]
    """Gives the pretrained weights, which are fetched only if they are needed."""
    finder: Finder | None = None
    """As far as it has been trained."""
    data: TrainingSet = field(init=False)
    _classes: tuple[str, ...] = ()
    _learned: TrainingSet | None = None
    """The data as the finder knows it."""
    _classified: TrainingSet | None = None
    """And as its classifier does."""
    _is_calibrated: bool = False
    _heatmap: HeatmapState | None = None
    _classifier: ClassifierTrainer | None = None

    def update(self, classes: tuple[str, ...], crops: list[Crop], options: Options) -> None:
        self.data = TrainingSet.of(crops, options, self.n_jobs, getattr(self, "data", None))
        self._classes = tuple(name for name in classes if name in self.data.objects.names)

    def twin(self) -> Self:
        """One that goes on from here by itself. The features are shared, and never changed."""
        twin = copy.copy(self)
        twin._classifier = copy.copy(self._classifier)
        return twin

    def learn_quickly(self) -> None:
        """A fraction of a second: a few steps of the heatmap. A classifier stays until `learn_classes`."""
        data, earlier = self.data, self.finder
        state = self._heatmap or HeatmapState.begun(data, self.network())
        self._heatmap = state.after_quick_learning(data, changes_between(self._learned, data))
        if earlier is None or not self._is_calibrated:
            heat = QuickLearning.USUAL_HEAT if data.has_background else QuickLearning.FIRST_HEAT
            calibration = Calibration(
                Centres.MARGIN_A_HEAT * (heat - Centres.USUAL_HEAT), QuickLearning.SLOPE
            )
            earlier = replace(self._bare(data), calibration=calibration, knows_angles=data.options.oriented)
        classifier = earlier.classifier if earlier.classes == self._classes else None
        self.finder = replace(
            earlier, classes=self._classes, heatmap=self._heatmap.heatmap, classifier=classifier
        )
        self._learned = data
        if classifier is None and len(self._classes) > 1:
            self.learn_classes()

    @property
    def owes_classes(self) -> bool:
        finder = self.finder
        return (
            bool(finder and finder.classifier and finder.classes == self._classes)
            and self._classified is not self.data
        )

    def learn_classes(self) -> None:
        """The classifier goes on from where it was. That takes longer than a click, so a twin may do it."""
        assert self.finder is not None
        classifier = self._classifier_trainer(self.data).fit(self.data, self._classes)
        self.finder, self._classified = replace(self.finder, classifier=classifier), self.data

    def take_classes_from(self, twin: Self) -> None:
        if self.finder and twin.finder and self.finder.classes == twin.finder.classes:
            self.finder = replace(self.finder, classifier=twin.finder.classifier)
            self._classifier, self._classified = twin._classifier, twin._classified

    def finish(self, progress: Progress) -> TrainedFinder:
        progress("aligning the objects", 0.0)
        data = _to_finish(self.data)
        options = data.options
        templates = train_templates(
            data, self.network() if options.backbone else None, between(progress, 0.05, 0.5)
        )
        data, figures = templates.data, Summary(len(data.objects), 0, 0, 0.0, None, None)

        trial = self._of_templates(templates)
        reason = verdict.need_of_heatmap(data, _calibrated(trial, figures)[1])
        is_needed = options.method == "auto" and reason and not options.scan_only
        if is_needed or options.method in ("heatmap", "both"):
            trial = self._with_heatmap(self._of_templates(templates.beside_heatmap()), progress)
            figures = replace(figures, reason=reason if is_needed else None)
        elif reason is None:
            sparing = replace(templates.cascade, density=Scan.SPARING, floor=Scan.SPARING_FLOOR)
            trial = self._of_templates(replace(templates, cascade=sparing))
        if trial.finder.cascade:
            n_selected = int((templates.selected.owner >= 0).sum())
            figures = replace(figures, copies=templates.copies, selected=n_selected, gap=templates.gap)

        calibration, figures, notes, suspects = _calibrated(trial, figures)
        finder = _with_sizes(trial, progress)
        classifier, confusion = self._fit_classifier(
            data, uses_network=finder.network is not None, progress=progress
        )
        self.finder = replace(
            finder,
            calibration=calibration,
            usual=_usual(trial, calibration),
            classifier=classifier,
            examples=_examples(data, templates if finder.cascade else None)
            if options.keep_examples
            else None,
        )
        self._learned, self._classified, self._is_calibrated = self.data, self.data, True
        summaries = verdict.by_class(data, self._classes, figures, confusion)
        return TrainedFinder(self.finder, summaries, notes + trial.data.notes, suspects)

    def _bare(self, data: TrainingSet) -> Finder:
        return Finder(self._classes, data.shape, data.symmetry, data.has_points_only, Calibration())

    def _of_templates(self, templates: Templates) -> Trial:
        finder = replace(self._bare(templates.data), cascade=templates.cascade)
        return Trial(finder, templates.data, templates.found, templates.folds.can_hold_out)

    def _with_heatmap(self, templates: Trial, progress: Progress) -> Trial:
        """With partial labels, each pass takes what looks like an object out of the next one's background."""
        data = templates.data
        progress("describing the images", 0.4)
        state = self._heatmap or HeatmapState.begun(data, self.network())
        state, folds = state.with_all_views(data, _decoys(templates)), Folds(data, in_strips=True)
        for remaining in reversed(range(Forgotten.HEATMAP_PASSES if data.options.partly_labelled else 1)):
            progress("training the heatmap", 0.55)
            state = state.fitted_by_fold(data, folds)
            progress("trying it on held-out objects", 0.8)
            found, plots = held_out_detections(state.heatmap, data, folds)
            if remaining:
                data = forgotten.excuse(data, HeldOut.of(data, found))
        finder = replace(self._bare(data), heatmap=state.heatmap, knows_angles=data.options.oriented)
        chosen = best_routes(Trial(finder, data, found, folds.can_hold_out, plots), templates, folds)
        assert chosen.finder.heatmap is not None
        self._heatmap = replace(state, heatmap=chosen.finder.heatmap)
        return chosen

    def _classifier_trainer(self, data: TrainingSet, uses_network: bool = True) -> ClassifierTrainer:
        trainer = self._classifier or ClassifierTrainer(Appearance(data.symmetry, None))
        if uses_network and trainer.appearance.encoder is None and (network := self.network()):
            trainer = trainer.with_network(data, network)
        self._classifier = trainer
        return trainer

    def _fit_classifier(
        self, data: TrainingSet, uses_network: bool, progress: Progress
    ) -> tuple[Classifier | None, np.ndarray | None]:
        """The network is added to the rings if the finder has it, or if held-out objects show the need."""
        if len(self._classes) == 1:
            return None, None
        progress("training the classifier", 0.9)
        classifier, confusion = self._classifier_trainer(data, uses_network).fit_and_judge(
            data, self._classes
        )
        is_good = np.trace(confusion) >= Classes.GOOD * confusion.sum()
        if not (uses_network or is_good or data.options.method == "template") and self.network():
            return self._classifier_trainer(data).fit_and_judge(data, self._classes)
        return classifier, confusion


def _to_finish(data: TrainingSet) -> TrainingSet:
    if data.options.outlines and not data.objects.outlined.any():
        data = replace(data, options=replace(data.options, outlines=False), notes=[_NO_OUTLINES, *data.notes])
    if not data.has_background:
        options = replace(data.options, partly_labelled=True, fully_labelled=False)
        data = replace(data, done=[None] * len(data.done), options=options, notes=[_NONE_DONE, *data.notes])
    return data.aligned()


def _decoys(templates: Trial) -> Spots:
    """The templates' worst mistakes."""
    held_out = templates.judge(templates.found)
    wrong = held_out[held_out.alone]
    wrong = wrong[best_first(wrong.margins)[: ViewSettings.DECOYS]]
    return Spots(wrong.crop, centres(wrong.xyxy), np.full(len(wrong), templates.data.shape.typical))


def _calibrated(trial: Trial, figures: Summary) -> tuple[Calibration, Summary, list[str], HeldOut]:
    """The calibration, the figures with their estimate, warnings, and what may be forgotten labels."""
    data, held_out, partly = trial.data, trial.judge(trial.found), trial.data.options.partly_labelled
    objects = trial.objects
    calibration, counted = Calibration(), None
    if trial.can_hold_out:
        # Where some objects have no label, there is no telling how many to count.
        calibration = fit_calibration(held_out) if partly else balanced(held_out, objects)
        counted = held_out[held_out.margins >= calibration.threshold]
    figures, notes = verdict.judged(data, figures, counted, objects, partly)
    suspects = (
        held_out[:0] if partly or figures.usable is False else forgotten.suspects(held_out, calibration)
    )
    return calibration, figures, notes, suspects


def _usual(trial: Trial, calibration: Calibration) -> Usual:
    objects, margins = trial.data.objects, trial.judge(trial.found).margins
    by_crop = (centres(objects.xyxy[objects.crop == crop]) for crop in np.unique(objects.crop))
    return Usual(sureness(calibration.scores(margins)), spacing(by_crop))


def _with_sizes(trial: Trial, progress: Progress) -> Finder:
    """The stages that make the sizes true. Where objects hardly differ, they have nothing to add."""
    data, finder, options = trial.data, trial.finder, trial.data.options
    if options.outlines:
        progress("training the outlines", 0.85)
        return replace(finder, outliner=fit_outliner(data))
    poses, has_outlines = (
        data.objects.poses[data.objects.whole & ~data.objects.from_point],
        data.objects.outlined.any(),
    )
    if not len(poses) or options.scan_only:
        return finder
    low, high = np.percentile([sizes(poses), poses[:, 2] / poses[:, 3]], [5, 95], axis=1)
    size_varies, aspect_varies = high / low > SideSettings.VARIED
    # The aspects of upright boxes are guessed, and so vary whatever the objects are.
    if not (size_varies or (has_outlines and aspect_varies)):
        return finder
    folds = Folds(data, in_strips=True)
    weights = fit_sides(data, folds, turned=False)
    finder = replace(finder, upright_sides=fit_share(data, folds, weights, trial.found, turned=False))
    if options.oriented and (finder.shape.is_long or has_outlines):
        weights = fit_sides(data, folds, turned=True)
        finder = replace(finder, turned_sides=fit_share(data, folds, weights, trial.found, turned=True))
    return finder


def _examples(data: TrainingSet, templates: Templates | None) -> tuple[np.ndarray, np.ndarray]:
    """Crops of the copies and the background that the templates selected, or else of the objects."""

    def pictures(rois: Rois) -> np.ndarray:
        chosen = rois[np.unique(np.linspace(0, len(rois) - 1, min(len(rois), _EXAMPLES_KEPT)).astype(int))]
        return data.look(chosen, lambda seen: np.moveaxis(untoned(seen.planes), 1, -1).astype(np.uint8))

    objects = Rois(data.objects.crop, data.objects.poses, np.arange(len(data.objects)))
    selected = objects if templates is None else templates.selected
    return pictures(selected[selected.owner >= 0]), pictures(selected[selected.owner < 0])
