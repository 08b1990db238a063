"""Records that change a job after it was sealed."""

import getpass
import os
from typing import Any

from printproxy.archive.job import Job
from printproxy.archive.records import Fields, Record
from printproxy.archive.store import Commit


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


def signature(reason: str) -> Fields:
    """Who did it and why, for the ledger. Take it before giving up root."""
    operator = os.environ.get("SUDO_USER") or getpass.getuser()
    return {"operator": operator, "reason": reason.encode(errors="replace").decode()}
