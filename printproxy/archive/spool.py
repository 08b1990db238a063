"""One printer's slots: some kept ready, and those that a crash left behind."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import structlog

from printproxy import clock
from printproxy.archive import disk
from printproxy.archive.job import AFTER_CRASH, Job, State
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import Layout
from printproxy.archive.sealing import Finished
from printproxy.archive.slot import SUFFIX, Slot

READY, MOST_READY = 4, 32
log = structlog.get_logger()


class Spool:
    def __init__(self, layout: Layout, keyring: Keyring) -> None:
        self._layout, self._keyring = layout, keyring
        self._ready: deque[Slot] = deque()

    def take(self) -> Slot:
        try:
            return self._ready.popleft()
        except IndexError:
            return Slot.create(self._layout.receiving, self._keyring.current)

    def refill(self) -> None:
        """Raises if the next job could not be stored."""
        try:
            with suppress(IndexError):
                slot = self._ready.pop()
                try:
                    slot.check()
                finally:
                    self._ready.append(slot)
        except OSError:
            self.close()
            raise
        while len(self._ready) < READY:
            disk.ensure_folder(self._layout.receiving)
            self._ready.append(Slot.create(self._layout.receiving, self._keyring.current))

    def release(self, slot: Slot) -> None:
        """The slot's job is in the ledger. If the file stays, recovery will see that it is."""
        if not slot.spoiled and len(self._ready) < MOST_READY:
            with suppress(OSError):
                self._ready.append(slot.recycled())
                return
        with suppress(OSError):
            slot.discard()

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                with suppress(OSError):
                    self._ready.pop().discard()

    def leftovers(self) -> list[Finished]:
        """The jobs that were open when the daemon died, oldest first."""
        found = []
        for path in self._layout.receiving.glob(f"*{SUFFIX}"):
            if path.is_symlink() or not path.is_file():
                continue
            last_write = clock.stamp(datetime.fromtimestamp(path.stat().st_mtime, UTC))
            slot, salvage = Slot.salvage(path, self._keyring)
            if not salvage.marker:
                self._set_aside(slot)
                continue
            job = Job.from_fields(salvage.marker["job"])
            state = AFTER_CRASH[job.delivery_mode, job.state]
            if salvage.damaged:
                state = State.QUARANTINED
            if state is not State.QUEUED:
                ended_at = max(last_write, job.started_at)
                job = replace(
                    job, state=state, boundary_reason="crash", alert=True, ended_at=ended_at
                )
            found.append(Finished(job, slot, salvage.marker["ledger_size"], maybe_recorded=True))
        return sorted(found, key=lambda item: (item.ledger_size, item.job.started_at))

    def _set_aside(self, slot: Slot) -> None:
        """Without a marker nothing was forwarded: the write was torn, or was a wipe."""
        if slot.is_blank():
            slot.discard()
            return
        slot.close()
        kept = self._layout.spool / "unreadable" / slot.path.name
        disk.ensure_folder(kept.parent)
        disk.rename(slot.path, kept)
        log.warning("spool_file_unreadable", printer=self._layout.name, kept=str(kept))
