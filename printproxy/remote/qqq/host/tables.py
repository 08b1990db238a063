"""The host's SQLite schema. Secrets are stored only as hashes, and documents as files."""

import sqlite3

FILE_NAME = "host.sqlite3"
VERSION = 1
OUTSTANDING = "status IN ('QUEUED', 'CLAIMED', 'RECEIVED', 'SUBMITTING')"
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS settings (tenant TEXT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS users (
    name TEXT PRIMARY KEY, tenant TEXT NOT NULL, role TEXT NOT NULL, facilities TEXT NOT NULL,
    password_hash TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS sessions (
    token_hash TEXT PRIMARY KEY, user TEXT NOT NULL, expires_at TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS codes (
    code_hash TEXT PRIMARY KEY, tenant TEXT NOT NULL, facility TEXT NOT NULL,
    device_name TEXT NOT NULL, expires_at TEXT NOT NULL, used INTEGER NOT NULL DEFAULT 0);

CREATE TABLE IF NOT EXISTS devices (
    id TEXT PRIMARY KEY, tenant TEXT NOT NULL, facility TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE, revoked INTEGER NOT NULL DEFAULT 0,
    owner TEXT,  -- the user that a native device is bound to
    computer_name TEXT NOT NULL, profile TEXT NOT NULL, agent_version TEXT NOT NULL,
    last_seen_at TEXT, desired_state TEXT NOT NULL,
    capabilities TEXT NOT NULL DEFAULT '[]', last_poll_at TEXT,
    applied_revision INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS printers (
    position INTEGER PRIMARY KEY, row_id TEXT NOT NULL UNIQUE, device_id TEXT NOT NULL,
    printer_id TEXT NOT NULL, shown_name TEXT NOT NULL, body TEXT NOT NULL,
    available INTEGER NOT NULL, enabled INTEGER NOT NULL DEFAULT 0,
    UNIQUE (device_id, printer_id));

CREATE TABLE IF NOT EXISTS jobs (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, tenant TEXT NOT NULL,
    device_id TEXT NOT NULL, printer_id TEXT NOT NULL,
    request_key TEXT NOT NULL, fingerprint TEXT NOT NULL,
    title TEXT NOT NULL, format TEXT NOT NULL, options TEXT NOT NULL,
    sha256 TEXT NOT NULL, length INTEGER NOT NULL,
    document TEXT,  -- a file's name, until it is purged
    status TEXT NOT NULL DEFAULT 'QUEUED', message TEXT NOT NULL DEFAULT '',
    spooler_job_id TEXT NOT NULL DEFAULT '', may_have_printed INTEGER NOT NULL DEFAULT 0,
    cancelled INTEGER NOT NULL DEFAULT 0, created_at TEXT NOT NULL, updated_at TEXT NOT NULL,
    UNIQUE (tenant, request_key));
CREATE INDEX IF NOT EXISTS jobs_listed ON jobs (tenant, position);
CREATE INDEX IF NOT EXISTS jobs_recent ON jobs (tenant, created_at, device_id);
CREATE INDEX IF NOT EXISTS jobs_outstanding ON jobs (tenant, device_id, position)
    WHERE {OUTSTANDING};
CREATE INDEX IF NOT EXISTS jobs_retained ON jobs (tenant, device_id, length, document)
    WHERE document NOT NULL;
CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, job_id TEXT NOT NULL, body TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS actions (
    position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, device_id TEXT NOT NULL,
    request_id TEXT NOT NULL, action TEXT NOT NULL, job_id TEXT, issued_at TEXT NOT NULL,
    created_at TEXT NOT NULL, expires_at TEXT NOT NULL, status TEXT NOT NULL,
    result_code TEXT, cancelled_job_count INTEGER, receipt TEXT,
    UNIQUE (device_id, request_id))
"""


def one(db: sqlite3.Connection, statement: str, *values: object) -> sqlite3.Row | None:
    row: sqlite3.Row | None = db.execute(statement, values).fetchone()
    return row
