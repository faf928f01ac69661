"""Create ML's JSON, the third format of labelImg: boxes by their centre and size."""

from pathlib import Path

from equisvm.files.fields import numbers
from equisvm.io.collector import Collector
from equisvm.io.documents import read_json
from equisvm.io.recognition import Glance, Guess


def recognise(glance: Glance) -> Guess | None:
    is_ours = glance.has("image", "imagefilename") and glance.has("annotations", "annotation")
    return Guess("createml", sure=glance.has("coordinates")) if is_ours and not glance.has("data") else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        images = read_json(source)
        for image in collector.numbered(images, "image"):
            name = image.get("imagefilename") or image["image"]
            sheet = collector.beside([name]) if len(images) == 1 else collector.named(name)
            entries = image["annotation" if "annotation" in image else "annotations"]
            for entry in collector.numbered(entries, "annotation"):
                tag = collector.tag(entry.get("label"))
                cx, cy, width, height = numbers(
                    entry["coordinates"][key] for key in ("x", "y", "width", "height")
                )
                if sheet is not None:
                    sheet.box(tag, (cx - width / 2, cy - height / 2, cx + width / 2, cy + height / 2))
