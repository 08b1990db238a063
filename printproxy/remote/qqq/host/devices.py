"""Devices: enrollment, proof, labels, and the settings that their tenant gives them."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from sqlite3 import Connection, Row
from typing import Any

from printproxy.remote.qqq.host.accounts import Principal, digest, new_secret
from printproxy.remote.qqq.host.tables import one
from printproxy.remote.qqq.wire.controls import (
    INITIAL_STATE,
    Device,
    DeviceControlStatus,
    DeviceDesiredState,
    DeviceList,
)
from printproxy.remote.qqq.wire.conventions import RefusedError, new_id
from printproxy.remote.qqq.wire.identity import (
    CreateEnrollmentRequest,
    EnrollmentCode,
    EnrollRequest,
    EnrollResponse,
)
from printproxy.remote.qqq.wire.printers import DeviceProfile, HeartbeatRequest
from printproxy.remote.qqq.wire.realtime import DEFAULT_SETTINGS, RealtimeSettings
from printproxy.system.clock import stamp

CODE_LIFE = timedelta(minutes=15)
POLL_INTERVAL = 5


def issue_code(db: Connection, tenant: str, request: CreateEnrollmentRequest) -> EnrollmentCode:
    code, expires_at = new_secret(), stamp(datetime.now(UTC) + CODE_LIFE)
    db.execute(
        "INSERT INTO codes VALUES (?, ?, ?, ?, ?, 0)",
        (digest(code), tenant, request.facility_id, request.device_name, expires_at),
    )
    return EnrollmentCode(enrollment_code=code, expires_at=expires_at)


def enroll(db: Connection, request: EnrollRequest, user: Principal | None) -> EnrollResponse:
    code = one(
        db,
        "SELECT * FROM codes WHERE code_hash = ? AND expires_at > ?",
        *(digest(request.enrollment_code), stamp()),
    )
    if not code:
        raise RefusedError(401, "the enrollment code is wrong or has expired")
    if user and not user.sees(code):
        raise RefusedError(403, "the user may not use this code's facility")
    if code["used"]:
        raise RefusedError(409, "the enrollment code has been used already")
    db.execute("UPDATE codes SET used = 1 WHERE code_hash = ?", (code["code_hash"],))
    device_id, token = new_id(), new_secret()
    db.execute(
        "INSERT INTO devices (id, tenant, facility, token_hash, owner, computer_name, profile,"
        " agent_version, desired_state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(device_id, code["tenant"], code["facility"], digest(token), user and user.name),
            *(request.device_name, DeviceProfile(name=code["device_name"][:512]).text()),
            *(request.agent_version, INITIAL_STATE.text()),
        ),
    )
    return EnrollResponse(
        protocol_version=1,
        device_id=device_id,
        device_token=token,
        poll_interval_seconds=POLL_INTERVAL,
    )


def by_token(db: Connection, token: str) -> Row:
    device = one(db, "SELECT * FROM devices WHERE token_hash = ? AND NOT revoked", digest(token))
    if not device:
        raise RefusedError(401, "the device token is wrong or has been revoked")
    if device["owner"]:
        raise RefusedError(403, "this device is bound to a user and must use the native base")
    return device


def by_proof(
    db: Connection, user: Principal, device_id: str, token: str, *, binding: bool = False
) -> Row:
    device = one(
        db,
        "SELECT * FROM devices WHERE id = ? AND token_hash = ? AND NOT revoked",
        *(device_id, digest(token)),
    )
    if not device or not user.sees(device):
        raise RefusedError(403, "the device proof is wrong or has been revoked")
    if binding and not device["owner"]:
        db.execute("UPDATE devices SET owner = ? WHERE id = ?", (user.name, device_id))
    elif device["owner"] != user.name:
        raise RefusedError(403, "the device is not bound to this user")
    return device


def visible(db: Connection, principal: Principal, device_id: str) -> Row:
    device = one(db, "SELECT * FROM devices WHERE id = ?", device_id)
    if not device or not principal.sees(device):
        raise RefusedError(404, "there is no such device")
    return device


def desired_state(device: Row) -> DeviceDesiredState:
    return DeviceDesiredState.parse(device["desired_state"])


def capabilities(device: Row) -> list[str]:
    return list(json.loads(device["capabilities"]))


def shown_name(device: Row) -> str:
    return DeviceProfile.parse(device["profile"]).name or str(device["computer_name"])


def require_connected(device: Row) -> None:
    if not desired_state(device).connected:
        raise RefusedError(409, "an admin has disconnected this device")


def heartbeat(db: Connection, device: Row, request: HeartbeatRequest) -> None:
    require_connected(device)
    profile = json.loads(device["profile"]) | (request.profile.wire() if request.profile else {})
    db.execute(
        "UPDATE devices SET agent_version = ?, profile = ?, last_seen_at = ? WHERE id = ?",
        (request.agent_version, json.dumps(profile), stamp(), device["id"]),
    )


def record_contact(
    db: Connection, device: Row, agent_version: str, offered: Iterable[str], applied_revision: int
) -> None:
    """Note a control poll, or its twin on the socket."""
    if applied_revision > desired_state(device).revision:
        raise RefusedError(409, "the device has applied a revision that this host never issued")
    controls = [capability for capability in offered if capability != "realtime-v1"]
    db.execute(
        "UPDATE devices SET agent_version = ?, capabilities = ?, last_poll_at = ?,"
        " applied_revision = max(applied_revision, ?) WHERE id = ?",
        (agent_version, json.dumps(controls), stamp(), applied_revision, device["id"]),
    )


def listing(db: Connection, tenant: str) -> DeviceList:
    rows = db.execute("SELECT * FROM devices WHERE tenant = ? ORDER BY rowid", (tenant,))
    return DeviceList(devices=[_described(row) for row in rows])


def settings(db: Connection, tenant: str) -> RealtimeSettings:
    row = one(db, "SELECT body FROM settings WHERE tenant = ?", tenant)
    return RealtimeSettings.parse(row[0]) if row else DEFAULT_SETTINGS


def change_settings(db: Connection, tenant: str, changes: dict[str, Any]) -> RealtimeSettings:
    current = settings(db, tenant).wire()
    if unknown := changes.keys() - (current.keys() - {"revision"}):
        raise RefusedError(400, f"{min(unknown)[:100]!r} is not a setting that can be changed")
    changed = RealtimeSettings.parse(current | changes).wire()
    if changed != current:
        changed["revision"] += 1
        db.execute("REPLACE INTO settings VALUES (?, ?)", (tenant, json.dumps(changed)))
    return settings(db, tenant)


def _described(device: Row) -> Device:
    return Device(
        device_id=device["id"],
        device_name=shown_name(device),
        facility_id=device["facility"],
        agent_version=device["agent_version"],
        last_seen_at=device["last_seen_at"],
        computer_name=device["computer_name"],
        profile=DeviceProfile.parse(device["profile"]),
        control=DeviceControlStatus(
            supported=device["last_poll_at"] is not None,
            capabilities=capabilities(device),
            last_poll_at=device["last_poll_at"],
            last_applied_revision=device["applied_revision"],
            desired_state=desired_state(device),
        ),
    )
