"""What the archive holds of an indexed job, taken only if it agrees with the ledger's hashes."""

import fcntl
import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress

from printproxy import clock
from printproxy.archive import disk, reader, records
from printproxy.archive.layout import CLEAN_TEXT, METADATA, Layout
from printproxy.archive.listing import Entry
from printproxy.archive.records import Record

# What a record that is well formed, but not one of ours, can raise when it is applied.
MALFORMED = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


def records_at(layout: Layout, offsets: Iterable[int]) -> list[Record]:
    found = []
    with suppress(FileNotFoundError), disk.open_to_read(layout.ledger) as ledger:
        for offset in offsets:
            ledger.seek(offset)
            if record := records.parse(ledger.readline(reader.MAX_LINE), offset):
                found.append(record)
    return found


def entry_of(layout: Layout, history: list[Record]) -> Entry | None:
    """None for a job without files, or if damage has left its records unfit to show."""
    with suppress(*MALFORMED):
        if history and history[0].type == "job":
            entry = Entry.of(layout, history)
            clock.local(entry.job.started_at)
            if isinstance(entry.job.stem, str) and isinstance(entry.rendering or {}, dict):
                return entry
    return None


def intact_file(entry: Entry, suffix: str) -> bytes | None:
    """None if the job has no such file, or it is missing or altered."""
    for _ in range(2 if suffix in entry.files else 0):
        with suppress(OSError):
            content = disk.read_file(entry.layout.file(entry.job.stem or "", suffix))
            if hashlib.sha256(content).hexdigest() == entry.files[suffix]:
                return content
        wait_for_writer(entry.layout)
    return None


def wait_for_writer(layout: Layout) -> None:
    """A file appears just after its record, while its writer still holds this lock."""
    with suppress(OSError), disk.locked(layout.data, fcntl.LOCK_SH):
        pass


def clean_text(entry: Entry) -> str | None:
    content = intact_file(entry, CLEAN_TEXT)
    return None if content is None else content.decode(errors="replace")


def text_and_codes(entry: Entry) -> tuple[str, bool]:
    """All that can be searched, and whether every file that should give some was intact."""
    text, metadata = clean_text(entry), intact_file(entry, METADATA)
    read = {CLEAN_TEXT: text, METADATA: metadata}
    whole = all(read[suffix] is not None for suffix in read.keys() & entry.files.keys())
    lines = [text] if text else []
    with suppress(*MALFORMED):
        # Codes that came as pictures are only here, and a long code may be wrapped in the text.
        for found in json.loads(metadata or b"")["rendering"].values():
            for code in found if isinstance(found, list) else ():
                if isinstance(code, dict) and code.get("data") and code["data"] not in (text or ""):
                    lines.append(code["data"])
    return "\n".join(lines), whole
