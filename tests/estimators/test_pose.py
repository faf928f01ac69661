import numpy as np
import pytest
from drawn_shapes import arrows

from equisvm import PoseRegressor
from equisvm import transforms as T


def turn_between(first, second, period):
    return np.abs((first - second + period / 2) % period - period / 2)


@pytest.fixture(scope="module")
def model():
    return PoseRegressor(period_degrees=360, random_state=0).fit(*arrows(10, seed=0, degrees=(0, 0)))


def test_level_arrows_teach_every_pose(model):
    crops, poses = arrows(20, seed=1)
    predicted = model.predict(crops)
    assert np.quantile(turn_between(predicted[:, 2], poses[:, 2], 360), 0.9) < 5
    assert np.quantile(np.hypot(*(predicted - poses)[:, :2].T), 0.9) < 1.5
    assert np.quantile(np.abs(predicted[:, 3] / poses[:, 3] - 1), 0.9) < 0.12
    assert model.score(crops, poses) > 0.8


def test_the_pose_turns_with_the_crop(model):
    crops, _ = arrows(5, seed=2)
    cx, cy, degrees, length = model.predict(crops).T
    turned = model.predict(np.rot90(crops, -1, axes=(1, 2)))
    np.testing.assert_allclose(turned[:, [0, 1, 3]], np.column_stack([48 - cy, cx, length]), atol=0.05)
    assert turn_between(turned[:, 2], degrees + 90, 360).max() < 0.1


def test_crops_may_differ_in_size_colour_and_brightness(model):
    crops, poses = arrows(2, seed=3)
    wider = np.pad(crops[0], ((0, 0), (5, 5)))
    predicted = model.predict([wider, 50 + crops[1][..., None] * [0.1, 0.5, 0]])
    np.testing.assert_allclose(predicted[:, :2], poses[:, :2] + np.array([[5, 0], [0, 0]]), atol=1.5)


@pytest.mark.parametrize("transforms", [None, T.mirrors()])
def test_by_default_angles_are_modulo_a_half_turn(transforms):
    crops, poses = arrows(10, seed=1)
    predicted = PoseRegressor(transforms, random_state=0).fit(*arrows(10, seed=0)).predict(crops)
    assert ((predicted[:, 2] >= 0) & (predicted[:, 2] < 180)).all()
    assert np.median(turn_between(predicted[:, 2], poses[:, 2], 180)) < 3


@pytest.mark.parametrize("pose", [[0.5, 0.5, 30, 0.4], [100, 24, 0, 20], [24, 24, 0, -20]])
def test_a_pose_that_is_not_in_pixels_of_the_crop_is_refused(pose):
    with pytest.raises(ValueError, match="in pixels"):
        PoseRegressor().fit(arrows(1, seed=0)[0], [pose])
