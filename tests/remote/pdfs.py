"""PDFs to print."""

import io
import random

from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas


def drawn(draw, size_mm=(80, 60), pages=1, **options):
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(size_mm[0] * mm, size_mm[1] * mm), invariant=True, **options)
    for _ in range(pages):
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def pdf(text="TABLE 12", size_mm=(80, 60), **options):
    def draw(canvas):
        canvas.setFont("Helvetica", 14)
        canvas.drawString(8 * mm, (size_mm[1] - 15) * mm, text)

    return drawn(draw, size_mm, **options)


def large_pdf(size):
    """A valid PDF of exactly that many bytes: comments pad it, and its trailer comes again."""
    small = pdf()
    trailer = small[small.rindex(b"startxref") :]
    padding = random.Random(1).randbytes(size // 2).hex().encode()
    return small + b"%" + padding[: size - len(small) - len(trailer) - 2] + b"\n" + trailer
