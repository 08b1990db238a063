"""The host's end of a device's WebSocket.

One task reads, decides and writes, so frames leave in order and nothing queues up: a connector
that stops reading is dropped. It is registered for changes before it takes its first snapshot,
and every frame in either direction follows a fresh check of the caller's authority.
"""

import asyncio
import time
from contextlib import suppress
from sqlite3 import Connection, Row

from starlette.types import Message
from starlette.websockets import WebSocket, WebSocketDisconnect

from printproxy.remote.qqq.host import actions, devices, jobs, printers
from printproxy.remote.qqq.host.calls import Caller, as_refusal
from printproxy.remote.qqq.host.state import Presence
from printproxy.remote.qqq.wire import realtime as frames
from printproxy.remote.qqq.wire.controls import APPROVAL_CAPABILITY, INITIAL_STATE
from printproxy.remote.qqq.wire.conventions import (
    Closed,
    Empty,
    MalformedError,
    RefusedError,
    Wire,
    new_id,
)
from printproxy.remote.qqq.wire.printers import HeartbeatRequest, PrinterInventory
from printproxy.remote.qqq.wire.realtime import CONFIGURATION_REQUIRED, ClientFrame, Frame
from printproxy.system.clock import stamp

POLICY_VIOLATION, UNSUPPORTED_DATA = 1008, 1003


class _CloseError(Exception):
    def __init__(self, code: int = POLICY_VIOLATION) -> None:
        self.code = code


async def serve_socket(socket: WebSocket) -> None:
    caller = Caller(socket)
    try:
        _check_upgrade(socket)
        device_id, settings = await caller.as_device(
            lambda db, device: (device["id"], devices.settings(db, device["tenant"]))
        )
    except Exception as error:
        await socket.send_denial_response(caller.refusal(error))
        return
    await socket.accept(frames.SUBPROTOCOL)
    with suppress(WebSocketDisconnect, TimeoutError):
        await _Conversation(socket, caller, device_id, settings).run()


def _check_upgrade(socket: WebSocket) -> None:
    headers = socket.headers
    if socket.scope["query_string"] or "Authorization" in headers or "x-api-key" in headers:
        raise RefusedError(403, "the socket takes no query string and no other credential")
    if socket.scope["subprotocols"] != [frames.SUBPROTOCOL]:
        raise RefusedError(403, f"offer the subprotocol {frames.SUBPROTOCOL} and no other")
    if "Origin" not in headers:
        raise RefusedError(403, "the Origin header is missing")


class _Conversation:
    def __init__(
        self, socket: WebSocket, caller: Caller, device_id: str, settings: frames.RealtimeSettings
    ) -> None:
        self._socket, self._caller, self._device_id = socket, caller, device_id
        self._presence = Presence()
        self._quiet_since = time.monotonic()
        # What this socket has been told.
        self._settings, self._state = settings, INITIAL_STATE
        self._approvals: frames.Printers | None = None

    async def run(self) -> None:
        host = self._caller.host
        host.evict(self._device_id)
        host.present[self._device_id] = self._presence
        try:
            await self._converse()
        except _CloseError as close:
            async with asyncio.timeout(self._settings.ack_timeout_millis / 1000):
                await self._socket.close(close.code)
        finally:
            if not self._evicted:
                host.evict(self._device_id)

    @property
    def _evicted(self) -> bool:
        return self._caller.host.present.get(self._device_id) is not self._presence

    async def _converse(self) -> None:
        changed = self._presence.changed
        frame = asyncio.create_task(self._socket.receive())
        change = asyncio.create_task(changed.wait())
        try:
            while True:
                silence = time.monotonic() - self._quiet_since
                patience = self._settings.heartbeat_timeout_seconds - silence
                done, _ = await asyncio.wait(
                    (frame, change), timeout=patience, return_when=asyncio.FIRST_COMPLETED
                )
                if not done or self._evicted:
                    raise _CloseError
                if frame in done:
                    self._quiet_since = time.monotonic()
                    await self._hear(frame.result())
                    frame = asyncio.create_task(self._socket.receive())
                if change in done:
                    changed.clear()
                    change = asyncio.create_task(changed.wait())
                    await self._push()
        finally:
            frame.cancel()
            change.cancel()

    async def _hear(self, message: Message) -> None:
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if (text := message.get("text")) is None:
            raise _CloseError(UNSUPPORTED_DATA)
        message_id = None
        with suppress(MalformedError):
            message_id = frames.FrameReference.parse(text).message_id
        try:
            replies = await self._caller.as_device(
                lambda db, device: self._answer(db, device, text)
            )
        except Exception as error:
            refused = as_refusal(error)
            await self._refuse(refused, message_id, fatal=not self._presence.hello)
        else:
            await self._send(replies)

    async def _push(self) -> None:
        try:
            news = await self._caller.as_device(self._news)
        except Exception as error:
            await self._refuse(as_refusal(error), None, fatal=True)
        else:
            await self._send(news)

    def _answer(self, db: Connection, device: Row, text: str) -> list[Frame]:
        if self._evicted:
            return []
        if len(text.encode()) > self._settings.max_frame_bytes:
            raise RefusedError(413, "the frame is larger than maxFrameBytes")
        frame = ClientFrame.parse(text)
        hello, payload = self._presence.hello, frame.payload
        if (frame.type == "HELLO") != (hello is None):
            raise RefusedError(400, "HELLO is the first frame of a socket, and comes once")
        if hello is None:
            return [self._welcome(db, device, frames.Hello.parse(payload))]
        ack = Frame.of("ACK", frames.Ack(acknowledged_message_id=frame.message_id))
        match frame.type:
            case "PING":
                Closed.parse(payload)
                return [Frame.of("PONG", frames.Pong(server_time=stamp()))]
            case "STATE_APPLIED":
                self._note_applied(db, device, hello, frames.StateApplied.parse(payload))
                return [ack, *self._news(db, device, wake=True)]
            case "INVENTORY":
                printers.publish(db, device, PrinterInventory.parse(payload))
                self._approvals = None
                # Without commands: this may be the answer to one whose receipt is on its way.
                return [ack, *(each for each in self._news(db, device) if each.type != "COMMAND")]
            case "HEARTBEAT":
                devices.heartbeat(db, device, HeartbeatRequest.parse(payload))
            case "JOB_EVENT":
                report = frames.JobEventPayload.parse(payload)
                jobs.apply_event(db, device, report.job_id, report.event)
            case "COMMAND_RECEIPT":
                result = frames.CommandReceiptPayload.parse(payload)
                actions.take_receipt(db, device, result.command_id, result.receipt)
            case _:
                raise RefusedError(400, "a connector sends no frame of that type")
        return [ack]

    def _welcome(self, db: Connection, device: Row, hello: frames.Hello) -> Frame:
        self._state = devices.desired_state(device)
        self._settings = _settings_for(db, device, hello)
        self._check_not_ahead(hello)
        devices.record_contact(
            db, device, hello.agent_version, hello.capabilities, hello.last_applied_revision
        )
        self._approvals = printers.approvals(db, device)  # sent after an inventory or a change
        self._presence.hello = hello
        welcome = frames.Welcome(
            connection_id=new_id(),
            server_time=stamp(),
            desired_state=self._state,
            settings=self._settings,
        )
        return Frame.of("WELCOME", welcome)

    def _note_applied(
        self, db: Connection, device: Row, hello: frames.Hello, applied: frames.StateApplied
    ) -> None:
        self._check_not_ahead(applied)
        devices.record_contact(
            db, device, hello.agent_version, hello.capabilities, applied.last_applied_revision
        )
        if self._is_latest(applied):
            self._presence.applied = applied

    def _check_not_ahead(self, applied: frames.StateApplied) -> None:
        if (
            applied.last_applied_revision > self._state.revision
            or applied.last_settings_revision > self._settings.revision
        ):
            code = None if self._presence.applied else CONFIGURATION_REQUIRED
            message = "the device has a revision that this host never issued: enroll it again"
            raise RefusedError(409, message, code)

    def _is_latest(self, applied: frames.StateApplied | None) -> bool:
        return applied == frames.StateApplied(
            last_applied_revision=self._state.revision,
            last_settings_revision=self._settings.revision,
        )

    def _news(self, db: Connection, device: Row, wake: bool = False) -> list[Frame]:
        """Whatever this socket has not been told. Work follows only once the state is applied."""
        if not (hello := self._presence.hello):
            return []
        news: list[tuple[str, Wire]] = []
        if (state := devices.desired_state(device)) != self._state:
            self._state = state
            news.append(("DESIRED_STATE", state))
        if (settings := _settings_for(db, device, hello)) != self._settings:
            self._settings = settings
            self._quiet_since = time.monotonic()  # a shorter timeout must not count backwards
            news.append(("SETTINGS", settings))
        if APPROVAL_CAPABILITY in hello.capabilities:
            approvals = printers.approvals(db, device)
            if approvals != self._approvals:
                self._approvals = approvals
                news.append(("PRINTERS", approvals))
        if self._is_latest(self._presence.applied):
            news += [("COMMAND", command) for command in actions.pending(db, device)]
            if state.dispatching and (wake or jobs.next_up(db, device)):
                news.append(("JOB_AVAILABLE", Empty()))
        return [Frame.of(type, payload) for type, payload in news]

    async def _refuse(self, refused: RefusedError, message_id: str | None, fatal: bool) -> None:
        code = refused.code or frames.ERROR_CODES[refused.status]
        failed = refused.status >= 500
        error = frames.ErrorPayload(code=code, message=str(refused), retryable=failed)
        await self._send([Frame.of("ERROR", error, message_id)])
        if fatal or failed or refused.denied or code == CONFIGURATION_REQUIRED:
            raise _CloseError

    async def _send(self, outgoing: list[Frame]) -> None:
        async with asyncio.timeout(self._settings.ack_timeout_millis / 1000):
            for frame in outgoing:
                await self._socket.send_text(frame.text())


def _settings_for(db: Connection, device: Row, hello: frames.Hello) -> frames.RealtimeSettings:
    settings = devices.settings(db, device["tenant"])
    if excess := settings.excess_over(hello.limits):
        raise RefusedError(409, excess, CONFIGURATION_REQUIRED)
    return settings
