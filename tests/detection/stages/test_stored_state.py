import json
import shutil

import numpy as np
import pytest
from glyph_scenes import AIRCRAFT, glyph_scenes, judge, train
from safetensors.numpy import save_file

from equisvm import Detector, EquisvmError
from equisvm.detection import config
from equisvm.detection.config import Scan
from equisvm.detection.geometry.pyramid import Pyramid
from equisvm.detection.migration import migrate
from equisvm.detection.stored_state import flatten, restore
from equisvm.features.resnet import tensor_shapes

TRAINING, TEST = glyph_scenes([0], AIRCRAFT), glyph_scenes([10, 11], AIRCRAFT)


def save_random_backbone(folder, seed):
    rng, tensors = np.random.default_rng(seed), {}
    for name, shape in tensor_shapes().items():
        if len(shape) == 4:
            tensors[name] = rng.normal(scale=np.prod(shape[1:]) ** -0.5, size=shape).astype(np.float32)
        else:
            tensors[name] = np.full(shape, name.endswith(("weight", "running_var")), np.float32)
    save_file(tensors, folder / "model.safetensors")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """With a backbone and too few labels to judge, so that it has every part."""
    folder = tmp_path_factory.mktemp("backbone")
    save_random_backbone(folder, seed=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(config.ViewSettings, "COUNT", 20)
        patch.setattr(config.HeadSettings, "STEPS", 100)
        return train(TRAINING, "auto", backbone=str(folder), oriented=True).finder


def test_a_restored_model_finds_the_same(model):
    facts, arrays = flatten(model)
    restored = restore(json.loads(json.dumps(facts)), arrays, 1, model.network)
    own, again = (each.detect(Pyramid(TEST[0].pixels), 0) for each in (model, restored))
    np.testing.assert_allclose(again.scores, own.scores, atol=1e-5)
    np.testing.assert_allclose(again.oriented, own.oriented, atol=1e-3)
    assert judge(restored, TEST).f1 > 0.9


def test_only_templates_that_prove_good_examine_fewer_peaks(model):
    proven = train(glyph_scenes(range(3), AIRCRAFT)).finder
    facts, arrays = flatten(proven)
    assert restore(json.loads(json.dumps(facts)), arrays, 1, None).cascade.density == Scan.SPARING
    assert model.cascade.density == Scan.DENSITY


def test_an_image_without_candidates_does_not_trouble_the_backbone(model):
    assert len(model.detect(Pyramid(np.full((3, 3, 1), 90, np.uint8)), 0.5).scores) == 0


def test_an_array_of_the_wrong_size_is_refused(model):
    facts, arrays = flatten(model)
    for name in (name for name in arrays if not name.startswith("selected")):
        with pytest.raises(ValueError, match="does not fit"):
            restore(facts, arrays | {name: arrays[name][..., :-1]}, 1, model.network)


def test_other_weights_than_those_of_training_are_refused(model, tmp_path):
    """A file of format 1 names its weights and does not hold them."""
    save_random_backbone(tmp_path, seed=1)
    stages = flatten(model)[0] | {"backbone": {"source": str(tmp_path), "digest": model.network.digest}}
    description = {"options": {}, "classes": [{"name": "object", "stages": stages, "training": {}}]}
    with pytest.raises(EquisvmError, match="now holds other weights"):
        migrate(description, {}, 1)


def test_a_saved_model_needs_no_weights_but_its_own(tmp_path, quick_heatmap):
    (tmp_path / "weights").mkdir()
    save_random_backbone(tmp_path / "weights", seed=0)
    xyxy = [label.xyxy for label in TRAINING[0].labels]
    detector = Detector(backbone=tmp_path / "weights").fit([TRAINING[0].pixels], [xyxy])
    detector.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "weights")
    assert detector.describe()["classes"]["object"]["stages"] == "scan, pose, verifier, heatmap"
    found, again = (each.detect(TEST[0].pixels) for each in (detector, Detector.load(tmp_path / "model")))
    assert len(found) == 6
    np.testing.assert_allclose(again.scores, found.scores, atol=1e-5)
