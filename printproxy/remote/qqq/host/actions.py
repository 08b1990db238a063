"""An admin's actions on a device. The record of one and its effect commit together."""

from datetime import UTC, datetime, timedelta
from sqlite3 import Connection, Row

from printproxy.remote.qqq.host import devices, jobs
from printproxy.remote.qqq.host.paging import Page
from printproxy.remote.qqq.host.tables import one
from printproxy.remote.qqq.wire.controls import (
    COMMAND_CAPABILITIES,
    RECORD_LIFE,
    Action,
    AdminDeviceActionRequest,
    CommandOutcome,
    DeviceActionList,
    DeviceActionRecord,
    DeviceCommand,
    DeviceCommandReceipt,
)
from printproxy.remote.qqq.wire.conventions import RefusedError, new_id
from printproxy.remote.qqq.wire.jobs import JobStatus
from printproxy.system.clock import stamp

COMMAND_LIFE = timedelta(minutes=15)
CLOCK_SKEW = timedelta(seconds=60)
MOST_PENDING, MOST_RECORDS = 100, 1000

_STATE_CHANGES: dict[Action, dict[str, object]] = {
    Action.PAUSE_DISPATCH: {"dispatch_paused": True},
    Action.RESUME_DISPATCH: {"dispatch_paused": False},
    Action.DISCONNECT: {"connection_state": "DISCONNECTED"},
    Action.RECONNECT: {"connection_state": "CONNECTED"},
}
# For each outcome: the one command that it can answer, if there is only one, and the status.
_RECEIPTS = {
    CommandOutcome.INVENTORY_REFRESHED: (Action.REFRESH_INVENTORY, "SUCCEEDED"),
    CommandOutcome.CANCEL_REQUESTED: (Action.CANCEL_SPOOL, "SUCCEEDED"),
    CommandOutcome.ALREADY_ABSENT: (Action.CANCEL_SPOOL, "SUCCEEDED"),
    CommandOutcome.OWNERSHIP_MISMATCH: (Action.CANCEL_SPOOL, "FAILED"),
    CommandOutcome.UNSUPPORTED: (None, "FAILED"),
    CommandOutcome.FAILED: (None, "FAILED"),
    CommandOutcome.EXPIRED: (None, "EXPIRED"),
    CommandOutcome.OUTCOME_UNKNOWN: (None, "OUTCOME_UNKNOWN"),
}


def perform(db: Connection, device: Row, request: AdminDeviceActionRequest) -> DeviceActionRecord:
    _age(db, device)
    body = (request.action, request.job_id, request.issued_at)
    if known := one(
        db,
        "SELECT * FROM actions WHERE device_id = ? AND request_id = ?",
        *(device["id"], request.request_id),
    ):
        if (known["action"], known["job_id"], known["issued_at"]) != body:
            raise RefusedError(409, "that requestId was used for a different action")
        return _record(known)
    now = datetime.now(UTC)
    _check(db, device, request, now)
    result_code, cancelled = _take_effect(db, device, request.action)
    row = db.execute(
        "INSERT INTO actions (id, device_id, request_id, action, job_id, issued_at, created_at,"
        " expires_at, status, result_code, cancelled_job_count)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *",
        (
            *(new_id(), device["id"], request.request_id, *body),
            *(stamp(now), stamp(now + COMMAND_LIFE), "SUCCEEDED" if result_code else "PENDING"),
            *(result_code, cancelled),
        ),
    ).fetchone()
    return _record(row)


def pending(db: Connection, device: Row) -> list[DeviceCommand]:
    """Oldest first. A disconnected device publishes no inventory, so a refresh waits."""
    _age(db, device)
    rows = db.execute(
        "SELECT * FROM actions WHERE device_id = ? AND status = 'PENDING'"
        " AND (? OR action != 'REFRESH_INVENTORY') ORDER BY position",
        (device["id"], devices.desired_state(device).connected),
    )
    return [DeviceCommand.parse(_record(row).text()) for row in rows]


def take_receipt(
    db: Connection, device: Row, command_id: str, receipt: DeviceCommandReceipt
) -> None:
    record = find(db, device, command_id)
    if record.receipt == receipt:
        return
    if record.receipt or record.result_code:
        raise RefusedError(409, "the action already has a different result")
    only_for, status = _RECEIPTS[receipt.outcome]
    if only_for not in (None, record.action):
        raise RefusedError(400, f"{receipt.outcome} is no outcome of {record.action}")
    db.execute(
        "UPDATE actions SET receipt = ?, status = ? WHERE id = ?",
        (receipt.text(), status, command_id),
    )


def find(db: Connection, device: Row, command_id: str) -> DeviceActionRecord:
    _age(db, device)
    row = one(db, "SELECT * FROM actions WHERE id = ? AND device_id = ?", command_id, device["id"])
    if not row:
        raise RefusedError(404, "there is no such command")
    return _record(row)


def listing(db: Connection, device: Row, page: Page) -> DeviceActionList:
    _age(db, device)
    found = db.execute(
        "SELECT * FROM actions WHERE device_id = ? AND position < ? ORDER BY position DESC LIMIT ?",
        (device["id"], page.before, page.limit + 1),
    )
    rows, cursor = page.cut(found)
    return DeviceActionList(commands=[_record(row) for row in rows], next_cursor=cursor)


def _check(db: Connection, device: Row, request: AdminDeviceActionRequest, now: datetime) -> None:
    age = now - datetime.fromisoformat(request.issued_at)
    if age > COMMAND_LIFE:
        raise RefusedError(410, "issuedAt is more than 15 minutes old")
    if -age > CLOCK_SKEW:
        raise RefusedError(400, "issuedAt is more than 60 seconds ahead of the host's clock")
    if device["revoked"]:
        raise RefusedError(409, "the device has been revoked")
    is_command = request.action in COMMAND_CAPABILITIES
    if is_command and request.action not in devices.capabilities(device):
        message = f"CONTROL_UNSUPPORTED: the device has not advertised {request.action}"
        raise RefusedError(409, message, "CONTROL_UNSUPPORTED")
    if request.job_id:
        job = jobs.of_device(db, device, request.job_id)
        spooled = job["status"] in (JobStatus.SPOOLED, JobStatus.SPOOLER_COMPLETED)
        if not (spooled and job["spooler_job_id"]):
            raise RefusedError(409, "no spooler is known to hold that job")
    records, waiting = db.execute(
        "SELECT count(*), total(status = 'PENDING') FROM actions WHERE device_id = ?",
        (device["id"],),
    ).fetchone()
    full = records >= MOST_RECORDS or (is_command and waiting >= MOST_PENDING)
    if full and request.action is not Action.REVOKE:
        raise RefusedError(429, "the device has too many pending commands or recent actions")


def _take_effect(db: Connection, device: Row, action: Action) -> tuple[str | None, int | None]:
    """The result code, which a command does not have, and the number of jobs cancelled."""
    if action in _STATE_CHANGES:
        state = devices.desired_state(device)
        wanted = state.model_copy(update=_STATE_CHANGES[action])
        if wanted != state:
            wanted = wanted.model_copy(update={"revision": state.revision + 1})
            db.execute(
                "UPDATE devices SET desired_state = ? WHERE id = ?", (wanted.text(), device["id"])
            )
        return "DESIRED_STATE_UPDATED", None
    if action is Action.CLEAR_QUEUE:
        return "QUEUED_JOBS_CANCELLED", jobs.clear_queue(db, device)
    if action is Action.REVOKE:
        for statement in (
            "UPDATE devices SET revoked = 1 WHERE id = ?",
            "UPDATE printers SET available = 0 WHERE device_id = ?",
            "UPDATE actions SET status = 'OUTCOME_UNKNOWN'"
            " WHERE device_id = ? AND status = 'PENDING'",
        ):
            db.execute(statement, (device["id"],))
        jobs.settle_revoked(db, device)
        return "CREDENTIAL_REVOKED", None
    return None, None


def _age(db: Connection, device: Row) -> None:
    now = datetime.now(UTC)
    db.execute(
        "UPDATE actions SET status = 'EXPIRED'"
        " WHERE device_id = ? AND status = 'PENDING' AND expires_at <= ?",
        (device["id"], stamp(now)),
    )
    db.execute(
        "DELETE FROM actions WHERE device_id = ? AND expires_at < ?",
        (device["id"], stamp(now - RECORD_LIFE)),
    )


def _record(row: Row) -> DeviceActionRecord:
    receipt = row["receipt"] and DeviceCommandReceipt.parse(row["receipt"])
    return DeviceActionRecord.model_validate(
        dict(row) | {"command_id": row["id"], "receipt": receipt}
    )
