"""What all the sessions of one route share."""

import asyncio
from collections import Counter
from collections.abc import Callable

import structlog

from printproxy.archive.archivist import Archivist
from printproxy.archive.sealing import Finished
from printproxy.relay.capture import Capture, Origin
from printproxy.relay.dialer import Dialer
from printproxy.relay.flusher import Flusher
from printproxy.relay.replies import Exchanges
from printproxy.relay.turns import Turns
from printproxy.settings import ProxyConfig, Settings

log = structlog.get_logger()


class RouteContext:
    def __init__(
        self,
        settings: Settings,
        route: ProxyConfig,
        archivist: Archivist,
        on_change: Callable[[], object],
    ) -> None:
        self.settings, self.route, self.archivist = settings, route, archivist
        self.flusher = Flusher(f"{route.id}-flusher")
        self.dialer = Dialer(route, settings.connect_timeout, on_change)
        self.turns = Turns(settings.busy_wait)
        self.exchanges = Exchanges()
        self.counters: Counter[str] = Counter()
        self.work_arrived = asyncio.Event()
        self.stopping = False
        self._constants = {
            "delivery_mode": settings.delivery_mode,
            "listener": str(route.listen),
            "printer_endpoint": str(route.printer),
        }

    @property
    def printer_wanted(self) -> bool:
        return self.turns.wanted or self.stopping

    def open_job(self, origin: Origin, part: int) -> Capture:
        who = {"client": origin.client, "session_id": origin.session_id, "part": part}
        return Capture(self.archivist, {**self._constants, **who, "remote_id": origin.remote_id})

    def seal(self, finished: Finished) -> None:
        self.counters["jobs"] += 1
        self.counters["bytes"] += finished.size
        self.archivist.submit(finished)
        self.work_arrived.set()

    def count(self, event: str, origin: Origin) -> None:
        self.counters[event] += 1
        log.warning(event, route=self.route.id, client=origin.client)

    def close(self) -> None:
        self.flusher.close()
        self.dialer.close()
