import numpy as np
import pytest
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from equisvm.features.nystroem import GaussianLandmarks, PolynomialLandmarks


def mapped(landmarks, rows):
    whitening = landmarks.prune()
    return landmarks.similarities(landmarks.summarise(rows)) @ whitening


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 1e-3)])
def test_the_gaussian_map_is_exact_on_its_landmarks_even_if_they_repeat(dtype, tolerance):
    points = np.tile(np.random.default_rng(0).normal(100, 1, (30, 4)), (2, 1)).astype(dtype)
    features = mapped(GaussianLandmarks(points, 0.3, flatten=False), points)
    assert features.shape == (60, 30)
    np.testing.assert_allclose(
        features @ features.T, rbf_kernel(points.astype(float), gamma=0.3), atol=tolerance
    )


def test_the_polynomial_map_is_exact_everywhere_once_the_landmarks_span_it():
    points, others = np.random.default_rng(0).normal(size=(2, 40, 3))
    features = mapped(PolynomialLandmarks(points, 0.5, 2, 1.0), others)
    assert features.shape == (40, 10)
    np.testing.assert_allclose(
        features @ features.T, polynomial_kernel(others, degree=2, gamma=0.5), atol=1e-8
    )


def test_flattened_landmarks_give_short_summaries_and_never_overstate_the_kernel():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 5)) @ rng.normal(size=(5, 500)) + 0.1 * rng.normal(size=(600, 500))
    landmarks = GaussianLandmarks(points[:500], 1e-4, flatten=True)
    features = mapped(landmarks, points[500:])
    shortfall = rbf_kernel(points[500:], gamma=1e-4) - features @ features.T
    assert landmarks.summarise(points).shape[1] < 200
    assert np.linalg.eigvalsh(shortfall).min() > -1e-6
    assert np.abs(shortfall).mean() < 1e-3


def test_overflow_is_named():
    with pytest.raises(ValueError, match="overflow"):
        PolynomialLandmarks(np.full((2, 2), 1e10, np.float32), 1.0, 3, 1.0).prune()
