"""A PNG of a job or of a strip of it, a pixel for each of the printer's dots.

It is in greys, since strokes about a dot wide would otherwise fade or swell.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from PIL import Image, ImageDraw, ImageFont

from renderers.bitmap import Bitmap
from renderers.document import Document, Notice, Page, Panel
from renderers.limits import LIMITS
from renderers.output.fonts import Face
from renderers.output.painting import PAGE_MARGIN, Glyphs, Ink, paint

_BLACK, _WHITE = 0, 255
_DRAWN_SIZE = 96  # glyphs are drawn this large, then squeezed into their cells
_TURNS = (Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180, Image.Transpose.ROTATE_270)


def draw(document: Document) -> bytes:
    geometry = document.geometry
    width = round(geometry.paper_width)
    pages = list(_within_limit(document, LIMITS.png_pixels // width))
    roll = Image.new("L", (width, sum(page.height + 2 * PAGE_MARGIN for page in pages)), _WHITE)
    top = 0
    for page in pages:
        paint(
            _PngSurface(roll, geometry.margin, top + PAGE_MARGIN), page.blocks, geometry.print_width
        )
        top += page.height + 2 * PAGE_MARGIN
        if page.cut and page is not pages[-1]:
            for x in range(0, width, 16):
                roll.paste(_BLACK, (x, top - 1, x + 8, top))
    file = io.BytesIO()
    roll.save(file, "PNG", dpi=(geometry.dpi, geometry.dpi))
    return file.getvalue()


def draw_strip(document: Document, page: Page, top: int, height: int) -> bytes:
    """Some rows of one page, counted from the top of its margin."""
    geometry = document.geometry
    strip = Image.new("L", (round(geometry.paper_width), height), _WHITE)
    paint(_PngSurface(strip, geometry.margin, PAGE_MARGIN - top), page.blocks, geometry.print_width)
    strip.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _within_limit(document: Document, rows: int) -> Iterator[Page]:
    for page in document.pages or [Page()]:
        rows -= page.height + 2 * PAGE_MARGIN
        if rows < 0:
            text = f"Truncated: more than {LIMITS.png_pixels:,} pixels"
            notice = Notice(0, 0, document.geometry.print_width, text)
            yield Page([notice], notice.height)
            return
        yield page


class _PngSurface:
    def __init__(self, image: Image.Image, left: int, top: int) -> None:
        self._image, self._left, self._top = image, left, top

    def _stamp(self, x: float, y: float, mask: Image.Image, ink: Ink) -> None:
        corner = (round(self._left + x), round(self._top + y))
        self._image.paste(_WHITE if ink is Ink.WHITE else _BLACK, corner, mask)

    def box(self, x: int, y: int, width: int, height: int, ink: Ink) -> None:
        self._stamp(x, y, Image.new("1", (width, height), 255), ink)

    def bitmap(self, x: int, y: int, width: int, height: int, bitmap: Bitmap, ink: Ink) -> None:
        self._stamp(x, y, bitmap.ink().resize((width, height), Image.Resampling.NEAREST), ink)

    def glyphs(self, glyphs: Glyphs) -> None:
        if glyphs.ink is Ink.INVISIBLE:
            return
        for index, character in enumerate(glyphs.text):
            if character != " ":
                mask = _glyph(character, glyphs.face, glyphs.width, glyphs.size, glyphs.thicken)
                x = glyphs.x + index * glyphs.advance - mask.width // 3
                self._stamp(x, glyphs.baseline - mask.height * 3 // 4, mask, glyphs.ink)

    @contextmanager
    def turned(self, panel: Panel) -> Iterator[None]:
        outer = self._image, self._left, self._top
        left, top = self._left + panel.x, self._top + panel.y
        area = self._image.crop((left, top, left + panel.width, top + panel.height))
        self._image, self._left, self._top = area.transpose(_TURNS[-panel.quarter_turns]), 0, 0
        yield
        area = self._image.transpose(_TURNS[panel.quarter_turns - 1])
        self._image, self._left, self._top = outer
        self._image.paste(area, (left, top))


@lru_cache(maxsize=8)
def _font(face: Face) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(face.path, _DRAWN_SIZE, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=1024)
def _glyph(character: str, face: Face, width: float, size: float, thicken: bool) -> Image.Image:
    """The glyph in the middle one of three cells, with its baseline three quarters down."""
    cell = round((face.advance(character) or 0.6) * _DRAWN_SIZE)
    large = Image.new("L", (3 * cell, _DRAWN_SIZE * 3 // 2))
    origin = (cell, large.height * 3 // 4)
    pen = ImageDraw.Draw(large)
    pen.text(origin, character, 255, _font(face), "ls", stroke_width=2 if thicken else 0)
    return large.resize((3 * max(round(width), 1), round(size * 1.5)), Image.Resampling.LANCZOS)
