"""The legacy transport: control poll, heartbeat, inventory and claim, again and again."""

import asyncio

from printproxy.remote.jobs.journal import Journal
from printproxy.remote.qqq.connector.commands import Commands
from printproxy.remote.qqq.connector.device import AGENT_VERSION, DeviceClient
from printproxy.remote.qqq.connector.host_state import HostState
from printproxy.remote.qqq.connector.inventory import Attendance
from printproxy.remote.qqq.connector.pacing import first_of
from printproxy.remote.qqq.wire.controls import (
    COMMAND_CAPABILITIES,
    DeviceControlPollRequest,
    DeviceControlPollResponse,
)
from printproxy.remote.qqq.wire.conventions import LEGACY_BASE, RefusedError
from printproxy.remote.qqq.wire.identity import CONTROLS_CAPABILITY, ProtocolVersionResponse


class Polling:
    def __init__(
        self,
        journal: Journal,
        client: DeviceClient,
        host_state: HostState,
        attendance: Attendance,
        commands: Commands,
    ) -> None:
        self._journal, self._client, self._host_state = journal, client, host_state
        self._attendance, self._commands = attendance, commands
        self._interval = client.enrollment.poll_interval_seconds
        self._polled = asyncio.Event()

    async def run(self) -> None:
        self._host_state.capabilities = []
        # Two tasks, so that a slow scan of the printers never holds up a pause.
        await first_of(self._keep_polling(), self._attend())

    async def _keep_polling(self) -> None:
        has_controls = await self._first_poll()
        while True:
            self._host_state.synchronize(self._client)
            self._polled.set()
            await self._rest()
            if has_controls:
                await self._poll()

    async def _rest(self) -> None:
        await asyncio.sleep(self._interval)

    async def _attend(self) -> None:
        while await self._polled.wait():
            self._polled.clear()
            if self._host_state.attending:
                await self._attendance.heartbeat(self._client)
                await self._attendance.publish(self._client)
                self._host_state.wake()

    async def _first_poll(self) -> bool:
        """False only for a host that shows in every way that it has no controls."""
        worked_before = await self._journal.recall("controls")
        expected = worked_before or await self._advertises_controls()
        try:
            await self._poll()
        except RefusedError as error:
            if expected or error.status != 404:
                raise
            return False
        if not worked_before:
            await self._journal.remember("controls", True)
        return True

    async def _advertises_controls(self) -> bool:
        try:
            found = await self._client.call(
                "GET", f"{LEGACY_BASE}/version", ProtocolVersionResponse
            )
        except RefusedError as error:
            if error.status != 404:
                raise
            return False
        return CONTROLS_CAPABILITY in found.capabilities

    async def _poll(self) -> None:
        request = DeviceControlPollRequest(
            control_version=1,
            agent_version=AGENT_VERSION,
            capabilities=list(COMMAND_CAPABILITIES),
            last_applied_revision=self._host_state.state.revision,
        )
        path = self._client.path("control", "poll")
        answer = await self._client.call("POST", path, DeviceControlPollResponse, request)
        self._interval = answer.poll_interval_seconds
        self._host_state.set_clock(answer.server_time)
        await self._host_state.apply(answer.desired_state)
        for command in answer.commands:
            self._commands.offer(command)
