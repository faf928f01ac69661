"""Laws of the sampling and of the interval, against simulation."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import stats
from scipy.spatial import KDTree

from equisvm.counting import sampling
from equisvm.counting.comparison import Comparison
from equisvm.counting.design import Design
from equisvm.counting.estimator import correct
from equisvm.counting.frame import Frame
from equisvm.counting.odd_places import find_odd_places
from equisvm.counting.study import Study
from equisvm.counting.survey import Found, Image, Survey
from equisvm.io.group_table import Member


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


def objects_at(centres, image=0, label=0):
    image, label = (np.broadcast_to(each, len(centres)) for each in (image, label))
    return Found(image, label, np.full(len(centres), 0.9), np.hstack([centres - 5, centres + 5]))


def survey_of(found, side, images=1, classes=("nest",), path=Path("a.png")):
    searched = np.array([(k, 0, 0, 0, side, side) for k in range(images)])
    own = (Image(path, path.name, side, side),) * images
    return Survey(own, classes, 0.5, (), ((),), searched, found, np.zeros(len(found), int))


def planned(survey, objects, step=100):
    """The design, and the true counts (classes, plots)."""
    frame = Frame(survey, np.full((len(survey.images), 2), step))
    true = np.zeros((len(survey.classes), len(frame)))
    np.add.at(true, (objects.label, frame.plots_at(objects, 0)), 1)
    return Design.of(frame), true


def share_that_holds(design, true, done, within=None):
    holds = []
    for seed in range(150):
        drawn = design.with_more(30, seed)
        if total := correct(drawn, 0, np.where(np.arange(30) < done, true[drawn.drawn], np.nan), within):
            holds.append(total.interval().low <= true[within].sum() <= total.interval().high)
    assert len(holds) > 75
    return np.mean(holds)


def test_a_part_of_the_survey_holds_after_stopping_early():
    design, true = design_and_truth(lambda image, rng: rng.random(2000) < 0.3)
    assert share_that_holds(design, true, 18, design.image < 4) >= 0.92


@pytest.mark.parametrize("done", [8, 30])
def test_the_interval_holds_where_the_detector_saturates(done):
    rng = np.random.default_rng(0)
    colonies = rng.normal(rng.uniform(300, 1700, (4, 1, 2)), 60, (4, 700, 2)).reshape(-1, 2)
    centres = np.vstack([colonies, rng.uniform(0, 2000, (1200, 2))])
    crowding = KDTree(centres).query_ball_point(centres, 20, return_length=True) / 6
    found = objects_at(centres[rng.random(len(centres)) < (1 + crowding**2) ** -0.5])
    design, (true,) = planned(survey_of(found, 2000), objects_at(centres))
    assert share_that_holds(design, true, done) >= 0.92


def test_the_look_of_the_image_finds_a_missed_flock(tmp_path):
    rng = np.random.default_rng(0)
    alone = rng.uniform(0, 1500, (500, 2))
    centres = np.vstack([alone, rng.normal((450, 950), 20, (150, 2))])
    pixels = rng.normal(100, 5, (1500, 1500)).astype(np.uint8)
    for x, y in centres.astype(int).tolist():
        cv2.circle(pixels, (x, y), 3, 160, cv2.FILLED)
    cv2.imwrite(str(tmp_path / "a.png"), pixels)
    blind = survey_of(objects_at(alone), 1500, path=tmp_path / "a.png")
    shares = []
    for survey in (blind, replace(blind, odd_places=find_odd_places(blind))):
        design, (true,) = planned(survey, objects_at(centres))
        shares.append(share_that_holds(design, true, 30))
    assert shares[0] < 0.7 and shares[1] >= 0.92


def study_of(objects, found, groups, replicates):
    """Each image is a replicate."""
    images, names = groups * replicates, tuple(map(str, range(groups)))
    members = {(image, 0): Member(names[image // replicates], str(image)) for image in range(images)}
    survey = replace(survey_of(found, 400, images, ("common", "rare")), groups=names, members=members)
    return survey, *planned(survey, objects)


def test_plots_are_shared_among_the_groups_and_reach_a_rare_class():
    rng = np.random.default_rng(0)
    image = np.r_[rng.integers(6, size=1500), rng.integers(6, 12, size=150), 0, 1, 7]
    objects = objects_at(rng.uniform(0, 400, (len(image), 2)), image, (np.arange(len(image)) >= 1650) * 1)
    _, design, true = study_of(objects, objects, 2, 6)
    draws = [design.with_more(40, seed).drawn for seed in range(50)]
    assert {(design.image[drawn] < 6).sum() for drawn in draws} <= {19, 20, 21}
    by_chance = 3 * 40 / len(design.weights)
    assert np.mean([true[1, drawn].sum() for drawn in draws]) > 1.5 * by_chance


@pytest.mark.parametrize("groups", [2, 4])
def test_groups_of_one_population_seldom_seem_to_differ(groups):
    """Replicates differ far more than their objects' number explains, and the detector fails in one group."""
    rng, claims = np.random.default_rng(0), []
    for seed in range(120):
        image = np.repeat(np.arange(5 * groups), 150)
        label = (rng.random(len(image)) < rng.beta(4, 8, 5 * groups)[image]) * 1
        objects = objects_at(rng.uniform(0, 400, (len(image), 2)), image, label)
        found = objects[rng.random(len(image)) < np.where((image < 5) & (label == 1), 0.2, 0.9)]
        survey, design, true = study_of(objects, found, groups, 5)
        drawn = design.with_more(20 * groups, seed)
        differences = Comparison(Study(survey, drawn, true[:, drawn.drawn])).differences()
        claims.append(any(not own.low <= 0 <= own.high for own in differences if own.of == "share"))
    assert np.mean(claims) <= 0.075


def test_a_detector_that_misses_at_random_is_not_said_to_differ():
    rng, warned = np.random.default_rng(0), []
    for _ in range(150):
        objects = objects_at(rng.uniform(0, 400, (80, 2)), rng.integers(4, size=80))
        survey, design, true = study_of(objects, objects[rng.random(80) < 0.8], 2, 2)
        drawn = design.with_more(10_000, 0)
        warned.append(bool(Comparison(Study(survey, drawn, true[:, drawn.drawn])).unequal_errors()))
    assert np.mean(warned) <= 0.1


def test_with_every_plot_checked_a_difference_of_densities_is_welchs():
    rng = np.random.default_rng(0)
    counts = np.array([50, 62, 71, 45, 90, 130, 84, 101])
    image = np.repeat(np.arange(8), counts)
    objects = objects_at(rng.uniform(0, 400, (len(image), 2)), image)
    survey, design, true = study_of(objects, objects[::2], 2, 4)
    drawn = design.with_more(10_000, 0)
    differences = Comparison(Study(survey, drawn, true[:, drawn.drawn])).differences()
    (own,) = [each for each in differences if (each.label, each.of) == ("common", "density")]
    welch = stats.ttest_ind(counts[4:] / 0.16, counts[:4] / 0.16, equal_var=False).confidence_interval()
    assert (own.low, own.high) == pytest.approx(welch)
