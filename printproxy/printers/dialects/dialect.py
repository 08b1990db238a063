"""The interface behind which each command set keeps what is particular to it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from printproxy.printers.dialects.follower import Follower, Landmark
from printproxy.printers.dialects.writer import Writer
from printproxy.printers.health import Health, Said
from renderers.options import RenderOptions

LONGEST_REQUEST = 11


def bytes_where(mask: int, value: int) -> bytes:
    """A pattern for one byte of a status reply, known by its fixed bits."""
    return b"[%s]" % re.escape(bytes(byte for byte in range(256) if byte & mask == value))


@dataclass(frozen=True)
class Status:
    """How a printer is asked for its condition, and how it answers."""

    request: re.Pattern[bytes]  # any one command that the printer owes an answer to
    # What a probe asks. Each is sent only once the one before is answered and has been learnt from.
    questions: Callable[[Health], Iterator[bytes]]
    answers_question: Callable[[bytes], bool]
    count_answers: Callable[[bytes], int]
    decode: Callable[[bytes, bytes], Iterator[Said]]  # from the request and the reply
    # A till may wait to hear that its ticket is out, and poll meanwhile. Whether these bytes ask
    # for that, and whether a reply says so, given the status before it.
    awaits_print: Callable[[bytes], bool] = lambda data: False
    confirms_print: Callable[[bytes, bytes], bool] = lambda before, reply: True

    def count_requests(self, data: bytes) -> int:
        """It does not tell commands from a picture's bytes, so it can count too many."""
        return len(self.request.findall(data))

    def ends_with_request(self, data: bytes) -> bool:
        return bool(self._last_request.search(data, max(len(data) - LONGEST_REQUEST, 0)))

    @cached_property
    def _last_request(self) -> re.Pattern[bytes]:
        return re.compile(rb"(?:%s)\Z" % self.request.pattern, self.request.flags)


@dataclass(frozen=True, eq=False)
class Dialect:
    name: str  # as it is stored
    title: str  # for people
    family: str  # those of one family are followed and asked alike, and written differently
    status: Status
    follower: Callable[[], Follower]
    # None for a language that is only relayed: its printer is never lent, asked or written to.
    writer: Callable[[RenderOptions], Writer] | None

    @property
    def is_known(self) -> bool:
        return self.writer is not None

    def landmarks(self, job: bytes) -> Iterator[tuple[Landmark, int, int]]:
        """A whole job's cuts, drawer pulses and requests, each with where it starts and ends."""
        return self.follower().landmarks(job)
