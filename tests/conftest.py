import os
import tempfile
from types import SimpleNamespace

import pytest

# No test may depend on the network, or on weights that this machine happens to have.
_EMPTY = tempfile.TemporaryDirectory()
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": _EMPTY.name}


@pytest.fixture
def quick_heatmap(monkeypatch):
    """Drawn objects need a fraction of the usual training."""
    from equisvm.detection import config

    monkeypatch.setattr(config.Views, "COUNT", 40)
    monkeypatch.setattr(config.Head, "STEPS", 200)
    monkeypatch.setattr(config.Sides, "COPIES", 1000)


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
