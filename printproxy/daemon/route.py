"""One printer's service: its listener, its relay, its archive and its failures."""

import asyncio
import socket
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import asdict
from functools import lru_cache, partial
from typing import TypeVar

import structlog

from printproxy import VERSION
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.job import Job
from printproxy.archive.ledger.listing import find_job
from printproxy.archive.ledger.records import Fields
from printproxy.archive.ledger.store import Store
from printproxy.archive.printers import known_printer
from printproxy.archive.spool.archivist import Archivist
from printproxy.archive.storage import Reserve
from printproxy.daemon.relay import rules
from printproxy.daemon.relay.capture import Origin
from printproxy.daemon.relay.context import RouteContext
from printproxy.daemon.relay.dispatcher import Dispatcher
from printproxy.daemon.relay.listener import Listener
from printproxy.daemon.relay.peer import reset
from printproxy.daemon.relay.queue_follower import QueueFollower
from printproxy.daemon.relay.relay import Relay
from printproxy.daemon.relay.rules import Door
from printproxy.daemon.relay.wakeup import Wakeup
from printproxy.daemon.submissions import Submissions
from printproxy.printers.device import DeviceState
from printproxy.printers.identity import Identity
from printproxy.settings import Endpoint, ProxyConfig, Settings
from printproxy.system.errors import PrintProxyError

HEARTBEAT_SECONDS, CHECK_SECONDS, STOP_TICK = 600, 0.5, 0.02
# Once the door is shut: for how long new turns start, one may go on, and jobs are sealed.
LAST_TURNS_SECONDS, LAST_TICKET_SECONDS, LAST_SEALING_SECONDS = 2.0, 6.0, 1.0
TURNED_AWAY_SECONDS = 3600
T = TypeVar("T")
log = structlog.get_logger()


class PrintProxyService:
    """Binds when it is made. `run` serves until `stop`, and always ends with `close`."""

    def __init__(
        self,
        settings: Settings,
        route: ProxyConfig,
        store: Store,
        reserve: Reserve,
        on_sealed: Callable[[], object],
        contexts: dict[str, RouteContext] | None = None,
    ) -> None:
        """`contexts` is shared by all routes. Each is in it, by its id, while it runs."""
        self.route, self._settings, self._on_sealed = route, settings, on_sealed
        try:
            self._listener = Listener(
                route.listen,
                settings.max_concurrent_clients,
                self._admit,
                address_may_be_absent=settings.manage_virtual_ips,
            )
        except OSError as error:
            raise PrintProxyError(_cannot_listen(route, error)) from None
        loop = asyncio.get_running_loop()
        self._archivist = Archivist(
            store, reserve, lambda job: loop.call_soon_threadsafe(self._sealed, job)
        )
        self._archive_thread = ThreadPoolExecutor(1, f"{route.id}-archivist")
        self._changed = Wakeup()
        contexts = {} if contexts is None else contexts
        self._context = RouteContext(settings, route, self._archivist, contexts, self._changed.wake)
        contexts[route.id] = self._context
        self._relay, self._queue = Relay(self._context), QueueFollower(self._context)
        self._submissions = Submissions(self._context)
        self._has_started = False
        self._turned_away, self._turned_away_at = "", -float("inf")
        # Parsing a till's address anew would be a twentieth of each ticket's delay.
        self._allows = lru_cache(maxsize=256)(settings.allows)

    async def run(self) -> None:
        try:
            await self._note_start()
            had_tickets = await self._in_archive_thread(self._archivist.start)
            self._queue.follow(await self._in_archive_thread(self._archivist.queue))
            self._has_started = True
            if not had_tickets:
                self._relay.open_line()
            async with asyncio.TaskGroup() as tasks:
                chores = [tasks.create_task(work) for work in (self._archive(), self._relay.run())]
                await self._keep_door()
                await self._print_what_has_come()
                for chore in chores:
                    chore.cancel()
        finally:
            await self._wind_up()

    async def finish_open_tickets(self) -> None:
        """Before a stop, with the door still open."""
        while self._has_started and self._relay.has_work and not self._context.stopping:
            await asyncio.sleep(STOP_TICK)

    def stop(self) -> None:
        self._context.stopping = True
        self._changed.wake()

    def close(self) -> None:
        self._context.running.pop(self.route.id, None)
        for sock, _ in self._listener.close():
            reset(sock)
        self._context.close()
        self._archive_thread.shutdown(wait=False)
        self._archivist.close()

    def submit(self, sock: socket.socket, origin: Origin) -> asyncio.Future[Job]:
        """Serve a local program's document as one job, and return the record of it."""
        result = self._submissions.expect(origin)
        self._relay.serve(sock, origin, on_end=lambda: None)
        return result

    async def redirect(self, to: ProxyConfig | None, actor: Actor) -> None:
        await self._context.destination.redirect(to, actor)
        if to:
            self._relay.give_up_silent_links()

    @property
    def context(self) -> RouteContext:
        return self._context

    @property
    def dispatcher(self) -> Dispatcher:
        return self._relay.dispatcher

    def borrow(self) -> AbstractAsyncContextManager[None]:
        return self._relay.dispatcher.lend()

    def check_printer(self) -> asyncio.Future[float | None]:
        return self._context.check_printer()

    @property
    def has_settled(self) -> bool:
        """It is listening, or has found out why it cannot."""
        hindered = self._archivist.fault or self._context.destination.printer.reachable is False
        return self._listener.door is Door.OPEN or (self._has_started and bool(hindered))

    @property
    def refusal(self) -> str | None:
        """Why a job would not be taken now, if it would not."""
        return self._refusal(self._context.destination.printer, self._door)

    @property
    def refusal_at_home(self) -> str | None:
        """Why a job for its own device would not be, wherever its other tickets go."""
        return self._refusal(self._context.printer, Door.OPEN)

    def _refusal(self, printer: DeviceState, door: Door) -> str | None:
        if self._context.stopping or not self._has_started:
            return "the service is starting or stopping"
        if fault := self._archivist.fault:
            return f"storage is unusable: {fault}"
        if self._context.is_duplex and (printer.reachable is False or door is not Door.OPEN):
            return f"the printer is unreachable: {printer.error or 'no answer yet'}"
        return None

    def report(self) -> Fields:
        is_recent = time.monotonic() - self._turned_away_at < TURNED_AWAY_SECONDS
        return {
            "listening": self._listener.door is Door.OPEN,
            "refusal": self.refusal,
            "storage_fault": self._archivist.fault if self._has_started else None,
            "archive_delay": self._archivist.delay,
            "unsealed": self._context.records.waiting,
            "remote_ids": self._submissions.remote_ids,
            "turned_away": self._turned_away if is_recent else None,
            "counters": dict(self._context.counters),
            **self._relay.report(),
        }

    @property
    def _door(self) -> Door:
        if self._context.stopping or self._archivist.fault:
            return Door.REFUSING
        if not self._context.is_duplex:
            return Door.OPEN
        destination = self._context.destination
        if destination.has_ready_backup and not destination.by_hand:
            return Door.OPEN
        is_open = self._listener.door is Door.OPEN
        return rules.door_for(
            self._settings, destination.printer, time.monotonic(), is_open=is_open
        )

    async def _note_start(self) -> None:
        layout, now = self._archivist.store.layout, Identity.of(self.route)
        before = await self._in_archive_thread(partial(known_printer, layout))
        was = before.identity
        if before.stated_at and (was != now if was.route_id else was.device != now.device):
            self._archivist.note("printer", identity=asdict(now), was=asdict(was))
        mode = self._settings.delivery_mode
        self._archivist.note("start", version=VERSION, delivery_mode=mode, identity=asdict(now))

    def _admit(self, sock: socket.socket, address: Endpoint) -> bool:
        origin = Origin(str(address))
        if not self._allows(address.ip):
            self._context.count("reset_not_allowed", origin)
            # A till that never reads does not notice the reset, so a person must hear of it.
            self._turned_away, self._turned_away_at = address.ip, time.monotonic()
            return False
        self._relay.serve(sock, origin, on_end=self._listener.release)
        return True

    def _sealed(self, job: Job) -> None:
        self._on_sealed()
        self._context.records.was_sealed(job)
        self._queue.was_sealed(job)
        self._submissions.was_sealed(job)

    async def _keep_door(self) -> None:
        """Listen exactly while a ticket could be printed."""
        while not self._context.stopping:
            if (door := self._door) is self._listener.door:
                is_full = self._listener.has_no_room_for_someone
                if is_full:
                    self._relay.make_room()
                await self._changed.wait(STOP_TICK if is_full else CHECK_SECONDS)
                continue
            if door is not Door.OPEN:
                log.warning("refusing_tills", route=self.route.id, why=self.refusal)
            try:
                await self._listener.set_door(door)
            except OSError as error:
                raise PrintProxyError(_cannot_listen(self.route, error)) from None
            if door is Door.OPEN:
                log.info("listening", route=self.route.id, address=str(self.route.listen))

    async def _print_what_has_come(self) -> None:
        """Briefly, since every printer's tills are refused until the next start."""
        await self._listener.set_door(Door.REFUSING)
        began, relay = time.monotonic(), self._relay
        grace = self._settings.shutdown_grace_seconds
        while time.monotonic() - began < min(LAST_TURNS_SECONDS, grace):
            if self._listener.idle and not relay.has_work:
                break
            await asyncio.sleep(STOP_TICK)
        relay.dispatcher.starts_turns = False
        self._context.destination.leave()
        while relay.is_moving and time.monotonic() - began < min(LAST_TICKET_SECONDS, grace):
            await asyncio.sleep(STOP_TICK)

    async def _archive(self) -> None:
        last_beat, arrived = time.monotonic(), self._context.records.arrived
        while True:
            if time.monotonic() - last_beat >= HEARTBEAT_SECONDS:
                last_beat = time.monotonic()
                counters, identity = dict(self._context.counters), asdict(Identity.of(self.route))
                self._archivist.note("heartbeat", counters=counters, identity=identity)
            arrived.clear()
            has_more, queue = await self._in_archive_thread(self._archive_step)
            self._queue.follow(queue)
            for job_id in self._submissions.that_have_left(queue):
                self._submissions.settle(
                    job_id, await self._in_archive_thread(partial(self._find, job_id))
                )
            if not has_more or self._archivist.delay:
                self._relay.open_line()
            self._changed.wake()
            if not has_more:
                with suppress(TimeoutError):
                    async with asyncio.timeout(CHECK_SECONDS):
                        await arrived.wait()

    def _archive_step(self) -> tuple[bool, list[Job]]:
        return self._archivist.step(), self._archivist.queue()

    def _find(self, job_id: str) -> Job | None:
        store = self._archivist.store
        with suppress(OSError, PrintProxyError):
            return find_job([store.layout], job_id, store.keyring).job
        return None

    def _in_archive_thread(self, call: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._archive_thread, call)

    async def _wind_up(self) -> None:
        """Whoever is still here is reset, and what they sent is archived."""
        self._context.stopping = True
        try:
            for sock, address in self._listener.close():
                if not self._admit(sock, address):
                    reset(sock)
            await self._relay.wind_up()
            counters = dict(self._context.counters)
            stop = partial(self._archivist.stop, LAST_SEALING_SECONDS, counters=counters)
            await self._in_archive_thread(stop)
        finally:
            self._submissions.close()
            self.close()


def _cannot_listen(route: ProxyConfig, error: OSError) -> str:
    return (
        f"{route.id} cannot listen on LISTEN_IP={route.listen.ip}, LISTEN_PORT={route.listen.port}"
        f" ({error.strerror}): the address must be one of this machine's, and the port free"
    )
