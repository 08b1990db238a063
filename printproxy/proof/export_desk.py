"""Lets a process without the key, such as the console, get exports from one that has it.

A request is one line of JSON on a unix socket. The answer is a series of frames, each a kind, a
length and that many bytes, so that a failure halfway cannot pass for the end of the file.
"""

import io
import itertools
import json
import socket
import socketserver
import struct
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from datetime import datetime, timedelta
from typing import Any

from printproxy.archive.keys import Keyring
from printproxy.archive.layout import all_layouts
from printproxy.errors import PrintProxyError
from printproxy.local_socket import connected, serving
from printproxy.period import Period
from printproxy.proof import signing
from printproxy.proof.export import write_export
from printproxy.settings import Settings

SOCKET = "export/desk.sock"
MOST_AT_ONCE, PATIENCE_SECONDS, FRAME_BYTES = 2, 600, 1 << 20
_FRAME = struct.Struct(">cI")
_DATA, _ERROR, _END = b"D", b"E", b"."


def export_name(period: Period) -> str:
    now = datetime.now().astimezone()
    until = now if period.until == Period.until else datetime.fromisoformat(period.until)
    last = f"{(until - timedelta(microseconds=1)).astimezone():%Y-%m-%d}"
    if not period.since:
        return f"receipts-to-{last}.zip"
    first = f"{datetime.fromisoformat(period.since).astimezone():%Y-%m-%d}"
    return f"receipts-{first}.zip" if first == last else f"receipts-{first}-to-{last}.zip"


def request_export(settings: Settings, period: Period, printer: str | None) -> Iterator[bytes]:
    """Waits for the first chunk, so that most refusals are raised here and not while iterating."""
    chunks = _ask(settings, {"period": [period.since, period.until], "printer": printer})
    return itertools.chain([next(chunks)], chunks)


def request_public_key(settings: Settings) -> str:
    return b"".join(_ask(settings, {})).decode()


def export_desk(settings: Settings, keyring: Keyring) -> AbstractContextManager[None]:
    turns = threading.Semaphore(MOST_AT_ONCE)

    class Clerk(socketserver.StreamRequestHandler):
        timeout = PATIENCE_SECONDS

        def handle(self) -> None:
            with suppress(OSError):  # the download was abandoned
                out = _Frames(self.connection)
                try:
                    _serve(settings, keyring, json.loads(self.rfile.readline(4096)), turns, out)
                except (PrintProxyError, OSError, ValueError) as error:
                    out.send(_ERROR, str(error).encode(errors="replace"))
                else:
                    out.send_held()
                    out.send(_END, b"")

    return serving(settings.spool_dir / SOCKET, Clerk)


class _Frames(io.RawIOBase):
    """Holds back the first megabyte, so that a small export fails before its download starts."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._held = connection, bytearray()

    def write(self, data: Any) -> int:
        self._held += data
        if len(self._held) >= FRAME_BYTES:
            self.send_held()
        return len(data)

    def send_held(self) -> None:
        self.send(_DATA, bytes(self._held))
        self._held.clear()

    def send(self, kind: bytes, data: bytes) -> None:
        self._connection.sendall(_FRAME.pack(kind, len(data)) + data)


def _serve(
    settings: Settings, keyring: Keyring, request: Any, turns: threading.Semaphore, out: Any
) -> None:
    if "period" not in request:
        out.write(signing.pem(signing.lineage(keyring)[-1]).encode())
        return
    if not turns.acquire(blocking=False):
        raise PrintProxyError("other exports are being made: try again when they are done")
    try:
        layouts = [one for one in all_layouts(settings) if request["printer"] in (None, one.name)]
        write_export(settings, keyring, layouts, Period(*request["period"]), out)
    finally:
        turns.release()


def _ask(settings: Settings, request: dict[str, object]) -> Iterator[bytes]:
    with ExitStack() as stack:
        try:
            sock = stack.enter_context(connected(settings.spool_dir / SOCKET, PATIENCE_SECONDS))
            sock.sendall(json.dumps(request).encode() + b"\n")
            answer = stack.enter_context(sock.makefile("rb"))
            while True:
                kind, size = _FRAME.unpack(answer.read(_FRAME.size))
                if kind == _END:
                    return
                if kind == _ERROR:
                    raise PrintProxyError(answer.read(size).decode())
                yield answer.read(size)
        except (OSError, struct.error):
            raise PrintProxyError(
                "the service that signs exports does not answer: see `printproxyctl status`, "
                "or use `printproxyctl export`"
            ) from None
