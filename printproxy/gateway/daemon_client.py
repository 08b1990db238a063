"""Asks the daemon about a printer, and hands it tickets. Its socket for us can do nothing else."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from ipaddress import IPv4Address

from printproxy.daemon.control.address import gateway_socket_path
from printproxy.printers.health import Condition
from printproxy.settings import Endpoint, ProxyConfig, Settings
from printproxy.system.rpc import Channel, LoopChannel

ANSWER_SECONDS, RECENT_SECONDS = 4, 1.0


@dataclass(frozen=True)
class PrinterReport:
    """Of the device that would print now, which may be the route's backup."""

    device: Endpoint
    refusal: str | None  # why the daemon would take no ticket
    is_away: bool = False
    is_stalled: bool = False
    troubles: tuple[Condition, ...] = ()
    command_set: str | None = None  # of the route's own device, for which tickets are written
    has_narrow_head: bool = False  # of that device too
    holder: IPv4Address | None = None  # the till whose turn it is


class Outcome(StrEnum):
    TAKEN = "taken"
    NOT_SENT = "not_sent"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Delivery:
    outcome: Outcome
    reason: str | None = None


class DaemonClient:
    def __init__(self, settings: Settings) -> None:
        self._path = gateway_socket_path(settings)
        self._reports: dict[Endpoint, tuple[float, PrinterReport]] = {}

    async def printer(
        self, route: ProxyConfig, *, fresh: bool = False, for_ticket: bool = False
    ) -> PrinterReport:
        """With `fresh` the daemon first asks a free printer's status, and for a ticket its name."""
        asking = {"fresh": fresh, "for_ticket": for_ticket}
        request = {"command": "printer", "listen": str(route.listen), **asking}
        try:
            async with asyncio.timeout(ANSWER_SECONDS), self._connected() as daemon:
                await daemon.send(request)
                answer = await daemon.receive()
        except OSError:
            answer = {"error": "printproxy is not running, or does not answer"}
        if "error" in answer:
            return PrinterReport(route.printer, answer["error"])
        ip, _, port = answer["device"].partition(":")
        return PrinterReport(
            device=Endpoint(ip, int(port)),
            refusal=answer["refusal"],
            is_away=answer["reachable"] is False,
            is_stalled=answer["stalled"],
            troubles=tuple(map(Condition, answer["troubles"])),
            command_set=answer["command_set"],
            has_narrow_head=answer["has_narrow_head"],
            holder=IPv4Address(answer["holder"]) if answer["holder"] else None,
        )

    async def say_alive(self, troubles: str) -> None:
        """The monitor raises an alert for those, and when this is no longer said."""
        with suppress(OSError):
            async with asyncio.timeout(ANSWER_SECONDS), self._connected() as daemon:
                await daemon.send({"command": "alive", "troubles": troubles})
                await daemon.receive()

    async def recent(self, route: ProxyConfig) -> PrinterReport:
        """So that a walk of hundreds of queries costs the daemon one."""
        known = self._reports.get(route.listen)
        if not known or time.monotonic() - known[0] > RECENT_SECONDS:
            report = await self.printer(route)
            known = self._reports[route.listen] = time.monotonic(), report
        return known[1]

    async def print(
        self, route: ProxyConfig, ticket: bytes, client: Endpoint, remote_id: str, within: float
    ) -> Delivery:
        """It prints only if it begins `within` that many seconds, and before this is cancelled."""
        request = {"command": "print", "listen": str(route.listen), "client": str(client)}
        is_handed_over = False
        with suppress(OSError):
            async with self._connected() as daemon:
                async with asyncio.timeout(ANSWER_SECONDS):
                    sizes = {"bytes": len(ticket), "within": within}
                    await daemon.send({**request, "remote_id": remote_id, **sizes})
                    if "error" in (answer := await daemon.receive()):
                        return Delivery(Outcome.NOT_SENT, answer["error"])
                await asyncio.get_running_loop().sock_sendall(daemon.sock, ticket)
                is_handed_over = True
                daemon.sock.shutdown(socket.SHUT_WR)
                if "error" in (answer := await daemon.receive()):
                    return Delivery(Outcome.UNKNOWN, answer["error"])
                return Delivery(Outcome(answer["outcome"]), answer["reason"])
        outcome = Outcome.UNKNOWN if is_handed_over else Outcome.NOT_SENT
        return Delivery(outcome, "printproxy has stopped")

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[LoopChannel]:
        with Channel.to(self._path, timeout=0) as channel:
            yield LoopChannel(channel.sock)
