"""What an operator can do to the queue: the jobs in the ledger that wait to be sent.

`SENDING` is durable before the first byte leaves. So before it, sending again is always safe and
happens by itself; from it on, the printer may have the job, and only a person can ask again.
"""

from printproxy.archive.ledger.changes import record_change
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.job import SENDABLE, STORE_FORWARD, Job, State
from printproxy.archive.ledger.listing import find_job
from printproxy.archive.ledger.open_jobs import OpenJobs
from printproxy.archive.ledger.records import Fields
from printproxy.archive.ledger.store import Store
from printproxy.system.errors import ConfigError, PrintProxyError
from printproxy.system.terminal import counted

MAYBE_PRINTED = {State.SENT_UNCONFIRMED, State.UNKNOWN_PRINT_STATE}


def retry(store: Store, job_id: str, actor: Actor, *, confirm_unknown: bool) -> Job:
    with store.committing() as commit:
        entry = find_job([store.layout], job_id, store.keyring)
        job = entry.job
        if job.delivery_mode != STORE_FORWARD:
            raise PrintProxyError(
                f"job {job_id} was relayed in duplex mode, and is never sent again: "
                "use `printproxyctl reprint`"
            )
        if job.state not in SENDABLE | MAYBE_PRINTED:
            raise PrintProxyError(f"job {job_id} is {job.state}, and cannot be sent from there")
        if job.state in MAYBE_PRINTED and not confirm_unknown:
            raise PrintProxyError(
                f"job {job_id} is {job.state}, so it may have printed. Look at the printer; to "
                'send it again, add --confirm-unknown --reason "why"'
            )
        if entry.erasures:
            raise PrintProxyError(f"job {job_id} is {entry.removal}")
        if entry.deleted or entry.damaged():
            raise PrintProxyError(f"the files of job {job_id} are deleted or damaged")
        known = OpenJobs(store).refresh().jobs.get(job_id)
        if known and known.state is State.SENDING:
            raise PrintProxyError(f"job {job_id} may be on its way: see `printproxyctl queue`")
        changes = {"state": State.QUEUED, "retry_allowed": True, "alert": False}
        record_change(
            commit, "retry", job, changes, confirm_unknown=confirm_unknown, **actor.to_fields()
        )
    return job


def cancel(store: Store, job_id: str, actor: Actor) -> None:
    with store.committing() as commit:
        job = find_job([store.layout], job_id, store.keyring).job
        if not job.retry_allowed:
            raise PrintProxyError(f"job {job_id} is {job.state}, and is not waiting to be sent")
        record_change(commit, "cancel", job, _cancelled(job, alert=False), **actor.to_fields())


def strand(store: Store, job_id: str, actor: Actor) -> bool:
    """Cancel it with an alert, until a reprint takes its place. False if it has been sent."""
    with store.committing() as commit:
        job = find_job([store.layout], job_id, store.keyring).job
        if job.retry_allowed:
            record_change(commit, "cancel", job, _cancelled(job, alert=True), **actor.to_fields())
        return job.state in (*SENDABLE, State.DUPLEX_ABORTED)


def _cancelled(job: Job, *, alert: bool) -> Fields:
    can_return = job.delivery_mode == STORE_FORWARD
    state = State.FAILED_BEFORE_SEND if can_return else State.DUPLEX_ABORTED
    return {"state": state, "retry_allowed": False, "alert": alert}


def backlog(store: Store) -> list[Job]:
    """The jobs that could still be sent."""
    return OpenJobs(store).refresh().queue


def refuse_backlog(store: Store) -> None:
    try:
        waiting = [
            job
            for job in backlog(store)
            if job.retry_allowed and job.delivery_mode == STORE_FORWARD
        ]
    except OSError:
        return  # an unreadable ledger must not stop printing
    if waiting:
        raise ConfigError(
            "DELIVERY_MODE=transparent_duplex would strand "
            f"{counted(len(waiting), 'store_forward job')} for {store.layout.name}: run in "
            "store_forward until `printproxyctl queue` is empty, or use `printproxyctl cancel`"
        )
