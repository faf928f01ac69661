import numpy as np
import pytest
from shapely import Polygon

from equisvm import boxes
from equisvm.detection.geometry.overlaps import rotated_overlaps, suppress


def random_boxes(seed, count):
    rng = np.random.default_rng(seed)
    return rng.uniform([0, 0, 20, 5, 0], [150, 150, 50, 20, 180], (count, 5)), rng.random(count)


def overlaps_by_shapely(oriented):
    shapes = [Polygon(corners) for corners in boxes.corners(oriented)]
    return np.array([[a.intersection(b).area / a.union(b).area for b in shapes] for a in shapes])


@pytest.mark.parametrize("seed", range(3))
def test_overlaps_and_suppression_agree_with_brute_force(seed):
    oriented, scores = random_boxes(seed, 70)
    overlaps, kept = overlaps_by_shapely(oriented), []
    for index in np.argsort(-scores):
        if (overlaps[index, kept] <= 0.2).all():
            kept.append(index)
    first, second = np.indices(overlaps.shape).reshape(2, -1)
    np.testing.assert_allclose(
        rotated_overlaps(oriented[first], oriented[second]), overlaps.ravel(), atol=1e-6
    )
    assert suppress(oriented, scores, 0.2).tolist() == kept
    assert len(kept) < 60
