"""A receipt as it looks on paper, in strips of bounded size that a worker draws."""

from itertools import islice
from typing import NamedTuple

from printproxy.receipts.store.receipt import Receipt

STRIP_DOTS, MOST_STRIPS = 1280, 60


class PaperStrip(NamedTuple):
    page: int
    top: int
    width: int
    height: int


def strips(receipt: Receipt) -> list[PaperStrip]:
    """One more than MOST_STRIPS if the receipt is longer; none unless its bytes are intact."""
    if not (paper := receipt.row.paper) or receipt.raw() is None:
        return []
    found = (
        PaperStrip(page, top, paper.width, min(STRIP_DOTS, height - top))
        for page, height in enumerate(paper.heights)
        for top in range(0, height, STRIP_DOTS)
    )
    return list(islice(found, MOST_STRIPS + 1))
