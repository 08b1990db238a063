"""The forward direction: client to spool, then spool to printer, in jobs.

Promise 1 lives here. The printer gets a byte in two ways only, `_store` and `deliver`, and each
comes after a successful `Capture.write` under the `DUPLEX_ACTIVE` marker.
"""

import time
from collections import deque
from functools import partial

from printproxy.archive.job import State
from printproxy.archive.slot import Extent
from printproxy.relay import rules
from printproxy.relay.bell import Bell
from printproxy.relay.capture import Capture, Origin
from printproxy.relay.context import RouteContext
from printproxy.relay.peer import ERROR, FIN, READ_BYTES, RST, Peer
from printproxy.relay.replies import ReplyDigest
from printproxy.relay.turns import Refused

CUT_SHORT = ("max_job_bytes", "storage_error", "incomplete_submission")


class Forward:
    def __init__(self, context: RouteContext, client: Peer, origin: Origin, changed: Bell) -> None:
        self.printer: Peer | None = None
        self.ended = self.has_sent = False
        self.last_printing = time.monotonic()
        self.replies = ReplyDigest(context.settings.max_printer_response_capture_bytes)
        self._context, self._client, self._origin = context, client, origin
        self._changed, self._stored, self._room = changed, Bell(), Bell()
        self._job: Capture | None = None
        self._part = self._job_offset = self._ahead = 0
        self._pending: deque[Extent] = deque()
        self._storing = False

    @property
    def written(self) -> bool:
        """All that the client has sent so far is in the printer's socket."""
        return not (self._storing or self._pending)

    @property
    def caught_up(self) -> bool:
        printer = self.printer
        return printer is not None and self.written and printer.acknowledged == printer.sent

    @property
    def held_back(self) -> bool:
        return self._ahead < rules.READ_AHEAD and self._client.unread >= rules.CROWDED

    async def take_in(self) -> None:
        """Read the client to its end, storing as it comes, whether or not it has the printer."""
        limit, announced = self._context.settings.max_job_bytes, self._origin.announced_bytes
        while chunk := await self._client.receive():
            is_poll = rules.is_poll(chunk)
            self.end_job_if_due(more_printing=not is_poll)
            if not (is_poll and self._job):
                self.last_printing = time.monotonic()
            job = self._open_job()
            if not is_poll:
                job.saw_printing(self.last_printing)
            if job.size + len(chunk) > limit:
                await self._keep(job, chunk[: limit - job.size])
                raise Refused("max_job_bytes")
            await self._store(job, chunk)
            while self._ahead >= rules.READ_AHEAD and announced is None:
                job.overlook_pause()
                await self._room.wait()
        if announced is not None and announced != (self._job.size if self._job else 0):
            self._open_job()  # the submitter is owed a record, even of nothing
            raise Refused("incomplete_submission")
        self.ended = True
        self._changed.ring()

    async def deliver(self, printer: Peer) -> None:
        """Send what was stored while the printer was someone else's, or was not reading."""
        while True:
            while not (self._pending and (job := self._job)):
                await self._stored.wait()
            if job.marked is not State.DUPLEX_ACTIVE:
                mark = partial(job.write, b"", State.DUPLEX_ACTIVE)
                if not await self._context.flusher.run(mark):
                    raise Refused("storage_error")
            extent = self._pending[0]
            try:
                data = job.read(extent)
            except OSError as error:
                self._context.archivist.report_fault(error)
                data = b""
            if len(data) < extent.size:
                raise Refused("storage_error")
            self._context.exchanges.sent(data)
            if not await printer.send(data):
                raise Refused("printer_lost")
            self._pending.popleft()
            self._ahead -= extent.size
            self._room.ring()
            self._changed.ring()
            self.last_printing = time.monotonic()

    def end_job_if_due(self, *, more_printing: bool = False) -> None:
        if not (job := self._job) or self._origin.announced_bytes is not None:
            return
        now = time.monotonic()
        due = partial(
            rules.boundary,
            self._context.settings,
            age=now - job.began,
            idle=now - self.last_printing,
        )
        if not due(keep_if_idle=False):
            return
        # No timer cuts a job that the printer has yet to take.
        reason = due(keep_if_idle=job.is_quiet and not more_printing)
        if reason and self.caught_up:
            self._seal(job, reason, intact=True)

    async def keep_remainder(self, *, with_reset: bool) -> None:
        """Close the client, and store whatever the kernel still held for us."""
        room = self._context.settings.max_job_bytes - (self._job.size if self._job else 0)
        remainder = self._client.receive_now(min(room, READ_BYTES)) if room > 0 else None
        self._client.receive_now(1)  # learn how it ended, if it has
        self._client.close(with_reset=with_reset)
        if remainder:
            await self._keep(self._open_job(), remainder)
        elif self._storing or self._pending:
            await self._context.flusher.run(lambda: None)  # a cancelled write is still running

    def end_last_job(self, reason: str, *, intact: bool) -> None:
        if self._job:
            self._seal(self._job, reason, intact=intact)

    def _open_job(self) -> Capture:
        if not self._job:
            self._job, self.has_sent = self._context.open_job(self._origin, self._part), True
        return self._job

    async def _store(self, job: Capture, chunk: bytes) -> None:
        state = State.DUPLEX_ACTIVE if self.printer else State.RECEIVING
        direct = None if self._pending else self.printer

        def flush_then_send() -> Extent | None:
            # Sending from the flusher's thread spares the printer a wait for the event loop.
            if not (extent := job.write(chunk, state)):
                return None
            sent = direct.send_now(chunk) if direct else 0
            return Extent(extent.offset + sent, extent.size - sent)

        self._storing = True
        stored = self._context.flusher.run(flush_then_send, slight=rules.is_poll(chunk))
        if direct:
            self._context.exchanges.sent(chunk)
        unsent = await stored
        self._storing = False
        if unsent is None:
            raise Refused("storage_error")
        if unsent.size:
            self._pending.append(unsent)
            self._ahead += unsent.size
            self._stored.ring()

    async def _keep(self, job: Capture, data: bytes) -> None:
        """Store bytes that will never be forwarded."""
        self._storing = True
        await self._context.flusher.run(lambda: job.write(data, job.marked or State.RECEIVING))

    def _seal(self, job: Capture, reason: str, *, intact: bool) -> None:
        printer, ending = self.printer, self._client.close_kind
        acknowledged = max(printer.acknowledged - self._job_offset, 0) if printer else 0
        verdict = rules.outcome(
            cut_short=reason in CUT_SHORT or job.failure is not None,
            active=job.marked is State.DUPLEX_ACTIVE,
            delivered=intact and acknowledged == job.size,
            client_reset=ending in (RST, ERROR),
        )
        self._context.seal(
            job.finish(
                state=verdict.state,
                alert=verdict.alert,
                boundary_reason=reason,
                forwarded_bytes=printer.sent - self._job_offset if printer else 0,
                acknowledged_bytes=acknowledged,
                client_fin_received=ending == FIN,
                client_close_kind=ending,
                printer_close_kind=printer.close_kind if printer else None,
                error=job.failure.strerror if job.failure else None,
                **self.replies.facts(),
            )
        )
        self._job, self._part, self._job_offset = None, self._part + 1, self._job_offset + job.size
        self.replies = ReplyDigest(self._context.settings.max_printer_response_capture_bytes)
