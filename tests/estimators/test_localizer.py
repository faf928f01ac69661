import cv2
import numpy as np
import pytest
from glyph_scenes import AIRCRAFT, BAR, BLOB, ZED
from quadratic_program import least_objective

from equisvm import EquisvmError, EquivariantLocalizer, boxes
from equisvm import transforms as T
from equisvm.detection.training.scan_problem import joint_features
from equisvm.estimators import localizer
from equisvm.estimators._training import train


def scenes(glyph, count, degrees, seed, side=96, length=32):
    """One glyph among blobs and lines."""
    rng, images, found = np.random.default_rng(seed), [], []
    for _ in range(count):
        image = np.full((side, side), 80, np.uint8)
        for _ in range(side // 24):
            cv2.line(image, *rng.integers(side, size=(2, 2)).tolist(), int(rng.integers(120, 220)), 2)
            blob = BLOB * rng.uniform(10, 25) + rng.uniform(0, side, 2)
            cv2.fillPoly(image, [blob.astype(np.int32)], int(rng.integers(120, 220)))
        points = glyph @ [1, 1j] * length * np.exp(1j * np.radians(rng.uniform(0, degrees)))
        outline = np.column_stack([points.real, points.imag]) + rng.uniform(length / 2, side - length / 2, 2)
        cv2.fillPoly(image, [np.rint((outline - 0.5) * 16).astype(np.int32)], 230, cv2.LINE_AA, 4)
        images.append(image + rng.normal(0, 6, image.shape))
        found.append(boxes.enclosing(outline))
    return np.array(images), np.array(found)


@pytest.mark.parametrize("glyph", [AIRCRAFT, BAR, ZED])
def test_from_level_objects_it_finds_them_at_any_angle(glyph):
    train, test = scenes(glyph, 15, 0, seed=0), scenes(glyph, 60, 360, seed=1)
    turned = EquivariantLocalizer(T.rotations(steps=24), random_state=0).fit(*train).score(*test)
    assert turned >= 0.9
    assert turned > EquivariantLocalizer(random_state=0).fit(*train).score(*test)


@pytest.mark.parametrize("kernel", ["linear", "slot"])
def test_its_objective_is_that_of_the_quadratic_program(kernel, monkeypatch):
    """Every window of every piece of ground is written out."""
    problems = []
    monkeypatch.setattr(localizer, "train", lambda *given: problems.append(given[1]) or train(*given))
    images, true = scenes(BAR, 2, 0, seed=2, side=40, length=26)
    model = EquivariantLocalizer(T.mirrors(), kernel=kernel, n_slots=2, tol=1e-4).fit(images, true)
    (problem,) = problems
    right = problem._objects
    examples = [[[(1, row)] for row in right.rows[right.owner == owner]] for owner in range(2)]
    weights = list(problem.example_weights[:2])
    for ground in problem._grounds:
        y, x = np.nonzero(ground.is_wrong)
        rows = joint_features(problem._ties, ground.level.cells_at(y, x), ground.level.slots[y, x])
        pieces = y // 7 * 100 + x // 7
        examples += [[[(1, -row) for row in rows[pieces == piece]]] for piece in np.unique(pieces)]
        weights += [ground.weight] * len(np.unique(pieces))
    assert model.objective_ == pytest.approx(least_objective(examples, 30, example_weights=weights), rel=1e-3)
    assert model.gap_is_exact_ and set(model.selected_[:, 1]) <= {0, 1}


def test_a_continuous_range_of_turns_is_sampled():
    model = EquivariantLocalizer(T.rotations(), random_state=0).fit(*scenes(ZED, 6, 0, seed=0))
    assert model.score(*scenes(ZED, 20, 360, seed=1)) >= 0.85
    assert not model.gap_is_exact_


def test_images_and_objects_may_differ_in_size():
    parts = [scenes(ZED, 6, 0, seed, side, length) for seed, side, length in ((0, 80, 28), (1, 120, 44))]
    model = EquivariantLocalizer(random_state=0).fit(
        [*parts[0][0], *parts[1][0]], np.vstack([own[1] for own in parts])
    )
    assert min(model.score(*scenes(ZED, 10, 0, 5, 100, length)) for length in (28, 44)) >= 0.8


def test_a_box_in_another_convention_is_refused():
    images, true = scenes(BAR, 2, 0, seed=0)
    with pytest.raises(EquisvmError, match="xmin, ymin, xmax, ymax"):
        EquivariantLocalizer().fit(images, true / 96)
