"""A route's own thread for spool writes, so that a slow disk never stalls the event loop.

Calls run in order, and run to the end even if their caller is cancelled. So awaiting any call
proves that all earlier ones are over. An executor would do, at twice the cost of the hand-over.
"""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")


class Flusher:
    def __init__(self, name: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._calls: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = (
            SimpleQueue()
        )
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def run(self, call: Callable[[], T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = self._loop.create_future()
        self._calls.put((call, future))
        return future

    def close(self) -> None:
        self._calls.put(None)

    def _work(self) -> None:
        for call, future in iter(self._calls.get, None):
            try:
                self._loop.call_soon_threadsafe(_settle, future, call(), None)
            except Exception as error:
                self._loop.call_soon_threadsafe(_settle, future, None, error)
            del call, future  # they may hold a megabyte


def _settle(future: asyncio.Future[T], result: T, error: Exception | None) -> None:
    if future.cancelled():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(result)
