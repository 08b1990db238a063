"""Connects to one printer, and remembers whether it answered."""

import asyncio
import errno
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from printproxy import clock
from printproxy.relay.bell import Bell
from printproxy.relay.peer import Peer, tune
from printproxy.relay.turns import Refused
from printproxy.settings import ProxyConfig

# Some printers refuse for a moment after each close.
REFUSAL_SECONDS, REFUSAL_PAUSE = 1.0, 0.05
OUT_OF_FILES = (errno.EMFILE, errno.ENFILE)
log = structlog.get_logger()


class Dialer:
    def __init__(self, route: ProxyConfig, timeout: float, on_change: Callable[[], object]) -> None:
        self.reachable: bool | None = None
        self.error: str | None = None
        self.since = clock.stamp()
        self.last_attempt = -float("inf")
        self._route, self._timeout, self._on_change = route, timeout, on_change
        self._next: socket.socket | None = None

    async def connect(self) -> Peer:
        """Raises `Refused`. Clients queued behind a failure do not each wait for their own."""
        began = time.monotonic()
        if self.reachable is False and began - self.last_attempt < REFUSAL_SECONDS:
            raise Refused("printer_unreachable")
        while True:
            try:
                peer = Peer(await self._attempt())
            except OSError as error:
                fresh = self.reachable is not False and time.monotonic() - began < REFUSAL_SECONDS
                if error.errno in OUT_OF_FILES or (fresh and isinstance(error, ConnectionError)):
                    await asyncio.sleep(REFUSAL_PAUSE)
                    continue
                self._learn(error.strerror)
                raise Refused("printer_unreachable") from None
            self._learn(None)
            return peer

    def prepare(self) -> None:
        """Have the next socket ready: quicker, and safe from running out of descriptors."""
        with suppress(OSError):
            self._next = self._next or _new_socket()

    def close(self) -> None:
        if self._next:
            self._next.close()

    async def _attempt(self) -> socket.socket:
        sock, self._next = self._next or _new_socket(), None
        try:
            code = sock.connect_ex(self._route.printer)
            if code == errno.EINPROGRESS:
                code = sock.connect_ex(self._route.printer)  # a printer nearby may be done already
            if code == errno.EALREADY:
                code = await self._completion(sock)
            if code not in (0, errno.EISCONN):
                raise OSError(code, os.strerror(code))
            if sock.getsockname() == self._route.printer:  # TCP can connect a socket to itself
                raise OSError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        except BaseException:
            sock.close()
            raise
        return sock

    async def _completion(self, sock: socket.socket) -> int:
        loop, done = asyncio.get_running_loop(), Bell()
        loop.add_writer(sock.fileno(), done.ring)
        try:
            await done.wait(self._timeout)
        finally:
            loop.remove_writer(sock.fileno())
        code = sock.connect_ex(self._route.printer)
        return errno.ETIMEDOUT if code == errno.EALREADY else code

    def _learn(self, error: str | None) -> None:
        self.last_attempt, self.error = time.monotonic(), error
        if self.reachable is not (reachable := error is None):
            self.reachable, self.since = reachable, clock.stamp()
            if reachable:
                log.info("printer_reachable", route=self._route.id)
            else:
                log.warning("printer_unreachable", route=self._route.id, error=error)
            self._on_change()


def _new_socket() -> socket.socket:
    sock = socket.socket()
    tune(sock)
    return sock
