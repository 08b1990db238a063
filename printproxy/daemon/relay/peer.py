"""One end of the relay, on a raw socket. This is where errno becomes "fin" or "rst".

asyncio's streams will not do: they drop buffered bytes on a reset, and a failed write ends
reading too. A till that closes over one unread status byte causes both.
"""

import asyncio
import errno
import fcntl
import select
import socket
import struct
import termios
from collections.abc import Callable
from contextlib import suppress

from printproxy.daemon.relay.wakeup import Wakeup

READ_BYTES = 1 << 20
FIN, RST, ERROR, BY_PROXY = "fin", "rst", "error", "proxy"
OUT_OF_FILES = (errno.EMFILE, errno.ENFILE)
_LONG_READ = 1 << 15
_INT = struct.Struct("i")
# Of struct tcp_info: retransmits, probes, and milliseconds since data and since an acknowledgment.
_TCP_INFO = struct.Struct("2xBB48xII")
_TCP_RTO_MAX_MS = 44
TILL_KEPT_SECONDS, PRINTER_KEPT_SECONDS = 12 * 3600, 14 * 86400
_scratch = memoryview(bytearray(READ_BYTES))  # used on the loop's thread only


def tune_for_tills(sock: socket.socket) -> None:
    """Accepted sockets inherit all of this from their listener."""
    _tune(sock, ask_after=15, ask_every=5, kept=TILL_KEPT_SECONDS)


def tune_for_printer(sock: socket.socket) -> bool:
    """False before Linux 6.15, whose retries back off until they are two minutes apart."""
    # A kernel limit would also cut off a printer that is out of paper, so ours is in `dialer`.
    _tune(sock, ask_after=2, ask_every=1, kept=PRINTER_KEPT_SECONDS)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, _TCP_RTO_MAX_MS, 1500)
    except OSError:
        return False
    return True


def _tune(sock: socket.socket, *, ask_after: int, ask_every: int, kept: int) -> None:
    sock.setblocking(False)
    # Status requests are a few bytes each, and someone is waiting for the answer.
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Left to itself the kernel buffers tens of megabytes, which tills believe delivered and a
    # power cut loses. It doubles these figures.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, READ_BYTES // 2)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, READ_BYTES // 2)
    # Keepalive shows that a peer is silent, and draws a reset from one that has restarted. The user
    # timeout replaces its count, so that a peer that is only out of range keeps its connection.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, ask_after)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, ask_every)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, kept * 1000)


def reset_on_close(sock: socket.socket, wanted: bool) -> None:
    # A plain close, like transport.abort(), sends FIN and looks like success.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", wanted, 0))


def reset(sock: socket.socket) -> None:
    reset_on_close(sock, True)
    sock.close()


class Peer:
    """At most one task receives and one sends. Closing wakes both."""

    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self.sent = 0
        self.close_kind: str | None = None  # the first ending seen
        self.broken = False  # a write failed: nothing more will get through
        self.has_sent_fin = False
        self._sock, self._fd = sock, sock.fileno()
        self._loop = asyncio.get_running_loop()
        self._readable, self._writable = Wakeup(), Wakeup()
        self._watching = self._closed = False
        self._acknowledged_at_close = 0

    async def receive(self, most: int = READ_BYTES) -> bytes:
        """All that has arrived, or nothing at the end."""
        while (data := self.receive_now(most)) is None:
            self.watch(self._on_readable)
            await self._readable.wait()
        return data

    def watch(self, on_readable: Callable[[], object] | None) -> None:
        """Instead of `receive`: have this called whenever there is something to read, or stop."""
        if self._closed or self._watching == bool(on_readable):
            return
        self._watching = bool(on_readable)
        if on_readable:
            self._loop.add_reader(self._fd, on_readable)
        else:
            self._loop.remove_reader(self._fd)

    def receive_now(self, most: int = READ_BYTES) -> bytes | None:
        if self._closed:
            return b""
        try:
            count = self._sock.recv_into(_scratch, most)
        except BlockingIOError:
            return None
        except OSError as error:
            self._failed(error)
            return b""
        if not count:
            self.close_kind = self.close_kind or FIN
        # A long read has just reopened the window, and what that lets in can share its flush.
        while _LONG_READ <= count < most and self.unread:
            count += self._sock.recv_into(_scratch[count:most])
        return bytes(_scratch[:count])

    def send_now(self, data: bytes | memoryview) -> int:
        """What the kernel takes without waiting. May be called from another thread."""
        if self.broken or self._closed:
            return 0
        try:
            count = self._sock.send(data)
        except BlockingIOError:
            return 0
        except OSError as error:
            self._failed(error)
            return 0
        self.sent += count
        return count

    async def send(self, data: bytes) -> bool:
        rest = memoryview(data)
        while rest := rest[self.send_now(rest) :]:
            if self.broken or self._closed:
                return False
            self._loop.add_writer(self._fd, self._writable.wake)
            try:
                await self._writable.wait()
            finally:
                if not self._closed:
                    self._loop.remove_writer(self._fd)
        return True

    def half_close(self) -> None:
        if not (self._closed or self.has_sent_fin):
            with suppress(OSError):  # already reset; whoever reads will learn of it
                self._sock.shutdown(socket.SHUT_WR)
                self.has_sent_fin = True

    @property
    def acknowledged(self) -> int:
        """Bytes that the other side's TCP stack has confirmed. Still right after a reset."""
        if self._closed:
            return self._acknowledged_at_close
        # The queue counts our FIN as a byte.
        return self.sent - max(self._queued(termios.TIOCOUTQ) - self.has_sent_fin, 0)

    @property
    def has_unacknowledged(self) -> bool:
        """Bytes, or our FIN."""
        return not self._closed and self._queued(termios.TIOCOUTQ) > 0

    @property
    def silent_for(self) -> float:
        """Seconds since it was last heard, if two tries to reach it have since gone unanswered."""
        if self._closed or self._sock.family != socket.AF_INET:
            return 0
        info = self._sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        retransmits, probes, *heard_ms = _TCP_INFO.unpack(info)
        return float(min(heard_ms) / 1000) if max(retransmits, probes) >= 2 else 0

    @property
    def unread(self) -> int:
        return 0 if self._closed else self._queued(termios.FIONREAD)

    @property
    def hung_up(self) -> bool:
        """Its FIN or RST has arrived, even if behind bytes that are not read yet."""
        return self._closed or bool(self._poll(select.POLLRDHUP))

    @property
    def lost(self) -> bool:
        """The connection is gone with bytes undelivered, or without a FIN."""
        if self.broken or self._closed:
            return True
        return bool(self._poll(select.POLLHUP)) and self.has_unacknowledged

    @property
    def was_reset(self) -> bool:
        """Even if nobody has read or written since, which is what tells `close_kind`."""
        return self.lost and self.close_kind in (RST, None)

    def end_in_order_if_we_die(self) -> None:
        if not self._closed:
            reset_on_close(self._sock, False)

    def keep_trying_once_closed(self) -> None:
        """The kernel gives up on a closed socket's FIN once its retries are furthest apart."""
        with suppress(OSError):
            self._sock.setsockopt(socket.IPPROTO_TCP, _TCP_RTO_MAX_MS, 120_000)

    def close(self, *, with_reset: bool = False) -> None:
        if self._closed:
            return
        self._acknowledged_at_close = self.acknowledged
        self.close_kind = self.close_kind or BY_PROXY
        self._closed = True
        self._loop.remove_reader(self._fd)
        self._loop.remove_writer(self._fd)
        reset_on_close(self._sock, with_reset)
        self._sock.close()
        self._readable.wake()
        self._writable.wake()

    def _on_readable(self) -> None:
        # Staying registered between reads saves two system calls a status request.
        if not self._readable.wake():
            self.watch(None)

    def _failed(self, error: OSError) -> None:
        self.broken = True
        # Linux reports a reset that follows a FIN as EPIPE, and only to the first call that asks.
        kinds = {errno.EPIPE: FIN, errno.ECONNRESET: RST}
        self.close_kind = self.close_kind or kinds.get(error.errno or 0, ERROR)

    def _queued(self, request: int) -> int:
        return int(_INT.unpack(fcntl.ioctl(self._fd, request, bytes(_INT.size)))[0])

    def _poll(self, events: int) -> list[tuple[int, int]]:
        poller = select.poll()
        poller.register(self._fd, events)
        return poller.poll(0)
