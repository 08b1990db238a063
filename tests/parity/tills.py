"""A till that acts out its habit on real sockets, and notes what it saw."""

import fcntl
import select
import socket
import termios
import time
from contextlib import suppress

from tests.parity.observations import Attempt
from tests.parity.schedule import SECONDS, Habit
from tests.parity.tickets import INITIALIZE, SELECT_CODE_PAGE
from tests.rig import POLL, read_all

# Longer than any mishap and the retransmissions after it, so that load alone makes no till fail.
PATIENCE = 45
CLOSE_WAIT, POLL_INTERVAL, RETRY_PAUSE = 3, 0.7, 0.3
ANSWERS = {b"\x12", b"\x1a"}


class TillPlayer:
    def __init__(self, till, side):
        self.till, self.side = till, side
        self.sock, self.dialed, self.has_code_page = None, 0, False

    def play(self):
        holds = bool(self.till.code_page)
        if holds:
            with suppress(OSError):
                self._connect()
        for ticket in self.till.tickets:
            self._idle_until(ticket.at)
            attempts = self.side.run.attempts[ticket.label] = [self._try(ticket, first=True)]
            if attempts[0].error and self.till.habit is Habit.ASKS:
                time.sleep(RETRY_PAUSE)
                attempts.append(self._try(ticket, first=False))
        if holds:
            self._idle_until(SECONDS)
            self._wait_for_acknowledgement()
            self._close()

    def _try(self, ticket, first):
        attempt = Attempt(self.dialed if self.sock else self.side.clock.now())
        # The retry is patient, or the verdict would depend on how fast the machine is.
        gives_up = first and self.till.habit is Habit.ASKS and ticket.pauses
        try:
            self._connect(ticket.pauses[0] if gives_up else PATIENCE)
            if self.till.habit is Habit.LATE:
                time.sleep(ticket.pauses[0])
            self._write(ticket, attempt, ticket.link_drop if first else 0)
            self._finish(ticket)
        except OSError as error:
            attempt.error = type(error).__name__
        if attempt.error or not self.till.code_page:
            self._close()
        attempt.ended = self.side.clock.now()
        return attempt

    def _write(self, ticket, attempt, link_drop):
        data = self._opening() + ticket.body
        pauses = ticket.pauses if self.till.habit is Habit.PIECES else ()
        if link_drop and ticket.drops_midway and not pauses:
            pauses = (0,)
        size = len(data) // (len(pauses) + 1) + 1
        for number, pause in enumerate([0, *pauses]):
            time.sleep(pause)
            if link_drop and number == int(ticket.drops_midway):
                self.side.drop_link(link_drop, self.till.name)
            if not number:
                attempt.first_write = self.side.clock.now()
            self.sock.sendall(data[number * size : (number + 1) * size])

    def _opening(self):
        if not self.till.code_page:
            return INITIALIZE
        if self.has_code_page:
            return b""
        self.has_code_page = True
        return SELECT_CODE_PAGE + bytes([self.till.code_page])

    def _finish(self, ticket):
        match self.till.habit:
            case Habit.LINGERS:
                time.sleep(ticket.pauses[0])
            case Habit.HALF_CLOSES:
                self.sock.shutdown(socket.SHUT_WR)
                self.sock.settimeout(CLOSE_WAIT)
                with suppress(TimeoutError):  # many printers never close, so this is no error
                    read_all(self.sock)
            case Habit.ASKS:
                self._send_keepalives()
                self.sock.sendall(POLL)
                while self._receive(1) not in ANSWERS:
                    pass  # a greeting

    def _idle_until(self, moment):
        while self.till.habit is Habit.POLLS and self.side.clock.now() + POLL_INTERVAL < moment:
            try:
                self._connect()
                self.sock.sendall(POLL)
                time.sleep(POLL_INTERVAL)
                if self._is_readable():
                    self._receive(4096)
            except OSError:
                self._close()
                time.sleep(RETRY_PAUSE)
        self.side.clock.sleep_until(moment)

    def _wait_for_acknowledgement(self):
        """Closing over an unread reply would discard a ticket that has not left the till yet."""
        deadline = time.monotonic() + PATIENCE
        with suppress(OSError):
            while self.sock and time.monotonic() < deadline:
                if not any(fcntl.ioctl(self.sock, termios.TIOCOUTQ, bytes(4))):
                    return
                self.sock.getpeername()  # raises once the connection has been reset
                time.sleep(0.1)

    def _send_keepalives(self):
        """Without them, a printer that restarts over a request costs all of the till's patience."""
        self.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 1)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPCNT, PATIENCE)

    def _is_readable(self):
        poller = select.poll()
        poller.register(self.sock, select.POLLIN)
        return bool(poller.poll(0))

    def _receive(self, size):
        if not (data := self.sock.recv(size)):
            raise ConnectionAbortedError
        return data

    def _connect(self, timeout=PATIENCE):
        if not self.sock:
            self.dialed, self.has_code_page = self.side.clock.now(), False
            source = self.side.till_address(self.till.name), 0
            self.sock = socket.create_connection(self.side.target, timeout, source)
            self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _close(self):
        if self.sock:
            self.sock.close()
            self.sock = None
