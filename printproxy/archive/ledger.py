"""Appends to a ledger. Any process may, one at a time, and none remembers anything in between.

Looking at the tail afresh for each record means that damage done while the daemon runs is recorded
as a break, like damage found at start-up, and is never signed over.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import structlog

from printproxy import clock
from printproxy.archive import disk, tail
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import Layout
from printproxy.archive.records import Record, sign

HEAD_DRAFT = "head"
log = structlog.get_logger()


class Ledger:
    """Valid only inside `open_ledger`, and only until one of its writes fails."""

    def __init__(self, layout: Layout, keyring: Keyring) -> None:
        self._layout, self._key = layout, keyring.current
        self._found = tail.inspect(layout, keyring)
        self.seq, self.hash, self.size = self._found.seq, self._found.hash, self._found.size

    def append(self, kind: str, fields: Mapping[str, Any]) -> Record:
        """If it raises, the record may be there all the same: look before trying again."""
        chain = {"seq": self.seq + 1, "prev": self.hash, "printer": self._layout.name}
        record = sign(self._key, {**fields, **chain, "type": kind, "at": clock.stamp()}, self.size)
        self._write(record.line, self.size)
        self.seq, self.hash, self.size = record.seq, record.hash, record.end
        # The record stands. The next writer brings the head up to date, or goes no further.
        with suppress(OSError):
            self._write_head()
        return record

    def _mend(self) -> None:
        found = self._found
        if found.torn:
            self._drop_torn_bytes()
        if found.faults:
            self._record_break()
            return
        if not self.size:
            self._write_head()  # first, so that a ledger without a head is always damage
            disk.flush_folder(self._layout.data)
        elif found.headed is not None and found.headed < self.size:
            self._write_again(found.headed)
            self._write_head()
        if found.torn:
            self.append("recovered", {"torn_bytes": found.torn})

    def _drop_torn_bytes(self) -> None:
        """Written over instead, a second crash could blend them with a record into a forgery."""
        with disk.writing(self._layout.ledger) as fd:
            disk.truncate(fd, self.size)
            disk.flush(fd)

    def _record_break(self) -> None:
        log.error("ledger_break", printer=self._layout.name, faults=self._found.faults)
        if self._found.open_line:
            self._write(b"\n", self.size)
            self.size += 1
        self.append("break", {"faults": list(self._found.faults)})
        disk.flush_folder(self._layout.data)

    def _write_again(self, offset: int) -> None:
        """Whoever wrote these records died, or its flush failed: they may be only in memory."""
        with disk.open_to_read(self._layout.ledger) as file:
            file.seek(offset)
            while chunk := file.read(disk.BLOCK):
                self._write(chunk, offset)
                offset += len(chunk)

    def _write(self, data: bytes, offset: int) -> None:
        with disk.writing(self._layout.ledger) as fd:
            disk.write(fd, data, offset)
            disk.flush(fd)
        if not offset:
            disk.flush_folder(self._layout.data)

    def _write_head(self) -> None:
        layout = self._layout
        place = {"seq": self.seq, "hash": self.hash, "size": self.size}
        line = sign(self._key, {**place, "type": "head", "printer": layout.name}).line
        # The folder is not flushed: an older head coming back after a crash is harmless.
        disk.write_file(layout.staging / HEAD_DRAFT, [line])
        disk.rename(layout.staging / HEAD_DRAFT, layout.head)
        # Nor is the witness: a garbled one is ignored. In place, it needs no free space.
        with disk.writing(layout.witness) as witness:
            disk.write(witness, line, 0)
            disk.truncate(witness, len(line))


@contextmanager
def open_ledger(layout: Layout, keyring: Keyring) -> Iterator[Ledger]:
    disk.ensure_folder(layout.staging)
    disk.ensure_folder(layout.spool)
    with disk.locked(layout.data):
        ledger = Ledger(layout, keyring)
        ledger._mend()
        yield ledger
