"""A model as one safetensors file. docs/model-file.md defines the format."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from equisvm.detection import stored_state
from equisvm.detection.model import Model, Summary
from equisvm.detection.options import Options
from equisvm.errors import EquisvmError
from equisvm.io.atomic import whole_file
from equisvm.io.images.values import ValueMapping

FORMAT_VERSION = 1

_PROGRAM = "equisvm"
_LENGTH_BYTES = 8
_LONGEST_HEADER = 100_000_000
_FOREIGN = "is not an equisvm model. Make one with: equisvm train"
_CUT_OFF = "is cut off. Copy it again, or train again."
_DAMAGED = "is damaged. Copy it again, or train again."


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    content = to_bytes(model)
    with whole_file(path) as draft:
        draft.write_bytes(content)


def load_model(path: str | os.PathLike[str]) -> Model:
    path = Path(path)
    if path.is_dir():
        raise EquisvmError(f"{path} is a folder, not a model. The model is the file that train wrote.")
    try:
        # Another program's file may be huge, so its header is judged before the rest is read.
        _check_version(_read_metadata(path))
        return from_bytes(path.read_bytes())
    except OSError as error:
        raise EquisvmError(f"{path} cannot be read: {error.strerror}.") from error
    except EquisvmError as error:
        raise EquisvmError(f"{path} {error}") from error


def is_model_file(path: Path) -> bool:
    """Whether the file is meant as a model, even if it turns out not to be a good one."""
    if path.suffix.lower() == ".safetensors":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _starts_as_safetensors(file.read(_LENGTH_BYTES + 1))


def describe(model: Model) -> dict[str, Any]:
    """What the model's file holds, without its arrays, in plain JSON types."""
    classes = {
        name: {**class_model.describe(), "training": asdict(model.summaries[name])}
        for name, class_model in model.classes.items()
    }
    return json.loads(
        _as_json({"format_version": FORMAT_VERSION, "classes": classes, **_common_facts(model)})
    )


def to_bytes(model: Model) -> bytes:
    classes = []
    arrays: dict[str, np.ndarray] = {}
    for index, (name, class_model) in enumerate(model.classes.items()):
        stages, own_arrays = stored_state.flatten(class_model)
        classes.append({"name": name, "stages": stages, "training": asdict(model.summaries[name])})
        arrays |= {f"{index}/{key}": np.asarray(array, order="C") for key, array in own_arrays.items()}
    text = _as_json({"classes": classes, **_common_facts(model)})
    header, data = _split(safetensors.numpy.save(arrays))
    header["__metadata__"] = {
        "program": _PROGRAM,
        "format_version": str(FORMAT_VERSION),
        "model": text,
        "sha256": _checksum(text, header, data),
    }
    encoded = _encoded(header)
    encoded += b" " * (-len(encoded) % _LENGTH_BYTES)
    return len(encoded).to_bytes(_LENGTH_BYTES, "little") + encoded + data


def from_bytes(content: bytes) -> Model:
    header, data = _split(content)
    metadata = header.pop("__metadata__")
    try:
        if len(data) < max(entry["data_offsets"][1] for entry in header.values()):
            fault = _CUT_OFF
        elif metadata["sha256"] != _checksum(metadata["model"], header, data):
            fault = _DAMAGED
        else:
            return _model(json.loads(metadata["model"]), safetensors.numpy.load(content))
    except (SafetensorError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise EquisvmError(_DAMAGED) from error
    raise EquisvmError(fault)


def _common_facts(model: Model) -> dict[str, Any]:
    return {
        "images": model.images,
        "metres_per_pixel": model.metres_per_pixel,
        "options": asdict(model.options),
        "values": model.values.to_dict(),
    }


def _as_json(facts: dict[str, Any]) -> str:
    return json.dumps(facts, default=lambda numpy_value: numpy_value.tolist())


def _model(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Model:
    classes, summaries = {}, {}
    for index, entry in enumerate(description["classes"]):
        prefix = f"{index}/"
        own = {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
        classes[entry["name"]] = stored_state.restore(entry["stages"], own)
        summaries[entry["name"]] = Summary(**entry["training"])
    options = Options(**{name: _as_tuple(value) for name, value in description["options"].items()})
    values = ValueMapping.from_dict(description["values"])
    return Model(classes, summaries, values, options, description["images"], description["metres_per_pixel"])


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value


def _read_metadata(path: Path) -> dict[str, str]:
    with path.open("rb") as file:
        start = file.read(_LENGTH_BYTES + 1)
        if not _starts_as_safetensors(start):
            raise EquisvmError(_CUT_OFF if len(start) <= _LENGTH_BYTES else _FOREIGN)
        length = _header_length(start)
        header = start[_LENGTH_BYTES:] + file.read(length - 1)
    if len(header) < length:
        raise EquisvmError(_CUT_OFF)
    try:
        metadata = json.loads(header).get("__metadata__")
    except (ValueError, RecursionError) as error:
        raise EquisvmError(_DAMAGED) from error
    if not isinstance(metadata, dict) or metadata.get("program") != _PROGRAM:
        raise EquisvmError(_FOREIGN)
    return metadata


def _check_version(metadata: dict[str, str]) -> None:
    try:
        version = int(metadata["format_version"])
    except (KeyError, TypeError, ValueError) as error:
        raise EquisvmError(_DAMAGED) from error
    if version < 1:
        raise EquisvmError("is from before the first release of equisvm. Train again.")
    if version > FORMAT_VERSION:
        raise EquisvmError(
            f"is from a newer equisvm: its format version is {version}, and this one reads "
            f"up to {FORMAT_VERSION}. Upgrade equisvm."
        )


def _starts_as_safetensors(start: bytes) -> bool:
    return start[_LENGTH_BYTES:] == b"{" and 0 < _header_length(start) <= _LONGEST_HEADER


def _header_length(content: bytes) -> int:
    return int.from_bytes(content[:_LENGTH_BYTES], "little")


def _split(content: bytes) -> tuple[dict[str, Any], bytes]:
    end = _LENGTH_BYTES + _header_length(content)
    return json.loads(content[_LENGTH_BYTES:end]), content[end:]


def _encoded(header: dict[str, Any]) -> bytes:
    """safetensors would write the metadata in an order that changes from run to run."""
    return json.dumps(header, sort_keys=True, separators=(",", ":")).encode()


def _checksum(text: str, entries: dict[str, Any], data: bytes) -> str:
    """The entries count too, since a model whose array has lost its name could load without that stage."""
    return hashlib.sha256(text.encode() + _encoded(entries) + data).hexdigest()
