"""Laws of the sampling and of the interval, against simulation."""

from pathlib import Path

import numpy as np
import pytest

from equisvm.counting import sampling
from equisvm.counting.design import Design
from equisvm.counting.estimator import correct
from equisvm.counting.frame import Frame
from equisvm.counting.survey import Found, Image, Survey


def test_plots_are_drawn_with_their_stated_chances_in_one_round_or_two():
    rng = np.random.default_rng(0)
    weights, none = rng.gamma(1, size=25) + 0.05, np.empty(0, int)
    once, twice = np.zeros(25), np.zeros(25)
    for _ in range(2000):
        first = sampling.draw(weights, np.arange(25), none, 5, rng)
        both = np.r_[first, sampling.draw(weights, np.arange(25), first, 4, rng)]
        assert len(set(both)) == 9
        once[first] += 1 / 2000
        twice[both] += 1 / 2000
    assert once == pytest.approx(sampling.chances(weights, 5), abs=0.04)
    assert twice == pytest.approx(sampling.chances(weights, 9), abs=0.05)


def design_and_truth(kept_of):
    rng = np.random.default_rng(1)
    image, centres = rng.integers(8, size=2000), rng.uniform(0, 500, (2000, 2))
    objects = Found(image, 0 * image, rng.uniform(0.6, 1, 2000), np.hstack([centres - 5, centres + 5]))
    found = objects[kept_of(image, rng)]
    images = tuple(Image(Path(f"{k}.png"), f"{k}.png", 500, 500) for k in range(8))
    searched = np.array([(k, 0, 0, 0, 500, 500) for k in range(8)])
    survey = Survey(images, ("nest",), 0.5, (), ((),), searched, found, np.zeros(len(found), int))
    frame = Frame(survey, np.full((8, 2), 100))
    return Design.of(frame), np.bincount(frame.plots_at(objects, 0), minlength=len(frame)).astype(float)


@pytest.mark.parametrize(
    "kept_of",
    [
        pytest.param(lambda image, rng: rng.random(2000) < 0.95, id="good"),
        pytest.param(lambda image, rng: rng.random(2000) < 0.3, id="poor"),
        pytest.param(lambda image, rng: image > 1, id="fails on two images"),
        pytest.param(lambda image, rng: image < 0, id="blind"),
    ],
)
def test_the_estimate_is_unbiased_and_its_interval_holds(kept_of):
    design, true = design_and_truth(kept_of)
    draws = (design.with_more(30, seed) for seed in range(200))
    totals = [correct(each, 0, true[each.drawn]).interval() for each in draws]
    assert np.mean([each.low <= 2000 <= each.high for each in totals]) >= 0.92
    assert np.mean([each.estimate for each in totals]) == pytest.approx(2000, rel=0.015)


def test_with_every_plot_checked_the_count_is_exact():
    design, true = design_and_truth(lambda image, rng: image > 1)
    design = design.with_more(10_000, 0)
    assert correct(design, 0, true[design.drawn]).interval() == (2000, 2000, 2000)
