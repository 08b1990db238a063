"""The jobs that are not settled: those with an alert, and those that wait to be sent.

They are derived from the ledger alone. A signed cache in the spool saves reading it all again.
"""

import os
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from printproxy.archive import disk, reader, records
from printproxy.archive.job import GAVE_UP, Job, State
from printproxy.archive.reader import Cursor
from printproxy.archive.records import Record
from printproxy.archive.store import Store

CACHE = "open-jobs.json"
RESENT_WITHIN = timedelta(minutes=10)


class OpenJobs:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._cursor = self._saved = Cursor()
        self.jobs: dict[str, Job] = {}  # in the order of sending
        with suppress(OSError):
            cache = records.parse(disk.read_file(store.layout.spool / CACHE))
            if cache and cache.is_authentic(store.keyring) and cache.type == CACHE:
                self._cursor = self._saved = Cursor(*cache.fields["cursor"])
                self.jobs = {job["job_id"]: Job.from_fields(job) for job in cache.fields["jobs"]}

    @property
    def alerts(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.alert]

    @property
    def queue(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.is_queued]

    def refresh(self) -> "OpenJobs":
        ledger = self._store.layout.ledger
        if not self._cursor.holds_in(ledger):
            self._cursor, self.jobs = Cursor(), {}
        last = None
        for offset, line in reader.lines(ledger, self._cursor.offset):
            if not line.endswith(b"\n"):
                break
            if self.jobs or b'"alert":true' in line or b'"retry_allowed":true' in line:
                record = records.parse(line, offset)
                if not (record and record.is_authentic(self._store.keyring)):
                    continue
                before = records.line_hash(last[1]) if last else self._cursor.hash
                if record.type == "break" or record.fields["prev"] != before:
                    self._doubt_queue()
                self._apply(record)
            last = offset, line
        if last:
            self._cursor = Cursor(last[0] + len(last[1]), records.line_hash(last[1]))
        return self

    def save(self) -> None:
        """Best effort, and never as a user whose file the service could not read."""
        spool = self._store.layout.spool
        with suppress(OSError):
            if self._cursor != self._saved and spool.stat().st_uid == os.geteuid():
                jobs = [job.to_fields() for job in self.jobs.values()]
                cache = {"type": CACHE, "seq": 0, "cursor": list(self._cursor), "jobs": jobs}
                disk.replace_cache(
                    spool / CACHE, records.sign(self._store.keyring.current, cache).line
                )
                self._saved = self._cursor

    def _apply(self, record: Record) -> None:
        fields = record.fields
        if "job" in fields:
            stored = fields["job"]
        elif "changes" in fields and fields["job_id"] in self.jobs:
            stored = self.jobs[fields["job_id"]].to_fields()
        else:
            return
        job = Job.from_fields(stored | fields.get("changes", {}) | {"reply_hex": None})
        earlier = self.jobs.get(job.job_id)
        if earlier and job.is_queued and not earlier.is_queued:
            del self.jobs[job.job_id]  # a retry goes to the back
        if job.alert or job.is_queued:
            self.jobs[job.job_id] = job
        else:
            self.jobs.pop(job.job_id, None)
            if record.type == "job" and job.acknowledged_bytes:
                self._clear_resent(job)

    def _clear_resent(self, printed: Job) -> None:
        """A till that knew of its failure, and sent the same bytes again, has lost nothing."""
        for job in list(self.jobs.values()):
            if (
                job.client_sha256 == printed.client_sha256
                and job.state is State.DUPLEX_ABORTED
                and (job.client_close_kind == "proxy" or job.boundary_reason == GAVE_UP)
                and job.client.partition(":")[0] == printed.client.partition(":")[0]
                and timedelta() <= _start(printed) - _start(job) <= RESENT_WITHIN
            ):
                del self.jobs[job.job_id]

    def _doubt_queue(self) -> None:
        """Records are missing here, and one of them may have said that a job was sent."""
        for job in self.queue:
            self.jobs[job.job_id] = replace(job, state=State.SENDING, retry_allowed=False)


def _start(job: Job) -> datetime:
    return datetime.fromisoformat(job.started_at)
