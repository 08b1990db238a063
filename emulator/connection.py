"""One client's connection, as the printer sees it."""

import asyncio
import select
import socket
import struct
from contextlib import suppress

from emulator.personality import Personality
from emulator.status import Sensors, StatusResponder, leading_requests

_READ_BYTES = 1 << 16
_PACING_STEPS_PER_SECOND = 50
_OFFLINE_POLL_SECONDS = 0.01


class Connection:
    def __init__(self, sock: socket.socket, personality: Personality) -> None:
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.received = bytearray()
        self._socket = sock
        self._personality = personality
        self._responder = StatusResponder()
        self._sensors = Sensors()
        self._peeked = 0

    @property
    def hung_up(self) -> bool:
        """Whether the client's FIN or RST has arrived, read or not."""
        poller = select.poll()
        poller.register(self._socket, select.POLLRDHUP)
        return bool(poller.poll(0))

    def sense(self, sensors: Sensors) -> None:
        self._answer(self._responder.on_change(self._sensors, sensors))
        self._sensors = sensors

    async def serve(self) -> None:
        """Read to the client's FIN. Raises OSError on its reset, TimeoutError when idle."""
        self._send(self._personality.greeting)
        rate = self._personality.bytes_per_second
        step = max(1, int(rate / _PACING_STEPS_PER_SECOND)) if rate else _READ_BYTES
        while True:
            await self._readable()
            wanted = self._look_ahead() if self._sensors.offline else step
            if not wanted:
                await asyncio.sleep(_OFFLINE_POLL_SECONDS)
                continue
            if not (data := self._socket.recv(wanted)):
                return
            self.received += data
            self._answer(self._responder.on_arrival(data[self._peeked :], self._sensors))
            self._answer(self._responder.on_turn(data, self._sensors))
            self._peeked = max(0, self._peeked - len(data))
            if rate:
                await asyncio.sleep(len(data) / rate)

    def close(self) -> None:
        self._socket.close()

    def reset(self) -> None:
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._socket.close()

    def _look_ahead(self) -> int:
        """Answer real-time requests in the buffer; return how much may be read without paper."""
        waiting = self._socket.recv(_READ_BYTES, socket.MSG_PEEK)
        self._answer(self._responder.on_arrival(waiting[self._peeked :], self._sensors))
        self._peeked = len(waiting)
        return leading_requests(waiting) if waiting else 1

    async def _readable(self) -> None:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._socket, ready.set)
        try:
            async with asyncio.timeout(self._personality.idle_reset):
                await ready.wait()
        finally:
            loop.remove_reader(self._socket)

    def _answer(self, status: bytes) -> None:
        if self._personality.answers_status:
            self._send(status)

    def _send(self, data: bytes) -> None:
        # A client that has gone, or never reads, loses the reply; its print data still counts.
        if data:
            with suppress(OSError):
                self._socket.send(data)
