"""Takes a client's jobs whole into the spool. The client gets no reply of any kind."""

import asyncio
import time
from functools import partial

from printproxy import clock
from printproxy.archive.job import State
from printproxy.relay import rules
from printproxy.relay.capture import Capture, Origin
from printproxy.relay.context import RouteContext
from printproxy.relay.peer import ERROR, FIN, READ_BYTES, Peer
from printproxy.relay.turns import Refused

TICK, ORDER_TICK = 0.1, 0.002


class Intake:
    def __init__(
        self, context: RouteContext, client: Peer, origin: Origin, others: list["Intake"]
    ) -> None:
        self._context, self._client, self._origin, self._others = context, client, origin, others
        self._job: Capture | None = None
        self._part = 0
        self._began = self._last_printing = time.monotonic()

    async def run(self) -> None:
        reason = "shutdown"
        self._others.append(self)
        try:
            await self._take_in()
            reason = ""
        except Refused as refusal:
            reason = str(refusal)
        finally:
            try:
                await self._end(reason)
            finally:
                self._others.remove(self)

    async def _take_in(self) -> None:
        limit, announced = self._context.settings.max_job_bytes, self._origin.announced_bytes
        while (chunk := await self._next_chunk()) != b"":
            if chunk:
                if not (self._job and rules.is_poll(chunk)):
                    self._last_printing = time.monotonic()
                job = self._job = self._job or self._context.open_job(self._origin, self._part)
                if not rules.is_poll(chunk):
                    job.saw_printing(self._last_printing)
                room = limit - job.size
                await self._write(job, chunk[:room], State.RECEIVING)
                if len(chunk) > room:
                    raise Refused("max_job_bytes")
            elif announced is None:
                await self._act_on_gap()
        if announced not in (None, self._job.size if self._job else 0):
            raise Refused("incomplete_submission")
        if self._client.close_kind == ERROR:
            raise Refused("client_lost")
        await self._enqueue("connection_close")

    async def _next_chunk(self) -> bytes | None:
        try:
            async with asyncio.timeout(TICK):
                return await self._client.receive()
        except TimeoutError:
            return None

    async def _act_on_gap(self) -> None:
        settings, now = self._context.settings, time.monotonic()
        idle = now - self._last_printing
        if self._job:
            age = now - self._job.began
            if reason := rules.boundary(settings, age=age, idle=idle, keep_if_idle=False):
                await self._enqueue(reason)
        stopping = self._context.stopping
        if stopping or len(self._others) >= settings.max_concurrent_clients:
            has_sent = bool(self._job or self._part)
            age = now - self._began
            reason = rules.eviction(
                settings, age=age, idle=idle, has_sent=has_sent, stopping=stopping
            )
            if reason and not self._client.unread:
                self._client.close(with_reset=True)

    async def _enqueue(self, reason: str) -> None:
        if not (job := self._job):
            return
        job.learn(ended_at=clock.stamp(), boundary_reason=reason, **self._ending())
        await self._write(job, b"", State.QUEUED)
        # An earlier client that has hung up finished first, however long its bytes take to store.
        while any(other._is_draining for other in self._others[: self._others.index(self)]):
            await asyncio.sleep(ORDER_TICK)
        self._context.seal(job.finish(state=State.QUEUED))
        self._job, self._part = None, self._part + 1

    @property
    def _is_draining(self) -> bool:
        return self._client.hung_up or self._client.unread >= rules.CROWDED

    async def _write(self, job: Capture, data: bytes, state: State) -> None:
        if not await self._context.flusher.run(partial(job.write, data, state)):
            raise Refused("storage_error")

    async def _end(self, reason: str) -> None:
        if not reason:
            self._client.close()
            self._context.counters["empty_connections"] += not self._part
            return
        room = self._context.settings.max_job_bytes - (self._job.size if self._job else 0)
        remainder = room > 0 and self._client.receive_now(min(room, READ_BYTES))
        self._client.close(with_reset=True)
        self._context.count(f"reset_{reason}", self._origin)
        if not (self._job or remainder or self._origin.remote_id):
            return
        job = self._job or self._context.open_job(self._origin, self._part)
        await self._context.flusher.run(
            lambda: job.write(remainder or b"", job.marked or State.RECEIVING)
        )
        if job.marked is State.QUEUED:
            self._context.seal(job.finish(state=State.QUEUED))
            return
        error = job.failure.strerror if job.failure else None
        outcome = {"boundary_reason": reason, "error": error, **self._ending()}
        self._context.seal(job.finish(state=State.PARTIAL, alert=True, **outcome))

    def _ending(self) -> dict[str, object]:
        kind = self._client.close_kind
        return {"client_close_kind": kind, "client_fin_received": kind == FIN}
