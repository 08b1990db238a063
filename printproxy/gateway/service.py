"""The gateway's process. Each port stands alone: one that cannot be had is tried again later."""

import asyncio
import signal
import socket
import ssl
import time
from contextlib import suppress
from functools import partial

import structlog

from printproxy.daemon.control.address import gateway_socket_path
from printproxy.gateway import listening
from printproxy.gateway.daemon_client import DaemonClient
from printproxy.gateway.epos.http import serve_http
from printproxy.gateway.epos.service import EposService
from printproxy.gateway.ports import EPOS, SEARCHES, Port, Service, served_ports
from printproxy.gateway.relays import Relay
from printproxy.settings import Endpoint, Settings
from printproxy.system.certificate import self_signed_file
from printproxy.system.systemd_notify import notify, watchdog_interval

RETRY_SECONDS, STOP_SECONDS, STOP_TICK, RENEWAL_SECONDS = 15, 5, 0.05, 86400
ALIVE_SECONDS = 10
log = structlog.get_logger()


class Gateway:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._daemon = settings, DaemonClient(settings)
        self._ports = served_ports(settings)
        self._sockets: dict[Port, socket.socket] = {}
        self._troubles: dict[Port, str] = {}
        self._epos: EposService | None = None
        self._tls: dict[str, tuple[float, ssl.SSLContext]] = {}  # by address, with when it was made

    def bind(self) -> None:
        """Run by hand, this comes before root's right to the low ports is given up."""
        for port in self._ports:
            self._try_to_bind(port)

    async def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        if any(port.service in EPOS for port in self._ports):
            self._epos = EposService(self._settings, self._daemon)
        try:
            async with asyncio.TaskGroup() as tasks:
                chores = [tasks.create_task(self._keep(port)) for port in self._ports]
                if self._epos:
                    chores.append(tasks.create_task(self._epos.warm_up()))
                    chores.append(tasks.create_task(self._report_to_daemon()))
                log.info("gateway_started", ports=list(map(str, self._sockets)))
                await self._report_until(stop)
                await self._let_answers_out()
                for chore in chores:
                    chore.cancel()
        finally:
            if self._epos:
                self._epos.close()

    async def _report_until(self, stop: asyncio.Event) -> None:
        while not stop.is_set():
            status = "; ".join(self._troubles.values()) or f"Serving {len(self._sockets)} ports"
            notify(f"READY=1\nWATCHDOG=1\nSTATUS={status}")
            with suppress(TimeoutError):
                async with asyncio.timeout(watchdog_interval()):
                    await stop.wait()

    async def _report_to_daemon(self) -> None:
        while True:
            troubles = (why for port, why in self._troubles.items() if port.service in EPOS)
            await self._daemon.say_alive("; ".join(troubles))
            await asyncio.sleep(ALIVE_SECONDS)

    async def _let_answers_out(self) -> None:
        """A till that gets no answer for a ticket that printed sends it again."""
        deadline = time.monotonic() + STOP_SECONDS
        while self._epos and self._epos.open_requests and time.monotonic() < deadline:
            await asyncio.sleep(STOP_TICK)
        await asyncio.sleep(STOP_TICK)

    async def _keep(self, port: Port) -> None:
        while port not in self._sockets:
            await asyncio.sleep(RETRY_SECONDS)
            self._try_to_bind(port)
        sock, allows, relay = self._sockets[port], self._settings.allows, Relay(port, self._daemon)
        with sock:
            if port.service is Service.SNMP:
                await listening.serve_datagrams(sock, allows, relay.snmp)
            elif port.service in SEARCHES:
                await listening.serve_datagrams(sock, allows, relay.search)
            elif port.service is Service.STAR_STATUS:
                await listening.serve_connections(sock, allows, relay.star_status)
            else:
                await listening.serve_connections(sock, allows, partial(self._serve_epos, port))

    def _try_to_bind(self, port: Port) -> None:
        try:
            self._sockets[port] = listening.bind(port)
        except OSError as error:
            if port not in self._troubles:
                log.error("port_not_served", port=str(port), error=error.strerror)
            self._troubles[port] = f"{port}: {error.strerror}"
        else:
            if self._troubles.pop(port, None):
                log.info("port_served", port=str(port))

    async def _serve_epos(self, port: Port, sock: socket.socket, till: Endpoint) -> None:
        assert self._epos
        tls = self._tls_for(sock.getsockname()[0]) if port.service is Service.EPOS_TLS else None
        await serve_http(self._epos, port.routes, tls, sock, till)

    def _tls_for(self, ip: str) -> ssl.SSLContext:
        """A certificate for each address, so that a new printer leaves the accepted ones alone."""
        made_at, context = self._tls.get(ip, (0.0, None))
        if not context or time.monotonic() - made_at > RENEWAL_SECONDS:
            path = gateway_socket_path(self._settings).with_name(f"certificate-{ip}.pem")
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            try:
                context.load_cert_chain(self_signed_file(path, [ip], f"printproxy {ip}"))
            except OSError as error:
                log.error("no_certificate", path=str(path), error=str(error))
                raise
            self._tls[ip] = time.monotonic(), context
        return context
