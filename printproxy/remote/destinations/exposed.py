"""The destinations that a site exposes, and nothing else."""

import asyncio
from collections.abc import Iterable

from printproxy.remote.destinations.destination import Destination, PrinterOffer
from printproxy.remote.jobs.job import INTERRUPTED, NEVER_SUBMITTED, JobRefusedError, Outcome
from printproxy.remote.jobs.journal import Journal, JournalEntry, Stage


class ExposedPrinters:
    def __init__(self, destinations: Iterable[Destination]) -> None:
        self.destinations = {destination.id: destination for destination in destinations}

    def destination(self, printer_id: str) -> Destination:
        if printer_id not in self.destinations:
            raise JobRefusedError(f"this site does not expose a printer {printer_id!r}")
        return self.destinations[printer_id]

    async def scan(self) -> list[PrinterOffer]:
        """Every printer, or ScanError: a partial list would read as a withdrawal."""
        found = await asyncio.gather(*(each.describe() for each in self.destinations.values()))
        return [printer for printer in found if printer]

    async def recover(self, journal: Journal, entry: JournalEntry) -> Outcome:
        """The outcome of a job that a restart left unfinished. Nothing is sent again."""
        if entry.stage is Stage.RECEIVED:
            return NEVER_SUBMITTED
        if destination := self.destinations.get(entry.printer_id or ""):
            return await destination.recover(journal.remote_id(entry.id), entry.updated)
        return INTERRUPTED
