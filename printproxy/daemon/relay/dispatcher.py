"""Gives the printer to one user at a time: the next ticket, a local program, or else a probe."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from printproxy.daemon.failover.destination import why_it_cannot_print
from printproxy.daemon.failover.rules import NOT_READING
from printproxy.daemon.failover.turn import GuestTurn
from printproxy.daemon.relay.context import RouteContext
from printproxy.daemon.relay.link import Link
from printproxy.daemon.relay.probe import Prober
from printproxy.daemon.relay.ticket import Ticket
from printproxy.daemon.relay.till import Till
from printproxy.daemon.relay.turn import Turn
from printproxy.system.backoff import Backoff

LOOK_SECONDS = 1.0
BACKOFF = Backoff(0.1, 5)


@dataclass(eq=False)
class _Loan:
    asked_at: float = field(default_factory=time.monotonic)
    granted: asyncio.Event = field(default_factory=asyncio.Event)
    returned: asyncio.Event = field(default_factory=asyncio.Event)


class Dispatcher:
    def __init__(self, context: RouteContext, listener: Callable[[], Till | None]) -> None:
        """`listener` gives a till that should have the printer while nobody else wants it."""
        self.turn: Turn | None = None
        self.starts_turns = True
        self.prober = Prober(context, self._is_wanted)
        self._context, self._listener = context, listener
        self._loans: deque[_Loan] = deque()
        self._useless_links = 0

    async def run(self) -> None:
        context, line = self._context, self._context.line
        while True:
            ticket, now = context.candidates.next() if self.starts_turns else None, time.monotonic()
            probe_in = LOOK_SECONDS if context.stopping else self.prober.due_at() - now
            if self._loans and not (ticket and ticket.waiting_since < self._loans[0].asked_at):
                self._loans[0].granted.set()
                await self._loans[0].returned.wait()
            elif (ticket and context.printer.reachable is not False) or probe_in <= 0:
                await self._use_printer()
            elif not (line or context.stopping) and (till := self._listener()):
                till.claim_printer()
            else:
                await line.changed.wait(min(probe_in, LOOK_SECONDS))

    @asynccontextmanager
    async def lend(self) -> AsyncIterator[None]:
        """Keep everyone off the printer, so that a local program can talk to it directly."""
        self._loans.append(loan := _Loan())
        self._context.line.changed.wake()
        try:
            await loan.granted.wait()
            yield
        finally:
            self._loans.remove(loan)
            loan.returned.set()

    async def _use_printer(self) -> None:
        """Who gets the connection is decided once it is made, so a probe never delays a ticket."""
        context, line = self._context, self._context.line
        link = await context.dialer.connect(line.changed, self._is_wanted)
        self.prober.connected(link)
        if not link:
            return
        try:
            if (ticket := context.candidates.next()) and ticket.wants_fresh_status:
                is_usable = await self._withdraw_unless_ready(link)
                ticket = context.candidates.next() if is_usable else None
            if ticket and self.starts_turns:
                self.turn = (Turn if ticket.home is context else GuestTurn)(
                    context,
                    link,
                    ticket,
                    self._is_wanted_by_proxy,
                    self.prober.wants_a_held_printer,
                )
                await self.turn.run()
                await self._after_turn(link)
            else:
                await self.prober.probe(link)
            if link.is_expendable or not link.is_behind:
                await link.until_fin_arrives()
            was_useless = self.turn is not None and link.peer.lost and not link.peer.sent
        finally:
            self.turn = None
            context.dialer.hang_up()
        self._useless_links = self._useless_links + 1 if was_useless else 0
        if was_useless:  # it accepts and then resets, as some do while they are busy
            await asyncio.sleep(BACKOFF.after(self._useless_links))

    async def _withdraw_unless_ready(self, link: Link) -> bool:
        """Even a recent answer is too old, since the ticket before is what uses up the paper.

        False if the printer still owes its answer, which a till on this link would then hear.
        """
        answered = await self.prober.ask_ahead_of_ticket(
            link, lambda: not self._next_now_or_never()
        )
        cause = why_it_cannot_print(self._context.printer) or (None if answered else NOT_READING)
        while cause and (ticket := self._next_now_or_never()):
            ticket.withdraw(cause)
        return answered

    def _next_now_or_never(self) -> Ticket | None:
        ticket = self._context.candidates.next()
        return ticket if ticket and ticket.wants_fresh_status else None

    async def _after_turn(self, link: Link) -> None:
        printer = self._context.printer
        self.prober.note_unanswered_fin(link)
        if printer.not_reading_since and printer.habits.sends_fin and not link.is_behind:
            listening = asyncio.create_task(link.listen())
            try:
                await self.prober.watch(link)
            finally:
                listening.cancel()

    def _is_wanted_by_proxy(self) -> bool:
        return bool(self._loans) or self._context.stopping

    def _is_wanted(self) -> bool:
        return self._is_wanted_by_proxy() or self._context.candidates.next() is not None
