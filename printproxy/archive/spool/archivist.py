"""Does a route's slow disk work, in order, away from the relay and outside the printer's turn.

All that has piled up goes into one commit, so a slow disk makes groups larger and no backlog grows.

Two kinds of trouble are kept apart. If the spool cannot take bytes, the route must refuse tills
(`fault`). If only the archive cannot be written, jobs wait safely in the spool and printing goes
on (`delay`). Both are retried at each step, and clear by themselves.
"""

import errno
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import structlog

from printproxy.archive.ledger.job import Job, State
from printproxy.archive.ledger.open_jobs import OpenJobs
from printproxy.archive.ledger.store import Commit, Store
from printproxy.archive.spool.repeats import Repeats
from printproxy.archive.spool.sealing import Finished, add_job
from printproxy.archive.spool.spool import Spool
from printproxy.archive.spool.work import Change, Jobs, Note, Work
from printproxy.archive.storage import Reserve
from printproxy.system import clock
from printproxy.system.errors import PrintProxyError

GROUP_RECORDS, GROUP_BYTES = 64, 8 << 20
FAULT_SECONDS = 1.0
log = structlog.get_logger()


class Archivist:
    """`submit`, `note` and `report_fault` may be called from any thread; the rest from one."""

    def __init__(self, store: Store, reserve: Reserve, on_sealed: Callable[[Job], object]) -> None:
        self.store, self.spool = store, Spool(store.layout, store.keyring)
        self.fault: str | None = "starting"
        self._reserve, self._on_sealed = reserve, on_sealed
        self._unsettled = OpenJobs(store)
        self._submitted: deque[Finished | Change] = deque()
        self._repeats = Repeats()
        self._work: deque[Work] = deque()
        # Kept apart from jobs, so that a storage fault is recorded even if no job has room.
        self._route_notes: deque[Work] = deque()
        self._failure: str | None = None  # of the latest attempt to record something
        self._fault_at: float | None = None
        self._in_trouble = False  # a `storage_fault` awaits its `storage_recovered`
        self._lock = threading.RLock()
        self._log = log.bind(printer=store.layout.name)

    @property
    def delay(self) -> str | None:
        return self._failure or self.spool.unread

    @property
    def waiting(self) -> int:
        return len(self._submitted) + len(self._work) + len(self._route_notes)

    def submit(self, item: Finished | Change) -> None:
        self._submitted.append(item)

    def note(self, kind: str, **fields: Any) -> None:
        self._route_notes.append(Note(kind, fields))

    def report_fault(self, error: OSError) -> None:
        with self._lock:
            self.fault, self._fault_at = error.strerror or str(error), time.monotonic()
            self._trouble(error)

    def start(self) -> bool:
        """Get the spool ready, and record nothing yet. True if it held tickets still to be sent."""
        self._keep_spool_ready()
        return any(
            isinstance(item, Finished) and item.job.state is State.QUEUED
            for item in self._submitted.copy()
        )

    def queue(self) -> list[Job]:
        """The ledger's jobs that wait to be sent, or are being sent."""
        with suppress(OSError):  # an unreadable ledger must not stop printing
            self._unsettled.refresh()
        return self._unsettled.queue

    def step(self) -> bool:
        """Record one group. True if there is more that can be done now."""
        self._keep_spool_ready()
        self._sort_submitted()
        self._work += self._repeats.take_due()
        # After a failure they are tried singly, so that one that cannot fit holds up no earlier
        # one.
        group = [*self._route_notes.copy(), *self._next_work()][: 1 if self._failure else None]
        return self._try_to_record(group)

    def stop(self, seconds: float, **fields: Any) -> None:
        """Record what can be in about that time, and the stop. The next start does the rest."""
        deadline = time.monotonic() + seconds
        self._sort_submitted()
        self._work += self._repeats.take_due(older_than=0)
        while self._failure or len(self._next_work()) < len(self._work):
            if time.monotonic() > deadline or not self.step():
                break
        last = [] if self._failure else self._next_work()
        self._work.insert(len(last), stop := Note("stop", fields))
        may_go_on = self._try_to_record([*self._route_notes.copy(), *last, stop])
        while may_go_on and any(item is stop for item in self._work):
            may_go_on = self.step()

    def close(self) -> None:
        """What is still not sealed stays in the spool, for the next start."""
        self._sort_submitted()
        for item in (*self._work, *self._repeats.take_due(older_than=0)):
            for finished in item.alike if isinstance(item, Jobs) else ():
                if finished.slot:
                    finished.slot.close()
                if finished.unstored:
                    lost = len(finished.unstored)
                    self._log.error("job_lost", client=finished.job.client, bytes=lost)
        self._work.clear()
        self.spool.close()

    def _sort_submitted(self) -> None:
        while self._submitted:
            item = self._submitted[0]
            self._work += self._repeats.add(item) if isinstance(item, Finished) else [item]
            self._submitted.popleft()

    def _next_work(self) -> list[Work]:
        """One group, with one record at most for any job: a second needs the first's files."""
        group: list[Work] = []
        job_ids, size = set(), 0
        for item in self._work:
            if not isinstance(item, Note):
                job_id = item.job_id if isinstance(item, Change) else item.alike[0].job.job_id
                if job_id in job_ids or len(group) >= GROUP_RECORDS or size >= GROUP_BYTES:
                    break
                job_ids.add(job_id)
                size += item.alike[0].size if isinstance(item, Jobs) else 0
            group.append(item)
        return group

    def _try_to_record(self, group: list[Work]) -> bool:
        try:
            if group:
                self._record(group)
        except (OSError, PrintProxyError) as error:
            self.spool.doubt_flush()
            is_new, self._failure = not self._failure, str(error)
            if is_new:
                self._log.error("archive_delayed", error=str(error))
            gained_room = isinstance(error, OSError) and self._trouble(error)
            return is_new or gained_room
        self._failure = None
        self._note_recovery()
        return self.waiting > 0

    def _record(self, group: list[Work]) -> None:
        with self.store.committing() as commit:
            if any(isinstance(item, Change) for item in group):
                self._unsettled.refresh()
            start = commit.offset
            results = [self._add(commit, item) for item in group]
            commit.write()
        if commit.offset > start and self._shares_the_archives_disk():
            self.spool.was_flushed()
        for item, result in zip(group, results, strict=True):
            if isinstance(item, Jobs) and isinstance(result, Job):
                self._release(item, result)
            elif isinstance(item, Change) and item.on_done:
                item.on_done(bool(result))
            (
                self._route_notes
                if self._route_notes and self._route_notes[0] is item
                else self._work
            ).popleft()

    def _add(self, commit: Commit, item: Work) -> Job | bool | None:
        if isinstance(item, Jobs):
            first, *repeats = item.alike
            return add_job(self.store, commit, first, [other.job for other in repeats])
        if isinstance(item, Change):
            return item.add_to(commit, self.store, self._unsettled)
        item.add_to(commit, self.store)
        return None

    def _release(self, item: Jobs, job: Job) -> None:
        for finished in item.alike:
            if finished.slot:
                self.spool.release(finished.slot, job)
        if job.stem:
            write = self._log.warning if job.alert else self._log.info
            write(
                "job_sealed",
                job_id=job.job_id,
                state=str(job.state),
                bytes=job.client_bytes,
                reason=job.boundary_reason,
                client=job.client,
            )
        self._on_sealed(job)

    def _shares_the_archives_disk(self) -> bool:
        layout = self.store.layout
        with suppress(OSError):
            return layout.receiving.stat().st_dev == layout.data.stat().st_dev
        return False

    def _trouble(self, error: OSError) -> bool:
        """True if the reserve was given up for it."""
        with self._lock:
            if not self._in_trouble:
                self._in_trouble, cause = True, error.strerror or str(error)
                self._log.error("storage_fault", error=cause)
                self.note("storage_fault", error=cause, since=clock.stamp())
        return error.errno in (errno.ENOSPC, errno.EDQUOT) and self._reserve.release()

    def _note_recovery(self) -> None:
        with self._lock:
            if self._in_trouble and not self.fault:
                self._in_trouble = False
                self._log.info("storage_recovered")
                self.note("storage_recovered")

    def _keep_spool_ready(self) -> None:
        fault_at = self._fault_at
        if fault_at is not None and time.monotonic() - fault_at < FAULT_SECONDS:
            return
        try:
            self._submitted.extend(self.spool.leftovers())
            # On a full disk, slots made earlier still take tickets. This raises only when even the
            # reserve is gone.
            self._reserve.check_room(resuming=fault_at is not None)
            self.spool.refill(proving=fault_at is not None)
            if not self._failure:  # otherwise the job that failed may need the space
                self._reserve.restore()
        except OSError as error:
            self.report_fault(error)
            return
        with self._lock:
            if self._fault_at == fault_at:
                self.fault = self._fault_at = None
