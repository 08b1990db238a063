"""Makes a route's whole tickets ready for another device, before they ask for their turn there.

Only the ledger's queue is handed over. There a ticket is whole, so that it can be given a banner or
be redrawn, and one record says both where it goes and that it may have got there.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import dropwhile, takewhile

import structlog

from printproxy.archive.ledger.job import REDIRECTED
from printproxy.daemon.relay.archived import ArchivedTicket
from printproxy.daemon.relay.context import RouteContext
from printproxy.daemon.relay.spooled import SpooledTicket
from printproxy.daemon.relay.ticket import FRAGMENT
from printproxy.daemon.relay.wakeup import Wakeup
from printproxy.printers.dialects.follower import Ending
from printproxy.printers.dialects.modes import ModeCommands
from printproxy.receipts.reprinting import banners
from printproxy.receipts.reprinting.as_sent import headed, prints_alike
from printproxy.receipts.reprinting.task import ComposeTask, Medium, compose
from printproxy.system.errors import PrintProxyError
from printproxy.system.workers import Worker

READY_AHEAD, RETRY_SECONDS, WORKER_KEPT_SECONDS = 4, 10, 600
log = structlog.get_logger()


@dataclass(frozen=True)
class Handover:
    """One till's ticket, as another device is to get it."""

    host: RouteContext
    parts: Sequence[ArchivedTicket]  # several if a pause split the ticket into jobs
    data: bytes  # empty if it prints nothing


class Preparer:
    def __init__(self, home: RouteContext) -> None:
        self._home, self._worker, self._work = home, Worker(), Wakeup()

    async def run(self) -> None:
        try:
            while True:
                while (host := self._host) and (parts := self._next_parts(host)):
                    await self._prepare(host, parts)
                began = time.monotonic()
                await self._work.wait(WORKER_KEPT_SECONDS)
                if time.monotonic() - began >= WORKER_KEPT_SECONDS:
                    await self._home.flusher.run(self._worker.close)
        finally:
            self._worker.interrupt()
            self._home.flusher.run(self._worker.close).cancel()

    def look(self) -> None:
        """Called several times a second while the route is redirected."""
        for ticket in self._home.line:
            if isinstance(ticket, SpooledTicket) and not (ticket.stays_home or ticket.has_left):
                self._take_from_spool(ticket)
        if self._home.line:
            self._work.wake()
            self._home.line.changed.wake()  # some tickets become ready only by waiting

    def _take_from_spool(self, ticket: SpooledTicket) -> None:
        """Polls are relayed from there, and a job that only sets modes needs no further record."""
        home = self._home
        if ticket.failure or (ticket.only_requests and home.is_duplex):
            return
        is_first = home.line.first_of(ticket.session_id) is ticket
        is_alone = is_first and ticket.began is Ending.AT_REST and home.is_duplex
        if ticket.prints or not is_alone:
            if not home.archivist.delay:
                ticket.move_to_ledger()
        elif ticket.is_closed and ticket.is_stored and not ticket.asks_backup:
            self._remember(home.destination.modes.then(ticket.sets))
            ticket.withdraw(REDIRECTED)

    def _remember(self, modes: ModeCommands) -> None:
        """Its own device has missed these, so a till that comes home must set its modes again."""
        self._home.destination.modes, self._home.printer.modes_set_by = modes, None

    @property
    def _host(self) -> RouteContext | None:
        destination = self._home.destination
        return destination.host if destination.is_redirected and self._home.line.is_open else None

    def _next_parts(self, host: RouteContext) -> list[ArchivedTicket]:
        home, ready, passed = self._home, 0, set()
        for ticket in home.line:
            if not isinstance(ticket, ArchivedTicket) or ticket.device or ticket.waits_for_home:
                continue
            if ticket.handover and ticket.handover.host is host:
                ready += ticket is ticket.handover.parts[0]
            elif ticket.session_id not in passed:
                if ready < READY_AHEAD and (parts := self._from(ticket)):
                    return parts
                passed.add(ticket.session_id)
        return []

    def _from(self, first: ArchivedTicket) -> list[ArchivedTicket]:
        """It, and the jobs that may be the rest of its ticket. Empty while more is to come."""
        home, till = self._home, first.till
        if (turn := home.turns.get(first.session_id)) and turn.device is home:
            return []  # it may be the rest of a ticket that its own printer has begun
        own = list(dropwhile(lambda one: one is not first, home.line.of_session(first.session_id)))
        rest = [one for one in own if one is first or not one.only_requests]
        sealed = takewhile(lambda one: isinstance(one, ArchivedTicket) and one.is_sendable, rest)
        parts = [one for one in sealed if isinstance(one, ArchivedTicket)]
        is_whole = any(one.ending is not Ending.MID_TICKET or _was_ended_here(one) for one in parts)
        idle = time.monotonic() - till.last_printing if till and not till.has_ended else None
        may_go_on = idle is not None and idle < home.settings.session_idle_timeout
        must_wait = bool(parts) and not is_whole and (may_go_on or len(parts) < len(rest))
        for ticket in own:
            if isinstance(ticket, ArchivedTicket):
                ticket.awaits_its_rest = must_wait
        return [] if must_wait else parts

    async def _prepare(self, host: RouteContext, jobs: list[ArchivedTicket]) -> None:
        home, first = self._home, jobs[0]
        await host.learn_head_width()
        if first.till and first.till.inherited is None:
            first.till.inherited = home.destination.modes
        modes = home.destination.modes
        if first.needs:
            modes = ((first.till and first.till.inherited) or modes).then(first.needs)
        try:
            handover, sets = await home.flusher.run(partial(self._compose, host, jobs, modes))
        except Exception as error:  # one ticket that cannot be redrawn must not end the route
            said = str(error) if isinstance(error, OSError | PrintProxyError) else repr(type(error))
            log.error("handover_failed", job_id=first.job_id, error=said)
            first.pass_over_for(RETRY_SECONDS)
            return
        if host is not self._host or not all(one.is_sendable for one in handover.parts):
            return
        self._remember(modes.then(sets))
        for part in handover.parts:
            if handover.data:
                part.handover = handover
            else:
                part.withdraw(REDIRECTED)
        home.line.changed.wake()

    def _compose(
        self, host: RouteContext, jobs: list[ArchivedTicket], modes: ModeCommands
    ) -> tuple[Handover, ModeCommands]:
        """On the flusher. Also returns the modes that the ticket sets."""
        home, stream = self._home, self._home.new_stream()
        parts, data = [], bytearray()
        for ticket in jobs:
            parts.append(ticket)
            data += (raw := ticket.read())
            stream.feed(raw)
            is_cut_off = stream.ending is Ending.MID_TICKET
            if not is_cut_off or _was_ended_here(ticket):
                break
        last = parts[-1].job
        if is_cut_off and not stream.completed and last and not last.client_fin_received:
            parts[-1].doubt = FRAGMENT
        task = ComposeTask(
            source=Medium.of(home.route, stream.dialect, home.printer.has_narrow_head),
            target=Medium.of(host.route, host.printer.dialect, host.printer.has_narrow_head),
            banner=banners.for_another_printer(home.settings.language, home.route.name),
        )
        if not any(one.prints for one in parts):
            content = b""
        elif prints_alike(task.source, task.target) and not stream.inside_command:
            content = headed(bytes(data), modes, task.target, task.banner)
        else:
            content = compose(self._worker, task, modes.to_bytes(), bytes(data))
        return Handover(host, parts, content), stream.modes


def _was_ended_here(ticket: ArchivedTicket) -> bool:
    """By `rules.is_whole`, which has already waited for the rest of it."""
    return bool(ticket.job and ticket.job.boundary_reason == REDIRECTED)
