"""Decides which pictures are read, for how long, and which results can be trusted."""

import time
from statistics import fmean, median

from renderers.bitmap import Bitmap
from renderers.document import Picture, RasterLine, RasterTextBlock
from renderers.limits import LIMITS
from renderers.ocr import tesseract, voting
from renderers.ocr.bands import Band, find_bands, spans
from renderers.ocr.tesseract import Treatment
from renderers.ocr.voting import Reading

_FIRST = Treatment(height=36, blur=0.5, stretch=1.15, spacing=1)
_SECOND = Treatment(height=32, blur=0.4, stretch=1.3, spacing=0.5)
_THIRD = Treatment(height=44, blur=0.6, stretch=1, spacing=1.5)
_BATCH = 40  # lines in one run of Tesseract, which bounds its memory
_LINE_CONFIDENCE, _LONE_CONFIDENCE = 65, 85
_RECEIPT_LINES = 3  # a picture with fewer is probably a logo


def read(pictures: list[Picture], languages: str) -> None:
    """Set each picture's `text` and `ocr`."""
    deadline = time.monotonic() + LIMITS.ocr_seconds
    originals: dict[Bitmap, Picture] = {}
    for picture in pictures:
        originals.setdefault(picture.bitmap, picture)
    found = _likely_text(list(originals.values()), deadline)
    wanted = [band for _, bands in found for band in bands if band.is_text]

    readings: list[Reading] = []
    failure = None
    try:
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            readings += _read_lines(batch, tesseract.installed(languages), deadline)
    except TimeoutError:
        failure = "timeout"
    except tesseract.Unavailable:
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


def _likely_text(pictures: list[Picture], deadline: float) -> list[tuple[Picture, list[Band]]]:
    found, pixels = [], 0
    for picture in pictures:
        area = picture.width * picture.height
        if pixels + area > LIMITS.ocr_pixels or time.monotonic() > deadline:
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


def _read_lines(bands: list[Band], languages: list[str], deadline: float) -> list[Reading]:
    """Read in the main language; again, in all, what is doubtful; and a third time for a tie."""
    readings: list[list[Reading]] = [[] for _ in bands]

    def read_again(indices: list[int], treatment: Treatment, names: list[str]) -> None:
        if indices:
            chosen = [bands[index] for index in indices]
            lines = tesseract.recognise(chosen, treatment, names, deadline - time.monotonic())
            for index, line in zip(indices, lines, strict=True):
                readings[index].append(voting.tidied(line))

    read_again(list(range(len(bands))), _FIRST, languages[:1])
    doubtful = [i for i, (first,) in enumerate(readings) if not first or not voting.is_sure(first)]
    read_again(doubtful, _SECOND, languages)
    read_again([i for i in doubtful if not voting.agree(*readings[i])], _THIRD, languages)
    return [voting.settle(rivals) for rivals in readings]


def _trusted(bands: list[Band], readings: list[Reading]) -> RasterTextBlock | None:
    heights = [band.ink.height for band in bands if band.is_text]
    is_receipt = len(heights) >= _RECEIPT_LINES
    lines = []
    for band, reading in zip(bands, readings, strict=True):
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
    if letters < 3:  # any round shape is a confident "O", but a table's number matters
        is_number = text.isdigit() and (among_peers or letters == 2)
        return is_number and _confidence(reading) >= _LONE_CONFIDENCE
    if among_peers:
        return _confidence(reading) >= _LINE_CONFIDENCE
    return _confidence(reading) >= _LONE_CONFIDENCE and letters >= len(text) / 2


def _confidence(reading: Reading) -> int:
    return round(fmean([word.confidence for word in reading], [len(word.text) for word in reading]))
