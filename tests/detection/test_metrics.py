import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from equisvm.detection.evaluation.metrics import Comparison, Metrics
from equisvm.detection.geometry.matching import boxes_for_points

NO_BOXES = np.empty((0, 4))


def random_boxes(random, count, smallest=10, largest=40):
    corner = random.integers(0, 120, (count, 2))
    return np.hstack([corner, corner + random.integers(smallest, largest, (count, 2))]).astype(float)


def random_trial(random):
    """Crowded, with duplicates and with ties in both overlap and score."""
    objects = random_boxes(random, random.integers(0, 25))
    near = np.repeat(objects, random.integers(0, 3, len(objects)), axis=0)
    found = np.vstack([near + random.integers(-4, 5, near.shape), random_boxes(random, 8)])
    scores = np.sort(random.integers(0, 30, len(found)))[::-1] / 30
    return Comparison(random.permutation(found), scores, objects, random_boxes(random, 2, 20, 70))


def coco_of(annotations, n_images):
    coco = COCO()
    for number, annotation in enumerate(annotations, start=1):
        left, top, right, bottom = annotation.pop("xyxy")
        size = [right - left, bottom - top]
        annotation.update(id=number, category_id=1, bbox=[left, top, *size], area=size[0] * size[1])
    images = [{"id": index} for index in range(n_images)]
    coco.dataset = {"images": images, "categories": [{"id": 1}], "annotations": annotations}
    coco.createIndex()
    return coco


def pycocotools_ap(comparisons):
    truth, found = [], []
    for index, comparison in enumerate(comparisons):
        truth += [{"image_id": index, "xyxy": box, "iscrowd": 0} for box in comparison.objects]
        truth += [{"image_id": index, "xyxy": box, "iscrowd": 1} for box in comparison.ignored]
        for box, score in zip(comparison.found, comparison.scores, strict=True):
            found.append({"image_id": index, "xyxy": box, "score": score})
    judge = COCOeval(coco_of(truth, len(comparisons)), coco_of(found, len(comparisons)), "bbox")
    judge.params.maxDets = [10_000]
    judge.evaluate()
    judge.accumulate()
    return judge.eval["precision"][0, :, 0, 0, 0].mean()


@pytest.mark.parametrize("seed", range(20))
def test_ap_agrees_with_pycocotools(seed):
    random = np.random.default_rng(seed)
    comparisons = [random_trial(random) for _ in range(4)]
    assert Metrics(comparisons, 0.5).ap == pytest.approx(pycocotools_ap(comparisons), abs=1e-9)


def square(left):
    return [left, 0, left + 10, 10]


def test_figures_and_mistakes_of_a_worked_example():
    first = Comparison(
        found=np.array([square(0), square(1), square(100), square(200), square(20)], dtype=float),
        scores=np.array([0.9, 0.8, 0.7, 0.6, 0.2]),
        objects=np.array([square(0), square(20)], dtype=float),
        ignored=np.array([square(100)], dtype=float),
    )
    second = Comparison(NO_BOXES, np.empty(0), np.array([square(40), square(60)], dtype=float), NO_BOXES)
    metrics = Metrics([first, second], threshold=0.5)
    assert (metrics.precision, metrics.recall, metrics.f1) == pytest.approx((1 / 3, 1 / 4, 2 / 7))
    assert metrics.counted_by_image.tolist() == [3, 0]
    assert metrics.count_error == 1.5
    assert metrics.false_detections().xyxy.tolist() == [square(1), square(200)]
    misses = metrics.misses()
    assert misses.xyxy.tolist() == [square(40), square(60), square(20)]
    assert misses.image.tolist() == [1, 1, 0]
    assert misses.scores.tolist() == [0, 0, 0.2]


def test_figures_without_meaning_are_none():
    nothing_there = Metrics([Comparison(np.array([square(0)]), np.ones(1), NO_BOXES, NO_BOXES)], 0.5)
    assert (nothing_there.ap, nothing_there.recall, nothing_there.precision) == (None, None, 0)
    nothing_found = Metrics([Comparison(NO_BOXES, np.empty(0), np.array([square(0)]), NO_BOXES)], 0.5)
    assert (nothing_found.ap, nothing_found.recall, nothing_found.precision) == (0, 0, None)


def test_a_point_is_found_by_the_best_detection_within_half_a_length():
    found = np.array([[0, 0, 40, 10], [2, 0, 42, 10], [0, 50, 40, 90]], dtype=float)
    points = np.array([[21, 5], [20, 80]], dtype=float)
    assert boxes_for_points(points, found, side=10).tolist() == [[0, 0, 40, 10], [15, 75, 25, 85]]
