import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from equisvm.diagnostics import nuisance_test
from equisvm.errors import EquisvmError


def design(scenes, values, repeats):
    scene, value, _ = np.indices((scenes, values, repeats)).reshape(3, -1)
    return value, scene


def test_a_half_turn_of_sixes_and_nines_is_one_bit_that_the_marginal_misses():
    turned, scene = design(20, 2, 3)
    report = nuisance_test(np.where((scene + turned) % 2, "9", "6"), 180 * turned, scene)
    assert (report.bits, report.marginal_bits, report.p_value, report.scenes) == (1, 0, 0.001, 20)


def test_a_small_shift_is_a_nuisance_even_where_it_goes_with_the_label():
    shift, scene = design(20, 3, 2)
    report = nuisance_test(scene % 2, np.c_[shift + 3 * (scene % 2), shift], scene)
    assert (report.bits, report.marginal_bits, report.p_value) == (0, 1, 1)


def test_the_estimate_agrees_with_scikit_learn():
    y, n, e = np.random.default_rng(0).integers([[3], [4], [5]], size=(3, 200))
    expected = sum(
        np.mean(e == scene) * mutual_info_score(y[e == scene], n[e == scene]) for scene in range(5)
    )
    report = nuisance_test(y, n, e, permutations=9)
    assert report.bits == pytest.approx(expected / np.log(2))
    assert report.marginal_bits == pytest.approx(mutual_info_score(y, n) / np.log(2))


def test_p_values_are_uniform_when_scene_drives_both_label_and_factor():
    rng, scene = np.random.default_rng(0), np.repeat(np.arange(12), 8)
    p_values = [
        nuisance_test(
            *(rng.random((2, 96)) < 0.2 + scene / 20), scene, permutations=39, random_state=rng
        ).p_value
        for _ in range(200)
    ]
    assert np.mean(np.array(p_values) <= 0.05) < 0.09
    assert 0.44 < np.mean(p_values) < 0.6


def test_an_effect_that_scenes_share_needs_no_repeats():
    turned, scene = design(20, 2, 1)
    assert nuisance_test(turned, turned, scene).p_value == 0.001


def test_a_design_that_cannot_tell_says_so():
    turned, scene = design(20, 2, 1)
    with pytest.warns(UserWarning, match="several times at each value"):
        assert nuisance_test((scene + turned) % 2, turned, scene).bits == 1


def test_a_continuous_factor_is_binned():
    angle, scene = np.random.default_rng(0).uniform(0, 180, 200), np.arange(200) % 10
    assert nuisance_test((angle > 90) ^ (scene % 2 == 0), angle, scene, bins=4).p_value == 0.001


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([6, 9, 9], [0, 180, 180], ["a", "b", "b"]), "No scene has two values"),
        (([6, 9], [0, 180], [0]), "of one length"),
        (([6, 9], [0, np.nan], [0, 0]), "no missing values"),
        (([6, None], [0, 1], [0, 0]), "no missing values"),
        (([], [], []), "got none"),
    ],
)
def test_unusable_observations_are_refused(arguments, message):
    with pytest.raises(EquisvmError, match=message):
        nuisance_test(*arguments)
