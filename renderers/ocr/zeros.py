"""Empties dotted and slashed zeros, which Tesseract confidently reads as 8, 9 or @."""

from functools import lru_cache

from PIL import Image, ImageOps

from renderers.ocr.bands import spans


def open_zeros(band: Image.Image) -> Image.Image:
    band = band.copy()
    for left, right in spans(band.getprojection()[0]):
        column = band.crop((left, 0, right, band.height))
        _, top, width, bottom = column.getbbox() or (0, 0, 0, 0)
        if width >= 6 and 1.2 * width <= bottom - top <= 3.5 * width:
            glyph = ImageOps.expand(column.crop((0, top, width, bottom)), 1)
            if opened := _opened(glyph.tobytes(), glyph.height):
                band.paste(Image.frombytes("1", glyph.size, opened), (left - 1, top - 1))
    return band


class _Grid:
    """Sets of pixels as the bits of an integer, so that one shift moves them all."""

    def __init__(self, stride: int, height: int) -> None:
        self.stride, self.height = stride, height
        self.everything = (1 << stride * height) - 1

    def grown(self, pixels: int) -> int:
        return pixels | pixels << 1 | pixels >> 1 | pixels << self.stride | pixels >> self.stride

    def regions(self, pixels: int) -> list[int]:
        """The connected parts, starting with the one at the bottom right."""
        found = []
        while pixels:
            region = pixels & -pixels
            while (larger := self.grown(region) & pixels) != region:
                region = larger
            found.append(region)
            pixels ^= region
        return found

    def rows(self, pixels: int) -> range:
        lowest = (pixels & -pixels).bit_length() - 1
        return range(lowest // self.stride, (pixels.bit_length() - 1) // self.stride + 1)


@lru_cache(maxsize=4096)
def _opened(packed: bytes, height: int) -> bytes | None:
    grid = _Grid(8 * len(packed) // height, height)
    ink = int.from_bytes(packed)
    outside, *holes = grid.regions(grid.everything ^ ink)
    holes = [hole for hole in holes if hole.bit_count() > 2]
    if len(holes) not in (1, 2):
        return None
    rows = [grid.rows(hole) for hole in holes]
    if len(set().union(*rows)) < 0.55 * (height - 2):
        return None
    if len(holes) == 1:  # a dot is an island in the hole
        islands = grid.regions(grid.everything ^ holes[0])[1:]
        return (ink & ~sum(islands)).to_bytes(len(packed)) if islands else None
    # The holes of 8 and B lie one above the other; a slash leaves them partly side by side.
    if len(set(rows[0]) & set(rows[1])) < 2:
        return None
    both = holes[0] | holes[1]
    stroke = 0
    while not (outside := grid.grown(outside)) & both:
        stroke += 1
        inside = grid.everything & ~outside
    return (ink & ~inside).to_bytes(len(packed)) if stroke else None
