"""Sends the queue's first job until it has gone, then the next."""

import asyncio
import random
import time
from collections.abc import Generator
from contextlib import closing
from typing import Any

import structlog

from printproxy.archive import disk
from printproxy.archive.job import Job, State
from printproxy.archive.layout import RAW
from printproxy.errors import PrintProxyError
from printproxy.relay.backward import Backward
from printproxy.relay.bell import Bell
from printproxy.relay.context import RouteContext
from printproxy.relay.peer import Peer
from printproxy.relay.replies import ReplyDigest
from printproxy.relay.turns import Refused
from printproxy.spooler.queue import Queue

FIRST_BACKOFF, LONGEST_BACKOFF = 1.0, 30.0
# `printproxyctl retry` writes to the ledger, and tells nobody.
LOOK_SECONDS = 0.5
log = structlog.get_logger()


def backoff(failures: int) -> float:
    return min(FIRST_BACKOFF * 2.0 ** min(failures, 16), LONGEST_BACKOFF) * random.uniform(0.5, 1)


class Sender:
    def __init__(self, context: RouteContext) -> None:
        self.busy = False
        self._context, self._more = context, False
        self._queue = Queue(context.archivist.store)
        self._bell = Bell()
        # A job whose SENDING record failed, yet may have been kept. We know that nothing left.
        self._held_back: str | None = None
        self._failures, self._not_before = 0, 0.0

    def wake(self) -> None:
        self._more = True
        self._bell.ring()

    async def run(self) -> None:
        while not self._context.stopping:
            self._more = False
            try:
                waiting = await asyncio.to_thread(self._queue.waiting)
                if waiting and self._is_due(waiting[0]) and not self._context.stopping:
                    self.busy, self._more = True, len(waiting) > 1
                    await self._handle(waiting[0])
                    continue
            except (OSError, PrintProxyError) as error:
                log.error("queue_stalled", route=self._context.route.id, error=str(error))
                await asyncio.sleep(LONGEST_BACKOFF / 10)
            finally:
                self.busy = False
            if not self._more:
                await self._bell.wait(LOOK_SECONDS)

    def _is_due(self, job: Job) -> bool:
        if job.state is not State.FAILED_BEFORE_SEND or self._context.dialer.reachable:
            return True
        return time.monotonic() >= self._not_before

    async def _handle(self, job: Job) -> None:
        if job.state is State.SENDING and job.job_id == self._held_back:
            await self._move(job, State.FAILED_BEFORE_SEND, error="the ledger could not be written")
            return
        if job.state is State.SENDING:
            error = "the proxy stopped while sending, or the record of the outcome was lost"
            await self._move(job, State.UNKNOWN_PRINT_STATE, error=error)
            return
        if job.stem and await asyncio.to_thread(self._stored_sha256, job.stem) != job.client_sha256:
            await self._move(job, State.QUARANTINED, error="the RAW contradicts the ledger")
            return
        if job.state is State.QUEUED:
            await self._move(job, State.SEND_ARMED)
        try:
            async with self._context.turns.errand(is_delivering=True):
                printer = await self._context.dialer.connect()
                try:
                    outcome = await self._arm_and_send(job, printer)
                finally:
                    printer.close(with_reset=printer.acknowledged < printer.sent)
        except Refused:
            self._not_before = time.monotonic() + backoff(self._failures)
            self._failures += 1
            # Recorded once, however long the printer stays off.
            if job.state is not State.FAILED_BEFORE_SEND:
                await self._move(job, State.FAILED_BEFORE_SEND, error=self._context.dialer.error)
            return
        self._failures = 0
        if outcome:
            await self._record_outcome(job, outcome)

    async def _arm_and_send(self, job: Job, printer: Peer) -> dict[str, Any] | None:
        if job.state is State.FAILED_BEFORE_SEND:
            await self._move(job, State.SEND_ARMED)
        self._held_back = job.job_id
        may_send = await self._move(job, State.SENDING)
        self._held_back = None
        if not may_send:
            return None
        context, state = self._context, State.SENT_UNCONFIRMED
        replies = ReplyDigest(context.settings.max_printer_response_capture_bytes)
        backward = Backward(context, printer, None, replies.add)
        context.exchanges.connected()
        try:
            async with asyncio.TaskGroup() as tasks:
                listening = tasks.create_task(backward.run())
                with closing(self._chunks(job)) as chunks:
                    for chunk in chunks:
                        context.exchanges.sent(chunk)
                        if not await printer.send(chunk):
                            raise Refused("printer_lost")
                await backward.see_out(lambda: self._more or context.printer_wanted)
                listening.cancel()
        except* (Refused, OSError):
            state = State.UNKNOWN_PRINT_STATE
        return {
            "state": state,
            "error": None,
            "forwarded_bytes": printer.sent,
            "acknowledged_bytes": printer.acknowledged,
            "printer_close_kind": printer.close_kind,
            **replies.facts(),
        }

    def _chunks(self, job: Job) -> Generator[bytes, None, None]:
        """Hashing it has just brought the file into memory, so these reads do not wait."""
        if job.stem:
            yield from disk.read_chunks(self._queue.store.layout.file(job.stem, RAW))
        else:
            yield bytes.fromhex(job.inline_hex or "")

    async def _record_outcome(self, job: Job, outcome: dict[str, Any]) -> None:
        """We know how it went, so a full disk must not turn that into doubt."""
        while True:
            try:
                await self._move(job, **outcome)
            except OSError:
                await asyncio.sleep(FIRST_BACKOFF)
            else:
                log.info("job_sent", job_id=job.job_id, state=str(outcome["state"]))
                return

    async def _move(self, job: Job, state: State, **facts: Any) -> bool:
        return await asyncio.to_thread(self._queue.move, job.job_id, state, **facts)

    def _stored_sha256(self, stem: str) -> str | None:
        """None if the RAW is gone. Other errors may pass, and must not condemn the job."""
        raw = self._queue.store.layout.file(stem, RAW)
        if not raw.exists():
            self._queue.store.settle()
        return None if raw.is_symlink() or not raw.is_file() else disk.sha256_of(raw)
