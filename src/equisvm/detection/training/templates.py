"""Training the templates on the ground that is labelled, and trying them on held-out objects."""

from dataclasses import dataclass, replace

import numpy as np

from equisvm._threads import map_in_threads
from equisvm.detection.config import Forgotten, Hog, Scan
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.descriptors.hog import HogDescriptor, learn_words
from equisvm.detection.descriptors.network import NetworkDescriptor
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.geometry.shape import spaced
from equisvm.detection.progress import Progress
from equisvm.detection.stages.calibrate import HeldOut
from equisvm.detection.stages.cascade import Cascade, LaterStages
from equisvm.detection.stages.suppress import Detected, Scored, as_points, suppress
from equisvm.detection.training import copies, forgotten, verdict
from equisvm.detection.training.cascade import CascadeTraining
from equisvm.detection.training.folds import Folds
from equisvm.detection.training.unlabelled import LabelLayout
from equisvm.features.resnet import ResNet


@dataclass(frozen=True)
class Templates:
    cascade: Cascade
    data: TrainingSet
    """What they learned from, which may ignore more than they were given."""
    found: list[Detected]
    """In each crop, by models that held each place out."""
    copies: int
    selected: Rois
    gap: float
    folds: Folds
    light: list[LaterStages] | None

    def beside_heatmap(self) -> "Templates":
        """As a second opinion they do less, and add nearly as much."""
        cascade, data, shape = replace(self.cascade, floor=Scan.POOLED_FLOOR), self.data, self.data.shape
        if self.light is None:
            return replace(self, cascade=cascade)
        lengths = spaced(shape.smallest, shape.largest, Scan.POOLED_STEP) * shape.elongation
        cascade, *by_fold = (replace(cascade, later=later, lengths=lengths) for later in self.light)

        def held_out(crop: int) -> Scored:
            parts = []
            for fold in self.folds.present_in(crop):
                found = by_fold[fold].candidates(data.pyramids[crop])
                parts.append(found[self.folds.at(crop, found.poses[:, :2]) == fold])
            return Scored.joined(parts)

        candidates = list(map_in_threads(held_out, range(len(data.pyramids)), data.n_jobs))
        return replace(self, cascade=cascade, found=_one_an_object(data, candidates))


def train_templates(data: TrainingSet, backbone: ResNet | None, progress: Progress) -> Templates:
    """If ground far from the labels looks full of objects, templates that never saw it decide."""
    templates = _train(data, backbone, progress)
    if data.options.fully_labelled:
        return templates
    layout = LabelLayout(data)

    def finds_far_objects(tried: Templates) -> bool:
        return bool(len(layout.far_objects(HeldOut.of(data, tried.found))))

    # The scan alone takes too many look-alikes for objects to be believed.
    options = replace(data.options, scan_only=False)
    if not finds_far_objects(templates) or (
        data.options.scan_only
        and not finds_far_objects(_train(replace(data, options=options), None, progress))
    ):
        return templates
    near = replace(layout.among_labels(), options=replace(options, partly_labelled=False))
    known = layout.without_unlabelled(HeldOut.of(data, _train(near, None, progress).found))
    return templates if known is None else _train(known, backbone, progress)


def _train(data: TrainingSet, backbone: ResNet | None, progress: Progress) -> Templates:
    folds, options = Folds(data), data.options
    training = CascadeTraining(data, _hog(data), folds)
    passes = Forgotten.PASSES if options.partly_labelled else 1

    def is_worth_kernel(candidates: list[Scored]) -> bool:
        return verdict.templates_may_suffice(data, HeldOut.of(data, _one_an_object(data, candidates)))

    for remaining in reversed(range(passes)):
        second = (
            NetworkDescriptor(data.shape, data.symmetry, backbone) if backbone and not remaining else None
        )
        fitted = (
            training.scan_alone(data, progress)
            if options.scan_only
            else training.all_stages(data, progress, second, is_worth_kernel)
        )
        found = _one_an_object(data, fitted.held_out)
        if remaining:
            data = forgotten.excuse(data, HeldOut.of(data, found))
    n_copies, selected = int((fitted.samples.owner >= 0).sum()), fitted.samples.rois[fitted.solution.selected]
    return Templates(
        fitted.cascade,
        data,
        found,
        n_copies,
        selected,
        float(fitted.solution.gap),
        folds,
        fitted.light,
    )


def _one_an_object(data: TrainingSet, candidates: list[Scored]) -> list[Detected]:
    found = [suppress(*each, data.shape) for each in zip(data.pyramids, candidates, strict=True)]
    return [as_points(each, data.shape) for each in found] if data.has_points_only else found


def _hog(data: TrainingSet) -> HogDescriptor:
    words: np.ndarray | None = None
    if not data.options.scan_only:
        greys = data.look(copies.draw(data, Hog.WORD_COPIES), Patches.grey)
        words = learn_words(greys, data.symmetry, data.random("k-means"))
    return HogDescriptor(data.shape, data.symmetry, data.channels, words)
