"""The agent's latest view of its printers."""

import asyncio
import dataclasses
import time

import structlog

from printproxy.remote.destinations.destination import Destination, PrinterOffer, ScanError
from printproxy.remote.destinations.exposed import ExposedPrinters

log = structlog.get_logger()

SCAN_FAILED = "spooler-unreachable-error"


class Inventory:
    """Destinations are scanned one by one, so that trouble with CUPS does not stop the routes."""

    def __init__(self, site: ExposedPrinters) -> None:
        self._site = site
        self._printers: dict[str, PrinterOffer | None] = dict.fromkeys(site.destinations)
        self._scanned: dict[str, float] = {}
        self.faults: dict[str, str] = {}  # why a destination's last scan failed

    @property
    def printers(self) -> list[PrinterOffer]:
        return [printer for printer in self._printers.values() if printer]

    async def refresh(self, since: float, only: str | None = None) -> None:
        """Scan what has not been scanned since that monotonic time: a burst shares one scan."""
        await asyncio.gather(
            *(
                self._scan(destination)
                for key, destination in self._site.destinations.items()
                if only in (None, key) and (key not in self._scanned or self._scanned[key] < since)
            )
        )

    async def _scan(self, destination: Destination) -> None:
        key, started = destination.id, time.monotonic()
        last = self._printers[key]
        try:
            printer = await destination.describe()
        except ScanError as error:
            if key not in self.faults:
                log.warning("scan_failed", printer=key, error=str(error))
            self.faults[key] = str(error)
            # It stays in the list, since a controller would take its absence for a removal.
            printer = last and dataclasses.replace(
                last, accepting_jobs=False, reasons=(SCAN_FAILED,)
            )
        else:
            if printer is None and (last or key not in self._scanned):
                log.warning("no_such_printer", printer=key)
            self.faults.pop(key, None)
        self._printers[key] = printer
        self._scanned[key] = started
