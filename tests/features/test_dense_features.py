import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from equisvm.actions.patches import sample_patches
from equisvm.convolution.plane import slot_scores
from equisvm.features import codes
from equisvm.features.hog import cell_histograms, neighbourhood_energy
from equisvm.features.slots import window_slots


def plain_hog(planes, cell, bins, signed):
    padded = np.pad(planes, [(0, 0), (1, 1), (1, 1)], mode="edge")
    gradients = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2] + 1j * (padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1])
    strongest = np.take_along_axis(gradients, np.abs(gradients).argmax(axis=0)[None], 0)[0]
    position = np.angle(strongest) / (2 * np.pi if signed else np.pi) * bins
    distance = np.abs((position[..., None] - np.arange(bins) + bins / 2) % bins - bins / 2)
    votes = np.abs(strongest)[..., None] * np.maximum(1 - distance, 0)

    def shares(pixels):
        centres = (np.arange(pixels // cell) + 0.5) * cell + pixels % cell / 2
        return np.maximum(1 - np.abs(np.arange(pixels) + 0.5 - centres[:, None]) / cell, 0) / cell

    return np.einsum("ry,cx,yxk->rck", shares(planes.shape[1]), shares(planes.shape[2]), votes)


@pytest.mark.parametrize(
    ("shape", "cell", "bins", "signed"),
    [
        ((3, 24, 40), 4, 12, False),
        ((1, 27, 22), 5, 9, False),
        ((3, 9, 2100), 4, 16, True),
        ((1, 4, 4), 4, 8, True),
        ((2, 13, 17), 4, 2, False),
        ((2, 13, 17), 4, 17, False),
        ((1, 23, 33), 7, 36, True),
        ((1, 70, 150), 64, 9, False),
    ],
)
def test_hog_is_its_definition(shape, cell, bins, signed):
    planes = np.random.default_rng(0).random(shape).astype(np.float32)
    expected = plain_hog(planes, cell, bins, signed)
    np.testing.assert_allclose(cell_histograms(planes[None], cell, bins, signed)[0], expected, atol=2e-3)


def test_an_images_hog_does_not_depend_on_its_neighbours_in_a_batch():
    planes = np.random.default_rng(0).random((3, 2, 13, 19), np.float32)
    planes[[0, 2]] = np.nan
    histograms = cell_histograms(planes, 4, 12)
    alone = cell_histograms(planes[1:2], 4, 12)
    np.testing.assert_array_equal(histograms[1], alone[0])
    np.testing.assert_array_equal(neighbourhood_energy(histograms)[1], neighbourhood_energy(alone)[0])


def test_a_quarter_turn_permutes_hog():
    planes = np.random.default_rng(0).random((2, 3, 26, 33))
    expected = np.roll(np.rot90(cell_histograms(planes, 4, 12), axes=(1, 2)), 6, axis=3)
    np.testing.assert_allclose(cell_histograms(np.rot90(planes, axes=(2, 3)), 4, 12), expected, atol=1e-5)


def test_the_energy_is_a_mean_over_nine_cells():
    histograms = np.random.default_rng(0).random((2, 5, 7, 6), np.float32)
    expected = np.sqrt(ndimage.uniform_filter((histograms**2).sum(axis=3), (1, 3, 3), mode="nearest"))
    np.testing.assert_allclose(neighbourhood_energy(histograms)[..., 0], expected, rtol=1e-5)


@pytest.mark.parametrize("slot", range(8))
def test_stripes_hash_to_the_slot_of_their_gradient(slot):
    y, x = np.mgrid[:48, :48]
    angle = np.radians((slot + 0.5) * 22.5)
    stripes = np.sin(0.5 * (x * np.cos(angle) + y * np.sin(angle)))
    assert (window_slots(cell_histograms(stripes[None, None], 4, 12), (9, 9), 8) == slot).all()


def test_each_window_is_scored_by_its_slots_template():
    rng = np.random.default_rng(0)
    cells, templates = rng.random((13, 17, 7), np.float32), rng.normal(size=(3, 4, 5, 7))
    slots = rng.integers(3, size=(10, 13))
    expected = (sliding_window_view(cells, (4, 5, 7))[:, :, 0] * templates[slots]).sum(axis=(2, 3, 4))
    np.testing.assert_allclose(slot_scores(cells, slots, templates), expected, atol=1e-4)


def test_codes_ignore_brightness_and_the_sign_of_contrast():
    rng = np.random.default_rng(0)
    images = rng.normal(0, 30, (20, 16, 24)).astype(np.float32)
    filters = codes.learn_words(images, np.arange(codes.SIDE**2)[None], 8, rng)
    encoded = codes.encode(images, filters)
    assert encoded.shape == (20, 3, 5, 8)
    assert encoded.std() > 0.1
    np.testing.assert_allclose(codes.encode(50 - images, filters), encoded, atol=1e-3)


@pytest.mark.parametrize("shape", [(30, 40, 3), (30, 40, 1), (25, 20, 5), (1, 9, 3), (9, 1, 1)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_patches_agree_with_scipy_inside_and_past_the_border(shape, dtype):
    rng = np.random.default_rng(0)
    image = rng.integers(256, size=shape).astype(dtype)
    poses = np.concatenate([rng.normal(0, 0.7, (12, 3, 2)), rng.uniform(0, 30, (12, 3, 1))], axis=2)
    v, u = np.mgrid[:8, :12] - np.array([3.5, 5.5])[:, None, None]
    x, y = np.einsum("nik,kvu->invu", poses[:, :2], [u, v, np.ones_like(u)]) - 0.5
    planes = np.moveaxis(image, 2, 0).astype(float)
    expected = [ndimage.map_coordinates(plane, [y, x], order=1, mode="nearest") for plane in planes]
    np.testing.assert_allclose(sample_patches(image, poses, (8, 12)), np.stack(expected, axis=1), atol=1e-2)
