"""The return direction, printer to client, and the end of a printer connection."""

import time
from collections.abc import Callable

from printproxy.relay import rules
from printproxy.relay.bell import Bell
from printproxy.relay.context import RouteContext
from printproxy.relay.peer import FIN, Peer
from printproxy.relay.turns import Refused

# Nothing announces an acknowledgment, so it has to be looked for.
TICK, FIRST_TICK = 0.1, 0.001


class Backward:
    def __init__(
        self,
        context: RouteContext,
        printer: Peer,
        client: Peer | None,
        on_reply: Callable[[bytes], None],
    ) -> None:
        self._context, self._printer, self._client = context, printer, client
        self._on_reply = on_reply
        self._over = Bell()
        self._ended = self._relaying = False
        self._last_reply = 0.0

    async def run(self) -> None:
        while reply := await self._printer.receive(1 << 16):
            self._relaying = True
            if self._client:
                await self._client.send(reply)  # a failure never stops the forward direction
            self._relaying, self._last_reply = False, time.monotonic()
            self._on_reply(reply)
            self._context.exchanges.received(reply)
        if self._client and self._printer.close_kind == FIN:
            self._client.half_close()
        self._ended = True
        self._over.ring()

    async def see_out(self, printer_wanted: Callable[[], bool]) -> None:
        """Half-close, wait until every byte is acknowledged, then wait a little for replies.

        Closing sooner would let one status byte from the printer destroy what is still queued.
        The first wait has no limit: the printer may be out of paper.
        """
        printer, pause = self._printer, FIRST_TICK
        printer.half_close()
        while printer.acknowledged < printer.sent:
            if printer.lost:
                raise Refused("printer_lost")
            await self._over.wait(pause)
            pause = min(pause * 2, TICK)
        began = time.monotonic()
        while not self._ended:
            now = time.monotonic()
            left = rules.tail_left(
                self._context.settings,
                elapsed=now - began,
                silence=0 if self._relaying else now - max(began, self._last_reply),
                wanted=printer_wanted(),
            )
            if left <= 0:
                return
            await self._over.wait(min(left, TICK / 4))
