"""Asks the printer how it is, between turns, so that its trouble is seen when no till asks.

A probe must do no harm. It gives way to a till at once, and a printer that ignores it, or refuses
connections after it, is asked less.
"""

import asyncio
import time
from collections.abc import Callable

from printproxy.daemon.relay import rules
from printproxy.daemon.relay.context import RouteContext
from printproxy.daemon.relay.dialer import RECOVERY_SECONDS
from printproxy.daemon.relay.link import Link
from printproxy.printers.dialects.conversation import Conversation
from printproxy.printers.dialects.escpos.status import ASK_NAME, name_in
from printproxy.printers.health import Condition

NEVER = float("inf")
ANSWER_SECONDS, NEXT_ANSWER_SECONDS, BRIEF_TAIL = 1.0, 0.3, 0.02
# While it is away; and while it holds tickets that a restart would lose.
RETRY_SECONDS, WATCH_SECONDS = 0.25, 1.0
# A second connection this soon after a probe shows whether probes shut the printer.
SECOND_TRY_SECONDS, MOST_REFUSALS, SLOWER = 0.25, 2, 30
# A refusal from a printer that was there all along means that a till prints to it directly.
BRIEF_REFUSAL_SECONDS, SHARED_SECONDS = 30, 3600
NOT_READING_AFTER, LONGEST_WATCH = 2.0, 300
FRESH_SECONDS, NAME_SECONDS = 1.0, 0.5
BUSY_ANSWER_SECONDS = 5.0  # for a printer that is still at work on the ticket before


class Prober:
    def __init__(self, context: RouteContext, is_wanted: Callable[[], bool]) -> None:
        self._requested = context.requested_probes
        self._context, self._is_wanted = context, is_wanted
        self._printer, self._dialer = context.printer, context.dialer
        self._last = self._shared_until = -NEVER
        self._last_was_a_probe = False
        self._refused_at = -NEVER

    @property
    def is_worth_asking(self) -> bool:
        """It can be asked without harm, and may have changed since it last answered."""
        printer = self._printer
        heard_at = max((reading.at for reading in printer.health.values()), default=-NEVER)
        is_fresh = time.monotonic() - heard_at < FRESH_SECONDS and not printer.in_memory
        return self._asks and printer.habits.answers and not (self._does_harm or is_fresh)

    def due_at(self) -> float:
        printer, dialer, interval = (
            self._printer,
            self._dialer,
            self._context.settings.probe_interval,
        )
        if self._requested:
            return -NEVER
        if printer.reachable is False:
            return dialer.failed_at + RETRY_SECONDS
        if not interval:
            return NEVER
        if self._second_try_is_due:
            return dialer.closed_at + SECOND_TRY_SECONDS
        last = self._last if self._asks else max(self._last, dialer.closed_at)
        due = last + interval * (SLOWER if self._does_harm else 1)
        if self._asks and printer.in_memory and not self._does_harm:
            printed = (at for at in printer.in_memory.values() if at > self._last)
            due = min(due, *printed, self._last + WATCH_SECONDS if printer.stoppage else NEVER)
        if self._is_awaited_back:
            due = min(due, self._last + WATCH_SECONDS)
        return max(due, dialer.closed_at + RECOVERY_SECONDS) if printer.habits.refusals else due

    def wants_a_held_printer(self, would_be_noticed: bool) -> bool:
        """Unless what its till hears is as good. An open connection shows that it is there."""
        if self._requested:
            return True
        printer, settings, now = self._printer, self._context.settings, time.monotonic()
        is_harmless = settings.busy_wait and not (would_be_noticed or printer.habits.refusals)
        if not (settings.probe_interval and printer.habits.answers and is_harmless):
            return False
        if self._is_awaited_back and now - self._last >= WATCH_SECONDS:
            return True
        if any(self._last < at <= now for at in printer.in_memory.values()):
            return True
        paper = printer.health.get(Condition.PAPER_LOW)
        return now - max(self._last, paper.at if paper else -NEVER) >= settings.probe_interval

    def connected(self, link: Link | None) -> None:
        """Learn from each attempt to connect, whoever it was for."""
        printer, dialer, now = self._printer, self._dialer, time.monotonic()
        was_refused = dialer.refused_at > max(dialer.closed_at, self._refused_at)
        self._refused_at = dialer.refused_at
        if self._second_try_is_due and now - dialer.closed_at >= SECOND_TRY_SECONDS:
            if was_refused or link:
                printer.habits.refusals = (printer.habits.refusals or 0) + 1 if was_refused else 0
        elif link and not printer.habits.answers and printer.habits.refusals == 0:
            was_busy = dialer.refused_at > dialer.closed_at + RETRY_SECONDS * 4
            if was_busy and now - dialer.closed_at < BRIEF_REFUSAL_SECONDS:
                self._shared_until = now + SHARED_SECONDS
        self._last_was_a_probe = False
        if link and not (printer.habits.sends_fin or (printer.habits.answers and self._asks)):
            printer.is_reading()  # nothing else would ever show that it reads again
        if not link:
            self._last = now
            self._report(None)

    def note_unanswered_fin(self, link: Link) -> None:
        """If the next probe goes unanswered too, the printer stopped in this turn."""
        if link.awaits_fin and self._printer.habits.sends_fin:
            now = time.monotonic()
            self._printer.owes_answer(now - link.quiet_for(now))

    async def probe(self, link: Link) -> None:
        self._last, took = time.monotonic(), None
        listening = asyncio.create_task(link.listen())
        try:
            if self._asks or (self._requested and self._printer.dialect.is_known):
                took = await self._ask(link)
            self._report(took)
            # Closing over a late reply would be a reset, which some printers take badly.
            is_owed = link.conversation.unanswered_for(time.monotonic()) is not None
            tail = rules.CUT_TAIL if is_owed else BRIEF_TAIL
            link.peer.half_close()
            await link.tail(lambda elapsed, _: tail - elapsed)
            habits = self._printer.habits
            if took is None and (habits.sends_fin or (habits.answers and is_owed)):
                await self.watch(link)
        finally:
            listening.cancel()
        self._last_was_a_probe = True

    async def ask_ahead_of_ticket(self, link: Link, gives_way: Callable[[], bool]) -> bool:
        """On the connection that the ticket will use. False if an answer was due, and none came."""
        if not (self._asks and self._printer.habits.answers):
            return True
        listening, questions = asyncio.create_task(link.listen()), self._printer.questions()
        try:
            if not await self._answers(link, next(questions), BUSY_ANSWER_SECONDS, gives_way):
                return False
            for request in questions:
                # A stopped printer will get no ticket, so there is time to learn why.
                seconds = ANSWER_SECONDS if self._printer.stoppage else NEXT_ANSWER_SECONDS
                if not await self._answers(link, request, seconds, lambda: False):
                    break
            return True
        finally:
            listening.cancel()
            await asyncio.wait([listening])

    async def watch(self, link: Link) -> None:
        """Stay until the printer gets round to this connection. More would fill its backlog."""
        began = time.monotonic()
        while not (link.has_ended or link.peer.lost or link.conversation.reply):
            now = time.monotonic()
            if link.peer.has_unacknowledged:  # then it is out of range, which says nothing of paper
                began = now
            else:
                self._printer.owes_answer(now - link.quiet_for(now))
            if self._is_wanted() or self._requested or now - began >= LONGEST_WATCH:
                return
            if now - began >= NOT_READING_AFTER and not link.peer.silent_for:
                self._printer.stopped_reading(self._printer.owes_since or began)
            await link.wait()
        if link.peer.lost:
            self._printer.may_have_restarted()
        self._printer.is_reading()
        if time.monotonic() - began >= NOT_READING_AFTER:
            self._last = -NEVER  # it is reading again, and may be ready

    @property
    def _asks(self) -> bool:
        is_allowed = self._printer.dialect.is_known and bool(self._context.settings.probe_interval)
        return is_allowed and self._printer.habits.may_be_asked

    @property
    def _is_awaited_back(self) -> bool:
        """Tickets are held, or go to its backup, until it is seen to be ready."""
        return self._asks and self._context.destination.trouble is not None

    @property
    def _does_harm(self) -> bool:
        is_shut_by_probes = (self._printer.habits.refusals or 0) >= MOST_REFUSALS
        return is_shut_by_probes or time.monotonic() < self._shared_until

    @property
    def _second_try_is_due(self) -> bool:
        return self._last_was_a_probe and self._printer.habits.refusals != 0

    async def _ask(self, link: Link) -> float | None:
        """One request at a time, since a single status byte does not say what it answers."""
        began, questions = time.monotonic(), self._printer.questions()
        if not await self._answers(link, next(questions), ANSWER_SECONDS, self._is_wanted):
            self._printer.habits.unanswered += not (self._is_wanted() or link.peer.silent_for)
            return None
        took = time.monotonic() - began
        self._printer.habits.only_answers = len(link.conversation.reply) == 1
        for request in questions:
            if self._is_wanted():
                break
            if not await self._answers(link, request, NEXT_ANSWER_SECONDS, self._is_wanted):
                break
        is_name_wanted = self._context.wants_printers_name and self._printer.may_tell_its_name
        if is_name_wanted and not self._is_wanted():
            await self._ask_name(link)
        return took

    async def _ask_name(self, link: Link) -> None:
        if await self._answers(link, ASK_NAME, NAME_SECONDS, self._is_wanted, _has_name):
            self._printer.told_its_name(name_in(link.conversation.reply))
        elif not self._is_wanted():
            self._printer.told_its_name(None)

    async def _answers(
        self,
        link: Link,
        request: bytes,
        seconds: float,
        gives_way: Callable[[], bool],
        is_answered: Callable[[Conversation], bool] = lambda it: it.has_real_time_answer,
    ) -> bool:
        deadline = time.monotonic() + seconds
        link.about_to_send(request)
        link.peer.send_now(request)
        while not is_answered(link.conversation):
            if link.has_ended or gives_way() or time.monotonic() >= deadline:
                return False
            await link.wait()
        return True

    def _report(self, took: float | None) -> None:
        for request in self._requested:
            if not request.done():
                request.set_result(took)
        self._requested.clear()


def _has_name(conversation: Conversation) -> bool:
    return name_in(conversation.reply) is not None
