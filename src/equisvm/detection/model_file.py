"""A model as one safetensors file. docs/model-file.md defines the format."""

import hashlib
import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from equisvm.detection import stored_state
from equisvm.detection.migration import migrate
from equisvm.detection.model import FORMAT_VERSION, Model, Summary
from equisvm.detection.options import Options
from equisvm.detection.stored_state import Arrays
from equisvm.errors import EquisvmError
from equisvm.features.resnet import ResNet
from equisvm.images.values import ValueMapping
from equisvm.io.replacing import Writer

MODEL = Writer("a model")
_PROGRAM = "equisvm"
_LENGTH_BYTES = 8
_LONGEST_HEADER = 100_000_000
_FOREIGN = "is not an equisvm model. Make one with: equisvm train"
_DAMAGED = "is cut off or damaged. Copy it again, or train again."
_MISFITS = (SafetensorError, LookupError, TypeError, ValueError, AttributeError, RecursionError)


def save_model(model: Model, path: str | os.PathLike[str], overwrite: bool = False) -> None:
    content = to_bytes(model)
    with replace(MODEL, overwrite=overwrite).file(path) as draft:
        draft.write_bytes(content)


def load_model(path: str | os.PathLike[str]) -> Model:
    path = Path(path)
    if path.is_dir():
        raise EquisvmError(f"{path} is a folder, not a model. The model is the file that train wrote.")
    try:
        # Another program's file may be huge, so its header is judged before the rest is read.
        version = _version(path)
        return from_bytes(path.read_bytes(), version)
    except EquisvmError:
        raise
    except OSError as error:
        raise EquisvmError(f"{path} cannot be read: {error.strerror or error}.") from error
    except _Refusal as error:
        raise EquisvmError(f"{path} {error}") from error
    except _MISFITS as error:
        raise EquisvmError(f"{path} {_DAMAGED}") from error


def is_model_file(path: Path) -> bool:
    """Whether the file is meant as a model, even if it turns out not to be a good one."""
    return path.suffix.lower() == ".safetensors" or (path.is_file() and _starts_as_safetensors(path))


def describe(model: Model) -> dict[str, Any]:
    """What the model's file holds, without its arrays, in plain JSON types."""
    classes = {
        name: model.finder_of(name).describe()
        | {"length": round(summary.length, 1), "training": asdict(summary)}
        for name, summary in model.summaries.items()
    }
    estimates = {name: {"f1": each.f1, "usable": each.usable} for name, each in model.summaries.items()}
    facts = {"format_version": model.format_version, "classes": classes, "estimates": estimates}
    facts["warnings"] = model.warnings()
    return json.loads(_as_json(facts | _common_facts(model)))


def to_bytes(model: Model) -> bytes:
    finders = []
    arrays: Arrays = {}
    for index, finder in enumerate(model.finders):
        facts, of_finder = stored_state.flatten(finder)
        finders.append(facts)
        arrays |= {f"{index}/{key}": np.asarray(array, order="C") for key, array in of_finder.items()}
        if finder.network:
            arrays |= {f"network/{key}": array for key, array in finder.network.stored().items()}
    summaries = {name: asdict(summary) for name, summary in model.summaries.items()}
    description = _as_json({"finders": finders, "summaries": summaries, **_common_facts(model)})
    arrays["model"] = np.frombuffer(description.encode(), np.uint8)
    arrays["sha256"] = _checksum(arrays)
    content = safetensors.numpy.save(arrays, {"program": _PROGRAM, "format_version": str(FORMAT_VERSION)})
    # The library writes these in an order that changes from run to run.
    program, version = f'"program":"{_PROGRAM}"'.encode(), f'"format_version":"{FORMAT_VERSION}"'.encode()
    return content.replace(program + b"," + version, version + b"," + program, 1)


def from_bytes(content: bytes, version: int = FORMAT_VERSION) -> Model:
    arrays = safetensors.numpy.load(content)
    if version == 1:
        description = _description_in_header(content)
    elif np.array_equal(arrays.pop("sha256"), _checksum(arrays)):
        description = json.loads(arrays["model"].tobytes())
    else:
        raise _Refusal(_DAMAGED)
    if version < FORMAT_VERSION:
        migrate(description, arrays, version)
    return _model(description, arrays, version)


def _description_in_header(content: bytes) -> dict[str, Any]:
    """That is where format 1 has it, with a checksum over the header's own text."""
    end = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    entries = json.loads(content[_LENGTH_BYTES:end])
    metadata = entries.pop("__metadata__")
    text = metadata["model"] + json.dumps(entries, sort_keys=True, separators=(",", ":"))
    if metadata["sha256"] != hashlib.sha256(text.encode() + content[end:]).hexdigest():
        raise _Refusal(_DAMAGED)
    return json.loads(metadata["model"])


class _Refusal(Exception):
    """What is wrong with a file, to follow its name."""


def _common_facts(model: Model) -> dict[str, Any]:
    backbone = model.options.backbone
    return {
        "images": model.images,
        "known_classes": model.known_classes,
        "metres_per_pixel": model.metres_per_pixel,
        # A folder of weights is named without the way to it, which would tell of the user's machine.
        "options": asdict(replace(model.options, backbone=backbone and Path(backbone).name)),
        "values": model.values.to_dict(),
    }


def _as_json(facts: dict[str, Any]) -> str:
    return json.dumps(facts, default=lambda numpy_value: numpy_value.tolist())


def _model(description: dict[str, Any], arrays: Arrays, version: int) -> Model:
    def under(prefix: str) -> Arrays:
        return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}

    values = ValueMapping.from_dict(description["values"])
    network = ResNet(tensors) if (tensors := under("network/")) else None
    finders = tuple(
        stored_state.restore(facts, under(f"{index}/"), values.channels, network)
        for index, facts in enumerate(description["finders"])
    )
    summaries = {name: Summary(**figures) for name, figures in description["summaries"].items()}
    if sorted(summaries) != sorted(name for finder in finders for name in finder.classes):
        raise _Refusal(_DAMAGED)
    stated: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in description["options"].items()
    }
    images, resolution, known = (description[key] for key in ("images", "metres_per_pixel", "known_classes"))
    return Model(finders, summaries, values, Options(**stated), images, resolution, tuple(known), version)


def _version(path: Path) -> int:
    if not _starts_as_safetensors(path):
        raise _Refusal(_DAMAGED if path.stat().st_size <= _LENGTH_BYTES else _FOREIGN)
    with safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
    if metadata.get("program") != _PROGRAM:
        raise _Refusal(_FOREIGN)
    version = int(metadata["format_version"])
    if version < 1:
        raise _Refusal("is from before the first release of equisvm. Train again.")
    if version > FORMAT_VERSION:
        raise _Refusal(
            f"is from a newer equisvm: its format version is {version}, and this one reads "
            f"up to {FORMAT_VERSION}. Upgrade equisvm."
        )
    return version


def _starts_as_safetensors(path: Path) -> bool:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
        return file.read(1) == b"{" and 0 < length <= _LONGEST_HEADER


def _checksum(arrays: Arrays) -> np.ndarray:
    """The names count too, since a model whose array has lost its name could load without that stage."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode() + array.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
