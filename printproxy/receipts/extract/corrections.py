"""An owner's word on one receipt, as a rule for all that have the same layout."""

from printproxy.receipts.extract.layout import digest
from printproxy.receipts.extract.page import lines_of
from printproxy.receipts.extract.reader import read
from printproxy.receipts.extract.record import Correction, Kind
from printproxy.system.errors import UsageError


def kind_is(text: str, kind: Kind | None) -> Correction:
    return Correction(read(text).layout, kind=kind)


def total_is(text: str, line_index: int) -> Correction:
    """`line_index` counts the text's lines from 0, blank ones too."""
    for whole_prices in (False, True):
        priced = [line for line in lines_of(text, whole_prices=whole_prices) if line.money]
        if marked := [line for line in priced if line.index == line_index]:
            label = marked[-1].label
            place = sum(line.label == label and line.index > line_index for line in priced)
            return Correction(read(text).layout, None, digest(label), place, whole_prices)
    raise UsageError(f"line {line_index + 1} of this receipt does not end in an amount")
