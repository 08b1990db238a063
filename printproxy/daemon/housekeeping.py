"""The daemon's rare chores, on a thread of their own."""

import threading
from typing import Self

import structlog

from printproxy.archive.ledger.layout import all_layouts
from printproxy.archive.ledger.open_jobs import OpenJobs
from printproxy.archive.ledger.store import Store
from printproxy.archive.upkeep.retention import prune
from printproxy.settings import Settings
from printproxy.system.errors import PrintProxyError

FIRST_SECONDS, EVERY_SECONDS, ROUNDS_PER_PRUNING = 5, 900, 48
log = structlog.get_logger()


class Housekeeping:
    def __init__(self, settings: Settings, stores: dict[str, Store]) -> None:
        self._settings, self._stores = settings, list(stores.values())
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name="housekeeping")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _work(self) -> None:
        rounds, last = 0, False
        while not last:
            last = self._stopping.wait(EVERY_SECONDS if rounds else FIRST_SECONDS)
            try:
                for store in self._stores:
                    OpenJobs(store).refresh().save()  # keeps start-up and `status` quick
                if self._settings.enable_retention and not (last or rounds % ROUNDS_PER_PRUNING):
                    self._prune()
            except (OSError, PrintProxyError) as error:
                log.error("housekeeping_failed", error=str(error))
            rounds += 1

    def _prune(self) -> None:
        for layout in all_layouts(self._settings):
            store, count = Store(layout, self._stores[0].keyring), 0
            for _ in prune(store, self._settings.retention_days):
                count += 1
                if self._stopping.is_set():
                    return
            if count:
                log.info("retention_deleted", printer=layout.name, jobs=count)
