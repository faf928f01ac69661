"""Frozen features from the early layers of a pretrained ResNet-18, with no deep-learning framework."""

from equisvm.features.backbone.resnet import STAGES, Backbone
from equisvm.features.backbone.weights import NAME, load_backbone

__all__ = ["NAME", "STAGES", "Backbone", "load_backbone"]
