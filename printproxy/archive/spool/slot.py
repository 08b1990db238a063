"""A spool file that holds one job while it arrives.

It is created, zeroed and flushed before any client comes, so storing a job's first bytes together
with its marker takes one write and one flush. Each write is one authenticated frame:

    version (1 byte) | marker length (4) | data length (4) | HMAC (16) | marker | data

A frame is flushed before the next is written, so a crash can tear only the last. The exception is a
note, a last frame that says how the job stands. It is not flushed, and the next frame replaces it.
"""

import hmac
import json
import os
import secrets
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from printproxy.archive.ledger.keys import Key, Keyring
from printproxy.archive.ledger.records import Fields
from printproxy.system import disk

SUFFIX = ".raw.tmp"
PREPARED_BYTES = 1 << 16
_VERSION, _READABLE_VERSIONS = 2, (1, 2)
_SIZES, _MAC_BYTES = struct.Struct(">BII"), 16
_HEADER = _SIZES.size + _MAC_BYTES


class Extent(NamedTuple):
    offset: int
    size: int


@dataclass(frozen=True)
class Salvage:
    marker: Fields | None  # the last one; None if the file holds no job
    damaged: bool  # in a way that no crash explains


class Slot:
    def __init__(self, path: Path, fd: int, key: Key) -> None:
        self.path, self._fd, self._key = path, fd, key
        self.job_id = path.name.removesuffix(SUFFIX)
        self.size = 0  # of the data
        self.spoiled = False
        self.has_durable_name = False
        self._end = self._written = 0

    @classmethod
    def create(cls, folder: Path, key: Key) -> "Slot":
        """Nothing of it is durable yet."""
        path = _new_path(folder)
        slot = cls(path, disk.open_to_write(path, os.O_EXCL), key)
        try:
            disk.write(slot._fd, bytes(PREPARED_BYTES), 0)
        except OSError:
            slot.discard()
            raise
        return slot

    @classmethod
    def salvage(cls, path: Path, keyring: Keyring) -> tuple["Slot", Salvage]:
        """Open a file that a crash left behind."""
        slot = cls(path, disk.open_to_write(path), keyring.current)
        slot.spoiled = True
        marker, damaged, size = None, False, 0
        for offset, header, marker_size, data in slot._frames(os.fstat(slot._fd).st_size):
            size += data.size
            body = slot.read(Extent(offset + _HEADER, marker_size + data.size))
            # No retired key: a rotation seals what the spool holds first.
            if hmac.compare_digest(header, slot._header(offset, marker_size, body, header[0])):
                damaged |= offset != slot._end
                slot._end, slot.size = data.offset + data.size, size
                marker = json.loads(body[:marker_size]) if marker_size else marker
        return slot, Salvage(marker, damaged)

    def append(self, data: bytes, marker: Fields | None = None) -> Extent:
        """Durable on return. After a failure the slot takes no more."""
        self.spoiled = True
        end = self._write_frame(data, marker)
        disk.flush(self._fd)
        if not self.has_durable_name:
            disk.flush_folder(self.path.parent)
        self.spoiled, self.has_durable_name = False, True
        self._end, self.size = end, self.size + len(data)
        return Extent(end - len(data), len(data))

    def note(self, marker: Fields) -> None:
        """It outlasts the process at once, and a power cut after any flush of the file."""
        self._write_frame(b"", marker)

    def flush(self) -> None:
        disk.flush(self._fd)

    def read(self, extent: Extent) -> bytes:
        return os.pread(self._fd, extent.size, extent.offset)

    def chunks(self) -> Iterator[bytes]:
        """The client's bytes; fewer than `size` if the disk no longer has them."""
        for *_, data in self._frames(self._end):
            yield self.read(data)

    def is_blank(self) -> bool:
        return not self.read(Extent(0, PREPARED_BYTES)).strip(b"\0")

    def check(self) -> None:
        """Raises if a write would fail or would be lost, at no cost to the flash memory."""
        os.pwrite(self._fd, b"", 0)
        os.stat(self.path)

    def wipe(self) -> None:
        """The first step to another job, which wears the disk less than a new file does."""
        disk.truncate(self._fd, PREPARED_BYTES)
        disk.write(self._fd, bytes(min(self._written, PREPARED_BYTES)), 0)

    def renamed(self) -> "Slot":
        """Only once the wipe is durable: old frames under a new name would raise a false alert."""
        disk.rename(self.path, path := _new_path(self.path.parent))
        return Slot(path, self._fd, self._key)

    def close(self) -> None:
        os.close(self._fd)

    def discard(self) -> None:
        try:
            disk.remove(self.path)
        finally:
            self.close()

    def _write_frame(self, data: bytes, marker: Fields | None) -> int:
        """Returns where it ends."""
        encoded = json.dumps(marker).encode() if marker else b""
        body = encoded + data
        end = self._end + _HEADER + len(body)
        self._written = max(self._written, end)
        if is_long := len(body) > PREPARED_BYTES:  # the disk can work while its HMAC is computed
            disk.write(self._fd, body, self._end + _HEADER)
            disk.start_flush(self._fd, self._end + _HEADER, len(body))
        header = self._header(self._end, len(encoded), body)
        disk.write(self._fd, header if is_long else header + body, self._end)
        return end

    def _header(self, offset: int, marker_size: int, body: bytes, version: int = _VERSION) -> bytes:
        sizes = _SIZES.pack(version, marker_size, len(body) - marker_size)
        place = f"printproxy spool {self.job_id} {offset}\n".encode()
        return sizes + self._key.mac(place + sizes, body)[:_MAC_BYTES]

    def _frames(self, end: int) -> Iterator[tuple[int, bytes, int, Extent]]:
        offset = 0
        while offset < end and len(header := self.read(Extent(offset, _HEADER))) == _HEADER:
            version, marker_size, data_size = _SIZES.unpack_from(header)
            data = Extent(offset + _HEADER + marker_size, data_size)
            if version not in _READABLE_VERSIONS or data.offset + data.size > end:
                return
            yield offset, header, marker_size, data
            offset = data.offset + data.size


def _new_path(folder: Path) -> Path:
    return folder / f"{secrets.token_hex(8)}{SUFFIX}"
