"""One till's time at the printer: its tickets, on one connection, until it is done or gives way."""

import asyncio
import time
from collections.abc import Callable

from printproxy.daemon.relay import rules
from printproxy.daemon.relay.capture import Origin
from printproxy.daemon.relay.context import RouteContext
from printproxy.daemon.relay.link import Link
from printproxy.daemon.relay.peer import BY_PROXY, FIN
from printproxy.daemon.relay.spooled import SpooledTicket
from printproxy.daemon.relay.ticket import Ticket
from printproxy.printers.device import Unfinished
from printproxy.printers.dialects.follower import Ending
from printproxy.printers.dialects.modes import ModeCommands
from printproxy.printers.dialects.nonprinting import only_requests

OWN_CLIENT = "printproxy"
HAND_OVER_SECONDS = 0.001
DONE, PRINTER_LOST, PRINTER_CLOSED = "connection_close", "printer_lost", "printer_closed"


class Turn:
    def __init__(
        self,
        context: RouteContext,
        link: Link,
        first: Ticket,
        is_wanted: Callable[[], bool],
        probe_is_due: Callable[[bool], bool],
    ) -> None:
        """`is_wanted` by the proxy itself. `probe_is_due` is told if the till would notice one."""
        self.ticket: Ticket | None = None
        self.till = first.till
        self.device, self._home = context, first.home
        self._link, self._session_id = link, first.session_id
        self._is_wanted, self._probe_is_due = is_wanted, probe_is_due
        self._first = first
        self._began = self._hindered_at = time.monotonic()
        self._ending = self._ending_after(first)
        self._own_job: Ticket | None = None
        self._has_printed = self._has_checked_modes = self._hears_unasked = False
        self._is_giving_way = self._is_released = self._was_left = False

    async def run(self) -> None:
        self._home.turns[self._session_id] = self
        if self.till:
            self.till.has_turn, self.till.last_device = True, self.device
        self._begin(self._first)
        listening, reason = None, "shutdown"
        try:
            if self._first.is_storing:
                # The flusher cannot begin while this thread runs, and the ticket is waiting on it.
                await self.device.line.changed.wait(HAND_OVER_SECONDS)
            listening = asyncio.create_task(self._relay_replies())
            ending = await self._serve()
            if ending != DONE:
                self._is_giving_way = True
                await self._release(ending)
            await self._see_out()
            reason = PRINTER_LOST if self._link.is_behind else ending
        finally:
            if listening:
                listening.cancel()
            if not self._is_released:
                await self._release(reason)
            self._let_till_go()

    def owner_is_live(self) -> bool:
        """For BUSY_WAIT=0: its till is connected, and within its time."""
        if not self.till or self.till.has_ended or self.till.client.hung_up or self._is_giving_way:
            return False
        return not self._gives_way(lends=False)

    def look(self, now: float) -> None:
        """A turn that is stuck must not keep its till's later tickets from another device."""
        ticket, home = self.ticket, self._home
        if ticket and (ticket.is_storing or not ticket.is_closed):
            return
        ending = self._ending_after(ticket) if ticket else self._ending
        if ending is Ending.MID_TICKET or (self._own_job and self._cannot_be_interrupted):
            return
        if (following := self._first_waiting) and now - following.waiting_since >= rules.REST:
            goes_to = home.destination.device_of(following)
            if goes_to and goes_to is not self.device:
                self._let_till_go()

    def give_up(self) -> None:
        """What the device has not acknowledged is then in doubt."""
        self._link.give_up()

    async def _serve(self) -> str:
        """Returns why the turn ends."""
        while True:
            if ticket := self.ticket:
                await ticket.send()
                self._ending = self._ending_after(ticket)
                self._settle_fragment(ticket)
            if self._link.peer.lost:
                return PRINTER_CLOSED if self._link.was_idle_at_end else PRINTER_LOST
            if ticket and not ticket.is_ready:
                return ticket.failure or "storage_error"
            if ticket and ticket.is_closed:
                if ticket.is_written and not self._may_have_more():
                    return DONE
                if ticket.is_delivered:
                    self._detach(ticket)
                    ticket.finish()
                    continue
            elif not ticket and (following := self._following()):
                self._begin(following)
                continue
            elif not ticket and not self._may_have_more():
                return DONE
            elif reason := self._reason_to_give_way():
                return reason
            self._note_hindrance()
            await self._link.wait()

    def _begin(self, ticket: Ticket) -> None:
        """The ticket, or first a job of the proxy's own that gives its till its modes back."""
        if commands := self._modes_to_set(ticket):
            ticket = self._own_job = self._job_of_our_own(commands, "modes")
        self.ticket = ticket
        ticket.attach(self._link, self.device)

    def _job_of_our_own(self, data: bytes, reason: str) -> Ticket:
        # As a whole connection, so that its repeats can share a record.
        origin = Origin(OWN_CLIENT, facts={"client_close_kind": BY_PROXY})
        own = SpooledTicket(self._home, origin, 0, self._home.new_stream(), None)
        own.add(data, only_requests=only_requests(data))
        own.close(reason)
        return own

    def _ending_after(self, ticket: Ticket) -> Ending:
        return ticket.ending

    def _let_till_go(self) -> None:
        """The turn may go on without it, until the device has acknowledged what it was sent."""
        if self._was_left:
            return
        till, self.till, self._was_left = self.till, None, True
        del self._home.turns[self._session_id]
        self._home.line.changed.wake()
        if till:
            till.has_turn, till.has_had_turn = False, True
            till.pause(False)
            till.close_if_done()

    def _modes_to_set(self, ticket: Ticket) -> bytes:
        printer, till = self.device.printer, self.till
        others_came_between = printer.modes_set_by != self._session_id
        # Only between tickets: some of these commands would spoil a line that has begun.
        if self._has_checked_modes or ticket.needs is None:
            self._has_checked_modes |= not ticket.only_requests
            return b""
        if ticket.only_requests and not ticket.needs.automatic_status:
            return b""
        self._has_checked_modes = True
        needed = ((till and till.inherited) or ModeCommands()).then(ticket.needs)
        commands = needed.commands_from(printer.modes) if others_came_between else b""
        # Some printers forget automatic status with each connection.
        return commands or ticket.needs.automatic_status

    def _following(self) -> Ticket | None:
        own = self._first_waiting
        if self._was_left or not own:
            return None
        if self._cannot_be_interrupted:
            is_rest = self._ending is Ending.MID_TICKET or self._own_job is not None
            is_ours = is_rest or self._home.destination.device_of(own) is self.device
            return own if own.is_ready and is_ours else None
        return self._own_if_next()

    @property
    def _first_waiting(self) -> Ticket | None:
        """Of its till's tickets. An earlier one may still be on its way to another device."""
        own = self._home.line.of_session(self._session_id)
        return next((ticket for ticket in own if not ticket.device), None)

    def _own_if_next(self) -> Ticket | None:
        following = self.device.candidates.next(after=self.ticket)
        return following if following and following.session_id == self._session_id else None

    @property
    def _cannot_be_interrupted(self) -> bool:
        return self._ending is not Ending.AT_REST or self._own_job is not None

    def _may_have_more(self) -> bool:
        if self._was_left:
            return False
        is_connected = bool(self.till and not self.till.has_ended)
        own = self._first_waiting
        if self._cannot_be_interrupted:
            return is_connected or own is not None
        is_next = own is not None and self._own_if_next() is not None
        return self.device.is_duplex and (is_connected or is_next)

    def _reason_to_give_way(self) -> str | None:
        ticket, link = self.ticket, self._link
        is_silent = bool(link.peer.silent_for)
        reason = self._verdict(is_silent)
        is_clear = not ticket or ticket.is_delivered
        # Polls that a silent printer has not had are no reason to send a ticket after them.
        is_clear |= bool(ticket and ticket.only_requests and ticket.is_written and is_silent)
        link.is_expendable = self._ending is Ending.AT_REST and is_clear
        if self.till:
            # On a slow disk a polling till always has a write under way, unless it is made to wait.
            self.till.pause(bool(reason and ticket and ticket.is_storing))
        return reason if is_clear else None

    def _verdict(self, is_silent: bool) -> str | None:
        context, link, now = self.device, self._link, time.monotonic()
        is_at_rest = self._ending is Ending.AT_REST
        if link.has_ended:
            has_printed = self._has_printed or bool(self.ticket and self.ticket.prints)
            if (is_at_rest and has_printed) or link.quiet_for(now) >= rules.IDLE_CLOSE:
                return PRINTER_CLOSED
        if context.candidates.is_wanted_by_other_than(self._session_id) or self._is_wanted():
            return self._gives_way()
        if self._has_no_business_here:
            return self._gives_way()
        if not (is_at_rest and self.till):
            return None
        is_in_a_gap = now - self.till.last_printing >= context.settings.idle_timeout
        would_notice = self._hears_unasked or bool(self.till.stream.modes.automatic_status)
        if is_silent or (is_in_a_gap and self._probe_is_due(would_notice)):
            return rules.LENT if self._gives_way() == rules.LENT else None
        return None

    @property
    def _has_no_business_here(self) -> bool:
        return self._home.destination.device_for(only_requests=True) is not self.device

    def _gives_way(self, *, lends: bool = True) -> str | None:
        context, till, now = self.device, self.till, time.monotonic()
        # What it prints while it is behind others in the line is no reason to keep them waiting.
        is_behind_others = not self.ticket and self._first_waiting is not None
        is_done_here = is_behind_others and self._ending is Ending.AT_REST
        owner = rules.Owner(
            ending=self._ending,
            has_sent=not till or till.has_sent,
            age=now - self._began,
            idle=now - till.last_printing if till and not is_done_here else float("inf"),
            unhindered=now - self._hindered_at,
            unanswered_for=self._link.conversation.awaited_for(now) if self._replies else None,
            out_of_range=bool(till and till.client.silent_for),
        )
        return rules.gives_way(context.settings, owner, context.printer, lends=lends)

    def _note_hindrance(self) -> None:
        ticket, printer = self.ticket, self.device.printer
        is_unsent = bool(ticket and not ticket.only_requests and not ticket.is_delivered)
        if is_unsent or printer.stoppage or not printer.reachable:
            self._hindered_at = time.monotonic()

    @property
    def _replies(self) -> bool:
        return bool(self.till and self.till.gets_replies)

    async def _relay_replies(self) -> None:
        await self._link.listen(self._relay)
        self._pass_on_the_end()

    def _pass_on_the_end(self) -> None:
        is_news = self._link.peer.close_kind == FIN and not self._link.was_idle_at_end
        if self.till and self._replies and is_news and not self._is_giving_way:
            self.till.client.half_close()

    async def _relay(self, reply: bytes) -> None:
        if self.till and self._replies:
            await self.till.client.send(reply)  # a failure never stops the forward direction
        self._hears_unasked |= not self._link.conversation.has_asked
        if self.ticket:
            self.ticket.replies.add(reply)

    async def _see_out(self) -> None:
        context, link = self.device, self._link
        if link.peer.lost or (self._is_giving_way and link.is_behind and not link.is_expendable):
            return

        def time_left(elapsed: float, silence: float) -> float:
            is_wanted = self._is_wanted() or context.candidates.next(after=self.ticket) is not None
            is_brief = is_wanted or self._is_giving_way or not context.is_duplex
            return rules.tail_left(
                context.settings, elapsed=elapsed, silence=silence, wanted=is_brief
            )

        await link.until_acknowledged()
        await link.tail(time_left)

    async def _release(self, reason: str) -> None:
        """Settle what becomes of the open ticket and of the till."""
        if self.till:
            self.till.pause(True)
        while self.ticket and self.ticket.is_storing:
            await self._link.wait()
        till = self.till
        is_broken = reason == PRINTER_LOST and not (till and till.has_ended)
        has_failed, self._is_released = self._release_ticket(reason, is_broken), True
        if till:
            # Unless its bytes were being relayed, a reset could only cost it its next ticket.
            was_relayed = till.gets_replies and self.device is self._home
            has_failed &= was_relayed or self._ending is Ending.MID_TICKET
            if has_failed or (is_broken and self._would_miss_the_connection()):
                till.refuse(reason)
            elif not till.has_ended:
                self._leave_connected(reason)
            till.has_had_turn = True
            till.pause(False)
        # At a stop, the rest may yet be read.
        if reason != "shutdown" and self.device.has_fragment_of(self._session_id):
            if any(not one.failure for one in self._home.line.of_session(self._session_id)):
                self._home.line.put_first(self._session_id)
            elif not till or till.has_ended:
                self.device.printer.unfinished = None

    def _settle_fragment(self, ticket: Ticket) -> None:
        """What prints after the start of a ticket either goes on with it, or has cut it in two."""
        if ticket.forwarded and not ticket.only_requests:
            self.device.forget_fragment_of(self._session_id)  # its own marker now says the rest
            self.device.doubt_unfinished()

    def _release_ticket(self, reason: str, is_broken: bool) -> bool:
        """True if the printer has only a part of it."""
        ticket, till = self.ticket, self.till
        if not ticket:
            return False
        is_whole = ticket.is_closed or not (is_broken and self._ending is not Ending.AT_REST)
        has_arrived = ticket.is_delivered and is_whole
        self._detach(ticket)
        if ticket.failure:
            return False
        if ticket.only_requests and ticket.size and not ticket.is_closed:
            if ticket.forwarded == ticket.size:
                self._home.line.remove(ticket)  # it stays open, for the polls of its next turn
        elif has_arrived:
            if till and till.ticket is ticket:
                till.end_job(reason)
            else:
                ticket.finish()
        elif ticket.forwarded or ticket is self._own_job:
            if not (till and till.ticket is ticket):
                ticket.fail(reason)
            return ticket is not self._own_job
        return False

    def _detach(self, ticket: Ticket) -> None:
        printer, self.ticket = self.device.printer, None
        self._settle_fragment(ticket)
        if ticket.forwarded and not ticket.only_requests:
            if self.till and self.till.inherited is None and self.device is self._home:
                self.till.inherited = printer.modes
            printer.modes = printer.modes.then(ticket.sets)
            # A till that has moved on may have set others since, on another device.
            printer.modes_set_by = None if self._was_left else self._session_id
            self._has_checked_modes = True
            if ticket.ending is Ending.MID_TICKET and ticket.job_id:
                printer.unfinished = Unfinished(ticket.job_id, self._session_id)
                # Or a crash could find the job delivered, and not know that it is half a ticket.
                self.device.records.before_next(self.device.saver.snapshot())
        if ticket is not self._own_job:
            self._own_job, self._ending = None, self._ending_after(ticket)
            self._has_printed |= ticket.prints
        ticket.detach()

    def _would_miss_the_connection(self) -> bool:
        """Then it is reset, as the printer would have done."""
        if not (self.till and self._replies and self._link.peer.sent):
            return False
        is_owed = self._link.conversation.awaited_for(time.monotonic()) is not None
        is_listening = bool(self.till.stream.modes.automatic_status)
        return is_owed or is_listening or self._ending is Ending.MID_TICKET

    def _leave_connected(self, reason: str) -> None:
        till = self.till
        assert till
        was_cut_off = reason == "session_idle_timeout" and self._ending is not Ending.AT_REST
        if was_cut_off and (self._ending is Ending.MID_TICKET or till.client.silent_for):
            till.doubt_fragment()
        may_await_greeting = not (till.has_sent or till.has_had_turn or self._hears_unasked)
        is_listening = bool(till.stream.modes.automatic_status)
        was_displaced = self.device.candidates.is_wanted_by_other_than(self._session_id)
        till.wants_printer_back = self._replies and (
            is_listening or (may_await_greeting and was_displaced)
        )
