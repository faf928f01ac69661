import json
import os
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import pytest

_HUB = ("HF_HUB_OFFLINE", "HF_HUB_CACHE")
# Parallel workers inherit the changed settings, so the first ones are kept for them.
os.environ.setdefault(
    "HUB_AS_STARTED", json.dumps({key: os.environ[key] for key in _HUB if key in os.environ})
)
# No test may depend on the network, or on weights that this machine happens to have, unless it asks to.
_EMPTY = tempfile.TemporaryDirectory()
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": _EMPTY.name}
# The page keeps its address, and the work on read-only folders, among the user's own files.
_USERS_OWN = tempfile.TemporaryDirectory()
os.environ |= dict.fromkeys(("XDG_STATE_HOME", "XDG_DATA_HOME"), _USERS_OWN.name)


@pytest.fixture
def quick_heatmap(monkeypatch):
    """Drawn objects need a fraction of the usual training."""
    from equisvm.detection import config

    monkeypatch.setattr(config.ViewSettings, "COUNT", 40)
    monkeypatch.setattr(config.HeadSettings, "STEPS", 120)
    monkeypatch.setattr(config.SideSettings, "COPIES", 1000)


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """The real network, from the cache or the hub. The test is skipped where it cannot be had."""
    from safetensors.numpy import load_file

    from equisvm.features.resnet import ResNet

    path = tmp_path_factory.mktemp("pretrained") / "model.safetensors"
    script = (
        "import sys, safetensors.numpy, equisvm.features.backbone as backbone;"
        "safetensors.numpy.save_file(backbone.load_backbone(backbone.NAME).tensors, sys.argv[1])"
    )
    env = {key: value for key, value in os.environ.items() if key not in _HUB}
    env |= json.loads(env["HUB_AS_STARTED"])
    if subprocess.run([sys.executable, "-c", script, path], env=env, capture_output=True).returncode:
        pytest.skip("the pretrained network cannot be downloaded")
    return ResNet(load_file(path))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """What `equisvm demo` prints and leaves behind. Training is slow, so tests share its model."""
    from commands import run

    from equisvm.cli import progress
    from equisvm.detection.model_file import load_model

    folder = tmp_path_factory.mktemp("demo")
    result = run("demo", "--out", folder, "--jobs", 2)
    progress._NOTICE.said = True  # What later commands print must not depend on the cache of compiled code.
    model_path = folder / "cars.safetensors"
    return SimpleNamespace(
        folder=folder,
        printed=result.stdout,
        labelled=folder / "labelled",
        test=folder / "test",
        model_path=model_path,
        model=load_model(model_path),
    )
