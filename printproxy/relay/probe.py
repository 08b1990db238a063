"""Finds a dead printer before a ticket does, with an empty connection in its own turn."""

import asyncio
import time
from contextlib import closing, suppress

from printproxy.relay.context import RouteContext
from printproxy.relay.dialer import REFUSAL_SECONDS
from printproxy.relay.rules import CUT_TAIL
from printproxy.relay.turns import Refused

READ_PAUSE, BUSY_PAUSE = 0.005, 0.1


async def keep_probing(context: RouteContext) -> None:
    dialer = context.dialer
    while True:
        interval = REFUSAL_SECONDS if dialer.reachable is False else context.settings.probe_interval
        due_in = dialer.last_attempt + interval - time.monotonic() if interval else REFUSAL_SECONDS
        if due_in > 0 or context.turns:
            await asyncio.sleep(min(max(due_in, BUSY_PAUSE), REFUSAL_SECONDS))
            continue
        with suppress(Refused):
            async with context.turns.errand():
                await _probe(context)
        dialer.prepare()


async def _probe(context: RouteContext) -> None:
    with closing(await context.dialer.connect()) as printer:
        # Closing over a greeting would be a reset, which some printers take badly.
        printer.half_close()
        context.exchanges.connected()
        deadline = time.monotonic() + CUT_TAIL
        while (reply := printer.receive_now(4096)) != b"":
            if reply:
                context.exchanges.received(reply)
            if context.turns.wanted or time.monotonic() > deadline:
                return
            await asyncio.sleep(READ_PAUSE)
