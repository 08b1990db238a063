"""One printer's slots: some kept ready, and those that a crash left behind.

A used slot is wiped, then renamed, and then ready again. Each step must be durable before the next,
and waits for a flush that the archive makes anyway.
"""

import os
from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from printproxy.archive.ledger.job import AFTER_CRASH, Job, State
from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.spool.sealing import Finished
from printproxy.archive.spool.slot import SUFFIX, Slot
from printproxy.system import clock, disk

FEWEST_READY, READY, MOST_READY = 3, 8, 32
TORN, UNKNOWN = "torn_spool_file", "unknown"


class Spool:
    """`take` may be called from any thread, and the rest from one."""

    def __init__(self, layout: Layout, keyring: Keyring) -> None:
        self._layout, self._keyring = layout, keyring
        self._wiped: deque[Slot] = deque()
        self._named: deque[Slot] = deque()
        self._ready: deque[Slot] = deque()
        self._left: list[Path] | None = None
        self.unread: str | None = None  # why a leftover could not be recovered yet

    @property
    def is_low(self) -> bool:
        return len(self._ready) < FEWEST_READY

    def take(self) -> Slot:
        try:
            return self._ready.popleft()
        except IndexError:
            return Slot.create(self._layout.receiving, self._keyring.current)

    def refill(self, *, proving: bool = False) -> None:
        """Raises if the next job could not be stored. `proving` tries as a job would."""
        try:
            if proving:
                self.close()
            with suppress(IndexError):
                self._ready[0].check()
            disk.make_folders(self._layout.receiving)
            with disk.opened_folder(self._layout.receiving) as folder:
                while len(self._ready) + len(self._named) < READY:
                    self._named.append(Slot.create(self._layout.receiving, self._keyring.current))
                if proving:
                    self._named[0].flush()
                if self.is_low:
                    disk.flush_all(folder)
                    self.was_flushed()
        except OSError:
            self.close()
            raise

    def was_flushed(self) -> None:
        """The spool's whole file system has been flushed since the last call of any other kind."""
        while self._named:
            self._named[0].has_durable_name = True
            self._ready.append(self._named.popleft())
        while self._wiped:
            slot = self._wiped.popleft()
            try:
                self._named.append(slot.renamed())
            except OSError:
                _discard(slot)

    def release(self, slot: Slot, job: Job) -> None:
        """The slot's job is in the ledger. If the file stays, recovery will see that it is."""
        if job.state is State.QUARANTINED or job.boundary_reason == TORN:
            slot.close()
            with suppress(OSError):  # it may hold more than could be archived
                disk.ensure_folder(self._kept(slot).parent)
                disk.rename(slot.path, self._kept(slot))
            return
        if not slot.spoiled and len(self._ready) + len(self._named) + len(self._wiped) < MOST_READY:
            with suppress(OSError):
                slot.wipe()
                self._wiped.append(slot)
                return
        _discard(slot)

    def doubt_flush(self) -> None:
        """After a failed flush, what was waiting for it may never reach the disk."""
        for slots in (self._named, self._wiped):
            while slots:
                _discard(slots.pop())

    def close(self) -> None:
        self.doubt_flush()
        with suppress(IndexError):
            while True:
                _discard(self._ready.pop())

    def leftovers(self) -> list[Finished]:
        """The jobs that were open when the daemon died, oldest first, each returned once.

        Call it before any slot is made, and again for as long as `unread` names a file.
        """
        if self._left is None:
            folder = self._layout.receiving
            names = os.listdir(folder) if folder.is_dir() else []
            self._left = [folder / name for name in names if name.endswith(SUFFIX)]
        found, unread, self.unread = [], [], None
        for path in self._left:
            try:
                found.append(self._recover(path))
            except OSError as error:
                unread.append(path)
                self.unread = f"{path} cannot be recovered: {error.strerror}"
        self._left = unread
        return sorted(filter(None, found), key=lambda item: (item.ledger_size, item.job.started_at))

    def _recover(self, path: Path) -> Finished | None:
        if path.is_symlink() or not path.is_file():
            return None
        last_write = clock.stamp(datetime.fromtimestamp(path.stat().st_mtime, UTC))
        slot, salvage = Slot.salvage(path, self._keyring)
        if not salvage.marker:
            return self._without_marker(slot, last_write)
        job = Job.from_fields(salvage.marker["job"])
        ended_at = job.ended_at or max(last_write, job.started_at)
        job = replace(job, ended_at=ended_at, boundary_reason=job.boundary_reason or "crash")
        if salvage.damaged or not salvage.marker.get("is_outcome"):
            state = (
                State.QUARANTINED if salvage.damaged else AFTER_CRASH[job.delivery_mode, job.state]
            )
            if state is not State.QUEUED:
                job = replace(job, state=state, boundary_reason="crash", alert=True)
        return Finished(job, slot, salvage.marker["ledger_size"], maybe_recorded=True)

    def _without_marker(self, slot: Slot, last_write: str) -> Finished | None:
        """A ticket's first write was torn; or else a wipe was, and the ledger has its job."""
        try:
            is_blank = slot.is_blank()
        except OSError:
            slot.close()
            raise
        if is_blank:
            slot.discard()
            return None
        job = Job(
            job_id=slot.job_id,
            session_id=slot.job_id,
            state=State.PARTIAL,
            started_at=last_write,
            ended_at=last_write,
            boundary_reason=TORN,
            alert=True,
            error=f"its spool file is torn; what is left is in {self._kept(slot)}",
            delivery_mode=UNKNOWN,
            client=UNKNOWN,
            listener=UNKNOWN,
            printer_endpoint=UNKNOWN,
        )
        return Finished(job, slot, 0, maybe_recorded=True)

    def _kept(self, slot: Slot) -> Path:
        return self._layout.spool / "unreadable" / slot.path.name


def _discard(slot: Slot) -> None:
    with suppress(OSError):
        slot.discard()
