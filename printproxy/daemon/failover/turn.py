"""A till's time at another route's device.

Its polls are relayed as they come. A ticket goes whole, so the requests inside one are put to the
device ahead of it, as a job of the proxy's own: the till gets true answers, and need not wait.
"""

import time

from printproxy.daemon.failover.ticket import HandedOverTicket
from printproxy.daemon.relay import rules
from printproxy.daemon.relay.archived import ArchivedTicket
from printproxy.daemon.relay.ticket import Ticket
from printproxy.daemon.relay.turn import Turn
from printproxy.printers.dialects.follower import Ending


class GuestTurn(Turn):
    _asked_for: Ticket | None = None  # the ticket whose requests are not answered yet
    _requests: Ticket | None = None  # the first that had any to put to the device

    async def run(self) -> None:
        self._home.turns_away.add(self)
        try:
            await super().run()
        finally:
            self._home.turns_away.discard(self)

    def owner_is_live(self) -> bool:
        """The device's own tills are not refused on a guest's account."""
        return False

    def _begin(self, ticket: Ticket) -> None:
        self._own_job = None
        if requests := self._requests_ahead_of(ticket):
            ticket = self._own_job = self._job_of_our_own(requests, "requests")
        elif isinstance(ticket, ArchivedTicket) and ticket.handover:
            self._doubt_what_came_before()
            ticket = HandedOverTicket(ticket.handover)
        if ticket.only_requests and not (self._requests and self._requests.size):
            self._requests = ticket
        self.ticket = ticket
        ticket.attach(self._link, self.device)

    def _requests_ahead_of(self, ticket: Ticket) -> bytes:
        if not ticket.only_requests:
            if not ticket.asks_backup:
                return b""
            self._asked_for, requests, ticket.requests = ticket, ticket.requests, b""
            return requests
        if self._has_checked_modes or not ticket.needs:
            return b""
        self._has_checked_modes = True
        return ticket.needs.automatic_status

    def _doubt_what_came_before(self) -> None:
        """The ticket may be the rest of one that its own printer has the start of."""
        if self._home.has_fragment_of(self._session_id):
            self._home.doubt_unfinished()

    def _ending_after(self, ticket: Ticket) -> Ending:
        return Ending.AT_REST

    @property
    def _cannot_be_interrupted(self) -> bool:
        return False

    @property
    def _has_no_business_here(self) -> bool:
        """A guest does not keep the device for what it may say later."""
        is_quiet = not self.till or time.monotonic() - self.till.last_heard >= rules.IDLE_CLOSE
        return is_quiet or super()._has_no_business_here

    @property
    def _replies(self) -> bool:
        ours, its = self._home.printer.dialect, self.device.printer.dialect
        return super()._replies and ours.family == its.family

    async def _relay(self, reply: bytes) -> None:
        if self._asked_for:
            self._asked_for.was_answered()
            self._asked_for = None
        if self._till_expects_to_hear:
            await super()._relay(reply)
        elif self.ticket:
            self.ticket.replies.add(reply)

    @property
    def _till_expects_to_hear(self) -> bool:
        """A greeting can cost a ticket: a till that has closed then drops what it has not sent."""
        has_asked = bool(self._requests and self._requests.size)
        is_listening = bool(self.till and self.till.stream.modes.automatic_status)
        return has_asked or is_listening or not self._home.printer.habits.only_answers

    def _pass_on_the_end(self) -> None:
        """The till's ticket may still be to come, on another connection."""
