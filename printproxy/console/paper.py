"""A receipt as it looks on paper: its archived PDF, drawn in strips of bounded size.

The PDF was made in the state that the printer was in, with its stored logos and its modes, and is
checked against the ledger before it is opened. The console never parses what a till sent.
"""

import io
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import NamedTuple

from pypdfium2 import PdfDocument, PdfiumError

from printproxy.archive.layout import PDF
from printproxy.archive.listing import Entry
from printproxy.search.content import intact_file

PIXELS_A_POINT = 8 * 25.4 / 72  # a dot of a 203 dpi printer
STRIP_PIXELS, MOST_STRIPS, GREYS = 1280, 60, 16
_pdfium = threading.Lock()  # PDFium must never be entered by two threads


class Strip(NamedTuple):
    page: int
    top: int
    width: int
    height: int


def strips(entry: Entry) -> list[Strip]:
    """One more than MOST_STRIPS if the receipt is longer; none without an intact PDF."""
    if content := intact_file(entry, PDF):
        with _pdfium, suppress(PdfiumError), closing(PdfDocument(content)) as document:
            return list(islice(_cut(document), MOST_STRIPS + 1))
    return []


def picture(entry: Entry, number: int) -> bytes | None:
    """That strip as a PNG."""
    if number >= MOST_STRIPS or not (content := intact_file(entry, PDF)):
        return None
    with _pdfium, closing(PdfDocument(content)) as document:
        if not (strip := next(islice(_cut(document), number, None), None)):
            return None
        page = document[strip.page]
        below = page.get_height() - (strip.top + strip.height) / PIXELS_A_POINT
        crop = (0, max(below, 0), 0, strip.top / PIXELS_A_POINT)
        with closing(page.render(PIXELS_A_POINT, crop=crop, grayscale=True)) as bitmap:
            image = bitmap.to_pil().point(lambda grey: grey * GREYS // 256)
    image.putpalette([level * 255 // (GREYS - 1) for level in range(GREYS) for _ in "RGB"])
    image.save(png := io.BytesIO(), "PNG", bits=4)
    return png.getvalue()


def _cut(document: PdfDocument) -> Iterator[Strip]:
    for page in range(len(document)):
        width, height = (round(side * PIXELS_A_POINT) for side in document.get_page_size(page))
        # A last sliver is only the margin, and too thin to draw.
        for top in range(0, height - 4, STRIP_PIXELS):
            yield Strip(page, top, width, min(STRIP_PIXELS, height - top))
