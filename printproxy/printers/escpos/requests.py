"""Recognises the ESC/POS commands that only ask the printer something."""

import re

# Whether it is online, about its paper, why it has stopped, and which error it has.
ASK_ONLINE, ASK_PAPER, ASK_CAUSE, ASK_ERROR = (b"\x10\x04%c" % kind for kind in (1, 4, 2, 3))

_REQUEST = rb"""(?:
      \x10\x04[\x07\x08\x12][\x01-\x03] | \x10\x04[\x01-\x04] | \x10\x14\x07.  # real-time status
    | \x1bv | \x1bu. | \x1d[rI].                                  # status and identity, in turn
    | \x1d\(H\x06\x00\x30\x30....                                 # process id
)"""
_FLAGS = re.VERBOSE | re.DOTALL
_ANY = re.compile(_REQUEST, _FLAGS)
_ONLY = re.compile(_REQUEST + rb"*+", _FLAGS)
_LAST = re.compile(_REQUEST + rb"\Z", _FLAGS)
LONGEST_REQUEST = 11


def only_requests(data: bytes) -> bool:
    return _ONLY.fullmatch(data) is not None


def after_requests(data: bytes) -> int:
    """Where the first thing that is not a request begins."""
    found = _ONLY.match(data)
    return found.end() if found else 0


def ends_with_request(data: bytes) -> bool:
    return _LAST.search(data[-LONGEST_REQUEST:]) is not None


def count_requests(data: bytes) -> int:
    """It does not tell commands from a picture's bytes, so it can count too many."""
    return len(_ANY.findall(data))
