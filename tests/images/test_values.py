import json

import numpy as np
import pytest
import tifffile

from equisvm.errors import EquisvmError
from equisvm.images.display import for_display
from equisvm.images.raster import Window, open_raster
from equisvm.images.values import ValueMapping

ANIMAL = np.array([[100, 100, 110, 108]])


def thermal(seed=0, offset=7400, animal=200):
    frame = np.random.default_rng(seed).normal(offset, 4, (400, 500))
    frame[100:108, 100:110] += animal
    return frame.round().astype(np.uint16)


def colour():
    return np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)


def fitted(*images, **options):
    """As a model file would give it back."""
    mapping = ValueMapping.fit([open_raster(image, options.get("bands")) for image in images], **options)
    return ValueMapping.from_dict(json.loads(json.dumps(mapping.to_dict())))


def mapped(mapping, image):
    return mapping.open(image).read()[0].astype(int)


@pytest.fixture(scope="module")
def thermal_model():
    return fitted(thermal(), thermal(1, animal=0), thermal(2, animal=0), boxes=[ANIMAL, [], []])


def test_eight_bits_pass_unchanged():
    np.testing.assert_array_equal(mapped(fitted(colour()), colour() // 4), colour() // 4)


def test_a_rare_object_spans_the_range_without_saturating(thermal_model):
    pixels = mapped(thermal_model, thermal(3))
    assert np.median(pixels) < 30
    assert 220 < np.median(pixels[100:108, 100:110]) < 255


def test_drift_and_hot_pixels_change_nothing(thermal_model):
    drifted = thermal(3, offset=9000)
    drifted[5::40, 5::40], drifted[25::40, 25::40] = 65535, 0
    sound = (drifted > 0) & (drifted < 65535)
    np.testing.assert_allclose(
        mapped(thermal_model, drifted)[sound], mapped(thermal_model, thermal(3))[sound], atol=1
    )


@pytest.mark.parametrize("unit", [1, 0.01, 50])
def test_other_units_give_the_same_picture_and_an_empty_frame_stays_flat(thermal_model, unit):
    usual = mapped(thermal_model, thermal(3))
    np.testing.assert_allclose(mapped(thermal_model, thermal(3) * float(unit) - 60), usual, atol=12)
    assert mapped(thermal_model, thermal(4, animal=0) * float(unit)).std() < 1.1 * usual[200:].std()


def test_a_window_is_mapped_as_in_the_whole(thermal_model):
    view, window = thermal_model.open(thermal(3)), Window(90, 95, 25, 20)
    np.testing.assert_array_equal(view.read(window)[0], view.read()[0][window.slices])


def test_invalid_pixels_take_no_part(thermal_model):
    frame = thermal(3).astype(np.float32)
    frame[200:] = np.nan
    pixels, valid = thermal_model.open(frame).read()
    assert not valid[200:].any()
    np.testing.assert_allclose(pixels[:200], mapped(thermal_model, thermal(3))[:200], atol=3)
    assert pixels[300, 0] == np.median(pixels[:200])
    assert not thermal_model.open(np.full((9, 9), np.nan)).read()[1].any()


def test_a_flat_image_is_no_error():
    flat = np.full((30, 30), 7000, np.uint16)
    assert np.ptp(mapped(fitted(flat), flat)) == 0


def test_grey_in_three_channels_is_grey():
    grey = colour()[..., :1]
    mapping = fitted(grey.repeat(3, axis=2))
    assert mapping.channels == 1
    assert mapping.open(grey.repeat(3, axis=2)).note is None
    np.testing.assert_array_equal(mapped(mapping, grey.repeat(3, axis=2)), grey)


def test_colour_and_grey_adapt_to_each_other_and_say_so():
    grey_model, colour_model = fitted(colour()[..., 0]), fitted(colour(), colour()[..., 0])
    np.testing.assert_allclose(mapped(grey_model, colour())[..., 0], colour() @ [0.299, 0.587, 0.114], atol=1)
    assert "grey" in grey_model.open(colour()).note
    assert mapped(colour_model, colour()[..., 0]).shape == (60, 80, 3)
    assert "colour" in colour_model.open(colour()[..., 0]).note


@pytest.mark.parametrize(
    "deeper", [lambda x: x.astype(np.uint16) * 257, lambda x: x / 255, lambda x: x.astype(int)]
)
def test_a_picture_in_a_deeper_type_is_the_same_to_an_eight_bit_model(deeper):
    np.testing.assert_array_equal(mapped(fitted(colour()), deeper(colour())), colour())


def test_raw_thermal_values_suit_an_eight_bit_model():
    processed = (thermal() - 7370).astype(np.uint8)
    np.testing.assert_allclose(mapped(fitted(processed), thermal()), processed[..., None], atol=2)


def test_bands_that_cannot_be_matched_are_refused():
    five = np.dstack([thermal(seed) for seed in range(5)])
    with pytest.raises(EquisvmError, match=r"3 bands.*5 bands"):
        fitted(five).open(colour())
    with pytest.raises(EquisvmError, match="--bands"):
        fitted(five, colour())


def test_the_model_remembers_its_bands(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", [thermal(1, animal=0), thermal()], photometric="minisblack")
    mapping = fitted(path, bands=[2])
    np.testing.assert_array_equal(mapped(mapping, path), mapped(mapping, thermal()))


def test_a_damaged_mapping_is_refused():
    stored = fitted(colour()).to_dict()
    for damaged in (None, stored | {"channels": 2}, stored | {"profile": {}}):
        with pytest.raises(EquisvmError, match="damaged"):
            ValueMapping.from_dict(damaged)


def test_any_raster_can_be_shown():
    picture = for_display(open_raster(thermal()), size=(250, 200))
    assert picture.shape == (200, 250, 3)
    assert picture[52, 52, 0] > 200 > 50 > picture[0, 0, 0]


def test_a_colour_model_takes_the_bands_that_a_file_calls_rgb(tmp_path):
    bands = np.random.default_rng(0).integers(0, 256, (40, 60, 4), np.uint8)
    mapping = ValueMapping.fit([open_raster(bands[..., :3])])
    layout = {"planarconfig": "contig"}
    tifffile.imwrite(tmp_path / "rgbn.tif", bands, photometric="rgb", extrasamples=["unspecified"], **layout)
    view = mapping.open(tmp_path / "rgbn.tif")
    np.testing.assert_array_equal(view.read()[0], bands[..., :3])
    assert "only red, green and blue" in view.note

    tifffile.imwrite(tmp_path / "unnamed.tif", bands, photometric="minisblack", **layout)
    with pytest.raises(EquisvmError, match="has 4 bands"):
        mapping.open(tmp_path / "unnamed.tif")
