"""One printer's service: its listener, its clients, its archive and its failures."""

import asyncio
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from typing import Protocol

import structlog

from printproxy import VERSION
from printproxy.archive.archivist import Archivist
from printproxy.archive.job import DUPLEX, Job
from printproxy.archive.records import Fields
from printproxy.archive.storage import Reserve
from printproxy.archive.store import Store
from printproxy.errors import PrintProxyError
from printproxy.relay.bell import Bell
from printproxy.relay.capture import Origin
from printproxy.relay.context import RouteContext
from printproxy.relay.duplex import Duplex
from printproxy.relay.listener import Listener
from printproxy.relay.peer import Peer, reset
from printproxy.settings import Endpoint, ProxyConfig, Settings
from printproxy.spooler.delivery import StoreForward

HEARTBEAT_SECONDS, CHECK_SECONDS = 3600, 1.0
log = structlog.get_logger()


class Delivery(Protocol):
    @property
    def can_accept(self) -> bool: ...
    async def serve(self, client: Peer, origin: Origin) -> None: ...
    async def run(self) -> None: ...
    async def finish(self) -> None: ...
    def on_sealed(self) -> None: ...


class PrintProxyService:
    """Binds when it is made. `run` serves until `stop`, and always ends with `close`."""

    def __init__(
        self,
        settings: Settings,
        route: ProxyConfig,
        store: Store,
        reserve: Reserve,
        on_sealed: Callable[[], object],
    ) -> None:
        self.route, self._settings, self._on_sealed = route, settings, on_sealed
        try:
            self._listener = Listener(
                route.listen,
                settings.max_concurrent_clients,
                self._admit,
                address_may_be_absent=getattr(settings, "manage_virtual_ips", False),
            )
        except OSError as error:
            raise PrintProxyError(_cannot_listen(route, error)) from None
        loop = asyncio.get_running_loop()
        self._archivist = Archivist(
            store, reserve, lambda job: loop.call_soon_threadsafe(self._sealed, job)
        )
        self._archive_thread = ThreadPoolExecutor(1, f"{route.id}-archivist")
        self._changed = Bell()
        self._context = RouteContext(settings, route, self._archivist, self._changed.ring)
        mode = Duplex if settings.delivery_mode == DUPLEX else StoreForward
        self._delivery: Delivery = mode(self._context)
        self._sessions: set[asyncio.Task[None]] = set()
        self._submissions: dict[str, tuple[Origin, asyncio.Future[Job]]] = {}
        self._has_started = False

    async def run(self) -> None:
        self._archivist.note("start", version=VERSION, delivery_mode=self._settings.delivery_mode)
        try:
            await self._step_archive()
            self._has_started = True
            async with asyncio.TaskGroup() as tasks:
                chores = [
                    tasks.create_task(work) for work in (self._archive(), self._delivery.run())
                ]
                await self._keep_door()
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._settings.shutdown_grace_seconds):
                        await self._let_clients_finish()
                for chore in chores:
                    chore.cancel()
        finally:
            await self._wind_up()

    def stop(self) -> None:
        self._context.stopping = True
        self._changed.ring()

    def close(self) -> None:
        for sock, _ in self._listener.close():
            reset(sock)
        self._context.close()
        self._archive_thread.shutdown(wait=False)
        self._archivist.close()

    def submit(self, sock: socket.socket, origin: Origin) -> asyncio.Future[Job]:
        """Serve a local program's document as one job, and return the record of it."""
        result = asyncio.get_running_loop().create_future()
        self._submissions[origin.session_id] = origin, result
        self._serve(sock, origin)
        return result

    def borrow(self) -> AbstractAsyncContextManager[None]:
        """Keep everyone off the printer, so that a local program can talk to it directly."""
        return self._context.turns.errand()

    @property
    def has_settled(self) -> bool:
        """It is listening, or has found out why it cannot."""
        hindered = self._archivist.fault or self._context.dialer.reachable is False
        return self._listener.listening or (self._has_started and bool(hindered))

    @property
    def refusal(self) -> str | None:
        """Why tills are being refused, if they are."""
        if self._context.stopping or not self._has_started:
            return "the service is starting or stopping"
        if fault := self._archivist.fault:
            return f"storage is unusable: {fault}"
        if not self._delivery.can_accept:
            return f"the printer is unreachable: {self._context.dialer.error or 'no answer yet'}"
        return None

    def report(self) -> Fields:
        context = self._context
        return {
            "listening": self._listener.listening,
            "refusal": self.refusal,
            "reachable": context.dialer.reachable,
            "reachable_since": context.dialer.since,
            "printer_error": context.dialer.error,
            "storage_fault": self._archivist.fault if self._has_started else None,
            "archive_delay": self._archivist.delay,
            "clients": len(self._sessions),
            "delivering": context.turns.delivering,
            "unsealed": self._archivist.waiting,
            "remote_ids": [origin.remote_id for origin, _ in self._submissions.values()],
            "counters": dict(context.counters),
            "exchanges": context.exchanges.report(),
        }

    def _admit(self, sock: socket.socket, address: Endpoint) -> bool:
        origin = Origin(str(address))
        if not self._settings.allows(address.ip):
            self._context.count("reset_not_allowed", origin)
            return False
        session = self._serve(sock, origin)
        session.add_done_callback(lambda _: self._listener.release())
        return True

    def _serve(self, sock: socket.socket, origin: Origin) -> asyncio.Task[None]:
        session = asyncio.create_task(self._delivery.serve(Peer(sock), origin))
        self._sessions.add(session)
        session.add_done_callback(self._session_over)
        return session

    def _session_over(self, session: asyncio.Task[None]) -> None:
        self._sessions.discard(session)
        self._changed.ring()
        # One session's bug must not cost the tickets that wait behind it.
        if not session.cancelled() and (error := session.exception()):
            log.error("session_failed", route=self.route.id, exc_info=error)

    def _sealed(self, job: Job) -> None:
        self._on_sealed()
        self._delivery.on_sealed()
        if submission := self._submissions.pop(job.session_id, None):
            with suppress(asyncio.InvalidStateError):  # the submitter has left
                submission[1].set_result(job)

    async def _keep_door(self) -> None:
        """Listen exactly while a ticket could be printed."""
        while not self._context.stopping:
            if self._listener.listening == (self.refusal is None):
                await self._changed.wait(CHECK_SECONDS)
            elif self._listener.listening:
                log.warning("refusing_tills", route=self.route.id, why=self.refusal)
                await self._listener.stop()
            else:
                try:
                    self._listener.start()
                except OSError as error:
                    raise PrintProxyError(_cannot_listen(self.route, error)) from None
                log.info("listening", route=self.route.id, address=str(self.route.listen))

    async def _let_clients_finish(self) -> None:
        if self._listener.listening:
            await self._listener.stop()
        while self._sessions or not self._listener.idle:
            await self._changed.wait(CHECK_SECONDS)
        await self._delivery.finish()

    async def _archive(self) -> None:
        last_beat, arrived = time.monotonic(), self._context.work_arrived
        while True:
            if time.monotonic() - last_beat >= HEARTBEAT_SECONDS:
                last_beat = time.monotonic()
                self._archivist.note("heartbeat", counters=dict(self._context.counters))
            arrived.clear()
            if not await self._step_archive():
                with suppress(TimeoutError):
                    async with asyncio.timeout(CHECK_SECONDS):
                        await arrived.wait()

    async def _step_archive(self, *, closing: bool = False) -> bool:
        step = partial(self._archivist.step, closing=closing)
        more = await asyncio.get_running_loop().run_in_executor(self._archive_thread, step)
        self._changed.ring()
        return more

    async def _wind_up(self) -> None:
        """Whoever is still here is reset, and what they sent is archived."""
        self._context.stopping = True
        try:
            for sock, address in self._listener.close():
                if not self._admit(sock, address):
                    reset(sock)
            await asyncio.sleep(0)  # a task that is cancelled before it starts cleans up nothing
            await _cancel(list(self._sessions))
            self._archivist.note("stop", counters=dict(self._context.counters))
            while await self._step_archive(closing=True):
                pass
        finally:
            for _, result in self._submissions.values():
                result.cancel()
            self.close()


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _cannot_listen(route: ProxyConfig, error: OSError) -> str:
    return (
        f"{route.id} cannot listen on LISTEN_IP={route.listen.ip}, LISTEN_PORT={route.listen.port}"
        f" ({error.strerror}): the address must be one of this machine's, and the port free"
    )
