from concurrent.futures import ThreadPoolExecutor

import huggingface_hub as hub
import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy import ndimage, signal

from equisvm import EquivariantSVC
from equisvm.errors import EquisvmError
from equisvm.features.backbone import load_backbone
from equisvm.features.resnet import ResNet, tensor_shapes

LAYERS = ("layer1", "layer2", "layer3")


@pytest.fixture(scope="module")
def tensors():
    rng = np.random.default_rng(0)
    made = {}
    for name, shape in tensor_shapes().items():
        if len(shape) == 4:
            made[name] = rng.normal(scale=np.prod(shape[1:]) ** -0.5, size=shape)
        elif name.endswith(("weight", "running_var")):
            made[name] = rng.uniform(0.5, 1.5, shape)
        else:
            made[name] = rng.normal(scale=0.3, size=shape)
    return {name: tensor.astype(np.float32) for name, tensor in made.items()}


@pytest.fixture(scope="module")
def backbone(tensors):
    return ResNet(tensors)


def reference_layer(tensors, maps, convolution, norm, stride):
    kernels = tensors[f"{convolution}.weight"].astype(float)
    margin = kernels.shape[-1] // 2
    padded = np.pad(maps, [(0, 0), (margin, margin), (margin, margin)])
    result = np.concatenate([signal.correlate(padded, kernel, "valid") for kernel in kernels])
    gain, shift, mean, variance = (
        tensors[f"{norm}.{part}"][:, None, None] for part in ("weight", "bias", "running_mean", "running_var")
    )
    return (result[:, ::stride, ::stride] - mean) / np.sqrt(variance + 1e-5) * gain + shift


def reference(tensors, patch):
    maps = ((patch.transpose(1, 2, 0) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(
        2, 0, 1
    )
    maps = reference_layer(tensors, maps, "conv1", "bn1", 2).clip(0)
    maps = ndimage.maximum_filter(maps, (1, 3, 3), mode="constant")[:, ::2, ::2]
    for stage in LAYERS:
        for block in (f"{stage}.0", f"{stage}.1"):
            stride = 2 if block in ("layer2.0", "layer3.0") else 1
            inner = reference_layer(tensors, maps, f"{block}.conv1", f"{block}.bn1", stride).clip(0)
            if stride == 2:
                maps = reference_layer(tensors, maps, f"{block}.downsample.0", f"{block}.downsample.1", 2)
            maps = (maps + reference_layer(tensors, inner, f"{block}.conv2", f"{block}.bn2", 1)).clip(0)
        yield maps


def patches(*shape):
    return np.random.default_rng(1).integers(256, size=shape, dtype=np.uint8)


@pytest.mark.parametrize("shape", [(3, 16, 40), (1, 37, 19)])
def test_features_equal_a_plain_forward_pass(tensors, backbone, shape):
    batch = patches(2, *shape)
    for ours, expected in zip(backbone.features(batch, LAYERS), reference(tensors, batch[1]), strict=True):
        assert ours.dtype == np.float32
        np.testing.assert_allclose(ours[1], expected, atol=1e-4 * expected.max())


def test_a_patch_has_the_same_features_in_any_batch_and_thread(backbone):
    batch = patches(11, 3, 64, 96)
    (together,) = backbone.features(batch, ["layer2"])
    with ThreadPoolExecutor(3) as pool:
        apart = list(pool.map(lambda patch: backbone.features(patch[None], ["layer2"])[0][0], batch))
    assert together.shape == (11, 128, 8, 12)
    np.testing.assert_allclose(apart, together, atol=1e-4 * together.max())
    assert backbone.features(batch[:0])[1].shape == (0, 128, 8, 12)


def test_the_digest_names_the_weights_and_not_the_file(tensors, backbone, tmp_path):
    save_file({**tensors, "fc.bias": np.zeros(3, np.float32)}, tmp_path / "model.safetensors")
    assert load_backbone(str(tmp_path)).digest == backbone.digest
    assert load_backbone(str(tmp_path / "model.safetensors")) is load_backbone(str(tmp_path))
    save_file({**tensors, "bn1.bias": tensors["bn1.bias"] + 1}, tmp_path / "model.safetensors")
    assert load_backbone(str(tmp_path)).digest != backbone.digest


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layer2.1.conv2.weight": None}, "no tensor layer2.1.conv2.weight"),
        ({"conv1.weight": np.zeros((64, 3, 3, 3), np.float32)}, "conv1.weight has shape"),
        ({"bn1.bias": np.full(64, np.nan, np.float32)}, "impossible values"),
        ({"layer1.2.conv1.weight": np.zeros(1, np.float32)}, "deeper network"),
    ],
)
def test_other_weights_are_refused(tensors, tmp_path, change, message):
    changed = {name: tensor for name, tensor in {**tensors, **change}.items() if tensor is not None}
    save_file(changed, tmp_path / "other.safetensors")
    with pytest.raises(EquisvmError, match=f"not a ResNet-18: .*{message}"):
        load_backbone(str(tmp_path))


def test_missing_and_damaged_files_are_named(tmp_path):
    with pytest.raises(EquisvmError, match="no such folder"):
        load_backbone(str(tmp_path / "resnet50"))
    with pytest.raises(EquisvmError, match=r"has no model\.safetensors"):
        load_backbone(str(tmp_path))
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(EquisvmError, match="not a whole safetensors file"):
        load_backbone(str(tmp_path))


def test_offline_only_a_cached_copy_loads(tensors, backbone, tmp_path, monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(hub, "hf_hub_download", offline)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: None)
    with pytest.raises(EquisvmError, match="Connect to the internet once, or download"):
        load_backbone("resnet18")
    save_file(tensors, tmp_path / "cached")
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: str(tmp_path / "cached"))
    assert load_backbone("ResNet18").digest == backbone.digest


def test_the_learners_take_the_network_by_name_in_any_range_of_values(backbone, monkeypatch):
    monkeypatch.setattr("equisvm.features.pretrained.load_backbone", lambda name: backbone)
    y = np.arange(16) % 2
    X = np.random.default_rng(0).random((16, 20, 20))
    X[y == 1, 6:14] = 1
    models = [EquivariantSVC(features="resnet18").fit(scale * X[:8], y[:8]) for scale in (1, 4000)]
    assert models[0].score(X, y) == 1
    assert models[1].decision_function(4000 * X) == pytest.approx(models[0].decision_function(X), abs=0.02)
