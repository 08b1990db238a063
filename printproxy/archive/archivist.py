"""Does a route's slow disk work, in order, away from the relay and outside the printer's turn.

Two kinds of trouble are kept apart. If the spool cannot take bytes, the route must refuse tills
(`fault`). If only the archive cannot be written, jobs wait safely in the spool and printing goes
on (`delay`). Both are retried at each step, and clear by themselves.
"""

import errno
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import structlog

from printproxy import clock
from printproxy.archive.job import DUPLEX, Job
from printproxy.archive.records import Fields
from printproxy.archive.sealing import Finished, seal
from printproxy.archive.spool import Spool
from printproxy.archive.storage import Reserve
from printproxy.archive.store import Store
from printproxy.errors import PrintProxyError

# A till that opens a connection for each status poll would write a record for each. Its repeats
# wait in the spool instead, and then share one.
MOST_REPEATS, REPEAT_SECONDS = 24, 60
FAULT_SECONDS = 1.0
log = structlog.get_logger()


@dataclass
class _Repeats:
    since: float
    jobs: list[Finished] = field(default_factory=list)


@dataclass
class _Note:
    kind: str
    fields: Fields
    tried_at: int | None = None  # the ledger's size at an attempt that failed

    def record(self, store: Store) -> None:
        """Exactly once, however often this is tried."""
        with store.committing() as commit:
            if self.tried_at is not None:
                for record in store.authentic(self.tried_at):
                    if record.offset == self.tried_at and record.type == self.kind:
                        return
                    break
            self.tried_at = commit.offset
            commit.record(self.kind, self.fields)


class Archivist:
    """`submit`, `note` and `report_fault` may be called from any thread; `step` from one."""

    def __init__(self, store: Store, reserve: Reserve, on_sealed: Callable[[Job], object]) -> None:
        self.store, self.spool = store, Spool(store.layout, store.keyring)
        self.fault: str | None = "starting"
        self._reserve, self._on_sealed = reserve, on_sealed
        self._work: deque[Finished | _Note] = deque()
        # These do not wait behind a job for which there is no room.
        self._news: deque[_Note] = deque()
        self._repeats: dict[tuple[object, ...], _Repeats] = {}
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
        return len(self._work) + len(self._news)

    def submit(self, finished: Finished) -> None:
        self._work.append(finished)

    def note(self, kind: str, **fields: Any) -> None:
        (self._work if kind == "stop" else self._news).append(_Note(kind, fields))

    def report_fault(self, error: OSError) -> None:
        with self._lock:
            self.fault, self._fault_at = error.strerror or str(error), time.monotonic()
            self._trouble(error)

    def step(self, *, closing: bool = False) -> bool:
        """Do one piece of work. True if there is more that can be done now."""
        self._keep_spool_ready()
        try:
            if self._news:
                self._news[0].record(self.store)
                self._news.popleft()
                return True
            more_may_repeat = not closing or (self._work and isinstance(self._work[0], Finished))
            self._record_repeats(older_than=REPEAT_SECONDS if more_may_repeat else 0)
            if self._work:
                self._record(self._work[0])
                self._work.popleft()
        except (OSError, PrintProxyError) as error:
            is_new, self._failure = not self._failure, str(error)
            if is_new:
                self._log.error("archive_delayed", error=str(error))
            gained_room = isinstance(error, OSError) and self._trouble(error)
            return is_new or gained_room
        self._failure = None
        self._note_recovery()
        return self.waiting > 0 or (closing and any(held.jobs for held in self._repeats.values()))

    def close(self) -> None:
        """What is still not sealed stays in the spool, for the next start."""
        held = [item for repeats in self._repeats.values() for item in repeats.jobs]
        for item in (*self._work, *held):
            if isinstance(item, Finished):
                if item.slot:
                    item.slot.close()
                if item.unstored:
                    self._log.error("job_lost", client=item.job.client, bytes=len(item.unstored))
        self.spool.close()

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
            self._work.extend(self.spool.leftovers())
            # Ready slots take tickets on a full disk too, until the reserve itself is used up.
            self._reserve.check_room(resuming=fault_at is not None)
            if self.fault:
                self.spool.close()  # a new slot proves that writes and flushes work again
            self.spool.refill()
            if not self._failure:  # or the job that is held up may need the space
                self._reserve.restore()
        except OSError as error:
            self.report_fault(error)
            return
        with self._lock:
            if self._fault_at == fault_at:
                self.fault = self._fault_at = None

    def _record(self, item: Finished | _Note) -> None:
        if isinstance(item, _Note):
            item.record(self.store)
            return
        likeness = _likeness(item)
        if likeness in self._repeats:
            self._repeats[likeness].jobs.append(item)
            return
        if not likeness or len(self._repeats) >= MOST_REPEATS:
            self._record_repeats(older_than=0)
            self._repeats.clear()
        self._seal([item])
        if likeness:
            self._repeats[likeness] = _Repeats(time.monotonic())

    def _record_repeats(self, older_than: float) -> None:
        for held in self._repeats.values():
            due = len(held.jobs) >= MOST_REPEATS or time.monotonic() - held.since >= older_than
            if held.jobs and due:
                self._seal(held.jobs)
                held.since, held.jobs = time.monotonic(), []

    def _seal(self, alike: list[Finished]) -> None:
        job = seal(self.store, alike[0], [item.job for item in alike[1:]])
        for item in alike:
            if item.slot:
                self.spool.release(item.slot, job)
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


def _likeness(item: Finished) -> tuple[object, ...] | None:
    """Equal for whole connections that printed nothing and went the same way."""
    job = item.job
    alone = job.part == 0 and job.client_close_kind and not job.remote_id
    if job.delivery_mode != DUPLEX or not alone or not (data := item.quiet_bytes()):
        return None
    return job.client.rpartition(":")[0], data, job.reply_sha256, job.state, job.boundary_reason
