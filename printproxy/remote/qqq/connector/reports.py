"""Delivers the outbox: events and receipts, unchanged and in order until acknowledged."""

import asyncio
import time
from contextlib import suppress
from datetime import datetime

import structlog

from printproxy.remote.jobs.journal import Journal
from printproxy.remote.jobs.outbox import Message
from printproxy.remote.qqq.connector.host_state import HostChannel, HostState
from printproxy.remote.qqq.connector.pacing import backoff
from printproxy.remote.qqq.wire.controls import RECORD_LIFE, DeviceCommandReceipt
from printproxy.remote.qqq.wire.conventions import RefusedError, new_id
from printproxy.remote.qqq.wire.jobs import JobEvent, JobStatus
from printproxy.remote.qqq.wire.realtime import CommandReceiptPayload, JobEventPayload

COMMAND_NOTES = "command/"
DEFERRAL_SECONDS = 60
MESSAGE_LENGTH = 1000  # fits the protocol's limits, in characters and in bytes
_PAYLOADS: dict[str, type[JobEventPayload | CommandReceiptPayload]] = {
    "JOB_EVENT": JobEventPayload,
    "COMMAND_RECEIPT": CommandReceiptPayload,
}
log = structlog.get_logger()


def shortened(message: str | None) -> str | None:
    return message.encode(errors="replace").decode()[:MESSAGE_LENGTH] if message else None


def job_event(
    job_id: str, status: JobStatus, message: str | None = None, spooler_job_id: str | None = None
) -> Message:
    event = JobEvent(
        event_id=new_id(), status=status, message=shortened(message), spooler_job_id=spooler_job_id
    )
    payload = JobEventPayload(job_id=job_id, event=event)
    return Message(event.event_id, "JOB_EVENT", job_id, payload.wire())


def command_receipt(command_id: str, receipt: DeviceCommandReceipt) -> Message:
    payload = CommandReceiptPayload(command_id=command_id, receipt=receipt)
    return Message(receipt.receipt_id, "COMMAND_RECEIPT", command_id, payload.wire())


class Reports:
    def __init__(self, journal: Journal, host_state: HostState) -> None:
        self._journal, self._host_state = journal, host_state
        self._posted = asyncio.Event()
        self._flushes: list[asyncio.Event] = []
        self._deferred_until: dict[str, float] = {}
        self.set_aside: list[str] = []  # the latest, for a person to read

    def nudge(self) -> None:
        self._posted.set()

    async def flush(self) -> None:
        """Wait, across reconnections, until the host has answered all that is posted by now."""
        self._flushes.append(done := asyncio.Event())
        self.nudge()
        await done.wait()

    async def refusal_for(self, job_id: str) -> str | None:
        """Once the job's events are answered: why the host would not take one, if so."""
        await self.flush()
        retired = await self._journal.outbox.retired()
        return next(
            (why for sent, why in retired if (sent.kind, sent.subject) == ("JOB_EVENT", job_id)),
            None,
        )

    async def deliver(self, link: HostChannel) -> None:
        self._deferred_until.clear()
        while True:
            self._posted.clear()
            flushes = list(self._flushes)
            for message in await self._journal.outbox.pending():
                if time.monotonic() >= self._deferred_until.get(message.id, 0):
                    await self._deliver(link, message)
            for done in flushes:
                self._flushes.remove(done)
                done.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(DEFERRAL_SECONDS):
                    await self._posted.wait()

    async def _deliver(self, link: HostChannel, message: Message) -> None:
        payload = _PAYLOADS[message.kind].parse(message.body)
        failures = 0
        while True:
            try:
                await link.send(message.kind, payload, message.id)
            except RefusedError as error:
                if error.denied:
                    raise
                if error.final:
                    return await self._set_aside(message, error)
                log.warning("a report has to wait", about=message.subject, reason=str(error))
                failures += 1
                await asyncio.sleep(backoff(self._host_state.settings, failures))
            else:
                return await self._journal.outbox.acknowledge(message.id)

    async def _set_aside(self, message: Message, error: RefusedError) -> None:
        if message.kind == "COMMAND_RECEIPT" and error.status == 404:
            note = await self._journal.recall(COMMAND_NOTES + message.subject)
            if note and self._host_state.now() < kept_until(note["expiresAt"]):
                self._deferred_until[message.id] = time.monotonic() + DEFERRAL_SECONDS
                return
        await self._journal.outbox.retire(message.id, str(error))
        log.error("the host will not take a report", about=message.subject, reason=str(error))
        await self.review()

    async def review(self) -> None:
        self.set_aside = [
            f"a report on {message.subject} was set aside: {reason}"
            for message, reason in (await self._journal.outbox.retired())[-10:]
        ]
        self._host_state.notify()


def kept_until(expires_at: str) -> datetime:
    return datetime.fromisoformat(expires_at) + RECORD_LIFE
