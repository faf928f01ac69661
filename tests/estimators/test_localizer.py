import cv2
import numpy as np
import pytest
from glyph_scenes import AIRCRAFT, BAR, BLOB, ZED
from quadratic_program import least_objective

from equisvm import EquisvmError, EquivariantLocalizer, boxes
from equisvm import transforms as T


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
def test_its_objective_is_that_of_the_quadratic_program(kernel):
    images, true = scenes(BAR, 2, 0, seed=2, side=32, length=24)
    model = EquivariantLocalizer(T.mirrors(), kernel=kernel, n_slots=2, C=2, tol=1e-4).fit(images, true)
    examples = []
    for image, box in zip(images, true, strict=True):
        examples.append([])
        for pixels, own in ((image, box), (image[:, ::-1], [32 - box[2], box[1], 32 - box[0], box[3]])):
            scene = model._scene(np.ascontiguousarray(pixels, np.float32)[..., None])
            right = scene.nearest(np.array(own), 24)
            joint = model._problem.joint_feature([scene] * (len(scene.windows) + 1), [right, *scene.windows])
            losses = boxes.overlap(right, scene.windows) < 0.5
            examples[-1].append(list(zip(losses, joint[0] - joint[1:], strict=True)))
    assert model.objective_ == pytest.approx(least_objective(examples, 2), rel=1e-3)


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
