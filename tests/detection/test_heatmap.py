"""The second route, on drawn objects that have no fixed outline. There are no weights, so HOG stands in."""

import cv2
import numpy as np
import pytest
from commands import rows_of, run
from PIL import Image
from scipy.spatial import KDTree
from scipy.special import huber

from equisvm import Detector, boxes
from equisvm.detection import config
from equisvm.detection.evaluation.metrics import Comparison, Metrics
from equisvm.detection.heatmap import head

pytestmark = [pytest.mark.usefixtures("quick_heatmap"), pytest.mark.filterwarnings("ignore::UserWarning")]


def bushes(seed, radii=(9, 15), grid=4, stretch=1.0):
    """Ragged green clumps on mottled soil, and the box of each."""
    rng, pitch = np.random.default_rng(seed), int(3.2 * radii[1] * stretch**0.5)
    side = grid * pitch
    pixels = cv2.GaussianBlur(rng.normal(0, 60, (side, side, 1)), (0, 0), 3)[..., None] + [140, 115, 90]
    xyxy = []
    for place in np.ndindex(grid, grid):
        radius = np.exp(rng.uniform(*np.log(radii))) * rng.uniform(0.8, 1.1, 11)
        ring = radius * np.exp(2j * np.pi * np.arange(11) / 11)
        ring = (ring.real * stretch**0.5 + 1j * ring.imag / stretch**0.5) * np.exp(2j * np.pi * rng.random())
        outline = np.column_stack([ring.real, ring.imag]) + (place + rng.uniform(0.4, 0.6, 2)) * pitch
        cv2.fillPoly(pixels, [np.rint(outline - 0.5).astype(np.int32)], rng.normal([50, 110, 50], 8).tolist())
        xyxy.append(boxes.enclosing(outline))
    return (pixels + rng.normal(0, 6, pixels.shape)).clip(0, 255).astype(np.uint8), np.array(xyxy)


def middles(xyxy):
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def f1_of(found, xyxy):
    return Metrics([Comparison(found.xyxy, found.scores, xyxy, np.empty((0, 4)))], 0.5).f1


def fitted(scenes, **keywords):
    return Detector(**keywords).fit(*zip(*scenes, strict=True))


def test_the_heatmap_counts_in_paler_and_darker_light_and_by_tiles(monkeypatch):
    with pytest.warns(UserWarning, match="without its pretrained network"):
        detector = fitted([bushes(0), bushes(1)], method="heatmap")
    assert detector.describe()["estimates"]["object"] == {"f1": pytest.approx(1, abs=0.1), "usable": True}
    pixels, xyxy = bushes(2, grid=6)
    for light in (pixels, pixels * 0.6, pixels * 0.7 + 60):
        assert f1_of(detector.detect(light.astype(np.uint8)), xyxy) > 0.94
    monkeypatch.setattr(config, "TILE", 100)
    monkeypatch.setattr(config.Centres, "BLOCK", 128)
    assert f1_of(detector.detect(pixels), xyxy) > 0.94


def test_a_wide_spread_of_sizes_calls_for_the_heatmap_and_is_found():
    detector = fitted([bushes(seed, (4, 44)) for seed in range(2)])
    facts = detector.describe()["classes"]["object"]
    assert (facts["training"]["objects"], facts["stages"]) == (32, "scan, pose, verifier, heatmap")
    assert "templates" in facts["training"]["reason"]
    pixels, xyxy = bushes(5, (4, 44), grid=5)
    assert f1_of(detector.detect(pixels), xyxy) > 0.85


def test_good_templates_are_left_alone_with_their_kernel(demo):
    finder = demo.model.finder_of("car")
    assert finder.heatmap is None
    assert finder.cascade.verifier.kernel is not None


def test_the_heatmap_gives_angles_when_asked():
    detector = fitted([bushes(seed, stretch=3) for seed in range(2)], method="heatmap", oriented=True)
    pixels, xyxy = bushes(2, stretch=3)
    found = detector.detect(pixels)
    assert f1_of(found, xyxy) > 0.9
    is_wide = np.ptp(found.xyxy[:, ::2], axis=1) > 1.3 * np.ptp(found.xyxy[:, 1::2], axis=1)
    assert is_wide.any()
    assert (np.abs((found.oriented[is_wide, 4] + 90) % 180 - 90) < 40).all()


def test_clicks_need_no_size_and_come_back_as_clicks(tmp_path):
    rows = ["image,x,y,label"]
    for seed in range(3):
        pixels, xyxy = bushes(seed)
        Image.fromarray(pixels).save(tmp_path / f"{seed}.png")
        rows += [f"{seed}.png,{x},{y},bush" for x, y in middles(xyxy) if seed < 2]
    (tmp_path / "clicks.csv").write_text("\n".join(rows))
    said = run("train", tmp_path / "clicks.csv", "-o", tmp_path / "model", "--method", "heatmap").stderr
    assert "are taken to be" in said
    run("detect", tmp_path / "model", tmp_path / "2.png", "-o", tmp_path / "found.csv", "--points")
    found = np.array(
        [
            [float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax")]
            for row in rows_of(tmp_path / "found.csv")
        ]
    )
    np.testing.assert_array_equal(found[:, :2], found[:, 2:])
    distances, nearest = KDTree(middles(xyxy)).query(found[:, :2])
    assert sorted(nearest) == list(range(16))
    assert distances.max() < 5


def test_a_poor_model_says_so_again_when_it_detects():
    rng = np.random.default_rng(0)
    noise = rng.integers(256, size=(2, 200, 200), dtype=np.uint8)
    corners = rng.uniform(10, 160, (2, 8, 2))
    detector = Detector(method="template").fit(noise, np.concatenate([corners, corners + 25], axis=2))
    assert detector.describe()["estimates"]["object"]["usable"] is False
    with pytest.warns(UserWarning, match="the model is poor"):
        detector.detect(noise[0])


def test_a_head_learns_what_only_its_neighbours_show():
    rng = np.random.default_rng(0)
    cells = rng.choice(np.array([112, 144], np.uint8), (8, 24, 24, 4))
    wanted = np.roll(cells[..., 0], -2, axis=2) > np.roll(cells[..., 1], 4, axis=1)
    targets, trust = np.zeros((2, wanted.size, head.OUTPUTS), np.float32)
    targets[:, head.HEAT], trust[:, head.HEAT] = wanted.ravel(), 1
    inner = np.pad(np.ones((16, 16), bool), head.RIM)
    lessons, places = head.Lessons(cells, targets, trust), np.flatnonzero(np.tile(inner, (7, 1)))
    learned = head.fit_head(head.random_head(4, rng), lessons, places, 200, 0.0, rng)
    unseen = cells[7]
    heat = learned.at(unseen, learned.maps_of(unseen), np.flatnonzero(inner))[:, head.HEAT]
    assert np.mean((heat > 0) == wanted[7][inner]) > 0.95


def test_a_head_detects_in_integers_what_it_learned_in_floats():
    rng, settings = np.random.default_rng(0), config.HeadSettings
    cells = rng.normal(128, 16, (16, 16, 12)).astype(np.uint8)
    places = rng.choice(np.flatnonzero(np.pad(np.ones((8, 8), bool), head.RIM)), settings.BATCH)
    own = head.random_head(12, rng)
    own.weights[:] += rng.normal(0, 0.05, len(own.weights))
    network = head.Backpropagation(own, head.Lessons(cells[None], None, None))
    wanted = network.forward(places, np.ones((len(places), 12), np.float32))[-1]
    errors = own.at(cells, own.maps_of(cells), places) - wanted
    assert np.sqrt(np.mean(errors**2)) < 0.05 * wanted.std(axis=0).mean()


def test_the_gradient_of_a_head_is_that_of_finite_differences():
    rng, settings = np.random.default_rng(0), config.HeadSettings
    cells = rng.integers(98, 158, (2, 16, 16, 5), np.uint8)
    targets, trust = rng.random((2, 2 * 16 * 16, head.OUTPUTS))
    batch = rng.choice(np.flatnonzero(np.pad(np.ones((8, 8), bool), head.RIM)), settings.BATCH)
    gains, shares = rng.integers(2, size=(len(batch), 5)) * 2.0, rng.random(len(batch))
    weights = head.random_head(5, rng).weights + rng.normal(0, 0.05, head.Head.size(5, settings.MAPS))
    network = head.Backpropagation(head.Head(weights, 5, settings.MAPS), head.Lessons(cells, targets, trust))
    network.backward(batch, gains, shares)

    def loss():
        outputs = network.forward(batch, gains)[-1]
        losses = huber(settings.HUBER, outputs - targets[batch]) / settings.HUBER
        losses[:, 0] = np.logaddexp(0, outputs[:, 0]) - targets[batch, 0] * outputs[:, 0]
        return shares @ (trust[batch] * losses).sum(axis=1)

    ends = np.cumsum([0, *map(np.prod, head.Head.shapes(5, settings.MAPS))])
    for index in rng.integers(ends[:-1], ends[1:], (4, len(ends) - 1)).ravel():
        sides = []
        for step in (1e-7, -2e-7):
            weights[index] += step
            sides.append(loss())
        weights[index] += 1e-7
        assert network.gradient[index] == pytest.approx((sides[0] - sides[1]) / 2e-7, rel=1e-3, abs=1e-4)
