"""Deletes the files of old, settled jobs, each after its tombstone. The ledger is kept whole."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from printproxy import clock
from printproxy.archive import disk, reader, records
from printproxy.archive.job import State
from printproxy.archive.open_jobs import OpenJobs
from printproxy.archive.records import Fields
from printproxy.archive.store import Store
from printproxy.period import Period

# Unattended, a longer silence in the ledger counts as this long: it may be a wrong clock, which
# must not empty the archive. A running proxy writes a heartbeat every hour.
LONGEST_GAP = timedelta(days=2)
BATCH = 5000
_STEM = re.compile(rb'"stem":"((\d{4}/\d\d/\d\d)/[^"]+)"')
_DAY = re.compile(rb'"at":"(\d{4}-\d\d-\d\d)')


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
        for stem, facts in old.items():
            paths = {store.layout.file(stem, suffix): sha for suffix, sha in facts["files"].items()}
            if stem in unsettled or facts["state"] == State.QUARANTINED:
                continue
            intact = [path for path, sha in paths.items() if disk.sha256_if_readable(path) == sha]
            if not intact or (len(intact) < len(paths) and not facts["buried"]):
                continue  # damage stays for `verify` to report
            if not dry_run:
                with store.committing() as commit:
                    if not facts["buried"]:
                        gone = {"stem": stem, "files": dict.fromkeys(facts["files"])}
                        commit.record("tombstone", {"job_id": facts["job_id"], **gone})
                    for path in intact:
                        disk.remove(path)
                    with suppress(OSError):
                        disk.remove_folder(intact[0].parent)
            yield stem


def _old_part(store: Store, days: int, today: date, longest_gap: timedelta) -> int:
    """The offset before which the ledger itself has seen that many days go by."""
    elapsed, later, seen = timedelta(), today, b""
    for offset, line in reader.lines_backward(store.layout.ledger):
        if (found := _DAY.search(line, 0, 256)) and found[1] != seen:
            seen = found[1]
            with suppress(ValueError):
                day = date.fromisoformat(seen.decode())
                elapsed += min(max(later - day, timedelta()), longest_gap)
                later = day
            if elapsed.days >= days:
                return offset + len(line)
    return 0


def _collect(store: Store, start: int, end: int, young: Period) -> tuple[dict[str, Fields], int]:
    """Up to a batch of old jobs with their latest facts, and where the next batch starts."""
    data = store.layout.data
    folders = {str(day.relative_to(data)).encode() for day in data.glob("[0-9]*/*/*")}
    old: dict[str, Fields] = {}
    stop = resume = end
    for offset, line in reader.lines(store.layout.ledger, start):
        if offset >= stop and not old:
            break
        if not (found := _STEM.search(line)) or found[2] not in folders:
            continue
        if (stem := found[1].decode(errors="replace")) not in old and offset >= stop:
            continue
        record = records.parse(line, offset)
        if not (record and record.is_authentic(store.keyring)):
            continue
        fields = record.fields
        if stem not in old:
            if fields["at"] in young:
                stop = offset  # whatever follows is younger still, whatever its clock said
            if record.type != "job" or fields["at"] >= young.since:
                continue
            job = fields["job"]
            old[stem] = {"files": {}, "job_id": job["job_id"], "state": job["state"]}
            if len(old) >= BATCH:
                stop = resume = record.end
        facts = old[stem]
        facts["buried"] = record.type == "tombstone" or facts.get("buried", False)
        facts["files"] |= {suffix: sha for suffix, sha in fields.get("files", {}).items() if sha}
        facts["state"] = fields.get("changes", {}).get("state", facts["state"])
    return old, resume
