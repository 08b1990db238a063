"""Carries out the host's commands, each once, apart from printing."""

import asyncio
from datetime import datetime
from typing import Any

import structlog

from printproxy.remote.destinations.exposed import ExposedPrinters
from printproxy.remote.jobs.job import JobRefusedError
from printproxy.remote.jobs.journal import Journal
from printproxy.remote.qqq.client import UnreachableError
from printproxy.remote.qqq.connector.host_state import HostState
from printproxy.remote.qqq.connector.inventory import Attendance
from printproxy.remote.qqq.connector.reports import (
    COMMAND_NOTES,
    Reports,
    command_receipt,
    kept_until,
    shortened,
)
from printproxy.remote.qqq.wire.controls import (
    Action,
    CommandOutcome,
    DeviceCommand,
    DeviceCommandReceipt,
)
from printproxy.remote.qqq.wire.conventions import MalformedError, RefusedError, new_id
from printproxy.system.clock import stamp

MOST_AT_ONCE = 100  # a host delivers a command again until it has a receipt
Finding = tuple[CommandOutcome, str | None]
log = structlog.get_logger()


class Commands:
    def __init__(
        self,
        site: ExposedPrinters,
        journal: Journal,
        host_state: HostState,
        reports: Reports,
        attendance: Attendance,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._site, self._journal, self._host_state = site, journal, host_state
        self._reports, self._attendance, self._tasks = reports, attendance, tasks
        self.running: dict[str, asyncio.Task[None]] = {}

    def offer(self, command: DeviceCommand) -> None:
        if command.command_id not in self.running and len(self.running) < MOST_AT_ONCE:
            self.running[command.command_id] = self._tasks.create_task(self._handle(command))

    async def settle_interrupted(self) -> None:
        """At start-up: an intent without a receipt is never acted on again."""
        for key, note in (await self._journal.recall_all(COMMAND_NOTES)).items():
            if "receipt" not in note:
                finding = CommandOutcome.OUTCOME_UNKNOWN, "the connector restarted during it"
                await self._conclude(key.removeprefix(COMMAND_NOTES), note, finding)

    async def forget_old(self) -> None:
        for key, note in (await self._journal.recall_all(COMMAND_NOTES)).items():
            if self._host_state.now() > kept_until(note["expiresAt"]):
                await self._journal.remember(key, None)

    async def _handle(self, command: DeviceCommand) -> None:
        key = COMMAND_NOTES + command.command_id
        try:
            if note := await self._journal.recall(key):
                receipt = DeviceCommandReceipt.parse(note["receipt"])
                await self._journal.outbox.post(command_receipt(command.command_id, receipt))
                self._reports.nudge()
                return
            note = {"expiresAt": command.expires_at}
            finding: Finding = CommandOutcome.EXPIRED, None
            if await self._may_start(command):
                await self._journal.remember(key, note)
                finding = await self._act(command)
            await self._conclude(command.command_id, note, finding)
            log.info("command ended", action=command.action[:50], outcome=finding[0].value)
        finally:
            del self.running[command.command_id]

    async def _may_start(self, command: DeviceCommand) -> bool:
        host_state, deadline = self._host_state, datetime.fromisoformat(command.expires_at)
        if command.action == Action.REFRESH_INVENTORY:
            left = (deadline - host_state.now()).total_seconds()
            if not await host_state.until(lambda: host_state.attending, left):
                return False
        return host_state.now() < deadline

    async def _act(self, command: DeviceCommand) -> Finding:
        if command.action == Action.REFRESH_INVENTORY:
            return await self._refresh()
        if command.action == Action.CANCEL_SPOOL and command.job_id:
            return await self._cancel(command.job_id)
        return CommandOutcome.UNSUPPORTED, None

    async def _refresh(self) -> Finding:
        try:
            if (link := self._host_state.link) and await self._attendance.publish(link):
                return CommandOutcome.INVENTORY_REFRESHED, None
        except (RefusedError, UnreachableError, MalformedError) as error:
            return CommandOutcome.FAILED, str(error)
        return CommandOutcome.FAILED, self._attendance.problem or "the connection was lost"

    async def _cancel(self, job_id: str) -> Finding:
        if not (entry := await self._journal.get(job_id)):
            return CommandOutcome.OWNERSHIP_MISMATCH, "the job is not in this site's journal"
        if not (entry.printer_id and entry.outcome and entry.outcome.spooler_job_id):
            return CommandOutcome.UNSUPPORTED, "no spooler gave the job an id"
        try:
            destination = self._site.destination(entry.printer_id)
        except JobRefusedError as error:
            return CommandOutcome.FAILED, str(error)
        remote_id = self._journal.remote_id(job_id)
        return CommandOutcome(
            await destination.cancel(remote_id, entry.outcome.spooler_job_id)
        ), None

    async def _conclude(self, command_id: str, note: dict[str, Any], finding: Finding) -> None:
        receipt = DeviceCommandReceipt(
            receipt_id=new_id(),
            outcome=finding[0],
            completed_at=stamp(self._host_state.now()),
            message=shortened(finding[1]),
        )
        await self._journal.remember(
            COMMAND_NOTES + command_id,
            note | {"receipt": receipt.wire()},
            command_receipt(command_id, receipt),
        )
        self._reports.nudge()
