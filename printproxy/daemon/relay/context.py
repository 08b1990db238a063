"""What the parts of one route's relay share."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

import structlog

from printproxy.archive.ledger.job import DUPLEX
from printproxy.archive.spool.archivist import Archivist
from printproxy.daemon.failover.candidates import Candidates
from printproxy.daemon.failover.destination import Destination
from printproxy.daemon.relay import saved_state
from printproxy.daemon.relay.capture import Capture, Origin
from printproxy.daemon.relay.dialer import Dialer
from printproxy.daemon.relay.flusher import Flusher
from printproxy.daemon.relay.line import WaitingLine
from printproxy.daemon.relay.records import Recorder
from printproxy.daemon.relay.ticket import FRAGMENT
from printproxy.printers.dialects.stream import Stream
from printproxy.settings import ProxyConfig, Settings

if TYPE_CHECKING:
    from printproxy.daemon.relay.turn import Turn

FLUSHER_THREADS, PROBE_SECONDS = 8, 1.5
log = structlog.get_logger()


class RouteContext:
    def __init__(
        self,
        settings: Settings,
        route: ProxyConfig,
        archivist: Archivist,
        running: dict[str, "RouteContext"],
        on_change: Callable[[], object],
    ) -> None:
        """`running` has every route's, by id. `on_change`: its tickets may have another fate."""
        self.running, self._on_change = running, on_change
        self.settings, self.route, self.archivist = settings, route, archivist
        self.is_duplex = settings.delivery_mode == DUPLEX
        self.printer = saved_state.load(archivist.store.layout.spool, route)
        self.saver = saved_state.Saver(
            archivist.store.layout.spool, self.printer, str(route.printer)
        )
        self.flusher = Flusher(f"{route.id}-flusher", FLUSHER_THREADS)
        self.flush_seconds = 0.0  # of the latest write to the spool
        self.records = Recorder(f"{route.id}-records", archivist, self.flusher)
        self.dialer = Dialer(route, settings.connect_timeout, self.printer, self._reconsider)
        self.line = WaitingLine()
        self.destination = Destination(self, on_change)
        self.guests: set[RouteContext] = set()  # the routes whose tickets its device takes
        self.candidates = Candidates(self)
        self.turns: dict[str, Turn] = {}  # of its tills, by session, at whichever device
        self.turns_away: set[Turn] = set()  # at other devices, even if their tills have moved on
        self.settling: Counter[str] = Counter()  # records on their way, for each queued job
        self.counters: Counter[str] = Counter()
        self.stopping = False
        self.requested_probes: list[asyncio.Future[float | None]] = []
        self.wants_printers_name = False
        self._doubts_for_guests: list[tuple[str, str, str]] = []
        self._doubted_fragment = ""
        self._constants = {
            "delivery_mode": settings.delivery_mode,
            "listener": str(route.listen),
            "printer_endpoint": str(route.printer),
        }

    def open_job(self, origin: Origin, part: int) -> Capture:
        who = {"client": origin.client, "session_id": origin.session_id, "part": part}
        known = {**self._constants, **who, "remote_id": origin.remote_id, **origin.facts}
        return Capture(self.archivist, known)

    def new_stream(self) -> Stream:
        return self.printer.new_stream()

    def check_printer(self) -> asyncio.Future[float | None]:
        """Has it probed as soon as it is free. The result is the seconds to its answer."""
        self.requested_probes.append(result := asyncio.get_running_loop().create_future())
        self.line.changed.wake()
        return result

    async def learn_head_width(self) -> None:
        """Before a ticket is drawn for it. A printer that only gets its tills' is never asked."""
        if self.settings.probe_interval and self.printer.may_tell_its_name:
            self.wants_printers_name = True
            probed = self.requested_probes[-1] if self.requested_probes else self.check_printer()
            await asyncio.wait([probed], timeout=PROBE_SECONDS)

    def name_at(self, device: "RouteContext", job_id: str) -> str:
        """What that device's state calls one of this route's jobs."""
        return job_id if device is self else f"{self.route.id}/{job_id}"

    def doubt(self, name: str, why: str) -> None:
        """Raise an alert for the job, whether or not it has gone yet. It may be a guest's."""
        route_id, _, job_id = name.rpartition("/")
        if route_id:
            self._doubts_for_guests.append((route_id, job_id, why))
            self.pass_on_doubts()
        elif ticket := self.line.find(job_id):
            ticket.doubt = why
        else:
            self.records.doubt(job_id, why)

    def has_fragment_of(self, session_id: str) -> bool:
        """The last thing that its device got is the start of one of that connection's tickets."""
        return bool(self.printer.unfinished and self.printer.unfinished.session_id == session_id)

    def forget_fragment_of(self, session_id: str) -> None:
        if self.has_fragment_of(session_id):
            self.printer.unfinished = None

    def doubt_unfinished(self) -> None:
        unfinished, self.printer.unfinished = self.printer.unfinished, None
        if unfinished:
            self.doubt_fragment(unfinished.job_id)

    def doubt_fragment(self, job_id: str) -> None:
        """Once only: an alert that came back after a reprint would ask for another."""
        if job_id != self._doubted_fragment:
            self._doubted_fragment = job_id
            self.doubt(job_id, FRAGMENT)

    def pass_on_doubts(self) -> None:
        """A guest's route may be between a failure and its restart."""
        doubts, self._doubts_for_guests = self._doubts_for_guests, []
        for route_id, job_id, why in doubts:
            if guest := self.running.get(route_id):
                guest.doubt(job_id, why)
            else:
                self._doubts_for_guests.append((route_id, job_id, why))

    def count(self, event: str, origin: Origin) -> None:
        self.counters[event] += 1
        log.warning(event, route=self.route.id, client=origin.client)

    def close(self) -> None:
        self.records.close()
        self.flusher.close()
        self.dialer.close()

    def _reconsider(self) -> None:
        """At once, so that no till is refused between the printer's failure and the switch."""
        for route in (self, *self.guests):
            route.destination.update(time.monotonic())
        self._on_change()
