"""Decides which pictures are read, for how long, and which results can be trusted."""

import os
import time
from contextlib import suppress
from statistics import fmean, median

from renderers.bitmap import Bitmap
from renderers.document import Picture, RasterLine, RasterTextBlock
from renderers.limits import LIMITS
from renderers.ocr import engines, voting
from renderers.ocr.bands import Band, find_bands, spans
from renderers.ocr.engines import Attempt
from renderers.ocr.slots import Unavailable
from renderers.ocr.voting import Reading, is_settled

_BATCH = 40  # lines in one run of Tesseract, which bounds its memory
_LINE_CONFIDENCE, _LONE_CONFIDENCE = 65, 85
_RECEIPT_LINES = 3  # a picture with fewer is probably a logo


class _Allowance:
    def __init__(self) -> None:
        self._most_used = _processor_seconds() + LIMITS.ocr_seconds
        self._deadline = time.monotonic() + LIMITS.ocr_elapsed_seconds

    @property
    def seconds(self) -> float:
        """How long the next step may take. 0 once either limit is reached."""
        left = max(self._deadline - time.monotonic(), 0)
        return left if _processor_seconds() < self._most_used else 0


def _processor_seconds() -> float:
    """With those of Tesseract, which is a child process."""
    return sum(os.times()[:4])


def read(pictures: list[Picture], languages: str) -> None:
    """Set each picture's `text` and `ocr`."""
    allowance = _Allowance()
    originals: dict[Bitmap, Picture] = {}
    for picture in pictures:
        originals.setdefault(picture.bitmap, picture)
    found = _likely_text(list(originals.values()), allowance)
    wanted = [band for _, bands in found for band in bands if band.is_text]

    readings: list[Reading] = []
    failure = None
    try:
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            readings += _read_lines(batch, engines.attempts(languages), allowance)
    except TimeoutError:
        failure = "timeout"
    except Unavailable:
        failure = "unavailable"

    by_band = {id(band): reading for band, reading in zip(wanted, readings, strict=False)}
    for picture, bands in found:
        picture.text = _trusted(bands, [by_band.get(id(band), []) for band in bands])
        lines = [band for band in bands if band.is_text]
        if failure and id(lines[-1]) not in by_band:
            picture.ocr = failure
        elif picture.text:
            picture.ocr = "recognised"
        elif len(lines) >= _RECEIPT_LINES:
            picture.ocr = "low_confidence"
    for picture in pictures:
        original = originals[picture.bitmap]
        picture.text, picture.ocr = original.text, original.ocr


def _likely_text(
    pictures: list[Picture], allowance: _Allowance
) -> list[tuple[Picture, list[Band]]]:
    found, pixels = [], 0
    for picture in pictures:
        area = picture.width * picture.height
        if pixels + area > LIMITS.ocr_pixels or not allowance.seconds:
            picture.ocr = "limit"
            continue
        pixels += area
        ink = picture.bitmap.ink()
        for _, box in picture.codes:
            ink.paste(0, (box.left - 2, box.top - 2, box.right + 2, box.bottom + 2))
        bands = find_bands(ink)
        if any(band.is_text and len(spans(band.ink.getprojection()[0])) > 1 for band in bands):
            found.append((picture, bands))
    return found


def _read_lines(bands: list[Band], attempts: list[Attempt], allowance: _Allowance) -> list[Reading]:
    """Read each line again until its readings settle it, or there is no other way left."""
    readings: list[list[Reading]] = [[] for _ in bands]
    for attempt in attempts:
        if not (doubtful := [i for i, so_far in enumerate(readings) if not is_settled(so_far)]):
            break
        with suppress(Unavailable):  # the other engine may still work
            lines = attempt([bands[index] for index in doubtful], allowance.seconds)
            for index, line in zip(doubtful, lines, strict=True):
                readings[index].append(voting.tidied(line))
    if not readings[0]:
        raise Unavailable
    return [voting.settle(rivals) for rivals in readings]


def _trusted(bands: list[Band], readings: list[Reading]) -> RasterTextBlock | None:
    heights = [band.ink.height for band in bands if band.is_text]
    is_receipt = len(heights) >= _RECEIPT_LINES
    lines = []
    for band, reading in zip(bands, voting.with_lost_points_marked(readings), strict=True):
        among_peers = is_receipt and band.ink.height <= 2.5 * median(heights)
        credible = _is_credible(reading, among_peers)
        lines.append(RasterLine(band.box, tuple(reading) if credible else ()))
    words = [word for line in lines for word in line.words]
    if not words or sum(bool(line.words) for line in lines) < len(heights) / 2:
        return None
    return RasterTextBlock(tuple(lines), _confidence(words))


def _is_credible(reading: Reading, among_peers: bool) -> bool:
    text = "".join(word.text for word in reading)
    letters = sum(character.isalnum() for character in text)
    if not among_peers and text.isdigit() and all(word.disputed for word in reading):
        return False  # a plate between a fork and a knife is "101" to one engine
    if letters < 3:  # any round shape is a confident "O", but a table's number matters
        is_number = text.isdigit() and (among_peers or letters == 2)
        return is_number and _confidence(reading) >= _LONE_CONFIDENCE
    if among_peers:
        return _confidence(reading) >= _LINE_CONFIDENCE
    return _confidence(reading) >= _LONE_CONFIDENCE and letters >= len(text) / 2


def _confidence(reading: Reading) -> int:
    return round(fmean([word.confidence for word in reading], [len(word.text) for word in reading]))
