"""Connections whose turn is over, and whose FIN the printer has yet to answer.

A printer that answers FIN with FIN does so once it has read all. If a reset comes instead, it has
restarted and lost what it had acknowledged. Waiting for either keeps no till from the printer.
"""

import asyncio
from contextlib import suppress

from printproxy.daemon.relay.link import Link
from printproxy.daemon.relay.peer import FIN
from printproxy.printers.device import DeviceState

MOST_KEPT, LATE_FIN_SECONDS = 64, 1.0


class UnreadLinks:
    def __init__(self, printer: DeviceState) -> None:
        self._printer = printer
        self._kept: dict[Link, asyncio.Task[None]] = {}

    def keep(self, link: Link, job_ids: set[str]) -> bool:
        """True if it is closed here, later."""
        if len(self._kept) >= MOST_KEPT:
            return False
        self._printer.unread |= job_ids
        self._kept[link] = asyncio.create_task(self._await_end(link, job_ids))
        return True

    def keep_briefly(self, link: Link) -> bool:
        """One with no ticket, only to learn whether the printer answers FIN at all."""
        if len(self._kept) >= MOST_KEPT:
            return False
        self._kept[link] = asyncio.create_task(self._await_late_fin(link))
        return True

    def close(self) -> None:
        for link, waiting in self._kept.items():
            waiting.cancel()
            link.close()

    async def _await_late_fin(self, link: Link) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(LATE_FIN_SECONDS):
                await link.listen()
        del self._kept[link]
        link.close()

    async def _await_end(self, link: Link, job_ids: set[str]) -> None:
        await link.listen()
        if link.peer.close_kind != FIN:
            self._printer.dropped_unread(job_ids)
        self._printer.unread -= job_ids
        del self._kept[link]
        link.close()
