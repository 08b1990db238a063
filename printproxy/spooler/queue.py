"""The life of a store_forward job. The ledger is the queue; nothing else holds its state.

`SENDING` is durable before the first byte leaves. So before it, sending again is always safe and
happens by itself; from it on, the printer may have the job, and only a person can ask again.
"""

from typing import Any

from printproxy.archive.changes import record_change
from printproxy.archive.job import SENDABLE, STORE_FORWARD, Job, State
from printproxy.archive.listing import find_job
from printproxy.archive.open_jobs import OpenJobs
from printproxy.archive.records import Fields
from printproxy.archive.store import Store
from printproxy.errors import ConfigError, PrintProxyError

NEXT = {
    State.QUEUED: {State.SEND_ARMED, State.QUARANTINED},
    State.SEND_ARMED: {State.SENDING, State.FAILED_BEFORE_SEND, State.QUARANTINED},
    State.FAILED_BEFORE_SEND: {State.SEND_ARMED, State.QUARANTINED},
    State.SENDING: {State.SENT_UNCONFIRMED, State.UNKNOWN_PRINT_STATE, State.FAILED_BEFORE_SEND},
}
MAYBE_PRINTED = {State.SENT_UNCONFIRMED, State.UNKNOWN_PRINT_STATE}


class Queue:
    """The sender's view. These calls block."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._open = OpenJobs(store)

    def waiting(self) -> list[Job]:
        return [job for job in self._open.refresh().queue if job.delivery_mode == STORE_FORWARD]

    def move(self, job_id: str, state: State, **facts: Any) -> bool:
        """False if an operator has moved the job elsewhere meanwhile."""
        with self.store.committing() as commit:
            job = self._open.refresh().jobs.get(job_id)
            cancelled = job and job.state in SENDABLE and not job.retry_allowed
            if not job or cancelled or state not in NEXT.get(job.state, ()):
                return False
            alert = state in (State.UNKNOWN_PRINT_STATE, State.QUARANTINED)
            changes = {"state": state, "retry_allowed": state in SENDABLE, "alert": alert, **facts}
            if state in (State.SEND_ARMED, State.SENDING):
                # Over in a moment, so the metadata file is not rewritten for them.
                commit.record("state", {"job_id": job_id, "changes": changes})
            else:
                record_change(commit, "state", job, changes)
        return True


def retry(store: Store, job_id: str, signature: Fields, *, confirm_unknown: bool) -> Job:
    with store.committing() as commit:
        entry = find_job([store.layout], job_id, store.keyring)
        job = entry.job
        if job.delivery_mode != STORE_FORWARD:
            raise PrintProxyError(
                f"job {job_id} was relayed in duplex mode, and is never sent again: "
                "reprint it from the till"
            )
        if job.state not in SENDABLE | MAYBE_PRINTED:
            raise PrintProxyError(f"job {job_id} is {job.state}, and cannot be sent from there")
        if job.state in MAYBE_PRINTED and not confirm_unknown:
            raise PrintProxyError(
                f"job {job_id} is {job.state}, so it may have printed. Look at the printer; to "
                'send it again, add --confirm-unknown --reason "why"'
            )
        if entry.deleted or entry.damaged():
            raise PrintProxyError(f"the files of job {job_id} are deleted or damaged")
        known = OpenJobs(store).refresh().jobs.get(job_id)
        if known and known.state is State.SENDING:
            raise PrintProxyError(f"job {job_id} may be on its way: see `printproxyctl queue`")
        # An armed job stays armed: the sender is about to send it.
        state = job.state if job.state is State.SEND_ARMED else State.QUEUED
        changes = {"state": state, "retry_allowed": True, "alert": False}
        record_change(commit, "retry", job, changes, confirm_unknown=confirm_unknown, **signature)
    return job


def cancel(store: Store, job_id: str, signature: Fields) -> None:
    with store.committing() as commit:
        job = find_job([store.layout], job_id, store.keyring).job
        if not job.retry_allowed:
            raise PrintProxyError(f"job {job_id} is {job.state}, and is not waiting to be sent")
        changes = {"state": State.FAILED_BEFORE_SEND, "retry_allowed": False, "alert": False}
        record_change(commit, "cancel", job, changes, **signature)


def backlog(store: Store) -> list[Job]:
    """The jobs that could still be sent."""
    return OpenJobs(store).refresh().queue


def refuse_backlog(store: Store) -> None:
    try:
        waiting = [job for job in backlog(store) if job.retry_allowed]
    except OSError:
        return  # an unreadable ledger must not stop printing
    if waiting:
        raise ConfigError(
            f"DELIVERY_MODE=transparent_duplex would strand {len(waiting)} store_forward jobs for "
            f"{store.layout.name}: run in store_forward until `printproxyctl queue` is empty, or "
            "drop them with `printproxyctl cancel`"
        )
