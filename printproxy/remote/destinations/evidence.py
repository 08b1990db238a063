"""What a ledger proves about a remote job."""

from datetime import datetime

import structlog

from printproxy.archive.ledger.job import SENDABLE, STORE_FORWARD, Job, State
from printproxy.archive.ledger.listing import find_remote
from printproxy.archive.ledger.store import Store
from printproxy.remote.jobs.job import Outcome, Result
from printproxy.system.errors import PrintProxyError

log = structlog.get_logger()


def find(store: Store, remote_id: str, since: float) -> Job | None:
    """The record of the attempt that began at that Unix time. Earlier ones prove nothing of it."""
    try:
        entry = find_remote(store.layout, remote_id, store.keyring)
    except (OSError, PrintProxyError) as error:
        log.error("ledger_unreadable", remote_id=remote_id, error=str(error))
        return None
    if entry and datetime.fromisoformat(entry.job.started_at).timestamp() >= since:
        return entry.job
    return None


def outcome_of(record: Job) -> Outcome:
    named = f"job {record.job_id}"
    if record.state is State.SENT_UNCONFIRMED:
        return Outcome(Result.ACCEPTED, f"the printer took {named}")
    if record.state in SENDABLE or record.state is State.SENDING:
        return Outcome(Result.ACCEPTED, f"the proxy queued {named}")
    told = f"{named} is {record.state}" + (f": {record.error}" if record.error else "")
    if record.delivery_mode == STORE_FORWARD:
        never_sent = record.state is State.PARTIAL
    else:
        never_sent = (
            record.state is State.DUPLEX_ABORTED
            or record.forwarded_bytes == 0
            or record.boundary_reason == "incomplete_submission"
        )
    if never_sent:
        return Outcome(Result.FAILED, f"nothing reached the printer; {told}", transient=True)
    return Outcome(Result.UNKNOWN, told)
