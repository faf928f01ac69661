"""The choice of levels and routes, with a held-out search whose misses are known."""

import numpy as np
import pytest

from equisvm import boxes
from equisvm.detection.data.crops import Crop
from equisvm.detection.data.examples import Label
from equisvm.detection.data.training_set import TrainingSet
from equisvm.detection.finder import Finder
from equisvm.detection.heatmap.centres import Heatmap
from equisvm.detection.options import Options
from equisvm.detection.stages.calibrate import Calibration, HeldOut
from equisvm.detection.stages.suppress import Detected
from equisvm.detection.training import routes, verdict

CORNERS = 30.0 * np.array(list(np.ndindex(10, 10))) + 5
OBJECTS = np.hstack([CORNERS, CORNERS + 20])
LEVELS = np.array([20.0, 32.0])


def labelled(count=100, **options):
    pixels = np.random.default_rng(0).integers(256, size=(300, 300, 1), dtype=np.uint8)
    return TrainingSet.of([Crop("plot", pixels, list(map(Label, OBJECTS[:count])))], Options(**options), 1)


def finding(count):
    return [Detected(OBJECTS[:count], boxes.as_oriented(OBJECTS[:count]), np.linspace(0.6, 0.3, count))]


def chosen(monkeypatch, data, found_by_finest):
    """The heatmap finds so many objects, by the size of its finest level. The templates find half."""

    def search(heatmap, *_):
        return finding(found_by_finest[round(heatmap.sizes[0])]), None

    def trial(found, **route):
        finder = Finder(("object",), data.shape, data.symmetry, False, Calibration(), **route)
        return routes.Trial(finder, data, found, can_hold_out=True)

    monkeypatch.setattr(routes, "held_out_detections", search)
    heatmap = Heatmap(None, data.symmetry, LEVELS, [], False, 24.0)
    alone = trial(search(heatmap)[0], heatmap=heatmap)
    return routes.best_routes(alone, trial(finding(len(data.objects) // 2), cascade="templates"), None).finder


@pytest.mark.parametrize(
    ("found_by_finest", "finest"),
    [
        ({17: 81, 20: 80, 24: 76, 32: 60}, 20),
        ({17: 95, 20: 80, 24: 70, 32: 60}, 17),
        ({17: 70, 20: 80, 24: 90, 32: 60}, 24),
        ({17: 80, 20: 80, 24: 80, 32: 85}, 32),
    ],
    ids=["a slight gain", "finer pays", "coarser pays", "the finest level does harm"],
)
def test_the_levels_change_where_held_out_objects_show_that_it_pays(found_by_finest, finest, monkeypatch):
    finder = chosen(monkeypatch, labelled(), found_by_finest)
    assert round(finder.heatmap.sizes[0]) == finest
    assert finder.cascade == "templates"


@pytest.mark.parametrize(
    "keywords", [{"count": 20}, {"partly_labelled": True}, {"scale_range": (0.5, 2)}], ids=str
)
def test_the_levels_stay_where_held_out_objects_cannot_judge(keywords, monkeypatch):
    finder = chosen(monkeypatch, labelled(**keywords), {17: 20, 20: 11, 24: 20, 32: 20})
    np.testing.assert_array_equal(finder.heatmap.sizes, LEVELS)


@pytest.mark.parametrize(
    ("method", "found", "wanted"),
    [("auto", 50, True), ("auto", 40, False), ("template", 5, True), ("both", 100, False)],
)
def test_the_kernel_is_trained_only_if_the_templates_may_stand_alone(method, found, wanted):
    """An F1 of 0.67 may be mended to the 0.75 that they need, and one of 0.57 may not."""
    data = labelled(method=method)
    assert verdict.templates_may_suffice(data, HeldOut.of(data, finding(found))) == wanted
