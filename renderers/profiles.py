"""Printer models: those in python-escpos's capability database, and a few that it lacks."""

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


@dataclass(frozen=True)
class _AddedModel:
    like: str
    head: int  # in dots
    pages: dict[int, str]  # where its `ESC t` numbers differ


_XPRINTER_PAGES = {6: "ISO_8859-1", 7: "CP1253", 8: "CP862", 9: "CP3012", 11: "CP1255"}
_XPRINTER_PAGES |= {21: "CP3012", 22: "CP864", 23: "CP1251", 24: "CP737", 33: "CP1256"}
_ADDED = {
    "DR800": _AddedModel("default", 576, {1: "ISO_8859-1", 3: "CP1252", 4: "CP437"}),
    "MP-4200-TH": _AddedModel("default", 608, {}),  # its own numbers belong to its own commands
    "XP-T80Q": _AddedModel("NT-5890K", 576, _XPRINTER_PAGES),
}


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
    return [*database()["profiles"], *_ADDED]


def library_name(profile: str | None) -> str:
    """The nearest model that python-escpos knows."""
    if profile in _ADDED:
        return _ADDED[profile].like
    return profile if profile and profile in database()["profiles"] else "default"


@cache
def page_names(profile: str | None) -> dict[int, str]:
    """What each `ESC t` number selects on this model. The default profile has Epson's numbers."""
    pages = database()["profiles"][library_name(profile)]["codePages"]
    own = _ADDED[profile].pages if profile in _ADDED else {}
    return {int(number): name for number, name in pages.items()} | own


@cache
def geometry(profile: str | None, paper_width_mm: float) -> Geometry:
    millimetres = min(max(paper_width_mm, NARROWEST_MM), WIDEST_MM)
    model = database()["profiles"][library_name(profile)]
    dpi = 180 if model["media"].get("dpi") == 180 else 203
    paper = millimetres * dpi / MM_PER_INCH
    # 80 mm paper has 72 mm of print, and 58 mm paper has 48.
    usual = round((millimetres - (8 if millimetres > 60 else 10)) * 8 * dpi / 203)
    if added := _ADDED.get(profile or ""):
        return Geometry(dpi, paper, added.head if added.head <= paper else usual)
    head = model["media"]["width"].get("pixels")
    vertical_unit = 0.5 if model["vendor"] == "Epson" else 1
    if not isinstance(head, int) or not 384 <= head <= paper:
        return Geometry(dpi, paper, usual, vertical_unit=vertical_unit)
    a, b = (head // model["fonts"].get(font, {}).get("columns", 1) for font in "01")
    cells = (a if 9 <= a <= 16 else 12, b if 7 <= b <= 12 else 9)
    return Geometry(dpi, paper, head, cells, vertical_unit)
