"""What can be said of a receipt's integrity now. Only the signatures need the monitor."""

from collections.abc import Sequence
from typing import NamedTuple

from printproxy.archive.ledger import reader
from printproxy.archive.ledger.listing import Entry
from printproxy.archive.ledger.records import GENESIS, Record, line_hash, parse
from printproxy.monitor.client import is_authentic
from printproxy.settings import Settings
from printproxy.system.terminal import counted


class Check(NamedTuple):
    passed: bool | None  # None if it could not be made
    words: str


def checks(settings: Settings, entries: Sequence[Entry], damaged: list[str]) -> list[Check]:
    if damaged:
        files = Check(False, f"Missing or altered: {', '.join(sorted(damaged))}")
    elif any(entry.deleted for entry in entries):
        files = Check(True, "Its files were deleted by retention, as the ledger records")
    else:
        count = sum(len(entry.files) for entry in entries)
        files = Check(True, f"{counted(count, 'file')} with the hashes in the ledger")
    chained = all(_is_linked(entry, record) for entry in entries for record in entry.history)
    chain = "Linked to the records before and after" if chained else "The hash chain is broken here"
    signatures = {
        True: "Signed with this site's key",
        False: "Not signed with this site's key",
        None: "Signature not checked: the monitor is not running",
    }
    answers = [is_authentic(settings, entry) for entry in entries]
    signed = None if None in answers else all(answers)
    return [files, Check(chained, chain), Check(signed, signatures[signed])]


def _is_linked(entry: Entry, record: Record) -> bool:
    ledger = entry.layout.ledger
    before = next(reader.lines_backward(ledger, record.offset), None)
    after = next((parse(line) for _, line in reader.lines(ledger, record.end)), None)
    follows = record.prev == (line_hash(before[1]) if before else GENESIS)
    return follows and (after is None or after.prev == record.hash)
