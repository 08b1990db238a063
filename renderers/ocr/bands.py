"""Finds the parts of a picture that look like lines of text, and cleans them for recognition."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from PIL import Image, ImageChops

from renderers.document import Box

_SHORTEST, _TALLEST = 8, 130  # a line of text, in dots
_RULE_LENGTH = 140  # no stroke of a letter is this long


@dataclass
class Band:
    """A stretch of rows with ink, cropped to it."""

    box: Box
    ink: Image.Image
    is_text: bool
    pitch: float | None = None  # from character to character, in a monospaced font


def find_bands(ink: Image.Image) -> list[Band]:
    """Everything in the picture but its rules and frames, from the top down."""
    ink = ImageChops.subtract(ink, _strokes(ink, 0, 1))
    for top, bottom in _row_spans(ink):
        _turn_reverse_print_black(ink, top, bottom)
    ink = ImageChops.subtract(ink, _strokes(ink, 1, 0))
    bands = []
    for top, bottom in _with_accents(list(_split_where_touching(ink))):
        left, _, right, _ = ink.crop((0, top, ink.width, bottom)).getbbox() or (0, 0, 0, 0)
        box = Box(left, top, right, bottom)
        band = ink.crop(box)
        if band.height >= _SHORTEST and band.width > 2 and not _is_dashed_rule(band):
            bands.append(Band(box, band, _looks_like_text(band)))
    _measure_pitch([band for band in bands if band.is_text])
    return bands


def _measure_pitch(bands: list[Band]) -> None:
    """If the picture's characters keep to a grid, its spaces can be measured, not guessed."""
    pitches, on_grid = [], []
    for band in bands:
        centres = [(left + right) / 2 for left, right in spans(band.ink.getprojection()[0])]
        steps = sorted(after - before for before, after in pairwise(centres))
        pitch = steps[len(steps) * 2 // 5] if len(steps) >= 5 else None
        pitches.append(pitch)
        if pitch:
            cells = [step / pitch for step in steps if step < 2.5 * pitch]
            on_grid += [abs(cell - round(cell)) <= 0.13 for cell in cells]
    if len(on_grid) >= 20 and sum(on_grid) >= 0.72 * len(on_grid):
        for band, pitch in zip(bands, pitches, strict=True):
            # Short words, or letters that touch, make the steps seem longer than they are.
            band.pitch = pitch if pitch and pitch < 1.1 * band.ink.height else None


def spans(profile: list[int]) -> list[tuple[int, int]]:
    """Where a projection of ink is unbroken."""
    found, at = [], 0
    for inked, group in groupby(profile):
        length = sum(1 for _ in group)
        if inked:
            found.append((at, at + length))
        at += length
    return found


def _row_spans(ink: Image.Image) -> list[tuple[int, int]]:
    return spans(ink.getprojection()[1])


def _shifted(ink: Image.Image, right: int, down: int) -> Image.Image:
    return ink.crop((-right, -down, ink.width - right, ink.height - down))


def _strokes(ink: Image.Image, across: int, down: int) -> Image.Image:
    """The ink that belongs to long unbroken lines in one direction."""
    steps = [1, 2, 4, 8, 16, 32, 64, _RULE_LENGTH - 128]
    for step in steps:
        ink = ImageChops.logical_and(ink, _shifted(ink, step * across, step * down))
    if ink.getbbox():
        for step in steps:
            ink = ImageChops.logical_or(ink, _shifted(ink, -step * across, -step * down))
    return ink


def _density(ink: Image.Image) -> float:
    return 1 - ink.histogram()[0] / (ink.width * ink.height)


def _turn_reverse_print_black(ink: Image.Image, top: int, bottom: int) -> None:
    if not 2 * _SHORTEST <= bottom - top <= _TALLEST:
        return
    for left, right in spans(ink.crop((0, top, ink.width, bottom)).getprojection()[0]):
        if right - left < 1.5 * (bottom - top):
            continue
        patch = ink.crop((left, top, right, bottom))
        edges = [patch.crop((0, y, patch.width, y + 1)) for y in (1, patch.height - 2)]
        if _density(patch) > 0.55 and min(map(_density, edges)) > 0.85:
            letters = ImageChops.invert(patch.convert("L")).crop(
                (2, 2, patch.width - 2, patch.height - 2)
            )
            ink.paste(0, (left, top, right, bottom))
            ink.paste(letters.convert("1"), (left + 2, top + 2))


def _split_where_touching(ink: Image.Image) -> Iterator[tuple[int, int]]:
    """Tightly set lines touch where a descender meets an ascender, by a few dots only."""
    for top, bottom in _row_spans(ink):
        if bottom - top < 4 * _SHORTEST:
            yield top, bottom
            continue
        band = ink.crop((0, top, ink.width, bottom))
        packed, stride = band.tobytes(), (ink.width + 7) // 8
        rows = [
            int.from_bytes(packed[at : at + stride]).bit_count()
            for at in range(0, len(packed), stride)
        ]
        dense = 0.15 * sorted(rows)[len(rows) * 3 // 4]
        bodies = [s for s in spans([count > dense for count in rows]) if s[1] - s[0] >= _SHORTEST]
        start = 0
        for (_, end), (following, _) in pairwise(bodies):
            thinnest = min(range(end, following), key=rows.__getitem__)
            yield top + start, top + thinnest
            start = thinnest
        yield top + start, bottom


def _with_accents(rows: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Accents and dots above a line with no tall letters stand apart from it."""
    joined: list[tuple[int, int]] = []
    for top, bottom in rows:
        if joined:
            above, end = joined[-1]
            height = bottom - top
            if end - above <= 0.45 * height and top - end <= 0.25 * height <= _TALLEST / 4:
                joined[-1] = above, bottom
                continue
        joined.append((top, bottom))
    return joined


def _is_dashed_rule(band: Image.Image) -> bool:
    """A long row of one shape: dashes, stars or equals signs."""
    marks = spans(band.getprojection()[0])
    if len(marks) < 16:
        return False
    shapes = {band.crop((left, 0, right, band.height)).tobytes() for left, right in marks}
    return len(shapes) <= 2


def _looks_like_text(band: Image.Image) -> bool:
    if band.height > _TALLEST or band.width > 100 * band.height:
        return False
    if _density(band) > 0.65 and band.width > band.height:
        return False
    # Bars and blocks look the same a quarter and three quarters of the way down; letters do not.
    upper, lower = (
        band.crop((0, y, band.width, y + 1)).tobytes()
        for y in (band.height // 4, band.height * 3 // 4)
    )
    return upper != lower or band.width < 2 * band.height
