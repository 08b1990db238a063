"""Judges the end of a ledger against its head and its witness, reading nothing else.

The head and the witness (a copy in the spool) name the newest record known to be durable. Beyond
that, a crash may leave good records and then the remains of one torn write. Before it, nothing may
differ.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.layout import Layout, all_layouts
from printproxy.archive.ledger.reader import Cursor, lines, lines_backward
from printproxy.archive.ledger.records import GENESIS, Record, line_hash, parse
from printproxy.settings import Settings
from printproxy.system import disk
from printproxy.system.errors import WrongKeyError
from printproxy.system.locks import locked

# In each record but the first of one write: the number of that first.
WRITTEN_WITH = "written_with"


@dataclass(frozen=True)
class Tail:
    seq: int  # the highest known, so that numbers never repeat after a break
    hash: str
    size: int  # without torn bytes
    torn: int
    headed: int | None  # the size that the head vouches for
    faults: tuple[str, ...]
    open_line: bool  # damage left the last line without its newline


def inspect(layout: Layout, keyring: Keyring) -> Tail:
    """Call with the folder locked."""
    head_line, witness_line = _content(layout.head), _content(layout.witness)
    head, witness = parse(head_line or b""), parse(witness_line or b"")
    anchors = {
        label: record.fields
        for label, record in (("head", head), ("spool", witness))
        if record
        and record.is_authentic(keyring)
        and (record.type, record.fields.get("printer")) == ("head", layout.name)
    }
    vouched = max((anchor["size"] for anchor in anchors.values()), default=0)

    torn_at, torn = None, 0
    if "head" in anchors:
        newest = max(anchors.values(), key=lambda anchor: anchor["size"])
        torn_at, torn = _torn_write(layout.ledger, vouched, newest["seq"], keyring)
    offset, line = next(lines_backward(layout.ledger, torn_at), (0, b""))
    size, last = offset + len(line), parse(line, offset)
    signed = last is not None and last.is_authentic(keyring)
    if not signed and "head" not in anchors:
        _refuse_other_key(layout, keyring, head, last)

    faults = []
    if "head" not in anchors and (size or vouched or head_line is not None):
        faults.append("the head is missing" if head_line is None else "the head is not authentic")
    for label, anchor in anchors.items():
        place = Cursor(anchor["size"], anchor["hash"])
        if place != (size, line_hash(line)) and not place.holds_in(layout.ledger):
            how = "emptied" if not size else "cut short" if size < place.offset else "altered"
            faults.append(f"the ledger was {how}: the {label} knows of record {anchor['seq']}")
            break
    if size and not signed:
        faults.append("the last record is not authentic")

    numbers = [anchor["seq"] for anchor in anchors.values()]
    return Tail(
        seq=max([last.seq if last and signed else 0, *numbers]),
        hash=line_hash(line if line.endswith(b"\n") else line + b"\n") if line else GENESIS,
        size=size,
        torn=torn,
        headed=anchors["head"]["size"] if "head" in anchors else None,
        faults=tuple(faults),
        open_line=bool(line) and not line.endswith(b"\n"),
    )


def check_key(settings: Settings, keyring: Keyring) -> None:
    """Raises if the archive was signed with another key, or by a later release."""
    for layout in all_layouts(settings):
        # An unreadable ledger is someone else's to report: it must not stop printing.
        with suppress(OSError), locked(layout.data, shared=True):
            inspect(layout, keyring)


def _torn_write(ledger: Path, start: int, seq: int, keyring: Keyring) -> tuple[int | None, int]:
    """Where the remains of the last write begin, and their length.

    A disk keeps the sectors of a write in any order, so whole records may follow a broken line.
    A record from a later write proves that the line had been flushed, and so is damage.
    """
    torn_at, end = None, start
    for offset, line in lines(ledger, start):
        end = offset + len(line)
        if not _is_whole(line):
            torn_at = offset if torn_at is None else torn_at
            continue
        record = parse(line, offset)
        if not (record and record.is_authentic(keyring)):
            torn_at = None
        elif torn_at is None or record.fields.get(WRITTEN_WITH, seq + 2) > seq + 1:
            torn_at, seq = None, record.seq
    if torn_at is None:
        return None, 0
    _, line = next(lines_backward(ledger, torn_at), (0, b"\n"))
    # If this is the middle of a line, no write was torn: earlier damage has shifted the offsets.
    return (torn_at, end - torn_at) if line.endswith(b"\n") else (None, 0)


def _is_whole(line: bytes) -> bool:
    """A crash leaves part of a line, or noise. It does not write JSON of its own."""
    try:
        return line.endswith(b"\n") and isinstance(json.loads(line.decode()), dict)
    except (ValueError, RecursionError):
        return False


def _refuse_other_key(layout: Layout, keyring: Keyring, *found: Record | None) -> None:
    """One altered key id is damage; when all that is there names another key, ours is wrong."""
    named = {str(record.fields.get("key_id")) for record in found if record}
    if len(named) == 1 and not named & keyring.by_id.keys():
        raise WrongKeyError(
            f"wrong key: the archive in {layout.data} is signed with key {named.pop()[:16]}, but "
            f"HMAC_KEY_FILE holds key {keyring.current.id}. Put the original key back, or set "
            "DATA_DIR and SPOOL_DIR to new folders to start a new archive."
        )


def _content(path: Path) -> bytes | None:
    try:
        with disk.open_to_read(path) as file:
            return file.read(4096)
    except FileNotFoundError:
        return None
