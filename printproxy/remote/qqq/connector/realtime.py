"""The native transport: a session, and a socket on which the host says when to claim."""

import asyncio

from printproxy.remote.qqq.connector.channel import Channel, open_channel
from printproxy.remote.qqq.connector.commands import Commands
from printproxy.remote.qqq.connector.device import AGENT_VERSION, DeviceClient
from printproxy.remote.qqq.connector.host_state import HostState
from printproxy.remote.qqq.connector.inventory import Attendance
from printproxy.remote.qqq.connector.pacing import first_of
from printproxy.remote.qqq.connector.session import MismatchError
from printproxy.remote.qqq.wire import realtime as frames
from printproxy.remote.qqq.wire.controls import (
    COMMAND_CAPABILITIES,
    DeviceCommand,
    DeviceDesiredState,
)
from printproxy.remote.qqq.wire.conventions import Empty, MalformedError, RefusedError
from printproxy.remote.qqq.wire.realtime import Frame, RealtimeSettings

SCAN_SECONDS = 10.0  # of the site's own printers; the host hears only of a change
LIMITS = frames.RealtimeClientLimits(
    max_copies=32767,
    max_pdf_bytes=512 << 20,
    max_zpl_bytes=100 << 20,
    max_frame_bytes=frames.LARGEST_FRAME,
    max_queued_frames=4096,
    max_queued_frame_bytes=64 << 20,
    max_concurrent_downloads=16,
    max_concurrent_prints=16,
    max_staged_bytes=4 << 30,
)


class Realtime:
    def __init__(
        self,
        client: DeviceClient,
        host_state: HostState,
        attendance: Attendance,
        commands: Commands,
    ) -> None:
        self._client, self._host_state = client, host_state
        self._attendance, self._commands = attendance, commands
        self._unreported = asyncio.Event()
        # How many times the host has sent state or settings, and how many of those are stored.
        self._told = self._stored = 0

    async def run(self) -> None:
        """Returns when the session has a new token, which needs a new socket."""
        client, host_state = self._client, self._host_state
        client.timeout = host_state.settings.request_timeout_millis / 1000
        host_state.capabilities = await client.discover()
        await client.resume()
        await client.confirm_identity()
        token = client.token
        async with open_channel(client, host_state) as channel:
            try:
                await self._greet(channel)
                await first_of(
                    self._read(channel),
                    self._synchronize(channel),
                    self._keep_alive(channel),
                    self._watch_printers(channel),
                    self._renew_session(),
                )
            except RefusedError:
                if not await client.renewed_since(token):
                    raise
            finally:
                host_state.lose_link()

    async def _greet(self, channel: Channel) -> None:
        host_state = self._host_state
        hello = frames.Hello(
            agent_version=AGENT_VERSION,
            capabilities=["realtime-v1", *COMMAND_CAPABILITIES, *host_state.capabilities],
            limits=LIMITS,
            **dict(self._applied()),
        )
        await channel.post(Frame.of("HELLO", hello))
        frame = await channel.receive(
            host_state.settings.web_socket_handshake_timeout_millis / 1000
        )
        if frame.type != "WELCOME":
            raise MalformedError("the host did not answer HELLO with WELCOME")
        settings = _usable(frame.payload.get("settings"))
        welcome = frames.Welcome.parse(frame.payload)
        host_state.set_clock(welcome.server_time)
        await self._apply(welcome.desired_state, settings)

    async def _read(self, channel: Channel) -> None:
        host_state = self._host_state
        while True:
            frame = await channel.receive(host_state.settings.heartbeat_timeout_seconds)
            match frame.type:
                case "JOB_AVAILABLE":
                    host_state.wake()
                case "DESIRED_STATE":
                    await self._apply(DeviceDesiredState.parse(frame.payload))
                case "SETTINGS":
                    await self._apply(_usable(frame.payload))
                case "COMMAND":
                    self._commands.offer(DeviceCommand.parse(frame.payload))
                case "PONG":
                    host_state.set_clock(frames.Pong.parse(frame.payload).server_time)
                case "PRINTERS":
                    printers = frames.Printers.parse(frame.payload).printers
                    host_state.approvals = {each.printer_id: each.enabled for each in printers}
                    host_state.notify()

    async def _apply(self, *news: DeviceDesiredState | RealtimeSettings) -> None:
        self._host_state.synchronized = False
        self._told += 1
        for each in news:
            await self._host_state.apply(each)
        self._client.timeout = self._host_state.settings.request_timeout_millis / 1000
        self._stored = self._told
        self._unreported.set()

    async def _synchronize(self, channel: Channel) -> None:
        while await self._unreported.wait():
            self._unreported.clear()
            told = self._stored
            await channel.send("STATE_APPLIED", self._applied())
            if told == self._told:
                self._host_state.synchronize(channel)
                self._host_state.wake()

    def _applied(self) -> frames.StateApplied:
        return frames.StateApplied(
            last_applied_revision=self._host_state.state.revision,
            last_settings_revision=self._host_state.settings.revision,
        )

    async def _keep_alive(self, channel: Channel) -> None:
        host_state = self._host_state
        await host_state.until(lambda: host_state.link)
        while True:
            if host_state.state.connected:
                await self._attendance.heartbeat(channel)
            else:
                await channel.post(Frame.of("PING", Empty()))
            await self._wait_for_next_beat()

    async def _wait_for_next_beat(self) -> None:
        host_state, interval = (
            self._host_state,
            self._host_state.settings.heartbeat_interval_seconds,
        )
        await host_state.until(
            lambda: host_state.settings.heartbeat_interval_seconds != interval, interval
        )

    async def _watch_printers(self, channel: Channel) -> None:
        host_state = self._host_state
        while True:
            self._attendance.published = None
            await host_state.until(lambda: host_state.attending)
            while host_state.state.connected:
                await self._attendance.publish(channel, only_if_changed=True)
                await host_state.until(lambda: not host_state.state.connected, SCAN_SECONDS)

    async def _renew_session(self) -> None:
        client, token = self._client, self._client.token
        while client.token == token:
            if await self._host_state.until(lambda: not client.token, client.renewal_seconds):
                raise RefusedError(401, "the host has ended the session")
            await client.resume()


def _usable(settings: object) -> RealtimeSettings:
    try:
        parsed = RealtimeSettings.parse(settings if isinstance(settings, dict) else {})
    except MalformedError as error:
        raise MismatchError(f"the host's settings are not valid: {error}") from None
    if excess := parsed.excess_over(LIMITS):
        raise MismatchError(f"the host's settings ask too much: {excess}")
    return parsed
