"""The `least_queued` choice of a printer. No I/O."""

from collections import Counter
from collections.abc import Collection, Sequence

from printproxy.remote.control_stream.wire import wire_id
from printproxy.remote.destinations.destination import PrinterOffer
from printproxy.remote.jobs.job import Format, JobRefusedError


def named(printers: Sequence[PrinterOffer], wanted: str) -> PrinterOffer | None:
    """By id, then by name. Letter case counts only to tell two apart, since CUPS ignores it."""
    for fold in (str, str.casefold):
        by_id = [p for p in printers if fold(wanted) in (fold(p.id), fold(wire_id(p.id)))]
        matches = by_id or [p for p in printers if fold(p.name) == fold(wanted)]
        if len(matches) > 1:
            ids = ", ".join(wire_id(printer.id) for printer in matches)
            raise JobRefusedError(f"several printers are called {wanted!r}; name one of {ids}")
        if matches:
            return matches[0]
    return None


class Scheduler:
    def __init__(self) -> None:
        self._queued: Counter[str] = Counter()  # at the last timed scan, plus what we sent since
        self._in_hand: Counter[str] = Counter()  # assigned, and not yet with the spooler

    def recount(self, printers: Sequence[PrinterOffer]) -> None:
        self._queued = Counter({printer.id: printer.active_jobs for printer in printers})

    def assign(
        self,
        printers: Sequence[PrinterOffer],
        wanted: str,
        color: bool,
        tried: Collection[str] = (),
    ) -> PrinterOffer:
        """Choose a printer and count the job against it until `release`."""
        if wanted:
            if (printer := named(printers, wanted)) is None:
                raise JobRefusedError(f"unknown printer {wanted[:128]!r}")
            printers = [printer]
        candidates = [printer for printer in printers if not _objection(printer, color)]
        if not candidates:
            reasons = "; ".join(f"{p.name} {_objection(p, color)}" for p in printers)
            raise JobRefusedError(f"no printer is available: {reasons or 'none is exposed'}")

        def rank(printer: PrinterOffer) -> tuple[bool, int, int, str]:
            load = self._queued[printer.id] + self._in_hand[printer.id]
            speed = printer.color_pages_per_minute if color else printer.pages_per_minute
            return printer.id in tried, load, -speed, printer.name

        chosen = min(candidates, key=rank)
        self._in_hand[chosen.id] += 1
        return chosen

    def release(self, printer: PrinterOffer, submitted: bool) -> None:
        self._in_hand[printer.id] -= 1
        self._queued[printer.id] += submitted


def _objection(printer: PrinterOffer, color: bool) -> str | None:
    if Format.PDF not in printer.formats:
        return "does not take PDF"
    if color and not printer.color:
        return "does not print in colour"
    return printer.obstacle
