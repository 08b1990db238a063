"""Does a route's slow disk work, in order, away from the relay and outside the printer's turn.

Two kinds of trouble are kept apart. If the spool cannot take bytes, the route must refuse tills
(`fault`). If only the archive cannot be written, jobs wait safely in the spool and printing goes
on (`delay`). Both are retried at each step, and clear by themselves.
"""

import errno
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


class Archivist:
    """`submit`, `note` and `report_fault` may be called from any thread; `step` from one."""

    def __init__(self, store: Store, reserve: Reserve, on_sealed: Callable[[Job], object]) -> None:
        self.store, self.spool = store, Spool(store.layout, store.keyring)
        self.fault: str | None = "starting"
        self.delay: str | None = None
        self._reserve, self._on_sealed = reserve, on_sealed
        self._work: deque[Finished | tuple[str, Fields]] = deque()
        self._repeats: dict[tuple[object, ...], _Repeats] = {}
        self._recovered = False
        self._fault_at: float | None = None
        self._log = log.bind(printer=store.layout.name)

    @property
    def waiting(self) -> int:
        return len(self._work)

    def submit(self, finished: Finished) -> None:
        self._work.append(finished)

    def note(self, kind: str, **fields: Any) -> None:
        self._work.append((kind, fields))

    def report_fault(self, error: OSError) -> None:
        self.fault = error.strerror or str(error)
        first, self._fault_at = self._fault_at is None, time.monotonic()
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            self._reserve.release()
        if first:
            self._log.error("storage_fault", error=self.fault)
            self.note("storage_fault", error=self.fault, since=clock.stamp())

    def step(self, *, closing: bool = False) -> bool:
        """Do one piece of work. True if there is more that can be done now."""
        self._keep_spool_ready()
        try:
            self._record_repeats(older_than=0 if closing else REPEAT_SECONDS)
            if self._work:
                self._record(self._work[0])
                self._work.popleft()
        except (OSError, PrintProxyError) as error:
            if not self.delay:
                self._log.error("archive_delayed", error=str(error))
            self.delay = str(error)
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                self._reserve.release()
            return False
        self.delay = None
        return bool(self._work) or (closing and any(held.jobs for held in self._repeats.values()))

    def close(self) -> None:
        """What is still not sealed stays in the spool, for the next start."""
        held = [item for repeats in self._repeats.values() for item in repeats.jobs]
        for item in (*self._work, *held):
            if isinstance(item, Finished) and item.slot:
                item.slot.close()
        self.spool.close()

    def _keep_spool_ready(self) -> None:
        fault_at = self._fault_at
        if fault_at is not None and time.monotonic() - fault_at < FAULT_SECONDS:
            return
        try:
            if not self._recovered:
                self._work.extend(self.spool.leftovers())
                self._recovered = True
            if self.fault:
                self.spool.close()  # a new slot proves that writes and flushes work again
                self._reserve.restore()
            self.spool.refill()
        except OSError as error:
            self.report_fault(error)
            return
        if self.fault and self._fault_at == fault_at:
            if fault_at is not None:
                self._log.info("storage_recovered")
                self.note("storage_recovered")
            self.fault = self._fault_at = None

    def _record(self, item: Finished | tuple[str, Fields]) -> None:
        if not isinstance(item, Finished):
            self.store.record(*item)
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
                self.spool.release(item.slot)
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
