import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from equisvm import HOG

IMAGES = np.random.default_rng(0).random((4, 16, 16))


@pytest.mark.parametrize("degrees", [0, 45, 90, 135])
def test_a_ramp_fills_the_bin_of_its_direction(degrees):
    y, x = np.mgrid[:24, :24]
    ramp = x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))
    middle = HOG(polarity=0).transform(ramp[None]).reshape(3, 3, 8)[1, 1]
    np.testing.assert_allclose(middle / middle.max(), np.eye(8)[degrees * 8 // 180], atol=2e-3)


def test_rows_have_unit_length_whatever_the_brightness_and_contrast():
    features = HOG(cell=4).transform(IMAGES)
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(HOG(cell=4).transform(200 * IMAGES + 30), features, atol=1e-4)


def test_a_quarter_turn_permutes_cells_and_bins():
    cells = HOG(cell=4, polarity=0).transform(IMAGES).reshape(4, 4, 4, 8)
    turned = HOG(cell=4, polarity=0).transform(np.rot90(IMAGES, axes=(1, 2))).reshape(4, 4, 4, 8)
    np.testing.assert_allclose(turned, np.roll(np.rot90(cells, axes=(1, 2)), 4, axis=3), atol=1e-4)


def test_only_polarity_tells_an_image_from_its_negative():
    plain, negative = (HOG().transform(images).reshape(4, 4, 2, 8) for images in (IMAGES, -IMAGES))
    np.testing.assert_allclose(negative, plain * [[1], [-1]], atol=1e-4)


def test_a_blank_image_gives_zeros():
    assert not HOG().transform(np.full((1, 8, 8), 7, np.uint8)).any()


def test_flat_rows_grey_channels_and_pandas_output_agree():
    expected = HOG().transform(IMAGES)
    table = make_pipeline(HOG(image_shape=(16, 16))).set_output(transform="pandas")
    np.testing.assert_array_equal(table.fit_transform(IMAGES.reshape(4, -1)), expected)
    np.testing.assert_array_equal(HOG().transform(np.stack([IMAGES] * 3, axis=-1)), expected)


@pytest.mark.parametrize(
    ("hog", "X", "cause"),
    [
        (HOG(), IMAGES[0], "image_shape"),
        (HOG(cell=20), IMAGES, "smaller than cell"),
        (HOG(cell=0), IMAGES, "cell"),
        (HOG(), IMAGES * np.nan, "NaN"),
        (HOG().fit(IMAGES), IMAGES[:, :8], "fitted on"),
    ],
)
def test_a_slip_is_named(hog, X, cause):
    with pytest.raises(ValueError, match=cause):
        hog.transform(X)
