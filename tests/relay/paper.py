"""What a person would read on an emulated printer's paper."""

import re

from renderers.escpos.modes import Modes
from renderers.options import RenderOptions
from renderers.output.text import clean_text
from renderers.receipts import split

PULSE = b"\x1bp\x00\x19\xfa"
FULL_WIDTH = b"\x1b@\x1dv0\x00\x48\x00\x10\x00" + b"\xff" * 72 * 16


def documents(paper, **options):
    pieces = split(paper, RenderOptions(**options), Modes()).pieces
    return [piece.document for piece in pieces if piece.document.pages]


def slips(paper, **options):
    """The lines on each piece of it, without their padding."""
    texts = map(clean_text, documents(paper, **options))
    return [[" ".join(row.split()) for row in text.splitlines() if row.strip()] for text in texts]


def heads(printer, lines=2):
    return [slip[:lines] for slip in slips(printer.paper)]


def drawer_openings(paper):
    return len(split(paper, RenderOptions(), Modes()).pulses)


def picture_widths(paper):
    return [8 * row[0] for row in re.findall(rb"\x1dv0\x00(.)\x00", paper, re.DOTALL)]
