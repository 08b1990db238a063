"""What the printer said: digested for a job's metadata, and sampled for the health monitor."""

import hashlib
import time

from printproxy.archive.records import Fields

SAMPLE_BYTES, SAMPLES = 64, 64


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


class Exchanges:
    """The latest distinct pairs of (end of a request, its reply), in memory and undecoded."""

    def __init__(self) -> None:
        self._seen: dict[tuple[bytes, bytes], float] = {}
        self._request = self._reply = b""

    def connected(self) -> None:
        self._request = self._reply = b""

    def sent(self, data: bytes) -> None:
        earlier = b"" if self._reply else self._request
        self._request, self._reply = (earlier + data[-SAMPLE_BYTES:])[-SAMPLE_BYTES:], b""

    def received(self, data: bytes) -> None:
        self._seen.pop((self._request, self._reply), None)
        self._reply = (self._reply + data[-SAMPLE_BYTES:])[-SAMPLE_BYTES:]
        self._seen.pop((self._request, self._reply), None)
        self._seen[self._request, self._reply] = time.monotonic()
        if len(self._seen) > SAMPLES:
            del self._seen[next(iter(self._seen))]

    def report(self) -> list[Fields]:
        now = time.monotonic()
        return [
            {"request_hex": request.hex(), "reply_hex": reply.hex(), "age": round(now - at, 3)}
            for (request, reply), at in self._seen.items()
        ]
