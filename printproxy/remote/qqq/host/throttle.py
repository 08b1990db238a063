"""Bounds the guessing of passwords, and the work that checking them makes."""

import asyncio
import time
from collections import Counter

from printproxy.remote.qqq.host.accounts import password_matches
from printproxy.remote.qqq.wire.conventions import RefusedError

FAILURES_ALLOWED, WINDOW_SECONDS = 10, 300


class SignInThrottle:
    """Counts by address and not by user, so that nobody can lock another person out."""

    def __init__(self) -> None:
        self._failures: Counter[str] = Counter()
        self._window_end = 0.0
        self._hashing = asyncio.Semaphore(2)

    async def check(self, address: str, password: str, stored: str | None) -> None:
        async with self._hashing:
            if time.monotonic() > self._window_end:
                self._failures.clear()
                self._window_end = time.monotonic() + WINDOW_SECONDS
            if self._failures[address] >= FAILURES_ALLOWED:
                raise RefusedError(429, "too many failed sign-ins: wait five minutes")
            if not await asyncio.to_thread(password_matches, password, stored):
                self._failures[address] += 1
                raise RefusedError(401, "the user name or the password is wrong")
