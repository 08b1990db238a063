"""Draws barcodes, and reads those that arrive as pictures, with zxing-cpp."""

import re

import zxingcpp
from PIL import Image, ImageChops, ImageOps

from renderers.document import Box, Code

_Format = zxingcpp.BarcodeFormat
_FORMATS = {
    "UPCA": _Format.UPCA,
    "UPCE": _Format.UPCE,
    "EAN13": _Format.EAN13,
    "EAN8": _Format.EAN8,
    "CODE39": _Format.Code39,
    "CODE93": _Format.Code93,
    "GS1_128": _Format.Code128,
    "CODE128": _Format.Code128,
    "ITF": _Format.ITF,
    "CODABAR": _Format.Codabar,
    "DATABAR": _Format.DataBarOmni,
    "DATABAR_LIMITED": _Format.DataBarLtd,
    "DATABAR_EXPANDED": _Format.DataBarExp,
    "QR": _Format.QRCode,
    "PDF417": _Format.PDF417,
    "DATAMATRIX": _Format.DataMatrix,
    "AZTEC": _Format.Aztec,
    "MAXICODE": _Format.MaxiCode,
}
_KINDS = {format: kind for kind, format in _FORMATS.items()}
_DIGITS = {"UPCA": 12, "UPCE": 8, "EAN13": 13, "EAN8": 8}
_QUIET_ZONE = 24
_PDF417_EDGES, _PDF417_COLUMN, _PDF417_ROW = 69, 17, 3  # in modules

Wishes = dict[str, str | int]


def as_text(data: bytes) -> str:
    """Symbols carry bytes. Scanners take them as UTF-8 if they can, and otherwise as Latin-1."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def encode(kind: str, data: bytes, wishes: Wishes, widest: int) -> Image.Image | None:
    """The symbol at one pixel a module, set where there is ink; None if the data is invalid."""
    if kind in _DIGITS and not (data.isdigit() and len(data) == _DIGITS[kind]):
        return None  # the library would pad it into another number
    if kind == "CODABAR":
        data = data.upper()
    if kind == "PDF417":
        return _pdf417(data, dict(wishes), widest)
    format = _FORMATS[kind]
    if kind in ("GS1_128", "DATABAR_EXPANDED"):
        wishes = {"gs1": True}
    # The data matters more than the settings, which a printer may have been lenient about.
    return _create(format, data, wishes) or _create(format, data, {})


def _pdf417(data: bytes, wishes: Wishes, widest: int) -> Image.Image | None:
    format = _Format.CompactPDF417 if wishes.pop("truncated", False) else _Format.PDF417
    row_height = int(wishes.pop("row_height", _PDF417_ROW))
    modules = _create(format, data, wishes)
    if not modules or (modules.width > widest and "columns" not in wishes):
        columns = max((widest - _PDF417_EDGES) // _PDF417_COLUMN, 1)
        modules = _create(format, data, {**wishes, "columns": columns}) or modules
    if not modules:
        return None
    size = (modules.width, modules.height // _PDF417_ROW * row_height)
    return modules.resize(size, Image.Resampling.NEAREST)


def _create(format: zxingcpp.BarcodeFormat, data: bytes, options: Wishes) -> Image.Image | None:
    content: str | bytes = data
    if data.isascii():
        content = data.decode()
        if "gs1" in options:
            content = re.sub(r"[ \x1d]", "", content)
    else:
        options = {**options, "eci": 0}  # a printer adds no character set marker
    try:
        drawn = zxingcpp.create_barcode(content, format, **options)
        pixels = memoryview(drawn.to_image(add_quiet_zones=False))  # type: ignore[arg-type]
    except (ValueError, RuntimeError):
        return None
    height, width = pixels.shape or (0, 0)
    image = Image.frombytes("L", (width, height), pixels.tobytes())
    return ImageChops.invert(image).convert("1", dither=Image.Dither.NONE)


def scan(ink: Image.Image) -> list[tuple[Code, Box]]:
    """The symbols in a picture, from the top down."""
    paper = ImageOps.expand(ImageChops.invert(ink.convert("L")), _QUIET_ZONE, 255)
    found = []
    for symbol in zxingcpp.read_barcodes(paper):
        kind = _KINDS.get(symbol.format) or _KINDS.get(symbol.symbology, symbol.format.name.upper())
        data = as_text(symbol.bytes)
        if kind == "EAN13" and data.startswith("0"):
            kind, data = "UPCA", data[1:]
        at = symbol.position
        corners = (at.top_left, at.top_right, at.bottom_left, at.bottom_right)
        xs = [corner.x - _QUIET_ZONE for corner in corners]
        ys = [corner.y - _QUIET_ZONE for corner in corners]
        box = Box(max(min(xs), 0), max(min(ys), 0), max(xs) + 1, max(ys) + 1)
        found.append((Code(kind, data), box))
    return sorted(found, key=lambda pair: (pair[1].top, pair[1].left))
