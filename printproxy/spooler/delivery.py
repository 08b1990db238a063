"""DELIVERY_MODE=store_forward, as a route sees it."""

import asyncio

from printproxy.relay.backward import TICK
from printproxy.relay.capture import Origin
from printproxy.relay.context import RouteContext
from printproxy.relay.peer import Peer
from printproxy.relay.probe import keep_probing
from printproxy.spooler.intake import Intake
from printproxy.spooler.sender import Sender


class StoreForward:
    can_accept = True  # whether or not the printer is there

    def __init__(self, context: RouteContext) -> None:
        self._context, self._sender = context, Sender(context)
        self._intakes: list[Intake] = []

    async def serve(self, client: Peer, origin: Origin) -> None:
        await Intake(self._context, client, origin, self._intakes).run()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(keep_probing(self._context))
            await self._sender.run()

    async def finish(self) -> None:
        """Only the job on its way: the rest of the queue keeps until the next start."""
        while self._sender.busy:
            await asyncio.sleep(TICK)

    def on_sealed(self) -> None:
        self._sender.wake()
