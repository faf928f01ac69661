import hashlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants, try_to_load_from_cache
from safetensors.numpy import save, save_file
from scipy import ndimage, signal

from equisvm import EquivariantSVC
from equisvm.errors import EquisvmError
from equisvm.features import backbone as weights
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


@pytest.fixture
def hub(tensors, tmp_path, monkeypatch):
    """A stand-in on this machine. It sends `content`, and is then silent if `stalls`."""
    state = SimpleNamespace(content=save(tensors), stalls=False, requests=[], over=threading.Event())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append((self.path, dict(self.headers)))
            if state.content is not None:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(state.content)
            if state.stalls:
                state.over.wait()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(weights, "SHA256", hashlib.sha256(state.content).hexdigest())
        monkeypatch.setattr(weights, "SILENT_SECONDS", 1)
        monkeypatch.setattr(weights, "_from_hub", weights._from_hub.__wrapped__)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
        yield state
        state.over.set()
        server.shutdown()


def test_the_weights_are_downloaded_once_by_their_commit_into_the_hubs_cache(hub, backbone, tmp_path):
    assert load_backbone("ResNet18").digest == load_backbone("resnet18").digest == backbone.digest
    ((path, headers),) = hub.requests
    assert f"/resolve/{weights.COMMIT}/" in path and "hf_secret" not in str(headers)
    cached = try_to_load_from_cache(weights.REPOSITORY, weights.FILE_NAME, tmp_path, weights.COMMIT)
    assert load_backbone(cached).digest == backbone.digest


def test_other_weights_from_the_hub_are_neither_used_nor_kept(hub, tmp_path):
    hub.content = hub.content[:-4] + bytes(4)
    with pytest.raises(EquisvmError, match="not the expected file"):
        load_backbone("resnet18")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sent", [None, b"a beginning"])
def test_a_host_that_falls_silent_is_given_up(hub, sent):
    hub.content, hub.stalls = sent, True
    with pytest.raises(EquisvmError, match=r"no answer for 1 s\). Connect to the internet once"):
        load_backbone("resnet18")
    assert len(hub.requests) == 1


def test_onnx_runtime_is_told_not_to_report_home_before_it_loads(tmp_path):
    (tmp_path / "onnxruntime.py").write_text(
        "import os; raise SystemExit(os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    code = "from equisvm.features.resnet import inference_session; inference_session('', [], {})"
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "0"}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True)
    assert done.stderr.strip() == b"1"


def test_the_learners_take_the_network_by_name_in_any_range_of_values(backbone, monkeypatch):
    monkeypatch.setattr("equisvm.features.pretrained.load_backbone", lambda name: backbone)
    y = np.arange(16) % 2
    X = np.random.default_rng(0).random((16, 20, 20))
    X[y == 1, 6:14] = 1
    models = [EquivariantSVC(features="resnet18").fit(scale * X[:8], y[:8]) for scale in (1, 4000)]
    assert models[0].score(X, y) == 1
    assert models[1].decision_function(4000 * X) == pytest.approx(models[0].decision_function(X), abs=0.02)
