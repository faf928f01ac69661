"""Training the templates on the ground that is labelled, and trying them on held-out objects."""

from dataclasses import dataclass, replace

import numpy as np

from equisvm.detection.config import Forgotten, Hog, Scan
from equisvm.detection.data.training_set import Rois, TrainingSet
from equisvm.detection.descriptors.hog import HogDescriptor, learn_words
from equisvm.detection.descriptors.network import NetworkDescriptor
from equisvm.detection.geometry.pyramid import Patches
from equisvm.detection.progress import Progress
from equisvm.detection.stages.calibrate import HeldOut
from equisvm.detection.stages.cascade import Cascade
from equisvm.detection.stages.suppress import Detected, Scored, as_points, suppress
from equisvm.detection.training import copies, forgotten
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
    can_hold_out: bool
    copies: int
    selected: Rois
    gap: float
    screened: list[Scored] | None

    def beside_heatmap(self) -> "Templates":
        """As a second opinion they do less.

        Clicks mark no pose, so the verifier then adds nothing to them.
        """
        cascade, data = replace(self.cascade, floor=Scan.POOLED_FLOOR), self.data
        if not (data.has_points_only and cascade.later and self.screened) or data.options.backbone:
            return replace(self, cascade=cascade)
        cascade = replace(cascade, later=replace(cascade.later, verifier=None))
        return replace(self, cascade=cascade, found=_one_an_object(data, self.screened))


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
    for remaining in reversed(range(passes)):
        second = (
            NetworkDescriptor(data.shape, data.symmetry, backbone) if backbone and not remaining else None
        )
        fitted = (
            training.scan_alone(data, progress)
            if options.scan_only
            else training.all_stages(data, progress, second)
        )
        found = _one_an_object(data, fitted.held_out)
        if remaining:
            data = forgotten.excuse(data, HeldOut.of(data, found))
    n_copies, selected = int((fitted.samples.owner >= 0).sum()), fitted.samples.rois[fitted.solution.selected]
    return Templates(
        fitted.cascade,
        data,
        found,
        folds.can_hold_out,
        n_copies,
        selected,
        float(fitted.solution.gap),
        fitted.screened,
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
