"""Reads a ledger from either end, in constant memory and without its lock."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from printproxy.archive.ledger.records import GENESIS, Record, line_hash, parse
from printproxy.system import disk

# Far above any real record; it bounds what a damaged file can make a reader hold.
MAX_LINE = 16 << 20


class Cursor(NamedTuple):
    """A place in a ledger: just after the record with this hash."""

    offset: int = 0
    hash: str = GENESIS

    @classmethod
    def after(cls, record: Record) -> "Cursor":
        return cls(record.end, record.hash)

    def holds_in(self, ledger: Path) -> bool:
        """False once the ledger has been cut short, shifted or replaced before this place."""
        if not self.offset:
            return True
        offset, line = next(lines_backward(ledger, self.offset), (0, b""))
        return offset + len(line) == self.offset and line_hash(line) == self.hash


def lines(ledger: Path, start: int = 0) -> Iterator[tuple[int, bytes]]:
    """Each line with its offset. A missing ledger has none."""
    with suppress(FileNotFoundError), disk.open_to_read(ledger) as file:
        file.seek(start)
        while line := file.readline(MAX_LINE):
            yield start, line
            if not line.endswith(b"\n") and len(line) < MAX_LINE:
                return  # still being written: its other half is not a line
            start += len(line)


def lines_backward(ledger: Path, end: int | None = None) -> Iterator[tuple[int, bytes]]:
    with suppress(FileNotFoundError), disk.open_to_read(ledger) as file:
        size = file.seek(0, 2)
        position, buffer, step = size if end is None else min(end, size), b"", 4096
        while position:
            position -= (count := min(step, position))
            file.seek(position)
            buffer = file.read(count) + buffer
            stop = len(buffer)
            while start := buffer.rfind(b"\n", 0, stop - 1) + 1:
                yield position + start, buffer[start:stop]
                stop = start
            buffer, step = buffer[:stop], min(step * 4, disk.BLOCK)
            if not position or len(buffer) > MAX_LINE:
                yield position, buffer
                buffer = b""


def records(ledger: Path, start: int = 0, containing: bytes = b"") -> Iterator[Record]:
    """Well-formed records from an offset on. `containing` skips lines without parsing them."""
    return _parsed(lines(ledger, start), containing)


def records_backward(ledger: Path, containing: bytes = b"") -> Iterator[Record]:
    return _parsed(lines_backward(ledger), containing)


def _parsed(found: Iterator[tuple[int, bytes]], containing: bytes) -> Iterator[Record]:
    for offset, line in found:
        if containing in line and (record := parse(line, offset)):
            yield record
