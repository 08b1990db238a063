"""One printer's slots: some kept ready, and those that a crash left behind."""

import os
from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from printproxy import clock
from printproxy.archive import disk
from printproxy.archive.job import AFTER_CRASH, Job, State
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import Layout
from printproxy.archive.sealing import Finished
from printproxy.archive.slot import SUFFIX, Slot

READY, MOST_READY = 4, 32
TORN, UNKNOWN = "torn_spool_file", "unknown"


class Spool:
    def __init__(self, layout: Layout, keyring: Keyring) -> None:
        self._layout, self._keyring = layout, keyring
        self._ready: deque[Slot] = deque()
        self._left: list[Path] | None = None
        self.unread: str | None = None  # why a leftover could not be recovered yet

    def take(self) -> Slot:
        try:
            return self._ready.popleft()
        except IndexError:
            return Slot.create(self._layout.receiving, self._keyring.current)

    def refill(self) -> None:
        """Raises if the next job could not be stored."""
        try:
            with suppress(IndexError):
                self._ready[0].check()
        except OSError:
            self.close()
            raise
        while len(self._ready) < READY:
            disk.ensure_folder(self._layout.receiving)
            self._ready.append(Slot.create(self._layout.receiving, self._keyring.current))

    def release(self, slot: Slot, job: Job) -> None:
        """The slot's job is in the ledger. If the file stays, recovery will see that it is."""
        if job.state is State.QUARANTINED or job.boundary_reason == TORN:
            slot.close()
            with suppress(OSError):  # it may hold more than could be archived
                disk.ensure_folder(self._kept(slot).parent)
                disk.rename(slot.path, self._kept(slot))
            return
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
        state = State.QUARANTINED if salvage.damaged else AFTER_CRASH[job.delivery_mode, job.state]
        if state is not State.QUEUED:
            ended_at = max(last_write, job.started_at)
            job = replace(job, state=state, boundary_reason="crash", alert=True, ended_at=ended_at)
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
