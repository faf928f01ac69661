"""The file in which an audit keeps its survey and its design. docs/counting.md defines it."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from equisvm.counting.design import Design
from equisvm.counting.survey import Found, Image, Survey
from equisvm.errors import EquisvmError
from equisvm.files import archives
from equisvm.files.folders import absolute, relative_name
from equisvm.io.group_table import Member
from equisvm.io.naming import shareable_names

NAME = "design.safetensors"
VERSION = 3
_STATED = ("classes", "threshold", "polygons", "zones", "groups", "colour_order")
_COLUMNS = ("image", "label", "score", "xyxy")


def to_bytes(folder: Path, survey: Survey, design: Design, facts: dict[str, Any]) -> bytes:
    """Images are named from the audit's folder, so that the two can be moved and shared together."""
    images = [
        {name: value for name, value in asdict(image).items() if name != "path"}
        | {"relative": _way_to(image, folder)}
        for image in survey.images
    ]
    stated = {name: getattr(survey, name) for name in _STATED}
    described = {
        "format_version": VERSION,
        "facts": facts,
        "images": images,
        "measures": list(survey.found.measures),
        "members": [[*place, *member] for place, member in survey.members.items()],
    }
    arrays = {f"design.{name}": array for name, array in vars(design).items()}
    arrays |= {f"found.{name}": getattr(survey.found, name) for name in _COLUMNS}
    arrays |= {f"measure.{k}": values for k, values in enumerate(survey.found.measures.values())}
    arrays |= {"searched": survey.searched, "zone_of_found": survey.zone_of_found}
    arrays["audit"] = np.frombuffer(json.dumps(described | stated).encode(), np.uint8)
    return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})


def load(folder: Path) -> tuple[Survey, Design, dict[str, Any]]:
    path = folder / NAME
    if not path.is_file():
        raise EquisvmError(
            f"{folder} is not the folder of an audit: it has no {NAME}. Make one with equisvm audit."
        )
    try:
        arrays = safetensors.numpy.load_file(path)
        described = json.loads(arrays["audit"].tobytes())
        if described["format_version"] > VERSION:
            raise EquisvmError(f"{path} is from a newer equisvm. Upgrade equisvm.")
        measures = {name: arrays[f"measure.{k}"] for k, name in enumerate(described["measures"])}
        found = replace(Found(*(arrays[f"found.{name}"] for name in _COLUMNS)), measures=measures)  # type: ignore[arg-type]
        survey = Survey(
            _images(folder, described["images"]),
            tuple(described["classes"]),
            described["threshold"],
            tuple(described["polygons"]),
            tuple(map(tuple, described["zones"])),
            arrays["searched"],
            found,
            arrays["zone_of_found"],
            tuple(described.get("groups", ())),
            {(image, zone): Member(*names) for image, zone, *names in described.get("members", ())},
            tuple(described.get("colour_order", ())),
        )
        own = {
            name.removeprefix("design."): array
            for name, array in arrays.items()
            if name.startswith("design.")
        }
        return survey, Design(**own), described["facts"]
    except EquisvmError:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise EquisvmError(f"{path} is cut off or damaged. Copy it again.") from error


def _way_to(image: Image, folder: Path) -> str:
    way = relative_name(absolute(image.path), absolute(folder))
    return image.name if Path(way).is_absolute() else way  # On Windows there is no way to another drive.


def _images(folder: Path, entries: list[dict[str, Any]]) -> tuple[Image, ...]:
    """An audit that has moved alone looks from the working folder, or where format 1 says that they were."""
    names = shareable_names([Path(entry["name"]) for entry in entries])
    images = []
    for entry, name in zip(entries, names, strict=True):
        beside = absolute(folder / entry["relative"])
        path = beside if archives.is_file(beside) else Path(entry.get("path", name))
        images.append(Image(path, name, entry["width"], entry["height"], entry["metres_per_pixel"]))
    return tuple(images)
