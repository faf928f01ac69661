"""The numbers of a CSV file, with the separators of any country."""

import re
from collections.abc import Iterable

from equisvm.files import fields


class Spelling:
    """Reads the numbers of one file. Its clear cells show whether 1,234 is a thousand or little over one."""

    _GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
    _GAPS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))|\s*px$")

    def __init__(self, cells: Iterable[str], separator: str) -> None:
        self._marks = {"."} if separator == "," else set()
        self._all_marked = True
        clear = set()
        for cell in cells:
            place = max(cell.rfind("."), cell.rfind(","))
            if place < 0:
                self._all_marked &= cell in ("", "0")
            elif not self._GROUPED.fullmatch(cell):
                clear.add(cell[place])
        self._marks = clear or self._marks
        self._is_clear = bool(clear)

    def number(self, cell: str, largest: float) -> float:
        """`largest` is the most that a coordinate on this image could be."""
        if cell.isdecimal():
            return fields.number(cell)
        text = self._GAPS.sub("", cell)
        if grouped := self._GROUPED.fullmatch(text):
            return self._doubtful(text, grouped[1], largest)
        if "." in text and "," in text:
            text = text.replace(min(".,", key=text.rfind), "")
        return fields.number(text)

    def _doubtful(self, text: str, mark: str, largest: float) -> float:
        thousands = float(text.replace(mark, ""))
        if mark in self._marks or abs(thousands) > largest:
            return fields.number(text)
        if self._is_clear:
            return thousands
        if self._all_marked:
            return fields.number(text)
        raise ValueError(
            f"{text} could be {thousands:g} or {fields.number(text):g}. "
            "Write numbers without a thousands separator."
        )
