"""The HTTP routes that an enrolled device calls, on whichever base it was enrolled for."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import httpx

from printproxy.remote.qqq.client import Body, segment
from printproxy.remote.qqq.connector.enrollment import Enrollment, EnrollmentFile
from printproxy.remote.qqq.connector.session import MismatchError, SessionClient
from printproxy.remote.qqq.wire.conventions import (
    DEVICE_ID_HEADER,
    DEVICE_TOKEN_HEADER,
    LEGACY_BASE,
    NATIVE_BASE,
    RefusedError,
    Wire,
)
from printproxy.remote.qqq.wire.printers import HeartbeatResponse, PrinterInventory
from printproxy.remote.qqq.wire.realtime import CommandReceiptPayload, JobEventPayload

AGENT_VERSION = f"printproxy-{version('printproxy')}"


class DeviceClient(SessionClient):
    def __init__(self, file: EnrollmentFile, enrollment: Enrollment) -> None:
        super().__init__(enrollment.origin, enrollment.session_token)
        self.file = file
        self.enrollment = enrollment
        self._renewal: asyncio.Task[None] | None = None

    async def __aexit__(self, *details: object) -> None:
        await self.renewed_since(None)
        await super().__aexit__(*details)

    @property
    def native(self) -> bool:
        return self.enrollment.transport == "native"

    def path(self, *steps: str) -> str:
        base = NATIVE_BASE if self.native else LEGACY_BASE
        return "/".join([base, "device", *map(segment, steps)])

    def credentials(self, method: str, path: str) -> dict[str, str]:
        if not self.native:
            return {"Authorization": f"Bearer {self.enrollment.device_token}"}
        headers = super().credentials(method, path)
        if path.startswith((f"{NATIVE_BASE}/device/", f"{NATIVE_BASE}/session")):
            headers[DEVICE_ID_HEADER] = self.enrollment.device_id
            headers[DEVICE_TOKEN_HEADER] = self.enrollment.device_token
        return headers

    def keep_token(self, token: str | None) -> None:
        before = self.enrollment
        self.token, self.enrollment = token, before.model_copy(update={"session_token": token})
        self.file.save(self.enrollment, instead_of=before)

    def adopt(self, enrollment: Enrollment) -> None:
        """Use what a person's sign-in has stored."""
        self.token, self.enrollment = enrollment.session_token, enrollment

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        path: str,
        body: Body = None,
        headers: dict[str, str] | None = None,
        timeout: httpx.Timeout | None = None,
    ) -> AsyncIterator[httpx.Response]:
        used = self.token
        try:
            async with super().stream(method, path, body, headers, timeout) as response:
                yield response
        except RefusedError as error:
            if error.denied and await self.renewed_since(used):
                raise RefusedError(503, "the session was renewed during the request") from error
            raise

    async def resume(self) -> None:
        """Never given up halfway: its answer may hold the only token that still works."""
        await self.renewed_since(None)
        self._renewal = asyncio.create_task(super().resume())
        await asyncio.shield(self._renewal)

    async def renewed_since(self, token: str | None) -> bool:
        """Waits for a renewal under way, whose old token the host may already be refusing."""
        if self._renewal and self._renewal is not asyncio.current_task():
            await asyncio.wait([self._renewal])
            self._renewal.exception()  # its own caller deals with it
        return self.token not in (None, token)

    async def confirm_identity(self) -> None:
        if await self.identity() != self.enrollment.user:
            raise MismatchError("the session's user, tenant or device is not the enrolled one")

    async def send(self, kind: str, payload: Wire, message_id: str | None = None) -> None:
        """The HTTP twin of a frame."""
        match payload:
            case JobEventPayload():
                await self.tell("POST", self.path("jobs", payload.job_id, "events"), payload.event)
            case CommandReceiptPayload():
                path = self.path("control", "commands", payload.command_id, "receipt")
                await self.tell("POST", path, payload.receipt)
            case PrinterInventory():
                await self.tell("PUT", self.path("printers"), payload)
            case _:
                await self.call("POST", self.path("heartbeat"), HeartbeatResponse, payload)
