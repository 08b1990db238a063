"""How a job enters the queue: once for each request, and within the limits."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from sqlite3 import Connection, Row

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.host import devices, jobs, printers
from printproxy.remote.qqq.host.accounts import digest
from printproxy.remote.qqq.host.documents import Document
from printproxy.remote.qqq.host.tables import OUTSTANDING, one
from printproxy.remote.qqq.wire.conventions import RefusedError, new_id
from printproxy.remote.qqq.wire.jobs import SETTLED, DeviceRetryRequest, JobStatus, PrintOptions
from printproxy.remote.qqq.wire.printers import HostPrinter
from printproxy.system.clock import stamp

# A legacy device is never told the settings, so it can be expected to take no more than this.
LEGACY_BYTES, LEGACY_COPIES = 20 << 20, 100


@dataclass(frozen=True)
class Quota:
    what: str
    measure: str  # what each job adds
    among: str
    per_device: int
    per_tenant: int


QUOTAS = [
    Quota("outstanding jobs", "1", OUTSTANDING, 10_000, 100_000),
    Quota("outstanding bytes", "length", OUTSTANDING, 10 << 30, 100 << 30),
    Quota("retained bytes", "length", "document NOT NULL", 2 << 40, 20 << 40),
    Quota("jobs in an hour", "1", "created_at > :hour_ago", 2000, 20_000),
]


@dataclass(frozen=True)
class Order:
    key: tuple[str, ...]  # the request's identity within its tenant
    printer_id: str
    title: str
    format: Format
    options: PrintOptions
    document: Document
    compared: tuple[str, ...]  # beside device, printer, format and options, when the key repeats


def by_key(db: Connection, tenant: str, key: tuple[str, ...]) -> Row | None:
    return one(
        db, "SELECT * FROM jobs WHERE tenant = ? AND request_key = ?", tenant, json.dumps(key)
    )


def accept(db: Connection, device: Row, order: Order) -> Row:
    """The new job, or the one that the same request made before."""
    options = order.options.text()
    fingerprint = digest(
        json.dumps([device["id"], order.printer_id, order.format, options, *order.compared])
    )
    if known := by_key(db, device["tenant"], order.key):
        if known["fingerprint"] != fingerprint:
            raise RefusedError(409, "that key or requestId was used for a different job")
        return known
    _check_printer(printers.find(db, device, order.printer_id), order)
    _check_limits(db, device, order)
    document, now = order.document, stamp()
    job: Row = db.execute(
        "INSERT INTO jobs (id, tenant, device_id, printer_id, request_key, fingerprint, title,"
        " format, options, sha256, length, document, created_at, updated_at)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *",
        (
            *(new_id(), device["tenant"], device["id"], order.printer_id, json.dumps(order.key)),
            *(fingerprint, order.title, order.format, options),
            *(document.sha256, document.length, document.name, now, now),
        ),
    ).fetchone()
    _check_quotas(db, device)
    return job


def retry(db: Connection, device: Row, job_id: str, request: DeviceRetryRequest) -> Row:
    old = jobs.of_device(db, device, job_id)
    key = ("retry", job_id, request.request_id)
    if known := by_key(db, device["tenant"], key):
        return known
    if JobStatus(old["status"]) not in SETTLED:
        raise RefusedError(409, f"the job is {old['status']} and may still print by itself")
    if old["may_have_printed"] and not request.confirm_duplicate_risk:
        raise RefusedError(409, "the job may have printed: confirm the risk of a duplicate")
    document = Document(jobs.document_of(old), old["sha256"], old["length"])
    options = PrintOptions.parse(old["options"])
    return accept(
        db,
        device,
        Order(key, old["printer_id"], old["title"], Format(old["format"]), options, document, ()),
    )


def _check_printer(row: Row, order: Order) -> None:
    printer = HostPrinter.parse(row["body"])
    if not row["available"]:
        raise RefusedError(400, "the site no longer exposes this printer")
    if not row["enabled"]:
        raise RefusedError(400, "an admin has not approved this printer")
    if order.format not in printer.formats:
        raise RefusedError(400, f"the printer takes {' and '.join(printer.formats)} only")
    if order.format is Format.ZPL and order.options.paper_mm:
        raise RefusedError(400, "ZPL carries its own size, so it takes no paper size")
    if order.options.media_profile and not printer.offers(order.options.media_profile):
        raise RefusedError(409, "the printer no longer has that media profile")


def _check_limits(db: Connection, device: Row, order: Order) -> None:
    settings = devices.settings(db, device["tenant"])
    largest, copies = settings.largest(order.format), settings.max_copies
    if not device["owner"]:
        largest, copies = min(largest, LEGACY_BYTES), min(copies, LEGACY_COPIES)
    if order.document.length > largest:
        raise RefusedError(413, f"this device takes {order.format} of up to {largest} bytes")
    if order.options.copies > copies:
        raise RefusedError(400, f"this device prints up to {copies} copies")


def _check_quotas(db: Connection, device: Row) -> None:
    """Counts the new job too: a refusal rolls it back."""
    values = {
        "tenant": device["tenant"],
        "device": device["id"],
        "hour_ago": stamp(datetime.now(UTC) - timedelta(hours=1)),
    }
    for quota in QUOTAS:
        in_tenant, on_device = db.execute(
            f"SELECT total({quota.measure}), total({quota.measure} * (device_id = :device))"
            f" FROM jobs WHERE tenant = :tenant AND {quota.among}",
            values,
        ).fetchone()
        if on_device > quota.per_device or in_tenant > quota.per_tenant:
            raise RefusedError(429, f"the device or its tenant has too many {quota.what}")
