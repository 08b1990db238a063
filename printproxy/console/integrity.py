"""What can be said of one job's integrity right now. Only the signatures need the monitor."""

from typing import NamedTuple

from printproxy.archive import reader
from printproxy.archive.listing import Entry
from printproxy.archive.records import GENESIS, Record, line_hash, parse
from printproxy.monitor.desk import is_authentic
from printproxy.settings import Settings
from printproxy.terminal import counted


class Check(NamedTuple):
    passed: bool | None  # None if it could not be made
    words: str


def checks(settings: Settings, entry: Entry, damaged: list[str]) -> list[Check]:
    if damaged:
        files = Check(False, f"Missing or altered: {', '.join(sorted(damaged))}")
    elif entry.deleted:
        files = Check(True, "Its files were deleted by retention, as the ledger records")
    else:
        files = Check(True, f"{counted(len(entry.files), 'file')} with the hashes in the ledger")
    chained = all(_is_linked(entry, record) for record in entry.history)
    chain = "Linked to the records before and after" if chained else "The hash chain is broken here"
    signatures = {
        True: "Signed with this site's key",
        False: "Not signed with this site's key",
        None: "Signature not checked: the monitor is not running",
    }
    signed = is_authentic(settings, entry)
    return [files, Check(chained, chain), Check(signed, signatures[signed])]


def _is_linked(entry: Entry, record: Record) -> bool:
    ledger = entry.layout.ledger
    before = next(reader.lines_backward(ledger, record.offset), None)
    after = next((parse(line) for _, line in reader.lines(ledger, record.end)), None)
    follows = record.fields.get("prev") == (line_hash(before[1]) if before else GENESIS)
    return follows and (after is None or after.fields.get("prev") == record.hash)
