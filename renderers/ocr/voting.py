"""Settles several readings of a line into one."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from statistics import fmean

from renderers.document import Word

Reading = list[Word]

_SURE = 90
# In most fonts these differ by a dot or two, and Tesseract's dictionaries know no receipts.
_ONE = re.compile(r"(?:[lI|]|l1|1l)(?=x$)|^[il](?=L$)")


def is_sure(reading: Reading) -> bool:
    """Good enough to need no second opinion. A poor fit for any word casts doubt on the line."""
    return all(word.confidence >= _SURE for word in reading)


def agree(first: Reading, second: Reading) -> bool:
    return [word.text for word in first] == [word.text for word in second]


def tidied(reading: Reading) -> Reading:
    """With the quantities `1x` and `1 x`, and the size `1L`, spelled with a digit."""
    words = [
        replace(word, text="1" + word.text[-1]) if _ONE.match(word.text) else word
        for word in reading
    ]
    if len(words) > 2 and words[0].text in ("l", "I", "i", "|") and words[1].text == "x":
        words[0] = replace(words[0], text="1")
    return words


def settle(readings: list[Reading]) -> Reading:
    """Word by word, among the readings that divide the line alike. The first has the accents."""
    by_length: dict[int, list[Reading]] = defaultdict(list)
    for reading in filter(None, readings):
        by_length[len(reading)].append(reading)
    if not by_length:
        return []
    alike = max(by_length.values(), key=lambda group: sum(map(_weight, group)))
    return [_elected(rivals) for rivals in zip(*alike, strict=True)]


def _weight(reading: Reading) -> float:
    return fmean(word.confidence for word in reading)


def _elected(rivals: tuple[Word, ...]) -> Word:
    def support(word: Word) -> int:
        return sum(rival.confidence for rival in rivals if _bare(rival) == _bare(word))

    bare = _bare(max(rivals, key=support))
    backers = [word for word in rivals if _bare(word) == bare]
    confidence = max(word.confidence for word in backers)
    # A language without accents reads "ù" as a confident "u"; none adds one with confidence.
    winner = max(backers, key=lambda word: word.confidence + 25 * (not word.text.isascii()))
    if len(backers) > 1 and not winner.text.isascii() and not backers[0].text.isascii():
        winner = backers[0]
    numbers = [re.sub(r"\D", "", word.text) for word in rivals]
    digits = re.sub(r"\D", "", winner.text)
    disputed = bool(digits) and numbers.count(digits) == 1 and len(set(filter(None, numbers))) > 1
    return replace(winner, confidence=confidence, disputed=disputed)


def _bare(word: Word) -> str:
    return "".join(
        c for c in unicodedata.normalize("NFD", word.text) if not unicodedata.combining(c)
    )
