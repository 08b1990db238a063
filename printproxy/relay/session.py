"""One client's connection in duplex mode: its wait, its turn at the printer, and its ending."""

import asyncio
import time

from printproxy.relay import rules
from printproxy.relay.backward import TICK, Backward
from printproxy.relay.bell import Bell
from printproxy.relay.capture import Origin
from printproxy.relay.context import RouteContext
from printproxy.relay.forward import Forward
from printproxy.relay.peer import Peer
from printproxy.relay.turns import Refused

# Reading waits this long for the printer, so that marker and first bytes can share one flush.
HEAD_START = 0.05


class Session:
    def __init__(self, context: RouteContext, client: Peer, origin: Origin) -> None:
        self._context, self._client, self._origin = context, client, origin
        self._changed = Bell()
        self._forward = Forward(context, client, origin, self._changed)
        self._reading: asyncio.Task[None] | None = None
        self._began = time.monotonic()
        self._reason = "connection_close"

    @property
    def finished_sending(self) -> bool:
        return self._client.hung_up or self._eviction() is not None

    @property
    def held_back(self) -> bool:
        return self._forward.held_back

    @property
    def is_delivering(self) -> bool:
        return not self._forward.caught_up

    async def run(self) -> None:
        intact = False
        try:
            async with asyncio.TaskGroup() as self._tasks:
                await self._relay(await self._get_printer())
            intact = True
        except* Refused as refusals:
            self._reason = str(refusals.exceptions[0])
        except* asyncio.CancelledError:
            self._reason = "shutdown"
            raise
        finally:
            await self._end(intact=intact)

    async def _get_printer(self) -> Peer:
        context, is_local = self._context, self._origin.announced_bytes is not None
        if is_local:
            await self._start_reading()
        timer = asyncio.get_running_loop().call_later(HEAD_START, self._start_reading)
        try:
            await context.turns.take(self, patient=is_local)
            self._forward.printer = printer = await context.dialer.connect()
        except Refused as refusal:
            if str(refusal) == "printer_unreachable":
                context.turns.leave(self)
                await asyncio.wait([self._start_reading()], timeout=rules.GRACE)
            raise
        finally:
            timer.cancel()
        self._began = self._forward.last_printing = time.monotonic()
        context.exchanges.connected()
        self._start_reading()
        return printer

    def _start_reading(self) -> asyncio.Task[None]:
        self._reading = self._reading or self._tasks.create_task(self._forward.take_in())
        return self._reading

    async def _relay(self, printer: Peer) -> None:
        forward = self._forward
        delivering = self._tasks.create_task(forward.deliver(printer))
        listener = self._client if self._origin.announced_bytes is None else None
        backward = Backward(
            self._context, printer, listener, lambda data: forward.replies.add(data)
        )
        replying = self._tasks.create_task(backward.run())
        while not (forward.ended and forward.written):
            await self._changed.wait(TICK)
            if printer.lost:
                raise Refused("printer_lost")
            if self._client.hung_up:
                continue
            forward.end_job_if_due()
            if self._context.printer_wanted and (reason := self._eviction()):
                # After a FIN its next write would succeed, and that ticket would be lost.
                self._reason = reason
                self._client.close(with_reset=True)
                self._context.count(f"ended_{reason}", self._origin)
        delivering.cancel()
        await backward.see_out(lambda: self._context.printer_wanted)
        replying.cancel()

    def _eviction(self) -> str | None:
        if not self._forward.caught_up or self._client.unread:
            return None
        now = time.monotonic()
        return rules.eviction(
            self._context.settings,
            age=now - self._began,
            idle=now - self._forward.last_printing,
            has_sent=self._forward.has_sent,
            stopping=self._context.stopping,
        )

    async def _end(self, *, intact: bool) -> None:
        forward, printer = self._forward, self._forward.printer
        if not printer:
            self._context.turns.leave(self)
        try:
            await forward.keep_remainder(with_reset=not intact or bool(printer and printer.broken))
        finally:
            if printer:
                # The reset discards what is queued, which could otherwise mix with the next job.
                printer.close(with_reset=printer.acknowledged < printer.sent)
                self._context.turns.leave(self)
                self._context.dialer.prepare()
            forward.end_last_job(self._reason, intact=intact)
        if not intact:
            self._context.count(f"reset_{self._reason}", self._origin)
        elif not forward.has_sent:
            self._context.counters["empty_connections"] += 1
