"""Frozen features from the early layers of a pretrained ResNet-18, with no deep-learning framework."""

from equisvm.features.backbone.resnet import Backbone
from equisvm.features.backbone.weights import load_backbone

__all__ = ["Backbone", "load_backbone"]
