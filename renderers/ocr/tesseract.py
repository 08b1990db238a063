"""Has Tesseract read a set of bands, in one run."""

import os
import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

import pytesseract
from PIL import Image, ImageChops, ImageFilter

from renderers.document import Box, Word
from renderers.ocr.bands import Band, spans
from renderers.ocr.zeros import open_zeros

# Its threads only fight each other on a small box, and their stacks count against the memory limit.
os.environ.setdefault("OMP_THREAD_LIMIT", "1")

_SPLIT_NUMBER = re.compile(r"\d[.,:/]? [.,:/-]?\d")


class Unavailable(Exception):
    """Tesseract or its languages are missing, or it failed."""


class Treatment(NamedTuple):
    """How a band is enlarged and smoothed. Each treatment misreads different lines."""

    height: int
    blur: float  # in the picture's own dots
    stretch: float
    spacing: float  # how much the wider gaps are exaggerated


@dataclass
class _Slot:
    """A band as Tesseract is shown it: enlarged, with its wide gaps closed."""

    band: Band
    image: Image.Image
    scale: float
    starts: list[int]  # where each piece begins after the gaps were closed
    origins: list[int]  # and where in the band

    def picture_x(self, x: int) -> int:
        closed = x / self.scale - self.band.ink.height
        piece = max(bisect_right(self.starts, closed + 2) - 1, 0)
        found = self.band.box.left + self.origins[piece] + closed - self.starts[piece]
        return min(max(round(found), self.band.box.left), self.band.box.right)


def installed(languages: str) -> list[str]:
    """Those of Tesseract's `ita+eng` that it has. Raises Unavailable if there are none."""
    wanted = re.findall(r"[^+,\s]+", languages)
    try:
        usable = [name for name in wanted if name in _languages()]
    except (OSError, UnicodeError) as error:
        raise Unavailable from error
    if not usable:
        raise Unavailable
    return usable


@cache
def _languages() -> frozenset[str]:
    return frozenset(pytesseract.get_languages())


def recognise(
    bands: list[Band], treatment: Treatment, languages: list[str], seconds: float
) -> list[list[Word]]:
    """The words of each band. Raises TimeoutError or Unavailable."""
    if seconds <= 0:
        raise TimeoutError
    slots = [_slot(band, treatment) for band in bands]
    pitch = 2 * treatment.height
    size = (max(slot.image.width for slot in slots), pitch * len(slots))
    sheet = Image.new("L", size, 255)
    for index, slot in enumerate(slots):
        sheet.paste(slot.image, (0, index * pitch))
    sheet.format = "PPM"  # pytesseract would spend longer compressing a PNG
    try:
        table = pytesseract.image_to_data(
            sheet, "+".join(languages), "--psm 6 --dpi 300 -c tessedit_do_invert=0", timeout=seconds
        )
    except (pytesseract.TesseractError, OSError) as error:
        raise Unavailable from error
    except RuntimeError as error:
        raise TimeoutError from error
    words: list[list[Word]] = [[] for _ in bands]
    for row in table.split("\n")[1:]:
        cells = row.split("\t")
        if len(cells) == 12 and (text := cells[11].strip()) and text.isprintable():
            left, top, width, height = map(int, cells[6:10])
            index = min((top + height // 2) // pitch, len(slots) - 1)
            slot = slots[index]
            start = slot.picture_x(left)
            end = max(slot.picture_x(left + width), start + 1)
            box = Box(start, slot.band.box.top, end, slot.band.box.bottom)
            words[index].append(Word(text, round(float(cells[10])), box))
    return [_numbers_rejoined(band, line) for band, line in zip(bands, words, strict=True)]


def _numbers_rejoined(band: Band, words: list[Word]) -> list[Word]:
    """The room around a narrow 1 or a comma is not a space: "1 6,50" is a wrong price."""
    joined = words[:1]
    for word in words[1:]:
        last = joined[-1]
        if _SPLIT_NUMBER.search(f"{last.text} {word.text}") and not _follows_space(band, word):
            box = last.box._replace(right=word.box.right)
            joined[-1] = Word(last.text + word.text, min(last.confidence, word.confidence), box)
        else:
            joined.append(word)
    return joined


def _follows_space(band: Band, word: Word) -> bool:
    neighbours = list(pairwise(spans(band.ink.getprojection()[0])))
    if not neighbours:
        return True
    start = word.box.left - band.box.left
    before, after = min(neighbours, key=lambda pair: abs(pair[1][0] - start))
    if abs(after[0] - start) > band.ink.height / 5:
        return True  # Tesseract's boxes can be a character out, and then we cannot tell
    if band.pitch:
        return after[0] - before[1] >= 0.95 * band.pitch
    shorter = min(
        sum(band.ink.crop((left, 0, right, band.ink.height)).getprojection()[1])
        for left, right in (before, after)
    )
    return (sum(after) - sum(before)) / 2 >= 0.95 * shorter


def _slot(band: Band, treatment: Treatment) -> _Slot:
    ink, height = open_zeros(band.ink), band.ink.height
    marks = spans(ink.getprojection()[0])
    gaps = [after[0] - before[1] for before, after in pairwise(marks)]
    usual = max(median_low(gaps or [0]), height / 10)
    starts, x = [], 0
    for (left, right), gap in zip(marks, [*gaps, 0], strict=True):
        starts.append(x)
        # Tesseract overlooks narrow spaces, and imagines marks in very wide ones.
        if band.pitch and gap < 0.95 * band.pitch:
            gap = min(gap, round(usual) + 1)
        else:
            gap += round(treatment.spacing * max(gap - usual - 1, 0))
        x += right - left + min(gap, round(1.2 * height))
    respaced = Image.new("L", (x + 2 * height, 2 * height))
    for (left, right), start in zip(marks, starts, strict=True):
        respaced.paste(ink.crop((left, 0, right, height)), (height + start, height // 2))
    scale = treatment.height / height
    size = (round(respaced.width * scale * treatment.stretch), 2 * treatment.height)
    image = respaced.resize(size, Image.Resampling.BICUBIC)
    image = image.filter(ImageFilter.GaussianBlur(treatment.blur * scale))
    origins = [left for left, _ in marks]
    return _Slot(band, ImageChops.invert(image), scale * treatment.stretch, starts, origins)
