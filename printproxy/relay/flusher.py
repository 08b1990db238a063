"""A route's own thread for spool writes, so that a slow disk does not stall the event loop.

Calls run in order, and run to the end even if their caller is cancelled. So awaiting any call
proves that all earlier ones are over. An executor would do, at twice the cost of the hand-over.
"""

import asyncio
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
# On a disk this quick, waking the thread would be a quarter of a status request's round trip.
QUICK_SECONDS, QUICK_STREAK = 0.002, 4


class Flusher:
    def __init__(self, name: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = (
            SimpleQueue()
        )
        self._begun = self._ended = self._quick_streak = 0
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def run(self, call: Callable[[], T], *, slight: bool = False) -> asyncio.Future[T]:
        """A `slight` call is made on the spot, for as long as every call has been quick."""
        future: asyncio.Future[T] = self._loop.create_future()
        is_idle, self._begun = self._begun == self._ended, self._begun + 1
        if slight and is_idle and self._quick_streak >= QUICK_STREAK:
            # Not settled at once, or a till that never pauses would have the loop to itself.
            self._loop.call_soon(_settle, future, *self._make(call))
        else:
            self._calls.put((call, future))
        return future

    def close(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        for call, future in iter(self._calls.get, None):
            self._loop.call_soon_threadsafe(_settle, future, *self._make(call))
            del call, future  # they may hold a megabyte

    def _make(self, call: Callable[[], Any]) -> tuple[Any, Exception | None]:
        began = time.monotonic()
        try:
            return call(), None
        except Exception as error:
            return None, error
        finally:
            was_quick = time.monotonic() - began < QUICK_SECONDS
            self._quick_streak = self._quick_streak + 1 if was_quick else 0
            self._ended += 1


def _settle(future: asyncio.Future[T], result: T, error: Exception | None) -> None:
    if future.cancelled():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)
