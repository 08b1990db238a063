"""Turn a request to stop into an event, so that a service can finish what it has in hand."""

import asyncio
import signal


def stop_requested() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop
