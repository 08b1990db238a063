"""The relay's decisions, with no socket and no clock: facts in, verdicts out."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, TypeVar

from printproxy.archive.ledger.job import DUPLEX, State
from printproxy.printers.device import DeviceState
from printproxy.printers.dialects.follower import Ending
from printproxy.settings.proxy import ProxyKeys

# Long enough for the drawer pulse or status request that follows a cut.
REST = 0.5
# Long enough for a till that has heard "ready" to begin its ticket.
SHORTEST_TURN = 0.25
TEAR_OFF_SECONDS = 30
CUT_TAIL = 0.25
# A printer that closes after this much silence has closed an idle connection.
IDLE_CLOSE = 2.0
# A till that hangs up sooner than this after a request was not waiting for the answer.
SHORTEST_TIMEOUT = 0.9
# Tills are accepted for this long after a printer falls silent, since most Wi-Fi gaps are shorter.
SILENCE_TOLERATED = 15
LONG_WAIT = 15
POLL_BYTES = 16
LENT = "lent"


def is_poll(chunk: bytes) -> bool:
    """A read too slight to be printing. It is relayed like any other, but restarts no timer."""
    return len(chunk) <= POLL_BYTES and b"\n" not in chunk


def boundary(limits: ProxyKeys, *, age: float, idle: float, keep_if_idle: bool) -> str | None:
    """Why an open job ends now.

    A job of nothing but polls is kept open when idle, so that a day of them makes few records.
    """
    ends_when_idle = limits.job_end_mode != "connection_close" and not keep_if_idle
    if ends_when_idle and idle >= limits.idle_timeout:
        return "idle_timeout"
    return "max_job_duration" if age >= limits.max_job_duration else None


def ends_at_cut(
    limits: ProxyKeys, ending: Ending, *, since_cut: float, idle: float, more_printing: bool
) -> bool:
    """Whether a job ends early, so that its receipt or drawer opening is in the archive at once."""
    if limits.job_end_mode == "connection_close" or ending is Ending.UNKNOWN:
        return False
    if ending is Ending.AT_REST:
        return since_cut >= REST and (idle >= REST or more_printing)
    # Some tills begin the next receipt with each cut, and so are never at rest. In store_forward,
    # ending the job there would hold the printer for the rest of it.
    return since_cut >= 2 * REST and limits.delivery_mode == DUPLEX


class InLine(Protocol):
    @property
    def is_ready(self) -> bool: ...

    @property
    def keeps_its_place(self) -> bool:
        """It will be ready in a moment, and must not be overtaken meanwhile."""


T = TypeVar("T", bound=InLine)


def next_in_line(line: Iterable[T]) -> T | None:
    for ticket in line:
        if ticket.is_ready:
            return ticket
        if ticket.keeps_its_place:
            break
    return None


@dataclass(frozen=True, kw_only=True)
class Owner:
    """A till that has the printer and is still connected."""

    ending: Ending
    has_sent: bool
    age: float  # of its turn
    idle: float  # since it last printed
    unhindered: float  # since the printer last kept it waiting
    unanswered_for: float | None = None  # its oldest request that is
    out_of_range: bool = False


def gives_way(
    limits: ProxyKeys, owner: Owner, printer: DeviceState, *, lends: bool = True
) -> str | None:
    """Why the owner's turn ends if someone else wants the printer. Its connection stays open."""
    if not owner.has_sent:
        if lends and owner.ending is Ending.AT_REST and owner.age >= REST:
            return LENT
        return "initial_data_timeout" if owner.age >= limits.initial_data_timeout else None
    quiet_for = min(owner.idle, owner.unhindered)
    if lends and _is_between_tickets(limits, owner, printer, quiet_for):
        return LENT
    if quiet_for >= limits.session_idle_timeout:
        return "session_idle_timeout"
    in_a_gap = owner.ending is not Ending.MID_TICKET and quiet_for >= limits.idle_timeout
    if in_a_gap and not owner.out_of_range and owner.age >= limits.max_session_duration:
        return "max_session_duration"
    return None


def _is_between_tickets(
    limits: ProxyKeys, owner: Owner, printer: DeviceState, quiet_for: float
) -> bool:
    if owner.ending is Ending.TORN_OFF:
        return quiet_for >= TEAR_OFF_SECONDS and not owner.out_of_range  # or its cut may follow
    if owner.ending is not Ending.AT_REST or owner.idle < REST or owner.age < SHORTEST_TURN:
        return False
    if owner.unanswered_for is None:
        return True
    # A till that misses its answer reports a failure, and prints the ticket again.
    if printer.stoppage:
        return False
    if printer.habits.answers:
        return owner.unanswered_for >= limits.forward_timeout
    is_mute = not printer.habits.may_be_asked
    return owner.unanswered_for >= (REST if is_mute else limits.printer_response_timeout)


def has_given_up(*, ends_with_request: bool, waited: float, printer_is_silent: bool) -> bool:
    """Whether a till that has just hung up knows that its waiting ticket failed, and will retry."""
    return ends_with_request and printer_is_silent and waited >= SHORTEST_TIMEOUT


def has_expired(limits: ProxyKeys, printer: DeviceState, *, arrived: float, now: float) -> bool:
    """The clock runs only while the printer, or the proxy, is away."""
    return not printer.reachable and now - max(arrived, printer.seen_at) >= limits.busy_wait


def belongs_in_ledger(printer: DeviceState, *, waited: float) -> bool:
    """There a waiting ticket can be read and cancelled, at the price of four more flushes."""
    return printer.reachable is False or waited >= LONG_WAIT


class Door(Enum):
    """What a till meets when it connects."""

    OPEN = auto()
    REFUSING = auto()
    SILENT = auto()


def door_for(limits: ProxyKeys, printer: DeviceState, now: float, *, is_open: bool = False) -> Door:
    """As the printer itself would answer. A till that meets silence tries until it is back."""
    if printer.reachable is None:
        # An open door was another printer's, and a redirect must not shut it until this one fails.
        return Door.OPEN if is_open or not limits.probe_interval else Door.REFUSING
    if printer.reachable:
        return Door.OPEN
    if printer.refuses:
        return Door.REFUSING
    is_held = now - printer.seen_at < min(SILENCE_TOLERATED, limits.busy_wait)
    return Door.OPEN if is_held else Door.SILENT


def tail_left(limits: ProxyKeys, *, elapsed: float, silence: float, wanted: bool) -> float:
    """How much longer to wait for replies, `elapsed` after the last byte was acknowledged."""
    whole = min(limits.forward_timeout, CUT_TAIL) if wanted else limits.forward_timeout
    return min(whole - elapsed, limits.printer_response_timeout - silence)


@dataclass(frozen=True)
class Delivery:
    state: State
    alert: bool


def outcome(*, cut_short: bool, forwarded: bool, delivered: bool, client_reset: bool) -> Delivery:
    """`forwarded`: the printer may have some of its bytes. `delivered`: it acknowledged all."""
    if cut_short:
        return Delivery(State.PARTIAL, alert=True)
    if not forwarded:
        return Delivery(State.DUPLEX_ABORTED, alert=True)
    if not delivered:
        return Delivery(State.UNKNOWN_PRINT_STATE, alert=True)
    if client_reset:
        # Usually a close over an unread status byte, but we cannot know that it had sent all.
        return Delivery(State.UNKNOWN_PRINT_STATE, alert=False)
    return Delivery(State.SENT_UNCONFIRMED, alert=False)
