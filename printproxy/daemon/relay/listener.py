"""A route's listening socket, which can stop listening without losing a client.

Closing a listener resets the connections in its backlog, and their tills may have sent and left.
So it first turns deaf to new ones, lets handshakes finish, and takes everyone in.
"""

import asyncio
import select
import socket
from collections import deque
from collections.abc import Callable

import structlog

from printproxy.daemon.relay.peer import OUT_OF_FILES, reset, reset_on_close, tune_for_tills
from printproxy.daemon.relay.rules import Door
from printproxy.settings import Endpoint

BACKLOG = 4096
HANDSHAKE_SECONDS = RETRY_SECONDS = 0.05
IP_FREEBIND, IP_MINTTL = 15, 21
log = structlog.get_logger()


class Listener:
    def __init__(
        self,
        address: Endpoint,
        capacity: int,
        on_client: Callable[[socket.socket, Endpoint], bool],
        *,
        address_may_be_absent: bool = False,
    ) -> None:
        """`on_client` says whether it kept the client; if so, call `release` when that is done."""
        self.door = Door.REFUSING
        self._on_client, self._room = on_client, capacity
        self._loop = asyncio.get_running_loop()
        self._taken_in: deque[tuple[socket.socket, Endpoint]] = deque()
        self._watching = self._deaf = self._was_ever_deaf = self._stopping = False
        self._sock = socket.socket()
        try:
            tune_for_tills(self._sock)
            # Should we die, the kernel's FIN would let a till's next write succeed, and be lost.
            reset_on_close(self._sock, True)
            # Or a restart would have to wait for old connections to leave TIME_WAIT.
            self._sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._sock.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, address_may_be_absent)
            self._sock.bind(address)
        except OSError:
            self._sock.close()
            raise

    @property
    def idle(self) -> bool:
        return not self._taken_in

    @property
    def has_no_room_for_someone(self) -> bool:
        if self._room or self.door is Door.REFUSING:
            return False
        backlog = select.poll()
        backlog.register(self._sock, select.POLLIN)
        return bool(self._taken_in or backlog.poll(0))

    async def set_door(self, door: Door) -> None:
        """Whatever the door is like, the port stays ours."""
        if door is not Door.REFUSING:
            self._set_deaf(door is Door.SILENT)
            self._sock.listen(BACKLOG)
        elif self.door is not Door.REFUSING:
            await self._stop_listening()
        self.door = door
        self._resume()

    def release(self) -> None:
        self._room += 1
        self._loop.call_soon(self._resume)  # the client may be done before it is handed over

    def close(self) -> list[tuple[socket.socket, Endpoint]]:
        """Returns the clients that were never handed over."""
        if self.door is not Door.REFUSING:
            self._take_in_backlog()
        self._watch(False)
        self.door = Door.REFUSING
        self._sock.close()
        left, self._taken_in = list(self._taken_in), deque()
        return left

    async def _stop_listening(self) -> None:
        self._stopping = True
        self._set_deaf(True)
        try:
            await asyncio.sleep(HANDSHAKE_SECONDS)
            while not self._take_in_backlog():
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            self._stopping = False
        self._watch(False)
        self._sock.shutdown(socket.SHUT_RD)

    def _resume(self) -> None:
        while self._room and self._taken_in:
            self._hand_over(*self._taken_in.popleft())
        self._watch(self.door is not Door.REFUSING and self._room > 0)

    def _on_readable(self) -> None:
        try:
            client = self._accept()
        except OSError as error:
            # Those in the backlog are served when descriptors come back; new tills time out.
            if not self._deaf:
                log.error("accept_failed", error=error.strerror)
            self._set_deaf(True)
            self._watch(False)
            self._loop.call_later(RETRY_SECONDS, self._resume)
            return
        if self._deaf and self.door is Door.OPEN and not self._stopping:
            self._set_deaf(False)
        if client:
            self._hand_over(*client)
            self._watch(self._room > 0)

    def _hand_over(self, sock: socket.socket, address: Endpoint) -> None:
        self._room -= 1
        if not self._on_client(sock, address):
            self._room += 1
            reset(sock)

    def _take_in_backlog(self) -> bool:
        try:
            while client := self._accept():
                self._taken_in.append(client)
        except OSError:
            self._resume()
            return False
        return True

    def _accept(self) -> tuple[socket.socket, Endpoint] | None:
        try:
            sock, address = self._sock.accept()
        except OSError as error:
            if error.errno in OUT_OF_FILES:
                raise
            return None  # nobody there, or a network error that was that client's alone
        if self._was_ever_deaf:  # it inherits that from the moment of its handshake
            sock.setsockopt(socket.IPPROTO_IP, IP_MINTTL, 0)
        return sock, Endpoint(*address)

    def _set_deaf(self, deaf: bool) -> None:
        # Demanding the highest TTL drops new SYNs, and unlike a socket filter needs no privilege.
        self._sock.setsockopt(socket.IPPROTO_IP, IP_MINTTL, 255 if deaf else 0)
        self._deaf, self._was_ever_deaf = deaf, deaf or self._was_ever_deaf

    def _watch(self, wanted: bool) -> None:
        if wanted and not self._watching:
            self._loop.add_reader(self._sock.fileno(), self._on_readable)
        elif self._watching and not wanted:
            self._loop.remove_reader(self._sock.fileno())
        self._watching = wanted
