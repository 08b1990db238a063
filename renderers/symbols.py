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
    attempts = [wishes, {}] if wishes else [{}]
    if kind in ("GS1_128", "DATABAR_EXPANDED"):
        attempts.insert(0, {"gs1": True})
    for options in attempts:
        if modules := _create(kind, data, options):
            if kind == "PDF417" and modules.width > widest and "columns" not in options:
                columns = max((widest - 69) // 17, 1)
                return _create(kind, data, {**options, "columns": columns}) or modules
            return modules
    return None


def _create(kind: str, data: bytes, options: Wishes) -> Image.Image | None:
    content: str | bytes = data
    if data.isascii():
        content = data.decode()
        if "gs1" in options:
            content = re.sub(r"[ \x1d]", "", content)
    else:
        options = {**options, "eci": 0}  # a printer adds no character set marker
    try:
        drawn = zxingcpp.create_barcode(content, _FORMATS[kind], **options)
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
