"""Printer models, from python-escpos's capability database."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

MM_PER_INCH = 25.4
NARROWEST_MM, WIDEST_MM = 20, 250


@dataclass(frozen=True)
class Geometry:
    """The paper and the print head. Lengths are in dots."""

    dpi: int
    paper_width: float
    print_width: int
    cell_widths: tuple[int, int] = (12, 9)  # fonts A and B
    vertical_unit: float = 1

    @property
    def margin(self) -> int:
        return int(self.paper_width - self.print_width) // 2


@cache
def database() -> dict[str, Any]:
    # Read as a file: importing `escpos` loads Pillow and writes a pickle to a temporary folder.
    spec = find_spec("escpos")
    assert spec and spec.origin
    loaded: dict[str, Any] = json.loads(
        Path(spec.origin).with_name("capabilities.json").read_bytes()
    )
    return loaded


def names() -> list[str]:
    return list(database()["profiles"])


@cache
def page_names(profile: str | None) -> dict[int, str]:
    """What each `ESC t` number selects on this model. The default profile has Epson's numbers."""
    pages = database()["profiles"][profile or "default"]["codePages"]
    return {int(number): name for number, name in pages.items()}


@cache
def geometry(profile: str | None, paper_width_mm: float) -> Geometry:
    millimetres = min(max(paper_width_mm, NARROWEST_MM), WIDEST_MM)
    model = database()["profiles"][profile or "default"]
    dpi = 180 if model["media"].get("dpi") == 180 else 203
    paper = millimetres * dpi / MM_PER_INCH
    # 80 mm paper has 72 mm of print, and 58 mm paper has 48.
    usual = round((millimetres - (8 if millimetres > 60 else 10)) * 8 * dpi / 203)
    head = model["media"]["width"]["pixels"]
    vertical_unit = 0.5 if model["vendor"] == "Epson" else 1
    if not isinstance(head, int) or not 384 <= head <= paper:
        return Geometry(dpi, paper, usual, vertical_unit=vertical_unit)
    a, b = (head // model["fonts"].get(font, {}).get("columns", 1) for font in "01")
    cells = (a if 9 <= a <= 16 else 12, b if 7 <= b <= 12 else 9)
    return Geometry(dpi, paper, head, cells, vertical_unit)
