"""Deletes the files of old, settled jobs, each after its tombstone. The ledger is kept whole."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from printproxy.archive.ledger import reader
from printproxy.archive.ledger.events import JobChanged, JobDeleted, JobEvent, JobSealed
from printproxy.archive.ledger.follower import event_in
from printproxy.archive.ledger.job import State
from printproxy.archive.ledger.open_jobs import OpenJobs
from printproxy.archive.ledger.records import skim
from printproxy.archive.ledger.store import Store
from printproxy.system import clock, disk
from printproxy.system.period import Period

# Unattended, a longer silence in the ledger counts as this long: it may be a wrong clock, which
# must not empty the archive. A running proxy writes a heartbeat every hour.
LONGEST_GAP = timedelta(days=2)
BATCH = 5000


@dataclass
class _OldJob:
    job_id: str
    state: State
    files: dict[str, str] = field(default_factory=dict)  # every digest that was last stated
    has_tombstone: bool = False


def prune(
    store: Store, days: int, *, dry_run: bool = False, trust_clock: bool = False
) -> Iterator[str]:
    """Yields the stem of each job as it is deleted."""
    now = datetime.now(UTC)
    young = Period(clock.stamp(now - timedelta(days=days)), clock.stamp(now + LONGEST_GAP))
    end = _old_part(store, days, now.date(), timedelta.max if trust_clock else LONGEST_GAP)
    start = 0
    while start < end:
        old, start = _collect(store, start, end, young)
        unsettled = {job.stem for job in OpenJobs(store).refresh().jobs.values()}
        for stem, job in old.items():
            paths = {store.layout.file(stem, suffix): sha for suffix, sha in job.files.items()}
            if stem in unsettled or job.state is State.QUARANTINED:
                continue
            intact = [path for path, sha in paths.items() if disk.sha256_if_readable(path) == sha]
            # After a tombstone, some files may be missing because a crash stopped their deletion.
            if not intact or (len(intact) < len(paths) and not job.has_tombstone):
                continue  # damage stays for `verify` to report
            if not dry_run:
                with store.committing() as commit:
                    if not job.has_tombstone:
                        gone = {"stem": stem, "files": dict.fromkeys(job.files)}
                        commit.record("tombstone", {"job_id": job.job_id, **gone})
                    for path in intact:
                        disk.remove(path)
                    with suppress(OSError):
                        disk.remove_folder(intact[0].parent)
            yield stem


def _old_part(store: Store, days: int, today: date, longest_gap: timedelta) -> int:
    """The offset before which records are that many days old by the ledger's own dates.

    It adds up the days between records, from the newest back, counting no gap as more than
    `longest_gap`. So a clock that has jumped ahead makes nothing look old.
    """
    elapsed, later, seen = timedelta(), today, ""
    for offset, line in reader.lines_backward(store.layout.ledger):
        if (written := (skim(line, "at") or seen)[:10]) != seen:
            seen = written
            with suppress(ValueError):
                day = date.fromisoformat(written)
                elapsed += min(max(later - day, timedelta()), longest_gap)
                later = day
            if elapsed.days >= days:
                return offset + len(line)
    return 0


def _collect(store: Store, start: int, end: int, young: Period) -> tuple[dict[str, _OldJob], int]:
    """Up to a batch of old jobs by stem, and the offset at which the next batch starts.

    New jobs are taken up to `end`, but the whole ledger is read for what happened to them later.
    """
    data = store.layout.data
    days_with_files = {str(day.relative_to(data)) for day in data.glob("[0-9]*/*/*")}
    old: dict[str, _OldJob] = {}
    takes_jobs_until = next_start = end
    for offset, line in reader.lines(store.layout.ledger, start):
        if offset >= takes_jobs_until and not old:
            break
        stem = skim(line, "stem") or ""
        if stem[:10] not in days_with_files or (stem not in old and offset >= takes_jobs_until):
            continue
        if not isinstance(event := event_in(line, offset, store.keyring), JobEvent):
            continue
        if stem not in old:
            if event.at in young:
                takes_jobs_until = offset  # whatever follows is younger, whatever its clock said
            if not isinstance(event, JobSealed) or event.at >= young.since:
                continue
            old[stem] = _OldJob(event.job_id, event.job.state)
            if len(old) >= BATCH:
                takes_jobs_until = next_start = event.end
        job = old[stem]
        job.has_tombstone |= isinstance(event, JobDeleted)
        job.files |= {suffix: sha for suffix, sha in event.digests.items() if sha}
        if isinstance(event, JobChanged):
            job.state = event.changes.get("state", job.state)
    return old, next_start
