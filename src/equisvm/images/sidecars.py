"""The small files that GIS programs save beside a raster, read without the geo extra."""

import re
from pathlib import Path

from equisvm.files import archives


def is_placed_by_sidecar(path: Path) -> bool:
    """Whether a world file or GDAL's auxiliary file says where an image lies."""
    suffix = path.suffix.lower()
    world_suffixes = (f"{suffix[:2]}{suffix[-1:]}w", f"{suffix}w", ".wld")
    names = [path.stem + case(suffix) for suffix in world_suffixes for case in (str.lower, str.upper)]
    has_world_file = any(archives.is_file(path.with_name(name)) for name in names)
    return has_world_file or auxiliary_value(path, "GeoTransform") is not None


def auxiliary_value(path: Path, tag: str) -> str | None:
    """The text of the first element of that name in an image's .aux.xml."""
    auxiliary = Path(f"{path}.aux.xml")
    content = (
        archives.on_disk(auxiliary).read_text(encoding="utf-8", errors="replace")
        if archives.is_file(auxiliary)
        else ""
    )
    match = re.search(rf"<{tag}\b[^<>]*>([^<]*)", content)
    return None if match is None else match[1]
