"""For the commands that an admin runs against a host, from any machine."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import IO, Annotated, TypeVar
from urllib.parse import urlencode

import typer

from printproxy.remote.qqq.client import HostClient, segment
from printproxy.remote.qqq.host.accounts import read_admin_tokens
from printproxy.remote.qqq.origin import HostAddress
from printproxy.remote.qqq.terminal import authority_in
from printproxy.remote.qqq.wire.controls import Device, DeviceList
from printproxy.remote.qqq.wire.conventions import LEGACY_BASE
from printproxy.remote.qqq.wire.jobs import JobList, PrintJob, SubmitJobRequest
from printproxy.remote.qqq.wire.printers import ManagedPrinter, PrinterList
from printproxy.system.errors import UsageError

T = TypeVar("T")

HostUrl = Annotated[
    str,
    typer.Option("--host", metavar="ORIGIN", envvar="QQQ_HOST", help="The host's address."),
]
TokenFile = Annotated[
    Path,
    typer.Option(
        "--admin-token-file",
        metavar="FILE",
        envvar="QQQ_ADMIN_TOKEN_FILE",
        help="Its first token is used.",
    ),
]
DeviceName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The device's id or name, if several have that printer."),
]


def admin_path(*steps: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return "/".join([LEGACY_BASE, "admin", *map(segment, steps)]) + (f"?{given}" if given else "")


class Admin(HostClient):
    async def devices(self, wanted: str | None = None) -> list[Device]:
        found = (await self.call("GET", admin_path("devices"), DeviceList)).devices
        return [each for each in found if wanted in (None, each.device_id, each.device_name)]

    async def device(self, wanted: str) -> Device:
        return _only(await self.devices(wanted), f"device {wanted!r}")

    async def printers(self, device: Device) -> list[ManagedPrinter]:
        printers, cursor = [], None
        while True:
            path = admin_path("devices", device.device_id, "printers", before=cursor)
            page = await self.call("GET", path, PrinterList)
            printers += page.printers
            if (cursor := page.next_cursor) is None:
                return printers

    async def printer(self, wanted: str, on: str | None) -> tuple[Device, ManagedPrinter]:
        found = [
            (device, printer)
            for device in await self.devices(on)
            for printer in await self.printers(device)
            if wanted in (printer.printer_id, printer.name)
        ]
        # A site that was enrolled again leaves its printers behind under the old device.
        return _only([each for each in found if each[1].available] or found, f"printer {wanted!r}")

    async def jobs(self, count: int) -> list[PrintJob]:
        jobs: list[PrintJob] = []
        cursor = None
        while len(jobs) < count:
            path = admin_path("jobs", limit=min(count, 200), before=cursor)
            page = await self.call("GET", path, JobList)
            jobs += page.jobs
            if (cursor := page.next_cursor) is None:
                break
        return jobs[:count]

    async def submit(self, request: SubmitJobRequest, document: IO[bytes]) -> PrintJob:
        """Streams `document` in place of the request's own content."""
        fields = request.wire()
        del fields["contentBase64"]

        async def body() -> AsyncIterator[bytes]:
            yield json.dumps(fields)[:-1].encode() + b', "contentBase64": "'
            while chunk := document.read(3 << 16):
                yield base64.b64encode(chunk)
            yield b'"}'

        return await self.call("POST", admin_path("jobs"), PrintJob, body())


def as_admin(
    url: str, token_file: Path, ca_file: Path | None, action: Callable[[Admin], Awaitable[T]]
) -> T:
    origin = HostAddress.checked(url, True, authority_in(ca_file))
    token = next(iter(read_admin_tokens(token_file)))

    async def act() -> T:
        async with Admin(origin, {"Authorization": f"Bearer {token}"}) as admin:
            return await action(admin)

    return asyncio.run(act())


def _only(found: list[T], what: str) -> T:
    if len(found) != 1:
        trouble = "fits several: name the device by its id" if found else "is not known to the host"
        raise UsageError(f"{what} {trouble}. `qqq-host-printers` lists them all")
    return found[0]
