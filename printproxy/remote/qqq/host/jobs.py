"""A job's life once it is queued.

The host makes it QUEUED and then CLAIMED; from there on only the connector's events move it, and
only forward. A CLAIMED job is handed out again until an event says that it is in the connector's
journal. After that it never is: there is no lease, because a second hand-out could print twice.
"""

from collections.abc import Collection
from sqlite3 import Connection, Row

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.host.paging import Page
from printproxy.remote.qqq.host.tables import OUTSTANDING, one
from printproxy.remote.qqq.wire.controls import MEDIA_CAPABILITY
from printproxy.remote.qqq.wire.conventions import RefusedError
from printproxy.remote.qqq.wire.jobs import (
    JobEvent,
    JobList,
    JobStatus,
    PrintJob,
    PrintOptions,
    QueuedJobs,
)
from printproxy.system.clock import stamp

_ORDER = list(JobStatus)
_TAKES_EVENTS = {JobStatus.CLAIMED, JobStatus.RECEIVED, JobStatus.SUBMITTING, JobStatus.SPOOLED}
_OF_DEVICE = f"tenant = :tenant AND jobs.device_id = :id AND {OUTSTANDING}"


def described(job: Row) -> PrintJob:
    return PrintJob(
        job_id=job["id"],
        device_id=job["device_id"],
        printer_id=job["printer_id"],
        title=job["title"],
        format=Format(job["format"]),
        content_sha256=job["sha256"],
        content_length=job["length"],
        options=PrintOptions.parse(job["options"]),
        created_at=job["created_at"],
        status=JobStatus(job["status"]),
        message=job["message"],
        spooler_job_id=job["spooler_job_id"],
    )


def of_device(db: Connection, device: Row, job_id: str) -> Row:
    return _found(
        one(db, "SELECT * FROM jobs WHERE id = ? AND device_id = ?", job_id, device["id"])
    )


def of_tenant(db: Connection, tenant: str, job_id: str) -> Row:
    return _found(one(db, "SELECT * FROM jobs WHERE id = ? AND tenant = ?", job_id, tenant))


def listing(db: Connection, tenant: str, page: Page) -> JobList:
    found = db.execute(
        "SELECT * FROM jobs WHERE tenant = ? AND position < ? ORDER BY position DESC LIMIT ?",
        (tenant, page.before, page.limit + 1),
    )
    rows, cursor = page.cut(found)
    return JobList(jobs=[described(row) for row in rows], next_cursor=cursor)


def queued(db: Connection, device: Row) -> QueuedJobs:
    rows = db.execute(
        f"SELECT * FROM jobs WHERE {_OF_DEVICE} AND status = 'QUEUED' ORDER BY position LIMIT 50",
        dict(device),
    )
    return QueuedJobs(jobs=[described(row) for row in rows])


def next_up(db: Connection, device: Row) -> Row | None:
    job: Row | None = db.execute(
        "SELECT jobs.* FROM jobs CROSS JOIN printers USING (device_id, printer_id)"
        f" WHERE {_OF_DEVICE} AND status IN ('QUEUED', 'CLAIMED') AND available AND enabled"
        " ORDER BY jobs.position LIMIT 1",
        dict(device),
    ).fetchone()
    return job


def claim(db: Connection, device: Row, capabilities: Collection[str]) -> PrintJob | None:
    if not (job := next_up(db, device)):
        return None
    if described(job).options.media_profile and MEDIA_CAPABILITY not in capabilities:
        raise RefusedError(409, f"the next job needs a connector with {MEDIA_CAPABILITY}")
    _update(db, job, status=JobStatus.CLAIMED)
    return described(of_device(db, device, job["id"]))


def document_of(job: Row) -> str:
    if not job["document"]:
        raise RefusedError(410, "the job's document has been purged")
    return str(job["document"])


def download(db: Connection, device: Row, job_id: str) -> Row:
    job = of_device(db, device, job_id)
    document_of(job)
    if job["status"] == JobStatus.QUEUED or job["cancelled"]:
        raise RefusedError(409, "the job has not been claimed")
    return job


def apply_event(db: Connection, device: Row, job_id: str, event: JobEvent) -> None:
    job = of_device(db, device, job_id)
    if known := one(db, "SELECT job_id, body FROM events WHERE id = ?", event.event_id):
        if tuple(known) != (job_id, event.text()):
            raise RefusedError(409, "that eventId was used for a different event")
        return
    status = JobStatus(job["status"])
    if status not in _TAKES_EVENTS or _ORDER.index(event.status) < _ORDER.index(status):
        raise RefusedError(409, f"a job that is {status} cannot become {event.status}")
    db.execute("INSERT INTO events VALUES (?, ?, ?)", (event.event_id, job_id, event.text()))
    _update(
        db,
        job,
        status=event.status,
        message=event.message or "",
        spooler_job_id=event.spooler_job_id or job["spooler_job_id"],
        may_have_printed=job["may_have_printed"]
        or event.status not in (JobStatus.RECEIVED, JobStatus.FAILED),
    )


def cancel(db: Connection, device: Row, job_id: str) -> None:
    job = of_device(db, device, job_id)
    if job["status"] == JobStatus.QUEUED:
        _cancel(db, job, "Cancelled by the site's operator before dispatch")
    elif not job["cancelled"]:
        raise RefusedError(
            409, f"the job is {job['status']}, and only a queued one can be cancelled"
        )


def clear_queue(db: Connection, device: Row) -> int:
    waiting = [job for job in _outstanding(db, device) if job["status"] == JobStatus.QUEUED]
    for job in waiting:
        _cancel(db, job, "Cancelled by an admin before dispatch")
    return len(waiting)


def settle_revoked(db: Connection, device: Row) -> None:
    """No event can arrive any more, so nothing may stay open."""
    clear_queue(db, device)
    for job in _outstanding(db, device):
        message = "The device was revoked before it reported an outcome"
        _update(db, job, status=JobStatus.OUTCOME_UNKNOWN, message=message, may_have_printed=True)


def purge(db: Connection, settled_before: str) -> set[str]:
    """Detach old documents. Returns those that no job, such as a retry, still needs."""
    before = documents_in_use(db)
    db.execute(
        "UPDATE jobs SET document = NULL"
        f" WHERE document NOT NULL AND updated_at < ? AND NOT {OUTSTANDING}",
        (settled_before,),
    )
    return before - documents_in_use(db)


def documents_in_use(db: Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT document FROM jobs WHERE document NOT NULL")}


def _outstanding(db: Connection, device: Row) -> list[Row]:
    return db.execute(f"SELECT * FROM jobs WHERE {_OF_DEVICE}", dict(device)).fetchall()


def _cancel(db: Connection, job: Row, message: str) -> None:
    _update(db, job, status=JobStatus.FAILED, message=message, cancelled=True)


def _update(db: Connection, job: Row, **columns: object) -> None:
    changes = "".join(f"{column} = ?, " for column in columns)
    db.execute(
        f"UPDATE jobs SET {changes}updated_at = ? WHERE position = ?",
        (*columns.values(), stamp(), job["position"]),
    )


def _found(job: Row | None) -> Row:
    if not job:
        raise RefusedError(404, "there is no such job")
    return job
