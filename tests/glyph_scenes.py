"""Small grey scenes of polygons on noise, whose shapes and poses a test chooses."""

import cv2
import numpy as np

from equisvm import boxes
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.examples import Label
from equisvm.detection.evaluation.metrics import Comparison, Metrics
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.options import Options
from equisvm.detection.progress import silent
from equisvm.detection.training.finder import FinderTrainer
from equisvm.features.backbone import load_backbone

_HALF_PLANE = [(0.5, 0), (0.38, 0.07), (0.12, 0.07), (-0.12, 0.5), (-0.22, 0.5), (-0.12, 0.07), (-0.5, 0.2)]
AIRCRAFT = np.array(_HALF_PLANE + [(x, -y) for x, y in _HALF_PLANE[:0:-1]])
BAR = np.array([(-0.5, -0.2), (0.5, -0.2), (0.5, 0.2), (-0.5, 0.2)])
ZED = np.array([(-5, -4), (-3, -4), (-3, -1), (5, -1), (5, 4), (3, 4), (3, 1), (-5, 1)]) / 10
TREE = np.array([(0, -5), (4, 2), (1, 2), (1, 5), (-1, 5), (-1, 2), (-4, 2)]) / 10
BLOB = np.array([(-3, -3), (2, -4), (4, 0), (1, 3), (-3, 2)]) / 10


def glyph_scene(seed, glyph, degrees=(0, 360), length=36, others=BLOB, grid=(3, 4), labels="upright"):
    """The glyph in every second square of a grid, and `others` between. Also gives the glyphs' angles."""
    rng, pitch = np.random.default_rng(seed), 2 * length
    canvas = np.full((grid[0] * pitch, grid[1] * pitch), 90, np.uint8)
    marks, angles = [], []
    for row, column in np.ndindex(grid):
        is_object, angle = (row + column) % 2 == 0, rng.uniform(*degrees)
        centre = (complex(column, row) + complex(*rng.uniform(0.4, 0.6, 2))) * pitch
        points = (glyph if is_object else others) @ [1, 1j] * length * rng.uniform(0.95, 1.05)
        points = points * np.exp(1j * np.radians(angle)) + centre
        outline = np.column_stack([points.real, points.imag])
        shade = int(rng.uniform(170, 230))
        cv2.fillPoly(canvas, [np.rint((outline - 0.5) * 16).astype(np.int32)], shade, cv2.LINE_AA, 4)
        if is_object:
            marks.append(Label(boxes.enclosing(outline), polygon=outline if labels == "polygons" else None))
            angles.append(angle)
    pixels = (canvas + rng.normal(0, 5, canvas.shape)).clip(0, 255).astype(np.uint8)
    return Crop(f"scene {seed}", pixels[..., None], marks), np.array(angles)


def glyph_scenes(seeds, *arguments, **keywords):
    return [glyph_scene(seed, *arguments, **keywords)[0] for seed in seeds]


def train(scenes, method="template", **choices):
    options = Options(method=method, **choices)
    trainer = FinderTrainer(1, lambda: options.backbone and load_backbone(options.backbone).compact)
    trainer.update(("object",), scenes, options)
    return trainer.finish(silent)


def judge(model, scenes):
    found = [model.detect(Pyramid(scene.pixels, scene.valid), 0) for scene in scenes]
    objects = [np.reshape([label.xyxy for label in scene.labels], (-1, 4)) for scene in scenes]
    comparisons = zip(found, objects, scenes, strict=True)
    return Metrics(
        [Comparison(each.xyxy, each.scores, xyxy, scene.ignored) for each, xyxy, scene in comparisons], 0.5
    )
