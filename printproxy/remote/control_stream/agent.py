"""The site's end of the stream: it dials, reports its printers, answers pings and redials."""

import asyncio
import contextlib
import socket
import time
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import grpc
import structlog

from printproxy.remote.addresses import is_loopback
from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream import wire
from printproxy.remote.control_stream.dispatcher import Dispatcher, Limits
from printproxy.remote.destinations.exposed import ExposedPrinters
from printproxy.remote.jobs.journal import Journal
from printproxy.system.backoff import Backoff
from printproxy.system.database import DatabaseError

log = structlog.get_logger()

Call = grpc.aio.StreamStreamCall[Any, pb.ServerMessage]

REDIAL = Backoff(1, 10)
_STEADY_SECONDS = 10  # a stream that lasts this long resets the backoff
_QUIET_SECONDS = 45
_EXPIRY_INTERVAL = 3600
_BROKEN = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.INTERNAL)  # as a read and a write see it


@dataclass(frozen=True)
class ControllerAccess:
    address: str
    client_id: str
    credentials: grpc.ChannelCredentials | None  # None is plaintext
    token: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Timing:
    refresh: float = 10
    redial: Backoff = REDIAL
    shutdown_grace: float = 20
    journal_age: float = 30 * 86400


class Agent:
    def __init__(
        self,
        link: ControllerAccess,
        site: ExposedPrinters,
        journal: Journal,
        limits: Limits,
        timing: Timing,
    ) -> None:
        self._link = link
        self._journal = journal
        self._timing = timing
        self._dispatcher = Dispatcher(site, journal, limits)
        self._options = [
            # A message past this limit ends the stream, so leave room to refuse one politely.
            ("grpc.max_receive_message_length", min(2 * limits.document_bytes + 65536, 2**31 - 1)),
            # Servers punish more frequent pings by default. Keepalive also bounds how long
            # written bytes may stay unacknowledged, which is what finds a dead link first.
            ("grpc.keepalive_time_ms", 310_000),
            ("grpc.keepalive_timeout_ms", 20_000),
            ("grpc.use_local_subchannel_pool", 1),  # or gRPC's own backoff adds to ours
            ("grpc.enable_http_proxy", int(not is_loopback(link.address))),
        ]
        self._rescanned = asyncio.Event()
        self._connected = False

    async def run(self, stop: asyncio.Event) -> None:
        await self._dispatcher.recover()
        await self._rescan()
        async with asyncio.TaskGroup() as group:
            parts = (self._dispatcher.run(), self._watch(), self._expire(), self._stay_connected())
            tasks = [group.create_task(part) for part in parts]
            await stop.wait()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._timing.shutdown_grace):
                    await self._dispatcher.wind_down()
                    while self._connected and not self._dispatcher.results.all_written:
                        await asyncio.sleep(0.05)
            for task in tasks:
                task.cancel()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(self._timing.refresh)
            await self._rescan()

    async def _rescan(self) -> None:
        await self._dispatcher.inventory.refresh(time.monotonic())
        self._dispatcher.scheduler.recount(self._dispatcher.inventory.printers)
        self._rescanned.set()

    async def _expire(self) -> None:
        while True:
            try:
                await self._journal.expire(self._timing.journal_age)
            except DatabaseError as error:
                log.error("expiry_failed", error=str(error))
            await asyncio.sleep(_EXPIRY_INTERVAL)

    async def _stay_connected(self) -> None:
        failures = 0
        while True:
            started = time.monotonic()
            code, details = await self._one_stream()
            self._dispatcher.results.stream_ended(code in _BROKEN)
            if self._connected and time.monotonic() - started >= _STEADY_SECONDS:
                failures = 0
            self._connected = False
            failures += 1
            delay = self._timing.redial.after(failures)
            log.warning("stream_down", code=code.name, detail=details, retry_in=delay)
            await asyncio.sleep(delay)

    async def _one_stream(self) -> tuple[grpc.StatusCode, str]:
        """Talk until the stream ends, and return how it did."""
        link = self._link
        if link.credentials:
            channel = grpc.aio.secure_channel(link.address, link.credentials, self._options)
        else:
            channel = grpc.aio.insecure_channel(link.address, self._options)
        async with channel:
            call: Call = channel.stream_stream(
                f"/{wire.SERVICE}/{wire.METHOD}",
                pb.ClientMessage.SerializeToString,
                pb.ServerMessage.FromString,
            )(metadata=(("authorization", f"Bearer {link.token}"),) if link.token else None)
            try:
                await self._talk(_Writer(call), call)
            except* (grpc.RpcError, asyncio.InvalidStateError, EOFError):
                pass  # the call's status says why
            return await call.code(), await call.details()

    async def _talk(self, writer: "_Writer", call: Call) -> None:
        printers = self._printers()
        hello = pb.Hello(
            client_id=self._link.client_id,
            version=f"printproxy {version('printproxy')}",
            hostname=socket.gethostname(),
            printers=printers,
        )
        await writer.write(pb.ClientMessage(hello=hello))
        self._connected = True
        log.info("stream_open", controller=self._link.address, printers=len(printers))
        async with asyncio.TaskGroup() as group:
            group.create_task(self._dispatcher.results.deliver(writer.write))
            group.create_task(self._report_changes(writer, printers))
            while await self._read_one(writer, call):
                pass
            raise EOFError

    async def _read_one(self, writer: "_Writer", call: Call) -> bool:
        message = await call.read()
        if not isinstance(message, pb.ServerMessage):
            if message is None:  # how gRPC reports bytes that it cannot parse
                log.warning("unreadable message from the controller")
            return message is None
        self._dispatcher.results.controller_heard()
        if message.HasField("ping"):
            await writer.write(pb.ClientMessage(pong=pb.Pong(nonce=message.ping.nonce)))
        elif message.HasField("print"):
            await self._dispatcher.accept(message.print)
        return True

    async def _report_changes(self, writer: "_Writer", reported: list[pb.PrinterInfo]) -> None:
        while True:
            self._rescanned.clear()
            await self._rescanned.wait()
            printers = self._printers()
            # Only a write reveals that a router has forgotten the connection.
            if printers != reported or time.monotonic() - writer.last_write > _QUIET_SECONDS:
                await writer.write(pb.ClientMessage(printers=pb.PrinterUpdate(printers=printers)))
                reported = printers

    def _printers(self) -> list[pb.PrinterInfo]:
        return [wire.printer_info(printer) for printer in self._dispatcher.inventory.printers]


class _Writer:
    """gRPC allows one write at a time."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._turn = asyncio.Lock()
        self.last_write = time.monotonic()

    async def write(self, message: pb.ClientMessage) -> None:
        async with self._turn:
            await self._call.write(message)
            self.last_write = time.monotonic()
