"""Admission: one holder of the printer at a time, the rest in arrival order or refused.

A newcomer that finds a live owner is reset, so that its software knows and can retry. But a reset
reaches only a client that is still there. One that has sent and hung up believes it has printed,
so it waits for its turn instead.
"""

import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Protocol

from printproxy.relay.bell import Bell
from printproxy.relay.rules import GRACE

RECHECK = 0.02


class Claimant(Protocol):
    @property
    def finished_sending(self) -> bool: ...

    @property
    def held_back(self) -> bool:
        """Its FIN could be stuck behind bytes that we are about to read."""

    @property
    def is_delivering(self) -> bool:
        """The printer has yet to acknowledge some of its bytes."""


@dataclass(eq=False)
class Errand:
    """A turn that the proxy takes for itself. Tills wait for it, and are never reset."""

    is_delivering: bool = False
    finished_sending: bool = True
    held_back: bool = False


class Refused(Exception):
    """The session ends early; the argument is the job's `boundary_reason`."""


@dataclass(eq=False)
class _Place:
    claimant: Claimant
    safe: bool  # from the reset
    bell: Bell = field(default_factory=Bell)


class Turns:
    def __init__(self, busy_wait: float) -> None:
        self._busy_wait = busy_wait
        self._line: deque[_Place] = deque()  # the owner first

    def __len__(self) -> int:
        return len(self._line)

    @property
    def wanted(self) -> bool:
        return len(self._line) > 1

    @property
    def delivering(self) -> bool:
        return bool(self._line) and self._line[0].claimant.is_delivering

    @asynccontextmanager
    async def errand(self, *, is_delivering: bool = False) -> AsyncIterator[None]:
        errand = Errand(is_delivering)
        try:
            await self.take(errand, patient=True)
            yield
        finally:
            self.leave(errand)

    async def take(self, claimant: Claimant, *, patient: bool = False) -> None:
        """Returns as the owner. Call `leave` afterwards, whatever happened."""
        owner = self._line[0].claimant if self._line else None
        place = _Place(claimant, safe=patient or owner is None or owner.finished_sending)
        self._line.append(place)
        if not (place.safe or self._busy_wait):
            raise Refused("busy")
        arrived = time.monotonic() if owner else 0
        while self._line[0] is not place:
            waited = time.monotonic() - arrived
            if self._busy_wait and waited >= self._busy_wait:
                raise Refused("busy_wait")
            if not place.safe and waited >= GRACE:
                place.safe = self._spared(claimant)
            pause = self._busy_wait - waited if self._busy_wait else None
            if not place.safe:
                pause = GRACE - waited if waited < GRACE else RECHECK
            await place.bell.wait(pause)

    def leave(self, claimant: Claimant) -> None:
        was_owner = bool(self._line) and self._line[0].claimant is claimant
        self._line = deque(place for place in self._line if place.claimant is not claimant)
        if was_owner and self._line:
            for place in self._line:
                place.safe = True  # the owner that they found has finished
            self._line[0].bell.ring()

    def _spared(self, newcomer: Claimant) -> bool:
        """False while it is too early to tell."""
        owner = self._line[0].claimant
        if newcomer.finished_sending or owner.finished_sending:
            return True
        if newcomer.held_back or owner.held_back:
            return False
        raise Refused("busy")
