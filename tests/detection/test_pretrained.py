"""The real pretrained network, on objects that only their texture tells apart."""

import cv2
import numpy as np
import pytest

from equisvm import Detector, boxes
from equisvm.detection.descriptors.encoder import Encoder
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.training.trainer import Trainer

pytestmark = [pytest.mark.usefixtures("quick_heatmap"), pytest.mark.filterwarnings("ignore::UserWarning")]


def patches_of_texture(seed):
    """Discs of stripes and of dots, as bright and as rough as the ground around them."""
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:256, :320]
    pixels = cv2.GaussianBlur(rng.normal(size=x.shape), (0, 0), 1.2)
    pixels /= pixels.std()
    labels, xyxy = rng.permutation(["stripes", "dots"] * 10).tolist(), []
    for (row, column), name in zip(np.ndindex(4, 5), labels, strict=True):
        middle, radius = (rng.uniform(0.4, 0.6, 2) + np.array([column, row])) * 64, rng.uniform(15, 19)
        turned = (x + 0.5 - middle[0] + 1j * (y + 0.5 - middle[1])) * np.exp(2j * np.pi * rng.random())
        along, across = np.sin(np.array([turned.real, turned.imag]) * 0.8 + rng.uniform(0, 7, (2, 1, 1)))
        pattern = 2**0.5 * along if name == "stripes" else along + across
        pixels = np.where(abs(turned) < radius, 0.85 * pattern + 0.5 * pixels, pixels)
        xyxy.append([*middle - radius, *middle + radius])
    return (120 + 30 * pixels).clip(0, 255).astype(np.uint8), np.array(xyxy), labels


def test_it_finds_and_classifies_textures_and_is_saved(pretrained, monkeypatch, tmp_path):
    monkeypatch.setattr(Trainer, "_load_network", lambda _: pretrained.compact)
    Detector(method="heatmap").fit(*zip(*map(patches_of_texture, range(2)), strict=True)).save(
        tmp_path / "model"
    )
    detector = Detector.load(tmp_path / "model")
    assert not detector.describe()["warnings"]
    pixels, xyxy, labels = patches_of_texture(9)
    found = detector.detect(pixels)
    overlaps = boxes.overlap(xyxy[:, None], found.xyxy)
    assert abs(len(found) - 20) <= 1
    assert ((overlaps.max(axis=1) > 0.5) & (found.labels[overlaps.argmax(axis=1)] == labels)).sum() >= 19


def test_its_features_in_eight_bits_are_those_in_floats(pretrained):
    frame = np.array([[[1, 0, 160], [0, 1, 128], [0, 0, 1.0]]])
    seen, new = (Pyramid(patches_of_texture(seed)[0][..., None]).patches(frame, (64, 80)) for seed in (0, 1))
    rounded = Encoder.fit(pretrained, seen)
    stages = (each.stages(new) for each in (rounded, Encoder(pretrained, rounded.levels)))
    for ours, exact in zip(*stages, strict=True):
        assert np.corrcoef(ours.ravel() ** 2, exact.ravel() ** 2)[0, 1] > 0.97
