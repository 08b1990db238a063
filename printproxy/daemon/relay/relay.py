"""One printer's relay, in either delivery mode: its tills, its line, and what time does to them."""

import asyncio
import socket
import time
from collections.abc import Callable

from printproxy.archive.ledger.records import Fields
from printproxy.daemon.failover.handover import Preparer
from printproxy.daemon.relay import rules, saved_state
from printproxy.daemon.relay.capture import Origin
from printproxy.daemon.relay.context import RouteContext
from printproxy.daemon.relay.dispatcher import Dispatcher
from printproxy.daemon.relay.spooled import SpooledTicket
from printproxy.daemon.relay.ticket import Ticket
from printproxy.daemon.relay.till import Till
from printproxy.daemon.relay.wakeup import Wakeup
from printproxy.printers.dialects.follower import Ending

TICK, IDLE_TICK, SAVE_SECONDS = 0.1, 1.0, 2.0
NOT_READING_AFTER = 5
# A connection younger than this may be about to print.
EVICTED_AFTER = 2
# Tills that have hung up stay connected for the printer's replies, up to this many.
MOST_CONNECTIONS = 256
MOST_LISTED = 100


class Relay:
    def __init__(self, context: RouteContext) -> None:
        self.tills: list[Till] = []
        self.dispatcher = Dispatcher(context, self._listening_till)
        self._context, self._work_began = context, Wakeup()
        self._preparer = Preparer(context)
        self._is_resting = False
        self._progress: tuple[object, int] = (None, 0)
        self._progressed_at = self._saved_at = time.monotonic()
        self._saved = saved_state.summary(context.printer)
        self._saving: asyncio.Future[None] | None = None

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.dispatcher.run())
            tasks.create_task(self._context.dialer.knock_while_link_is_stuck())
            tasks.create_task(self._preparer.run())
            while True:
                self._look(time.monotonic())
                context = self._context
                self._is_resting = not (self.tills or context.line or context.dialer.link)
                await self._work_began.wait(IDLE_TICK if self._is_resting else TICK)

    def open_line(self) -> None:
        """Once the tickets from before the start are in it. One that was begun is ended first."""
        context, line = self._context, self._context.line
        if line.is_open:
            return
        line.open()
        if unfinished := context.printer.unfinished:
            if line.first_of(unfinished.session_id):
                line.put_first(unfinished.session_id)
                context.printer.modes_set_by = unfinished.session_id
            else:
                context.doubt_unfinished()

    def serve(self, sock: socket.socket, origin: Origin, on_end: Callable[[], object]) -> None:
        self._context.destination.update(time.monotonic())
        # A ticket that came just before this connection may be unread, and must not be overtaken.
        for earlier in self.tills:
            if not (earlier.has_sent or earlier.has_ended):
                earlier.go_on()
        till = Till(self._context, sock, origin, on_end)
        is_refused = till.gets_replies and not self._context.settings.busy_wait and self._is_busy()
        self.tills.append(till)
        if is_refused:
            till.refuse("busy")
        else:
            till.start()
        if self._is_resting:
            self._is_resting = False
            asyncio.get_running_loop().call_later(TICK, self._work_began.wake)

    def make_room(self) -> None:
        """Reset the till that has been idle longest, of those that would lose nothing by it."""
        now = time.monotonic()
        idle = [
            till
            for till in self.tills
            if not (till.has_ended or till.origin.remote_id or (till.ticket and till.ticket.prints))
            and not (till.has_turn and till.stream.ending is Ending.MID_TICKET)
            and now - till.last_printing >= EVICTED_AFTER
            and not till.client.unread
        ]
        if idle:
            min(idle, key=lambda till: till.last_heard).refuse("too_many_clients")

    @property
    def has_work(self) -> bool:
        """A ticket is arriving or on its way, and the printer is there to take it."""
        now, context = time.monotonic(), self._context
        if context.guests and (self.is_moving or context.candidates.next()):
            return context.printer.reachable is not False
        if context.destination.printer.reachable is False or context.destination.holds:
            return False
        return any(map(_is_unfinished, context.line)) or any(
            not (till.has_ended or till.has_sent) and now - till.last_heard < rules.REST
            for till in self.tills
        )

    @property
    def is_moving(self) -> bool:
        """The turn in progress has more to send, and the printer is taking it."""
        context = self._context
        if any(one.device not in (None, context) and one.prints for one in context.line):
            return True
        ticket = self.dispatcher.turn and self.dispatcher.turn.ticket
        if not (ticket and _is_unfinished(ticket)):
            return False
        return ticket.is_storing or time.monotonic() - self._progressed_at < 1

    def give_up_silent_links(self) -> None:
        """To devices that its tickets have left. One stuck there can then be reprinted."""
        for turn in filter(None, (self.dispatcher.turn, *self._context.turns_away)):
            is_left = turn.device is not self._context.destination.host
            if is_left and turn.device.printer.reachable is False:
                turn.give_up()

    async def wind_up(self) -> None:
        """After `run` is cancelled. Whole tickets are kept for the next start; the rest fail."""
        await self._leave_other_devices()
        for till in self.tills:
            till.shut()
        await self._until_stored()
        for till in self.tills:
            if till.ticket and (till.ticket.is_held or till.ticket.is_written):
                till.end_job("shutdown")
        await self._until_stored()
        for ticket in self._context.line:
            if isinstance(ticket, SpooledTicket) and not ticket.move_to_ledger():
                ticket.fail("shutdown")
        await self._until_stored()
        for till in self.tills:
            till.close_if_done()
            till.close()
        printer = self._context.printer
        if printer.unfinished and not self._context.line.first_of(printer.unfinished.session_id):
            printer.unfinished = None  # if its till was cut off, it has just had its alert
        self._report_lost_jobs()
        if self._saving:
            await self._saving
        await self._save()
        await self._context.records.handed_over()

    def report(self) -> Fields:
        context, now, turn = self._context, time.monotonic(), self.dispatcher.turn
        waiting = [one for one in context.line if one.prints and not one.is_delivered]
        unlisted = (one.as_job() for one in waiting if now - one.waiting_since >= rules.LONG_WAIT)
        return {
            **context.printer.report(now),
            "clients": sum(not till.is_closed for till in self.tills),
            "delivering": bool(turn and turn.ticket and not turn.ticket.is_delivered),
            "redirect": context.destination.report(),
            "holding": context.destination.holds,
            "left_behind": self._left_behind(),
            "waiting": len(waiting),
            "longest_wait": round(max((now - one.waiting_since for one in waiting), default=0), 1),
            "waiting_jobs": [job.to_fields() for job in unlisted if job][:MOST_LISTED],
        }

    def _look(self, now: float) -> None:
        context = self._context
        context.dialer.watch_link(now)
        if context.dialer.link and context.printer.reachable is False:
            context.line.changed.wake()  # so that its turn ends before a ticket is sent into it
        self._watch_progress(now)
        context.destination.update(now)
        self.tills = [till for till in self.tills if not till.is_closed]
        for till in self.tills:
            till.look(now)
        for till in self.tills[:-MOST_CONNECTIONS]:
            if till.has_ended and not till.has_turn:
                till.close()
        self._look_after_redirect(now)
        for ticket in context.line:
            ticket.look(now)
        self._report_lost_jobs()
        summary = saved_state.summary(context.printer)
        # How long a ticket may be held over a restart depends on when the printer was last seen.
        is_due = now - self._saved_at >= SAVE_SECONDS and any(
            now - ticket.waiting_since >= SAVE_SECONDS and ticket.prints for ticket in context.line
        )
        if (is_due or summary != self._saved) and (not self._saving or self._saving.done()):
            self._saving, self._saved, self._saved_at = self._save(), summary, now

    def _look_after_redirect(self, now: float) -> None:
        context, destination = self._context, self._context.destination
        for turn in list(context.turns.values()):
            turn.look(now)
        if not destination.is_redirected:
            return
        for till in self.tills:
            till.go_on()  # it may have been read as far ahead as its own printer allows
            # It last heard of a printer that cannot print, and asks nothing by itself.
            is_misinformed = till.wants_printer_back and till.last_device is not destination.host
            if is_misinformed and destination.host_answers and not till.has_ended:
                till.claim_printer()
        self._preparer.look()

    def _left_behind(self) -> int:
        """Tickets that its own device may have, though later ones go elsewhere."""
        context, printer = self._context, self._context.printer
        if not context.destination.is_redirected:
            return 0
        on_their_way = sum(one.device is context and one.prints for one in context.line)
        return on_their_way + (len(printer.in_memory) if printer.stoppage else 0)

    async def _leave_other_devices(self) -> None:
        """A turn there would wait for ever on this route's spool and ledger."""
        context = self._context
        context.destination.leave()
        while context.turns_away:
            for turn in context.turns_away:
                turn.give_up()
            await asyncio.sleep(TICK / 10)

    def _watch_progress(self, now: float) -> None:
        link, printer, turn = self._context.dialer.link, self._context.printer, self.dispatcher.turn
        progress = link, link.peer.acknowledged if link else 0
        if progress != self._progress or not (link and link.is_behind):
            was_stalled = now - self._progressed_at >= NOT_READING_AFTER
            if was_stalled and link and link is self._progress[0]:
                printer.is_reading()
            self._progress, self._progressed_at = progress, now
            if turn and turn.ticket and turn.ticket.forwarded:
                turn.ticket.waiting_since = now
        elif now - self._progressed_at >= NOT_READING_AFTER and not link.peer.silent_for:
            printer.stopped_reading(self._progressed_at)

    def _report_lost_jobs(self) -> None:
        self._context.pass_on_doubts()
        for job_id, stoppage in self._context.printer.take_lost_jobs():
            why = f"the printer was {stoppage} when it had this, and then went off the network"
            self._context.doubt(job_id, why)

    def _save(self) -> asyncio.Future[None]:
        return self._context.flusher.run(self._context.saver.snapshot())

    def _is_busy(self) -> bool:
        if self._context.destination.is_redirected:
            return False  # a backup is given whole tickets, so no till is ever its owner
        if turn := self.dispatcher.turn:
            return turn.owner_is_live()
        first = self._context.candidates.next()
        till = first.till if first and first.home is self._context else None
        return bool(till and not (till.has_ended or till.client.hung_up))

    def _listening_till(self) -> Till | None:
        answers = self._context.destination.device_for(only_requests=True)
        if answers is not self._context or not self._context.printer.reachable:
            return None
        return next(
            (one for one in self.tills if one.wants_printer_back and not one.has_ended), None
        )

    async def _until_stored(self) -> None:
        while spooled := [
            one
            for one in self._context.line
            if isinstance(one, SpooledTicket) and not one.is_stored
        ]:
            for ticket in spooled:
                ticket.store_now()
            await self._context.line.changed.wait(TICK)


def _is_unfinished(ticket: Ticket) -> bool:
    if not ticket.size or ticket.only_requests:
        return False
    return not (ticket.is_delivered and (ticket.is_closed or ticket.ending is Ending.AT_REST))
