"""Connects to one printer, and judges whether it is there, with or without an open connection."""

import asyncio
import errno
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress

import structlog

from printproxy.daemon.relay import rules
from printproxy.daemon.relay.dropped import DroppedConnections
from printproxy.daemon.relay.link import Link
from printproxy.daemon.relay.peer import OUT_OF_FILES, Peer, tune_for_printer
from printproxy.daemon.relay.unread import UnreadLinks
from printproxy.daemon.relay.wakeup import Wakeup
from printproxy.printers.device import DeviceState
from printproxy.settings import ProxyConfig

# Any printer may refuse for a moment, and some do for seconds after each connection.
REFUSAL_SECONDS, RECOVERY_SECONDS, REFUSAL_PAUSE = 1.0, 10.0, 0.05
# While it is away, short attempts find it soon after it is back. Every fifth suits a slow network.
SHORT_ATTEMPT, LONG_ATTEMPT_EVERY = 1.0, 5
# No printer restarts in less than this.
RESTART_SECONDS = 2.0
GIVE_UP_SECONDS, KNOCK_HOLDS_SECONDS = 900, 30
log = structlog.get_logger()


class Dialer:
    def __init__(
        self,
        route: ProxyConfig,
        timeout: float,
        printer: DeviceState,
        on_change: Callable[[], object],
    ) -> None:
        self.link: Link | None = None
        self.closed_at = self.failed_at = self.refused_at = -float("inf")
        self._route, self._timeout, self._printer = route, timeout, printer
        self._on_change = on_change
        self._next: socket.socket | None = None
        self._began: float | None = None
        self._failures = 0
        self._retries_promptly = True
        self._link_was_silent = False
        self._knocked_at = -float("inf")
        self._dropped = DroppedConnections(printer.open_ports)
        self._unread = UnreadLinks(printer)
        self._port = 0
        self._earlier_jobs: set[str] = set()

    @property
    def printer_is_silent(self) -> bool:
        """True sooner than the printer is called unreachable."""
        waited = time.monotonic() - self._began if self._began else 0
        is_link_silent = bool(self.link and self.link.peer.silent_for)
        return self._printer.reachable is False or is_link_silent or waited >= rules.REST

    async def connect(self, changed: Wakeup, is_urgent: Callable[[], bool]) -> Link | None:
        """None if it is unreachable, or refuses a connection that can wait."""
        self._began = time.monotonic()
        try:
            sock = await self._connect(self._began, is_urgent)
        finally:
            self._began = None
        if sock:
            self.link = Link(Peer(sock), self._printer, changed)
            self._printer.open_ports.add(self._port)
            self._earlier_jobs = set(self._printer.in_memory)
        return self.link

    def hang_up(self) -> None:
        if self.link:
            # A printer that was only out of range would still have known the connection.
            if self._link_was_silent and self.link.peer.lost:
                self._printer.may_have_restarted()
                self._printer.has_restarted |= self.link.peer.was_reset
            if not self._keeps_watching(self.link):
                self.link.close()
            if self.link.may_stay_open_there:
                self._dropped.add(self._port)
            else:
                self._printer.open_ports.discard(self._port)
            self.link, self.closed_at, self._link_was_silent = None, time.monotonic(), False
        # Quicker for the next ticket, and safe from running out of descriptors.
        with suppress(OSError):
            self._next = self._next or self._new_socket()

    def watch_link(self, now: float) -> None:
        """An open connection is left to TCP for a long time, since the cable may come back."""
        if not self.link or self.link.peer.lost:
            return
        silent_for = self.link.peer.silent_for
        self._link_was_silent = bool(silent_for)
        if silent_for >= GIVE_UP_SECONDS:
            self.link.give_up()
        elif not silent_for or now - self._knocked_at < KNOCK_HOLDS_SECONDS:
            self._found(now)
        elif silent_for >= self._timeout:
            self._lost("it has stopped answering", refuses=False)

    async def knock_while_link_is_stuck(self) -> None:
        """For a printer that is busy with a connection we dropped, or is back unnoticed by TCP."""
        while True:
            await asyncio.sleep(SHORT_ATTEMPT / 2)
            link = self.link
            if link and self._dropped and (link.is_behind or self._printer.not_reading_since):
                await self._end_dropped_connection()
            if self._retries_promptly or not link or self._printer.reachable is not False:
                continue
            try:
                with self._new_socket() as sock:
                    await self._attempt(sock, SHORT_ATTEMPT)
            except ConnectionRefusedError:
                pass  # it is there, and busy with our own connection
            except OSError:
                continue
            self._knocked_at = time.monotonic()
            if link.is_expendable and link.peer.silent_for:
                link.give_up()

    def close(self) -> None:
        self._unread.close()
        if self._next:
            self._next.close()

    def _keeps_watching(self, link: Link) -> bool:
        habits = self._printer.habits
        if job_ids := self._printer.in_memory.keys() - self._earlier_jobs:
            is_unread = habits.sends_fin and (link.awaits_fin or link.was_reset_in_closing)
            is_unread |= habits.answers and link.was_reset_unanswered
            return is_unread and self._unread.keep(link, job_ids)
        # A probe cannot wait for a slow printer's FIN, and the first ticket needs to know of it.
        return not habits.sends_fin and link.may_yet_end and self._unread.keep_briefly(link)

    async def _end_dropped_connection(self) -> None:
        with suppress(OSError), self._new_socket() as sock:
            if port := self._dropped.bind(sock):
                with self._dropped.ending(port):
                    await self._attempt(sock, SHORT_ATTEMPT)

    async def _connect(self, began: float, is_urgent: Callable[[], bool]) -> socket.socket | None:
        while True:
            is_away, tried_at = self._printer.reachable is False, time.monotonic()
            is_short = is_away and self._failures % LONG_ATTEMPT_EVERY
            try:
                sock, self._next = self._next or self._new_socket(), None
                timeout = min(SHORT_ATTEMPT, self._timeout) if is_short else self._timeout
                with self._dropped.ending(self._dropped.bind(sock)):
                    self._port = await self._attempt(sock, timeout)
            except OSError as error:
                now, refused = time.monotonic(), isinstance(error, ConnectionError)
                may_be_recovering = refused and self._may_be_recovering(now)
                if refused:
                    self.refused_at = now
                if may_be_recovering and not (is_away or is_urgent()):
                    return None
                if refused and not may_be_recovering and now - self.closed_at > REFUSAL_PAUSE * 4:
                    self._printer.may_have_restarted()
                may_pass = may_be_recovering or (refused and now - began < REFUSAL_SECONDS)
                if error.errno in OUT_OF_FILES or (may_pass and not is_away):
                    await asyncio.sleep(REFUSAL_PAUSE)
                    continue
                self._failures, self.failed_at = self._failures + 1, now
                self._lost(error.strerror or str(error), refuses=refused)
                return None
            if (now := time.monotonic()) - tried_at >= RESTART_SECONDS:
                self._printer.may_have_restarted()
            self._failures = 0
            self._found(now)
            return sock

    def _may_be_recovering(self, now: float) -> bool:
        return self._printer.habits.refusals != 0 and now - self.closed_at < RECOVERY_SECONDS

    async def _attempt(self, sock: socket.socket, timeout: float) -> int:
        """Returns our port. The socket is closed if it does not connect."""
        try:
            code = sock.connect_ex(self._route.printer)
            if code == errno.EINPROGRESS:
                code = sock.connect_ex(self._route.printer)  # a printer nearby may be done already
            if code == errno.EALREADY:
                code = await self._completion(sock, timeout)
            if code not in (0, errno.EISCONN):
                raise OSError(code, os.strerror(code))
            if (our_end := sock.getsockname()) == self._route.printer:  # TCP can connect to itself
                raise OSError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        except BaseException:
            sock.close()
            raise
        return int(our_end[1])

    async def _completion(self, sock: socket.socket, timeout: float) -> int:
        loop, done = asyncio.get_running_loop(), Wakeup()
        loop.add_writer(sock.fileno(), done.wake)
        try:
            await done.wait(timeout)
        finally:
            loop.remove_writer(sock.fileno())
        code = sock.connect_ex(self._route.printer)
        return errno.ETIMEDOUT if code == errno.EALREADY else code

    def _new_socket(self) -> socket.socket:
        sock = socket.socket()
        self._retries_promptly = tune_for_printer(sock)
        return sock

    def _found(self, now: float) -> None:
        is_news = not self._printer.reachable
        self._printer.found(now)
        if is_news:
            log.info("printer_reachable", route=self._route.id)
            self._on_change()

    def _lost(self, error: str, *, refuses: bool) -> None:
        if self._printer.reachable is not False:
            log.warning("printer_unreachable", route=self._route.id, error=error)
        self._printer.lost(error, refuses=refuses)
        self._on_change()
