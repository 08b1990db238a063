"""Streams to render, and ways to look at the result as a reader or a scanner would."""

import io
import struct
import subprocess

from escpos.printer import Dummy
from PIL import Image, ImageChops, ImageDraw, ImageFont

from renderers.job import render
from renderers.options import RenderOptions
from tests.programs import ROOT, need

ESC, GS, FS, DLE = b"\x1b", b"\x1d", b"\x1c", b"\x10"
INIT, CUT, POLL = ESC + b"@", GS + b"V\x00", DLE + b"\x04\x01"
MARGIN, TOP = 31, 24  # of the print area, in an 80 mm PNG


def rendered(data, **options):
    return render(data, RenderOptions(**options))


def lines(data, **options):
    return rendered(data, **options).text().splitlines()


def words(*numbers):
    return struct.pack(f"<{len(numbers)}H", *numbers)


def family(prefix, body):
    return prefix + words(len(body)) + body


def symbol(kind, data):
    """Store and print with GS ( k."""
    return family(GS + b"(k", bytes([kind]) + b"P0" + data) + family(
        GS + b"(k", bytes([kind]) + b"Q0"
    )


def raster(ink, mode=0):
    return GS + b"v0" + bytes([mode]) + words((ink.width + 7) // 8, ink.height) + ink.tobytes()


def by_column(ink):
    return ink.transpose(Image.Transpose.TRANSPOSE).tobytes()


def logo(width=96, height=72):
    """Set where there is ink; it touches all four edges and has no symmetry."""
    ink = Image.new("1", (width, height))
    pen = ImageDraw.Draw(ink)
    pen.ellipse((0, 0, width - 1, height - 1), outline=255, width=5)
    pen.polygon([(0, 0), (width // 2, 8), (12, height // 2)], fill=255)
    return ink


def typeset(rows, size=24, width=576):
    """A receipt as a till would draw it: black on white. A row is its text, or (left, right)."""
    font = ImageFont.truetype(ROOT / "renderers/fonts/DejaVuSansMono.ttf", size)
    pitch = size * 4 // 3
    paper = Image.new("L", (width, pitch * len(rows) + 16), 255)
    pen = ImageDraw.Draw(paper)
    for index, row in enumerate(rows):
        left, right = (row, "") if isinstance(row, str) else row
        pen.text((8, 8 + index * pitch), left, 0, font)
        pen.text((width - 8, 8 + index * pitch), right, 0, font, "ra")
    return paper


def as_image_job(paper, **how):
    till = Dummy()
    till.image(paper, **how)
    till.cut()
    return till.output


def printed_ink(rendering):
    """The PNG, set where there is ink."""
    return ImageChops.invert(Image.open(io.BytesIO(rendering.png())).convert("L"))


def ink_box(data, **options):
    left, top, right, bottom = printed_ink(rendered(data, **options)).getbbox()
    return left - MARGIN, top - TOP, right - MARGIN, bottom - TOP


def poppler(program, pdf, *arguments):
    argv = [need(program), "-", *arguments]
    done = subprocess.run(argv, input=pdf, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def rasterised(pdf, dpi=203):
    return Image.open(io.BytesIO(poppler("pdftoppm", pdf, "-gray", "-singlefile", "-r", str(dpi))))
