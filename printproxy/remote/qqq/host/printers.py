"""Printers. The site decides which are available, and an admin which are enabled."""

import json
from sqlite3 import Connection, Row

from printproxy.remote.qqq.host import devices
from printproxy.remote.qqq.host.accounts import Principal
from printproxy.remote.qqq.host.paging import Page
from printproxy.remote.qqq.host.tables import one
from printproxy.remote.qqq.wire.conventions import RefusedError, new_id
from printproxy.remote.qqq.wire.printers import (
    HostPrinter,
    ManagedPrinter,
    OperatorPrinter,
    OperatorPrinterList,
    PrinterInventory,
    PrinterList,
)
from printproxy.remote.qqq.wire.realtime import PrinterApprovalState, Printers

KNOWN_PER_DEVICE, KNOWN_PER_TENANT = 1000, 20_000
_LABELS = ("displayName", "description", "location")


def publish(db: Connection, device: Row, inventory: PrinterInventory) -> None:
    devices.require_connected(device)
    rows = db.execute("SELECT * FROM printers WHERE device_id = ?", (device["id"],))
    known = {row["printer_id"]: row for row in rows}
    listed = {printer.printer_id: printer for printer in inventory.printers}
    if added := len(listed.keys() - known.keys()):
        (in_tenant,) = db.execute(
            "SELECT count(*) FROM printers JOIN devices ON id = device_id WHERE tenant = ?",
            (device["tenant"],),
        ).fetchone()
        if len(known) + added > KNOWN_PER_DEVICE or in_tenant + added > KNOWN_PER_TENANT:
            raise RefusedError(429, "the device or its tenant has too many known printers")
    for printer_id in known.keys() - listed.keys():
        db.execute(
            "UPDATE printers SET available = 0 WHERE position = ? AND available",
            (known[printer_id]["position"],),
        )
    for printer_id, printer in listed.items():
        row = known.get(printer_id)
        old = json.loads(row["body"]) if row else {}
        body = {label: old[label] for label in _LABELS if label in old} | printer.wire()
        if row and row["available"] and body == old:
            continue  # a polling connector repeats itself every few seconds
        db.execute(
            "INSERT INTO printers (row_id, device_id, printer_id, shown_name, body, available)"
            " VALUES (?1, ?2, ?3, ?4, ?5, 1) ON CONFLICT (device_id, printer_id)"
            " DO UPDATE SET shown_name = ?4, body = ?5, available = 1",
            (
                *(new_id(), device["id"], printer_id),
                *(body.get("displayName") or printer.name, json.dumps(body)),
            ),
        )


def find(db: Connection, device: Row, printer_id: str) -> Row:
    row = one(
        db,
        "SELECT * FROM printers WHERE device_id = ? AND printer_id = ?",
        *(device["id"], printer_id),
    )
    if not row:
        raise RefusedError(404, "the device has no such printer")
    return row


def by_row_id(db: Connection, user: Principal, row_id: str) -> tuple[Row, str]:
    """The device and printerId behind an entry of the catalog."""
    row = one(db, "SELECT * FROM devices JOIN printers ON id = device_id WHERE row_id = ?", row_id)
    if not row or not user.sees(row):
        raise RefusedError(404, "there is no such printer")
    return row, row["printer_id"]


def approve(db: Connection, device: Row, printer_id: str, enabled: bool) -> None:
    position = find(db, device, printer_id)["position"]
    db.execute("UPDATE printers SET enabled = ? WHERE position = ?", (enabled, position))


def approvals(db: Connection, device: Row) -> Printers:
    rows = db.execute(
        "SELECT printer_id, enabled FROM printers WHERE device_id = ? AND available"
        " ORDER BY position",
        (device["id"],),
    )
    return Printers(
        printers=[PrinterApprovalState(printer_id=row[0], enabled=bool(row[1])) for row in rows]
    )


def listing(db: Connection, device: Row, page: Page) -> PrinterList:
    after = (page.cursor.name, page.cursor.position) if page.cursor else ("", 0)
    found = db.execute(
        "SELECT * FROM printers WHERE device_id = ? AND (shown_name, position) > (?, ?)"
        " ORDER BY shown_name, position LIMIT ?",
        (device["id"], *after, page.limit + 1),
    )
    rows, cursor = page.cut(found, "shown_name")
    printers = [
        ManagedPrinter.parse(
            json.loads(row["body"]) | {flag: bool(row[flag]) for flag in ("enabled", "available")}
        )
        for row in rows
    ]
    return PrinterList(printers=printers, next_cursor=cursor)


def catalog(db: Connection, user: Principal, page: Page) -> OperatorPrinterList:
    found = db.execute(
        "SELECT * FROM printers JOIN devices ON id = device_id"
        " WHERE tenant = ? AND available AND enabled AND position > ? ORDER BY position",
        (user.tenant, page.cursor.position if page.cursor else 0),
    )
    rows, cursor = page.cut(filter(user.sees, found))
    return OperatorPrinterList(printers=[_offered(row) for row in rows], next_cursor=cursor)


def _offered(row: Row) -> OperatorPrinter:
    printer = HostPrinter.parse(row["body"])
    return OperatorPrinter(
        printer_row_id=row["row_id"],
        device_id=row["device_id"],
        printer_id=printer.printer_id,
        name=row["shown_name"],
        device_name=devices.shown_name(row),
        status=printer.status,
        formats=printer.formats,
        media_profiles=printer.media_profiles or [],
        description=printer.description,
        location=printer.location,
    )
