"""A printer's condition, read from the ESC/POS status bytes that it sends.

Fixed bits tell the kinds of reply apart. An automatic status (ASB) explains itself; a single byte
means something only beside its request. Whatever is ambiguous is dropped: unknown beats wrong.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

# An older reading says nothing about now.
FORGOTTEN_AFTER = 12 * 3600
# What a reply only implies does not overrule what the same round of polling said outright.
SAME_ROUND = 1.0


class Condition(StrEnum):
    """Gravest first."""

    PAPER_OUT = "paper_out"
    COVER_OPEN = "cover_open"
    ERROR = "printer_error"
    OFFLINE = "offline"
    PAPER_LOW = "paper_low"


WORDING = {
    Condition.PAPER_OUT: "out of paper",
    Condition.COVER_OPEN: "cover open",
    Condition.ERROR: "printer error",
    Condition.OFFLINE: "offline",
    Condition.PAPER_LOW: "paper low",
}
STOPPAGES = (Condition.PAPER_OUT, Condition.COVER_OPEN, Condition.ERROR)
_ERRORS = {0x20: "needs service", 0x08: "cutter jam", 0x04: "mechanical", 0x40: "may be too hot"}


@dataclass(frozen=True)
class Reading:
    present: bool
    at: float  # when the printer said so
    detail: str = ""


Health = dict[Condition, Reading]


class _Said(NamedTuple):
    condition: Condition
    bits: int  # any but 0 is trouble
    detail: str = ""
    outright: bool = True


def _bytes_where(mask: int, value: int) -> bytes:
    return b"[%s]" % re.escape(bytes(byte for byte in range(256) if byte & mask == value))


_REPLY = re.compile(
    b"(?P<automatic>%s%s{3})|(?P<real_time>%s)|(?P<in_turn>%s)|%s[^\0]*\0"  # last: a named block
    % (
        _bytes_where(0x93, 0x10),
        _bytes_where(0x90, 0x00),
        _bytes_where(0x93, 0x12),
        _bytes_where(0x90, 0x00),
        _bytes_where(0x91, 0x11),
    )
)
_FLOW_CONTROL = b"\x11\x13"
_REAL_TIME_REQUEST = re.compile(rb"\x10\x04[\x01-\x04\x07\x08\x12]")
_IN_TURN_REQUEST = re.compile(rb"\x1dr[\x01\x02\x04124]|\x1bv|\x1bu[\x000]|\x1dI[\x01-\x03123!#]")
_PAPER_REQUESTS = (b"\x1dr\x01", b"\x1dr1", b"\x1bv")


def learn(health: Health, request: bytes, reply: bytes, now: float) -> bool:
    """Bring `health` up to date. False if the reply says nothing."""
    statements = list(_decode(request, reply))
    for said in statements:
        known = health.get(said.condition)
        if not said.outright and known and known.present and now - known.at < SAME_ROUND:
            continue
        if known and known.present and not said.bits:
            _forget_consequences(health, said.condition)
        detail = said.detail or (known.detail if known else "")
        health[said.condition] = Reading(bool(said.bits), now, detail if said.bits else "")
    return bool(statements)


def current(health: Health, now: float) -> Health:
    return {name: one for name, one in health.items() if now - one.at <= FORGOTTEN_AFTER}


def kinds_of_reply(reply: bytes) -> list[str | None]:
    """`automatic`, `real_time`, `in_turn`, or None for a named block."""
    return [part.lastgroup for part in _REPLY.finditer(reply.translate(None, _FLOW_CONTROL))]


def troubles(health: Health) -> Health:
    """Gravest first, and without those that another explains."""
    found = {each: health[each] for each in Condition if each in health and health[each].present}
    if any(condition in found for condition in STOPPAGES):
        found.pop(Condition.OFFLINE, None)
    if Condition.PAPER_OUT in found:
        found.pop(Condition.PAPER_LOW, None)
    return found


def _forget_consequences(health: Health, over: Condition) -> None:
    """An empty roll also reads as low and offline, which no till need ask about again."""
    consequences = [Condition.OFFLINE] if over in STOPPAGES else []
    if over is Condition.PAPER_OUT:
        consequences.append(Condition.PAPER_LOW)
    for condition in consequences:
        if condition in health and health[condition].present:
            del health[condition]


def _decode(request: bytes, reply: bytes) -> Iterator[_Said]:
    reply = reply.translate(None, _FLOW_CONTROL)
    parts = list(_REPLY.finditer(reply))
    if sum(len(part[0]) for part in parts) != len(reply):
        return  # some other language
    asked = {
        kind: _pair(pattern.findall(request), sum(part.lastgroup == kind for part in parts))
        for kind, pattern in (("real_time", _REAL_TIME_REQUEST), ("in_turn", _IN_TURN_REQUEST))
    }
    for part in parts:
        if part.lastgroup == "automatic":
            yield from _automatic(part[0])
        elif part.lastgroup == "real_time" and (question := next(asked["real_time"])):
            yield from _real_time(question[2], part[0][0])
        elif part.lastgroup == "in_turn" and next(asked["in_turn"]) in _PAPER_REQUESTS:
            yield from _paper(part[0][0])


def _pair(requests: list[bytes], replies: int) -> Iterator[bytes]:
    """The request behind each reply, or nothing where that cannot be told."""
    if len(requests) > replies and len(set(requests)) > 1:
        requests = []  # there is no telling which went unanswered
    return iter([b""] * (replies - len(requests)) + requests)


def _automatic(status: bytes) -> Iterator[_Said]:
    printer, errors, paper, _ = status
    if paper & 0x03 in (0x01, 0x02) or paper & 0x0C in (0x04, 0x08):
        return  # each sensor sets two bits, so this is some other reply
    yield _Said(Condition.COVER_OPEN, printer & 0x20)
    yield _error(errors)
    yield from _paper(paper)
    yield _Said(Condition.OFFLINE, printer & 0x08 and not printer & 0x40)  # not the feed button


def _real_time(kind: int, status: int) -> Iterator[_Said]:
    if kind == 1:
        yield _Said(Condition.OFFLINE, status & 0x08 and not status & 0x40)
        if not status & 0x08:
            yield from (_Said(condition, 0, outright=False) for condition in STOPPAGES)
    elif kind == 2:
        yield _Said(Condition.COVER_OPEN, status & 0x04)
        yield _Said(Condition.ERROR, status & 0x40)
        # The bit says why printing stopped, so being clear is weak proof of paper.
        yield _Said(Condition.PAPER_OUT, status & 0x20, outright=bool(status & 0x20))
        if not status & 0x6C:
            yield _Said(Condition.OFFLINE, 0, outright=False)
    elif kind == 3:
        yield _error(status)
    elif kind == 4:
        yield _Said(Condition.PAPER_OUT, status & 0x60)
        yield _Said(Condition.PAPER_LOW, status & 0x0C)


def _paper(status: int) -> Iterator[_Said]:
    yield _Said(Condition.PAPER_OUT, status & 0x0C)
    yield _Said(Condition.PAPER_LOW, status & 0x03)


def _error(status: int) -> _Said:
    causes = [cause for bit, cause in _ERRORS.items() if status & bit]
    return _Said(Condition.ERROR, len(causes), ", ".join(causes))
