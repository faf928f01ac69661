"""OME-XML: the names, scales and wells of a file's series, and the other files of its set."""

import re
from copy import deepcopy
from pathlib import Path
from typing import Any

import tifffile
from lxml import etree

from equisvm.errors import EquisvmError, some_of
from equisvm.files import archives
from equisvm.images import plates
from equisvm.images.readers import xml
from equisvm.images.scale import Calibration, in_metres, in_seconds, metres_in
from equisvm.images.series import Series, distinct_names

# In XPath, since each of a plate's thousands of files describes them all.
_OWN_IMAGES = etree.XPath(
    "*[local-name() = 'Image']"
    "[*/*[local-name() = 'TiffData'][not(*/@FileName) or */@FileName = $name or * = $uuid]]"
)


class Description:
    """Each file of a set describes all of it. Its own series are those that it holds a part of."""

    def __init__(self, root: Any, path: Path, uuid: str | None, name: str) -> None:
        self._root, self._path, self._uuid = root, path, uuid
        name_in_xml = re.sub(r"[\x00-\x1f\ud800-\udfff]", "?", path.name)
        self._images = _OWN_IMAGES(root, name=name_in_xml, uuid=uuid or "none")
        every = root.findall("{*}Image")
        if root.find(".//{*}TiffData") is None:  # It describes the pixels, and does not say where they are.
            self._images = every
        self.paths = tuple(
            dict.fromkeys(file for image in self._images for file in self._files_of(image))
        ) or (path,)
        is_all = len(self._images) == len(every)
        self.is_set = uuid != root.get("UUID") or len(self.paths) > 1 or not is_all
        if missing := [file.name for file in self.paths if not archives.is_file(file)]:
            raise EquisvmError(
                f"{name} is one of a set of files, and these are missing or renamed: {some_of(missing)}. Put "
                "them beside it."
            )
        if len(self.paths) > 1 and archives.container_of(path):
            raise EquisvmError(
                f"{name} is one of a set of files, which is not read in a ZIP. Unpack it first."
            )

    @classmethod
    def of(cls, file: Any, path: Path, name: str) -> "Description | None":
        """For tifffile's `file`. One that holds only pixels names the file that describes it."""
        if not file.is_ome or (root := xml.parse(file.ome_metadata)) is None:
            return None
        uuid = root.get("UUID")
        if (pointer := root.find("{*}BinaryOnly")) is not None:
            root = xml.parse(_text_of(path.with_name(Path(pointer.get("MetadataFile", "_")).name), name))
        return cls(root, path, uuid, name)

    def __len__(self) -> int:
        return len(self._images)

    def _files_of(self, image: Any) -> list[Path]:
        """That of its first plane comes first."""
        parts = sorted(image.iterfind(".//{*}TiffData"), key=_first_plane)
        return list(dict.fromkeys(self._file_of(part.find("{*}UUID")) for part in parts))

    def _file_of(self, reference: Any) -> Path:
        """A file that was renamed still knows itself by its UUID."""
        if reference is None or reference.text == self._uuid or not reference.get("FileName"):
            return self._path
        return self._path.with_name(Path(reference.get("FileName")).name)

    def xml_for_tifffile(self) -> str:
        """Only its own series, since tifffile opens every file that is named."""
        root = etree.Element(self._root.tag, nsmap=self._root.nsmap)
        root.extend(map(deepcopy, self._images))
        for reference in list(root.iterfind(".//{*}TiffData/{*}UUID")):
            if (file := self._file_of(reference)) == self._path:
                reference.getparent().remove(reference)
            else:
                reference.text = file.name
                reference.set("FileName", file.name)
        return etree.tostring(root, encoding="unicode") if len(root) else "<OME></OME>"

    def facts(self, number: int, series: Series) -> dict[str, Any]:
        """Fields of `series`, which is the one of that number in this file."""
        image = self._images[number]
        pixels = image.find("{*}Pixels")
        unit = pixels.get("PhysicalSizeXUnit", "um")
        height = in_metres(pixels.get("PhysicalSizeY"), pixels.get("PhysicalSizeYUnit", "um"))
        metres = metres_in(unit)
        names = [channel.get("Name") or channel.get("Fluor") for channel in pixels.iterfind("{*}Channel")]
        well, field = self._place_on_plate(image)
        return {
            "name": image.get("Name", ""),
            "channel_names": distinct_names(names, series.channels),
            "calibration": Calibration.of(
                pixels.get("PhysicalSizeX"), height and metres and height / metres, metres
            ),
            "depth_step": in_metres(pixels.get("PhysicalSizeZ"), pixels.get("PhysicalSizeZUnit", "um")),
            "time_step": in_seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")),
            "well": well,
            "field": field,
        }

    def _place_on_plate(self, image: Any) -> tuple[str | None, int | None]:
        for reference in self._root.iterfind("{*}Plate/{*}Well/{*}WellSample/{*}ImageRef"):
            if reference.get("ID") == image.get("ID"):
                sample = reference.getparent()
                well = sample.getparent()
                name = plates.well_name(int(well.get("Row")) + 1, int(well.get("Column")) + 1)
                return name, well.findall("{*}WellSample").index(sample) + 1
        return None, None


def _first_plane(part: Any) -> list[int]:
    return [int(part.get(f"First{axis}", 0)) for axis in "TZC"]


def _text_of(path: Path, name: str) -> str | bytes:
    if not archives.is_file(path):
        raise EquisvmError(f"{name} is described by {path.name}, which is missing. Put it beside it.")
    if path.suffix.lower() in (".ome", ".xml"):
        return archives.on_disk(path).read_bytes()
    return tifffile.tiffcomment(archives.on_disk(path)) or ""
