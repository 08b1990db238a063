"""Waiting: for a turn, for bandwidth, before another try, or for the first of several tasks."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from printproxy.remote.qqq.wire.realtime import RealtimeSettings
from printproxy.system.backoff import Backoff


class Changes:
    """Lets tasks wait for a condition on plain attributes. Whoever sets one calls `notify`."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()

    def notify(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], object], timeout: float | None = None) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not condition():
                    await self._changed.wait()
        return bool(condition())


class Allowance:
    """A shared amount, granted in order. Lowering the limit only delays those who come later."""

    def __init__(self, changes: Changes, limit: Callable[[], int]) -> None:
        self._changes, self._limit = changes, limit
        self._used = 0
        self._line: deque[object] = deque()

    @asynccontextmanager
    async def hold(self, amount: int = 1) -> AsyncIterator[None]:
        self._line.append(ticket := object())
        try:
            await self._changes.until(
                lambda: (
                    self._line[0] is ticket
                    and (not self._used or self._used + amount <= self._limit())
                )
            )
        finally:
            self._line.remove(ticket)
            self._changes.notify()
        self._used += amount
        try:
            yield
        finally:
            self._used -= amount
            self._changes.notify()


class Bandwidth:
    """One rate for all downloads together."""

    def __init__(self) -> None:
        self._free_at = 0.0

    async def spend(self, size: int, bytes_per_second: int) -> None:
        if bytes_per_second:
            now = time.monotonic()
            self._free_at = max(self._free_at, now) + size / bytes_per_second
            await asyncio.sleep(self._free_at - now)


def backoff(settings: RealtimeSettings, failures: int) -> float:
    """Seconds to wait after that many failures in a row, as the host has asked."""
    least, most = settings.reconnect_min_delay_millis, settings.reconnect_max_delay_millis
    return Backoff(least, most, settings.reconnect_jitter_percent / 100).after(failures) / 1000


async def first_of(*work: Coroutine[Any, Any, object]) -> None:
    """Run all until one returns or raises, and then stop the others."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await stop_all(tasks)
    next(task for task in tasks if task in done).result()


async def stop_all(tasks: list[asyncio.Task[Any]]) -> None:
    # A library can swallow a cancellation that arrives with a result, so ask until it is heard.
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=2)
    for task in tasks:
        if not task.cancelled():
            task.exception()
