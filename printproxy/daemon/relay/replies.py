"""What the printer said during a job, for its metadata."""

import hashlib

from printproxy.archive.ledger.records import Fields


class ReplyDigest:
    def __init__(self, cap: int) -> None:
        self._cap, self._size, self._kept, self._digest = cap, 0, bytearray(), hashlib.sha256()

    def add(self, data: bytes) -> None:
        self._size += len(data)
        self._digest.update(data)
        self._kept += data[: self._cap - len(self._kept)]

    def facts(self) -> Fields:
        return {
            "reply_bytes": self._size,
            "reply_sha256": self._digest.hexdigest(),
            "reply_hex": self._kept.hex(),
        }
