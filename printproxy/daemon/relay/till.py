"""One client's connection. It is read into tickets whether or not it has the printer."""

import socket
import time
from collections.abc import Callable

from printproxy.archive.ledger.job import GAVE_UP, REDIRECTED
from printproxy.daemon.failover import rules as failover
from printproxy.daemon.relay import rules
from printproxy.daemon.relay.capture import Origin
from printproxy.daemon.relay.context import RouteContext
from printproxy.daemon.relay.peer import ERROR, FIN, READ_BYTES, Peer
from printproxy.daemon.relay.spooled import SpooledTicket
from printproxy.daemon.relay.ticket import Ticket
from printproxy.printers.dialects.follower import Ending
from printproxy.printers.dialects.modes import ModeCommands
from printproxy.printers.dialects.nonprinting import only_opens_drawer, only_requests

# With this much unread, a client's window may be closed, and its FIN stuck behind it.
CROWDED = 16384


class Till:
    def __init__(
        self,
        context: RouteContext,
        sock: socket.socket,
        origin: Origin,
        on_end: Callable[[], object],
    ) -> None:
        """`on_end` is called once, when nothing more will be read from it."""
        self.client, self.origin, self.stream = Peer(sock), origin, context.new_stream()
        self.gets_replies = context.is_duplex and origin.announced_bytes is None
        self.ticket: SpooledTicket | None = None  # the one that its next bytes join
        self.has_sent = self.has_ended = self.is_closed = False
        self.has_turn = self.has_had_turn = False
        self.wants_printer_back = False  # though it sends nothing, for what the printer may say
        self.last_device = context  # the route at whose device it last had a turn
        self.inherited: ModeCommands | None = (
            None  # the printer's modes when this till first printed
        )
        self.last_heard = self.last_printing = time.monotonic()
        self._context, self._on_end = context, on_end
        self._latest: SpooledTicket | None = None
        self._last_printed: SpooledTicket | None = None
        self._printed_on_unanswered: SpooledTicket | None = None
        self._has_printed = self._is_paused = False
        self._part = self._marks = 0

    @property
    def is_draining(self) -> bool:
        """It has sent all that it will, though that is not read yet."""
        return not self.has_ended and (self.client.hung_up or self.client.unread >= CROWDED)

    @property
    def awaits_answer(self) -> bool:
        """To a request that ends what it has printed, and on which a retry may depend."""
        ticket = self._latest
        if not (ticket and ticket.ends_with_request and self.gets_replies) or self.is_closed:
            return False
        return not ticket.only_requests and self.last_heard - self.last_printing < rules.REST

    def start(self) -> None:
        if self.gets_replies:
            self.claim_printer()  # before any byte, since the printer may speak first
        self._read()

    def claim_printer(self) -> None:
        self.wants_printer_back = False
        self._ticket_in_line()

    def pause(self, is_paused: bool) -> None:
        """What it sends meanwhile stays in the kernel."""
        if is_paused != self._is_paused:
            self._is_paused = is_paused
            self._read()

    def go_on(self) -> None:
        """Something has been stored or sent."""
        if self.stream.marks != self._marks:
            self._marks, self.last_printing = self.stream.marks, time.monotonic()
            self._last_printed = self._latest
        self._read()
        self.close_if_done()

    def look(self, now: float) -> None:
        if not self.has_ended:
            self._end_job_if_due(now)
            has_fragment = self._context.has_fragment_of(self.origin.session_id)
            if has_fragment and not self.has_turn and self.client.silent_for:
                self.doubt_fragment()
        elif self._latest and self._latest.is_stored:
            self.client.end_in_order_if_we_die()  # a reset would make it print the ticket again

    def end_job(self, reason: str) -> None:
        ticket, self.ticket = self.ticket, None
        if ticket:
            ticket.close(reason)
            if not ticket.link and ticket.is_written:
                ticket.finish()

    def refuse(self, reason: str) -> None:
        """Reset it, and keep as evidence what it has sent and the printer has not had."""
        if self.is_closed:
            return
        if remainder := self._hang_up_on_it():
            ticket = self._ticket_in_line()
            ticket.failure = reason
            ticket.add(remainder, only_requests=False)
        self._context.count(f"reset_{reason}", self.origin)
        unfinished, self.ticket = self.ticket, None
        if unfinished:
            unfinished.fail(reason)
        self.close_if_done()

    def shut(self) -> None:
        """At a stop: take in what has arrived. A ticket that it leaves open may yet be whole."""
        self.pause(False)
        if not self.has_ended and (remainder := self._hang_up_on_it()):
            self._take(remainder)

    def ticket_is_over(self, ticket: Ticket) -> None:
        if ticket is self.ticket:
            self.ticket = None
        has_failed = ticket.failure not in (None, REDIRECTED)
        if has_failed and self.has_ended and self.gets_replies and not self.is_closed:
            self.client.close(with_reset=True)  # it may be waiting to hear how that went
        self.close_if_done()

    def doubt_fragment(self) -> None:
        fragment, self._last_printed = self._last_printed, None
        self._context.forget_fragment_of(self.origin.session_id)
        if fragment and fragment.job_id and not fragment.failure:
            self._context.doubt_fragment(fragment.job_id)

    def close_if_done(self) -> None:
        latest = self._latest
        if not self.has_ended or (latest and not (latest.is_stored or latest.is_finished)):
            return
        if self.client.close_kind != FIN and self.stream.ending is Ending.MID_TICKET:
            self.doubt_fragment()
        is_waiting = self.has_turn or self._context.line.first_of(self.origin.session_id)
        if not (self.gets_replies and is_waiting):
            self.close()

    def close(self) -> None:
        """Any of its tickets that still wait stay in the line."""
        if not self.is_closed:
            self.is_closed = True
            self.client.close()
            self._context.counters["empty_connections"] += not self.has_sent
            if not self._context.line.first_of(self.origin.session_id):
                # Any half ticket at the printer was all that it had to send.
                self._context.forget_fragment_of(self.origin.session_id)

    def _read(self) -> None:
        while not self.has_ended:
            if self._is_paused or (self.ticket and self.ticket.is_full):
                if self.ticket and self.ticket.capture:
                    self.ticket.capture.overlook_pause()
                self.client.watch(None)
                return
            if (chunk := self.client.receive_now()) is None:
                self.client.watch(self._read)
                return
            if chunk:
                self._take(chunk)
            else:
                self._hung_up()

    def _take(self, chunk: bytes) -> None:
        now, is_poll = time.monotonic(), rules.is_poll(chunk)
        is_poll = is_poll and (self.stream.inside_command or not only_opens_drawer(chunk))
        only_asks = not self.stream.inside_command and only_requests(chunk)
        self._end_job_if_due(now, more_printing=not is_poll)
        has_only_asked = self.ticket and self.ticket.size and self.ticket.only_requests
        if has_only_asked and self.has_had_turn and not only_asks:
            self.end_job(rules.LENT)  # so that its modes can be set again in between
        elif self._goes_elsewhere(now, only_asks):
            self.end_job(REDIRECTED)
        ticket = self._ticket_in_line()
        is_whole = ticket.ending is Ending.AT_REST and not ticket.only_requests
        if ticket.ends_with_request and is_whole and not is_poll:
            self._printed_on_unanswered = ticket
        room = self._context.settings.max_job_bytes - ticket.size
        if len(chunk) > room:
            ticket.failure = "max_job_bytes"
        ticket.add(chunk[:room], only_requests=only_asks)
        self.has_sent, self.last_heard = True, now
        self._has_printed |= not only_asks
        if not is_poll and ticket.capture:
            self.last_printing = now
            ticket.capture.saw_printing(now)
        if ticket.failure:
            self.refuse(ticket.failure)

    def _goes_elsewhere(self, now: float, only_asks: bool) -> bool:
        """Whether these bytes must not follow its open ticket to the device that has that."""
        ticket, context = self.ticket, self._context
        if not (ticket and ticket.device):
            return False
        is_home = ticket.device is context
        if is_home and context.destination.is_usual:
            return False
        if not ticket.only_requests:
            idle, limits = now - self.last_printing, context.settings
            if ticket.is_storing or not failover.is_between_tickets(
                limits, ticket.ending, idle=idle
            ):
                return False
        is_same = ticket.device is context.destination.device_for(only_requests=only_asks)
        return not (is_same and (is_home or only_asks))

    def _ticket_in_line(self) -> SpooledTicket:
        if not self.ticket:
            self._part += bool(self._latest and self._latest.capture)
            ticket = SpooledTicket(self._context, self.origin, self._part, self.stream, self)
            can_be_set = self.stream.ending is not Ending.UNKNOWN and not self.stream.inside_command
            ticket.needs = self.stream.modes if self._has_printed and can_be_set else None
            self.ticket = self._latest = ticket
        if not self.ticket.link and self.ticket not in self._context.line:
            self.ticket.waiting_since = time.monotonic()
            self._context.line.add(self.ticket)
        return self.ticket

    def _end_job_if_due(self, now: float, *, more_printing: bool = False) -> None:
        ticket, is_duplex = self.ticket, self._context.is_duplex
        if not (ticket and ticket.capture) or self.origin.announced_bytes is not None:
            return
        age, idle = now - ticket.arrived, now - max(self.last_printing, ticket.arrived)
        settings, since_cut = self._context.settings, now - (ticket.completed_at or now)
        goes_whole = self._context.destination.is_redirected and not ticket.device
        if goes_whole and self._is_whole(ticket, idle):
            self.end_job(REDIRECTED)
            return
        is_complete = rules.ends_at_cut(
            settings, ticket.ending, since_cut=since_cut, idle=idle, more_printing=more_printing
        )
        # What follows a run of polls must not be dated by the first of them.
        follows_polls = (
            is_duplex and ticket.only_requests and more_printing and age >= 2 * rules.REST
        )
        follows_polls &= settings.job_end_mode != "connection_close"
        is_due = rules.boundary(settings, age=age, idle=idle, keep_if_idle=False)
        if not (is_complete or follows_polls or is_due):
            return
        keep_if_idle = is_duplex and ticket.capture.is_nonprinting and not more_printing
        # No timer cuts a ticket that the printer has yet to take.
        may_end = ticket.is_delivered or ticket.is_held if is_duplex else ticket.is_stored
        reason = rules.boundary(settings, age=age, idle=idle, keep_if_idle=keep_if_idle)
        reason = reason or ("cut" if is_complete else "idle_timeout" if follows_polls else None)
        if reason and may_end:
            self.end_job(reason)

    def _is_whole(self, ticket: SpooledTicket, idle: float) -> bool:
        may_yet_give_up = self.awaits_answer and idle < self._context.settings.forward_timeout
        if ticket.only_requests or not ticket.is_stored or may_yet_give_up:
            return False
        return failover.is_whole(
            self._context.settings,
            ticket.ending,
            idle=idle,
            has_cut=ticket.completed_at is not None,
            began_mid_ticket=ticket.began is Ending.MID_TICKET,
        )

    def _hung_up(self) -> None:
        self._stop_reading()
        announced, context = self.origin.announced_bytes, self._context
        if announced is not None and announced != (self.ticket.size if self.ticket else 0):
            self._ticket_in_line()
            self.refuse("incomplete_submission")
        elif self.client.close_kind == ERROR and not context.is_duplex:
            self.refuse("client_lost")
        elif self._has_given_up():
            self.refuse(GAVE_UP)
        else:
            self.end_job("connection_close")
            context.line.changed.wake()
            self.close_if_done()

    def _has_given_up(self) -> bool:
        ticket = self.ticket
        if not (ticket and ticket.ends_with_request and self.gets_replies) or ticket.has_left:
            return False
        # A request that comes well after the ticket is a poll, on which no retry depends.
        is_polling = ticket.prints and self.last_heard - self.last_printing >= rules.REST
        # Nor does one depend on it if the till has already gone on to a next ticket without it.
        is_polling |= ticket is self._printed_on_unanswered
        return rules.has_given_up(
            ends_with_request=not is_polling,
            waited=time.monotonic() - self.last_heard,
            printer_is_silent=self._context.destination.is_silent,
        )

    def _hang_up_on_it(self) -> bytes | None:
        """Returns what the kernel still held for us."""
        room = self._context.settings.max_job_bytes - (self.ticket.size if self.ticket else 0)
        remainder = self.client.receive_now(min(room, READ_BYTES)) if room > 0 else None
        self.client.receive_now(1)  # learn how it ended, if it has
        self._stop_reading()
        # After a FIN its next write would succeed, and that ticket would be lost.
        self.client.close(with_reset=True)
        self.has_sent |= bool(remainder)
        return remainder

    def _stop_reading(self) -> None:
        if not self.has_ended:
            self.has_ended = True
            self.client.watch(None)
            self._on_end()
