"""A route's own threads for its spool, so that no disk, however slow, stalls the event loop.

A call runs to its end even if its caller is cancelled. An executor would do, at twice the cost of
the hand-over, which is a tenth of a ticket's delay.
"""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Flusher:
    def __init__(self, name: str, most_threads: int) -> None:
        """With one thread, calls run in order. With more, one slow call holds up no other."""
        self.unfinished = 0
        self._name, self._most_threads, self._threads = name, most_threads, 0
        self._loop = asyncio.get_running_loop()
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = (
            SimpleQueue()
        )
        self._add_thread()

    def run(self, call: Callable[[], T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = self._loop.create_future()
        self._calls.put((call, future))
        self.unfinished += 1
        if self._threads < min(self.unfinished, self._most_threads):
            self._add_thread()
        return future

    def close(self) -> None:
        for _ in range(self._threads):
            self._calls.put(None)

    def _add_thread(self) -> None:
        self._threads += 1
        threading.Thread(target=self._work, name=self._name, daemon=True).start()

    def _work(self) -> None:
        for call, future in iter(self._calls.get, None):
            try:
                self._loop.call_soon_threadsafe(self._settle, future, call(), None)
            except Exception as error:
                self._loop.call_soon_threadsafe(self._settle, future, None, error)
            del call, future  # they may hold a megabyte

    def _settle(self, future: asyncio.Future[T], result: T, error: Exception | None) -> None:
        self.unfinished -= 1
        if future.cancelled():
            return
        if error:
            future.set_exception(error)
        else:
            future.set_result(result)
