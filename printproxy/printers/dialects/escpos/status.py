"""A printer's condition, read from the ESC/POS status bytes that it sends.

Fixed bits tell the kinds of reply apart. An automatic status (ASB) explains itself; a single byte
means something only beside its request. Whatever is ambiguous is dropped: unknown beats wrong.
"""

import re
from collections.abc import Iterator

from printproxy.printers.dialects.dialect import Status, bytes_where
from printproxy.printers.health import STOPPAGES, Condition, Health, Said, error_from

# Whether it is online, about its paper, why it has stopped, and which error it has.
ASK_ONLINE, ASK_PAPER, ASK_CAUSE, ASK_ERROR = (b"\x10\x04%c" % kind for kind in (1, 4, 2, 3))

ASK_NAME = b"\x1dIC"
_NAME = re.compile(rb"_([ -~]*)\x00")
_ERRORS = {0x20: "needs service", 0x08: "cutter jam", 0x04: "mechanical", 0x40: "may be too hot"}


REQUEST = re.compile(
    rb"""(?:
      \x10\x04[\x07\x08\x12][\x01-\x03] | \x10\x04[\x01-\x04] | \x10\x14\x07.  # real-time status
    | \x1bv | \x1bu. | \x1d[rI].                                  # status and identity, in turn
    | \x1d\(H\x06\x00\x30\x30....                                 # process id
    )""",
    re.VERBOSE | re.DOTALL,
)
_REPLY = re.compile(
    b"(?P<automatic>%s%s{3})|(?P<real_time>%s)|(?P<in_turn>%s)|%s[^\0]*\0"  # last: a named block
    % (
        bytes_where(0x93, 0x10),
        bytes_where(0x90, 0x00),
        bytes_where(0x93, 0x12),
        bytes_where(0x90, 0x00),
        bytes_where(0x91, 0x11),
    )
)
_FLOW_CONTROL = b"\x11\x13"
_REAL_TIME_REQUEST = re.compile(rb"\x10\x04[\x01-\x04\x07\x08\x12]")
_IN_TURN_REQUEST = re.compile(rb"\x1dr[\x01\x02\x04124]|\x1bv|\x1bu[\x000]|\x1dI[\x01-\x03123!#]")
_PAPER_REQUESTS = (b"\x1dr\x01", b"\x1dr1", b"\x1bv")


def questions(health: Health) -> Iterator[bytes]:
    """One at a time, since a single status byte does not say what it answers."""
    yield from (ASK_ONLINE, ASK_PAPER, ASK_CAUSE)
    if (error := health.get(Condition.ERROR)) and error.present:
        yield ASK_ERROR


def answers_question(reply: bytes) -> bool:
    return "real_time" in _kinds_of_reply(reply)


def name_in(reply: bytes) -> str | None:
    """The answer to ASK_NAME, such as `TM-T88V`."""
    found = _NAME.search(reply)
    return found[1].decode() if found else None


def count_answers(reply: bytes) -> int:
    return sum(kind != "automatic" for kind in _kinds_of_reply(reply))


def _kinds_of_reply(reply: bytes) -> list[str | None]:
    """`automatic`, `real_time`, `in_turn`, or None for a named block."""
    return [part.lastgroup for part in _REPLY.finditer(reply.translate(None, _FLOW_CONTROL))]


def decode(request: bytes, reply: bytes) -> Iterator[Said]:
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


def _automatic(status: bytes) -> Iterator[Said]:
    printer, errors, paper, _ = status
    if paper & 0x03 in (0x01, 0x02) or paper & 0x0C in (0x04, 0x08):
        return  # each sensor sets two bits, so this is some other reply
    yield Said(Condition.COVER_OPEN, printer & 0x20)
    yield error_from(errors, _ERRORS)
    yield from _paper(paper)
    yield Said(Condition.OFFLINE, printer & 0x08 and not printer & 0x40)  # not the feed button


def _real_time(kind: int, status: int) -> Iterator[Said]:
    if kind == 1:
        yield Said(Condition.OFFLINE, status & 0x08 and not status & 0x40)
        if not status & 0x08:
            yield from (Said(condition, 0, outright=False) for condition in STOPPAGES)
    elif kind == 2:
        yield Said(Condition.COVER_OPEN, status & 0x04)
        yield Said(Condition.ERROR, status & 0x40)
        # The bit says why printing stopped, so being clear is weak proof of paper.
        yield Said(Condition.PAPER_OUT, status & 0x20, outright=bool(status & 0x20))
        if not status & 0x6C:
            yield Said(Condition.OFFLINE, 0, outright=False)
    elif kind == 3:
        yield error_from(status, _ERRORS)
    elif kind == 4:
        yield Said(Condition.PAPER_OUT, status & 0x60)
        yield Said(Condition.PAPER_LOW, status & 0x0C)


def _paper(status: int) -> Iterator[Said]:
    yield Said(Condition.PAPER_OUT, status & 0x0C)
    yield Said(Condition.PAPER_LOW, status & 0x03)


STATUS = Status(REQUEST, questions, answers_question, count_answers, decode)
