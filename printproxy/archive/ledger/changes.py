"""Records that change a job after it was sealed."""

from typing import Any

from printproxy.archive.ledger.job import Job
from printproxy.archive.ledger.records import Fields, Record
from printproxy.archive.ledger.store import Commit


def add_change(commit: Commit, kind: str, job: Job, changes: Fields, **more: Any) -> Record:
    commit.stage_metadata(job.stem, changes)
    fields = {"job_id": job.job_id, "changes": changes, **more}
    if changes.get("alert") or changes.get("retry_allowed"):
        # It may reopen a settled job, of which readers of open jobs have kept nothing.
        fields["job"] = job.to_fields()
    return commit.add(kind, fields, job.stem)


def record_change(commit: Commit, kind: str, job: Job, changes: Fields, **more: Any) -> None:
    add_change(commit, kind, job, changes, **more)
    commit.write()
