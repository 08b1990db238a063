"""All that is known of one device. The daemon keeps it, and others read its report.

Probes, tills' own status requests and `test-printer` all feed it. Times are monotonic, and given
by the caller.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from printproxy.printers import health
from printproxy.printers.dialects import known
from printproxy.printers.dialects.conversation import Conversation
from printproxy.printers.dialects.dialect import Dialect
from printproxy.printers.dialects.modes import ModeCommands
from printproxy.printers.dialects.star.status import ASK_MODEL, begins_with_frame, model_in
from printproxy.printers.dialects.stream import Stream
from printproxy.printers.health import STOPPAGES, Condition, Health
from printproxy.system import clock

MOST_UNANSWERED = 2
# A printer that was away for this long may have been replaced.
REPLACED_AFTER = 120
# Paper that is first missed this long after a ticket says nothing about that ticket.
STOPPED_WITHIN = 60
# For less than this, a printer that does not read may only be busy with a long ticket.
STALLED_AFTER = 10
BYTES_A_SECOND, SHORTEST_PRINT, LONGEST_PRINT = 2000, 0.25, 2.0


@dataclass
class Habits:
    """How the printer takes probes."""

    answers: bool = False  # it has answered a status request
    unanswered: int = 0  # probes that it ignored, and may have printed
    sends_fin: bool = False
    only_answers: bool = False  # it has been seen to say nothing on being connected to
    refusals: int | None = None  # probes in a row after which it refused a connection

    @property
    def may_be_asked(self) -> bool:
        return self.answers or self.unanswered < MOST_UNANSWERED


@dataclass(frozen=True)
class Unfinished:
    """A job that ended in the middle of a ticket, whose till may yet send the rest."""

    job_id: str
    session_id: str


class DeviceState:
    def __init__(self, now: float, profile: str | None = None) -> None:
        self._configured = known.of_profile(profile)
        self.dialect = self._configured or known.ESCPOS
        # Since it was last away, and so could have been replaced.
        self._was_told = self._has_answered_escpos = False
        # Only its status has shown that it is a Star, and a TSP100 prints nothing of others' text.
        self.needs_profile = self._was_asked_its_model = False
        self.has_narrow_head = self._was_asked_its_name = False
        self.reachable: bool | None = None
        self.error: str | None = None
        self.refuses = False  # as opposed to being silent
        self.since = clock.stamp()
        self.seen_at = now
        self.health: Health = {}
        self.not_reading_since: float | None = None
        # Since when it has left every FIN and probe unanswered, though it usually answers them.
        self.owes_since: float | None = None
        self.habits = Habits()
        # Our ends of connections that it may think open: the present one, and any that we dropped.
        self.open_ports: set[int] = set()
        self.modes = ModeCommands()
        self.modes_set_by: str | None = None  # a session's id
        self.has_restarted = False  # for certain, and has been sent no ticket since
        self.unfinished: Unfinished | None = None
        # Jobs that it has taken and has not been seen ready after, with when each should be out.
        self.in_memory: dict[str, float] = {}
        self.unread: set[str] = set()  # jobs that it has acknowledged, and may not have read
        self._lost_jobs: list[tuple[str, str]] = []

    @property
    def stoppage(self) -> str | None:
        """Why it is not printing what it takes, if that is known."""
        for condition in health.troubles(self.health):
            if condition in (*STOPPAGES, Condition.OFFLINE):
                return health.WORDING[condition]
        return None if self.not_reading_since is None else "not reading"

    @property
    def may_tell_its_name(self) -> bool:
        """Which shows how wide it prints, where no PRINTER_PROFILE does."""
        is_unknown = self.dialect is known.ESCPOS and not self._configured
        can_answer = self.habits.may_be_asked and self.reachable is not False and not self.stoppage
        return is_unknown and can_answer and not self._was_asked_its_name

    def told_its_name(self, name: str | None) -> None:
        """None if it was asked and did not say."""
        self.has_narrow_head, self._was_asked_its_name = known.has_narrow_head(name or ""), True

    def new_stream(self) -> Stream:
        return Stream(self.dialect, is_fixed=self._configured is not None)

    def new_conversation(self) -> Conversation:
        return Conversation(lambda: self.dialect.status)

    def questions(self) -> Iterator[bytes]:
        """What a probe asks, each once the one before is answered."""
        status = self.dialect.status
        for question in status.questions(self.health):
            if self.dialect.status is not status:
                break
            yield question
        if self.needs_profile and not (self.stoppage or self._was_asked_its_model):
            self._was_asked_its_model = True
            yield ASK_MODEL

    def was_sent(self, told: Dialect | None) -> None:
        """Remember the command set that a stream has shown.

        A till that is set up for a Star printer must not change how an Epson is asked. The other
        way round it may: a Star printer that emulates ESC/POS still answers Star's requests.
        """
        if told and (told.family == known.ESCPOS.family or not self._has_answered_escpos):
            self._speaks(told)
            self._was_told = True

    def answered_as_star(self) -> None:
        self._speaks(known.STAR, is_guess=True)

    def _speaks(self, dialect: Dialect, *, is_guess: bool = False) -> None:
        if self._configured:
            return
        self.needs_profile = is_guess
        if dialect.family != self.dialect.family:
            self.habits.answers, self.habits.unanswered = False, 0
            self.modes, self.modes_set_by = ModeCommands(), None
        self.dialect = dialect

    def found(self, now: float) -> None:
        if self.reachable is False:
            self.has_restarted |= self.refuses  # one that is only out of range refuses nothing
            self.health = {}
            self.is_reading()
            if now - self.seen_at >= REPLACED_AFTER:
                self.habits = Habits()
        if not self.reachable:
            self.reachable, self.since = True, clock.stamp()
        self.error, self.seen_at = None, now

    def lost(self, error: str, *, refuses: bool) -> None:
        self.may_have_restarted()
        if self.reachable is not False:
            self.reachable, self.since = False, clock.stamp()
        self.error, self.refuses = error, refuses
        self._was_told = self._has_answered_escpos = False
        self._was_asked_its_model = self._was_asked_its_name = False

    def may_have_restarted(self) -> None:
        self.modes, self.modes_set_by = ModeCommands(), None
        if stoppage := self.stoppage:
            self.unread -= self.in_memory.keys()
            self._lost_jobs += [(job_id, stoppage) for job_id in self.in_memory]
            self.in_memory.clear()

    def dropped_unread(self, job_ids: set[str]) -> None:
        for job_id in sorted(job_ids & self.unread):
            self.in_memory.pop(job_id, None)
            self._lost_jobs.append((job_id, "not reading"))

    def heard(self, request: bytes, reply: bytes, now: float) -> None:
        self._forget_printed(now)
        self.is_reading()
        is_untold = self.dialect is known.ESCPOS and not (
            self._was_told or self._has_answered_escpos
        )
        if is_untold and begins_with_frame(reply):
            self.answered_as_star()
        if self.needs_profile and (model := model_in(reply)):
            self._speaks(known.of_star_model(model))
        if not (statements := list(self.dialect.status.decode(request, reply))):
            return
        health.learn(self.health, statements, now)
        self.habits.answers = True
        self._has_answered_escpos |= self.dialect.family == known.ESCPOS.family
        if not self.stoppage:
            self.in_memory = {job: due for job, due in self.in_memory.items() if due > now}

    def is_reading(self) -> None:
        self.not_reading_since = self.owes_since = None

    def owes_answer(self, since: float) -> None:
        self.owes_since = self.owes_since or since

    def stopped_reading(self, now: float) -> None:
        self._forget_printed(now)
        self.not_reading_since = self.not_reading_since or now

    def took(self, job_id: str, size: int, at: float) -> None:
        """It has acknowledged all of a job that prints."""
        self._forget_printed(at)
        printing_time = min(max(size / BYTES_A_SECOND, SHORTEST_PRINT), LONGEST_PRINT)
        was_seen = any(reading.at >= at + printing_time for reading in self.health.values())
        if self.stoppage or not was_seen:
            self.in_memory[job_id] = at + printing_time
        if self.reachable is False:
            self.may_have_restarted()

    def take_lost_jobs(self) -> list[tuple[str, str]]:
        """Those that were only in its memory when it went away, each with why."""
        lost, self._lost_jobs = self._lost_jobs, []
        return lost

    def report(self, now: float) -> dict[str, Any]:
        current = {} if self.reachable is False else health.current(self.health, now)
        not_reading_for = 0 if self.not_reading_since is None else now - self.not_reading_since
        is_stalled = not_reading_for >= STALLED_AFTER
        if is_stalled:  # its last "all is well" is from before whatever stopped it
            current = {name: one for name, one in current.items() if one.present}
        return {
            "not_reading_for": round(not_reading_for, 1),
            "stalled": is_stalled,
            "in_printer": len(self.in_memory) if self.stoppage else 0,
            "command_set": self.dialect.name,
            "needs_profile": self.needs_profile,
            "has_narrow_head": self.has_narrow_head,
            "reachable": self.reachable,
            "reachable_since": self.since,
            "printer_error": self.error,
            "health": {
                name: {"present": one.present, "age": round(now - one.at, 3), "detail": one.detail}
                for name, one in current.items()
            },
            "troubles": list(health.troubles(current)),
        }

    def _forget_printed(self, now: float) -> None:
        if self.in_memory and not self.stoppage:
            recent = now - STOPPED_WITHIN
            self.in_memory = {job: due for job, due in self.in_memory.items() if due > recent}
