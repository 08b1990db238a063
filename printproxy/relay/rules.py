"""The relay's decisions, with no socket and no clock: facts in, verdicts out."""

from dataclasses import dataclass

from printproxy.archive.job import State
from printproxy.settings.proxy import ProxyKeys

# Short of 250 ms, so that the reset is out within 250 ms.
GRACE = 0.235
CUT_TAIL = 0.25
READ_AHEAD = 4 << 20
POLL_BYTES = 16
# With this much unread, a client's window may be closed, and its FIN stuck behind it.
CROWDED = 16384


def is_poll(chunk: bytes) -> bool:
    """A read too slight to be printing. It is relayed like any other, but restarts no timer."""
    return len(chunk) <= POLL_BYTES and b"\n" not in chunk


def boundary(limits: ProxyKeys, *, age: float, idle: float, keep_if_idle: bool) -> str | None:
    """Why an open job, delivered in full so far, ends now.

    A job of nothing but polls is kept open when idle, so that a day of them makes few records.
    """
    ends_when_idle = limits.job_end_mode != "connection_close" and not keep_if_idle
    if ends_when_idle and idle >= limits.idle_timeout:
        return "idle_timeout"
    return "max_job_duration" if age >= limits.max_job_duration else None


def eviction(
    limits: ProxyKeys, *, age: float, idle: float, has_sent: bool, stopping: bool
) -> str | None:
    """Why a connected owner, with nothing in flight, must give way to someone who is waiting."""
    if not has_sent and age >= limits.initial_data_timeout:
        return "initial_data_timeout"
    if has_sent and idle >= limits.session_idle_timeout:
        return "session_idle_timeout"
    if idle < limits.idle_timeout:
        return None  # not a gap: it may be in the middle of a receipt
    if stopping:
        return "shutdown"
    return "max_session_duration" if age >= limits.max_session_duration else None


def tail_left(limits: ProxyKeys, *, elapsed: float, silence: float, wanted: bool) -> float:
    """How much longer to wait for replies, `elapsed` after the last byte was acknowledged."""
    whole = min(limits.forward_timeout, CUT_TAIL) if wanted else limits.forward_timeout
    return min(whole - elapsed, limits.printer_response_timeout - silence)


@dataclass(frozen=True)
class Outcome:
    state: State
    alert: bool


def outcome(*, cut_short: bool, active: bool, delivered: bool, client_reset: bool) -> Outcome:
    """`active`: marked, so the printer may have some. `delivered`: it acknowledged them all."""
    if cut_short:
        return Outcome(State.PARTIAL, alert=True)
    if not active:
        return Outcome(State.DUPLEX_ABORTED, alert=True)
    if not delivered:
        return Outcome(State.UNKNOWN_PRINT_STATE, alert=True)
    if client_reset:
        # Usually a close over an unread status byte, but we cannot know that it had sent all.
        return Outcome(State.UNKNOWN_PRINT_STATE, alert=False)
    return Outcome(State.SENT_UNCONFIRMED, alert=False)
