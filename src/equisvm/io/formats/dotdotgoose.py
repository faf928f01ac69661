"""DotDotGoose: one JSON file named .pnt, with the clicks of each image by class."""

from pathlib import Path

from equisvm.io.collector import Collector
from equisvm.io.documents import read_json
from equisvm.io.recognition import Glance, Guess


def recognise(glance: Glance) -> Guess | None:
    return Guess("dotdotgoose") if glance.start.lstrip().startswith("{") else None


def read(sources: list[Path], collector: Collector) -> None:
    for source in collector.each(sources):
        document = read_json(source)
        collector.declare(document.get("classes") or ())
        for name, classes in collector.numbered(document["points"].items(), "image"):
            sheet = collector.named(name)
            for label, clicks in classes.items():
                tag = collector.tag(label)
                if sheet is not None:
                    sheet.mark(tag, [[click["x"], click["y"]] for click in clicks])
