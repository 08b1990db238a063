"""The test document of each profile: a frame at the edges of the paper, and who asked for it."""

import io
from dataclasses import dataclass

from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.wire.jobs import PrintOptions, TestPrintProfile

_PAPER_MM = {
    "LETTER": (215.9, 279.4),
    "A4": (210.0, 297.0),
    "4X6": (101.6, 152.4),
    "4X2": (101.6, 50.8),
    "4X1": (101.6, 25.4),
}
_SIZE_GOES_WITH_THE_JOB = ("4X2", "4X1")


@dataclass(frozen=True)
class Specimen:
    content: bytes
    options: PrintOptions


def specimen(format: Format, profile: TestPrintProfile, printer_id: str) -> Specimen:
    paper, _, dpi = profile.removeprefix("LABEL_").partition("_")
    width, height = _PAPER_MM[paper]
    # An Id has none of the characters that ZPL or a standard PDF font would trip over.
    lines = ["printproxy test print", profile.replace("_", " "), printer_id[:24]]
    options = PrintOptions()
    if paper in _SIZE_GOES_WITH_THE_JOB and format is Format.PDF:
        options = PrintOptions(paper_width_mm=width, paper_height_mm=height)
    if format is Format.ZPL:
        return Specimen(_label(width, height, int(dpi), lines), options)
    return Specimen(_page(width * mm, height * mm, lines), options)


def _layout(width: float) -> tuple[float, float]:
    """Margin and line height follow the width, so a page shrunk to a receipt stays legible."""
    return width / 40, width / 18


def _page(width: float, height: float, lines: list[str]) -> bytes:
    margin, line_height = _layout(width)
    content = io.BytesIO()
    canvas = Canvas(content, pagesize=(width, height), invariant=1)
    canvas.setTitle(lines[0])
    canvas.rect(margin, margin, width - 2 * margin, height - 2 * margin)
    canvas.setFont("Helvetica", line_height * 0.8)
    for number, line in enumerate(lines, 1):
        canvas.drawString(2 * margin, height - margin - number * line_height, line)
    canvas.save()
    return content.getvalue()


def _label(width_mm: float, height_mm: float, dpi: int, lines: list[str]) -> bytes:
    width, height = (round(side / 25.4 * dpi) for side in (width_mm, height_mm))
    margin, line_height = map(round, _layout(width))
    letters = round(line_height * 0.8)
    commands = [
        f"^XA^PW{width}^LL{height}",
        f"^FO{margin},{margin}^GB{width - 2 * margin},{height - 2 * margin},{dpi // 100}^FS",
        *(
            f"^FO{2 * margin},{margin * 3 // 2 + number * line_height}"
            f"^A0N,{letters},{letters}^FD{line}^FS"
            for number, line in enumerate(lines)
        ),
        "^XZ\n",
    ]
    return "\n".join(commands).encode()
