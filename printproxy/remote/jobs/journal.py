"""The durable memory that makes a remote job print at most once.

A job is RECEIVED, then SUBMITTING, then FINISHED. SUBMITTING is on disk before a spooler hears
of the job, so a job found RECEIVED after a crash has certainly not printed, and one found
SUBMITTING may have. Only proof that nothing was accepted leads back to RECEIVED. Each step can
carry a message for the peer, which enters the outbox in the same commit.
"""

import asyncio
import dataclasses
import hashlib
import json
import shutil
import sqlite3
import time
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Any, Self

from printproxy.remote.jobs import outbox
from printproxy.remote.jobs.job import Outcome, Result
from printproxy.remote.jobs.outbox import Message, Outbox
from printproxy.system.database import Database
from printproxy.system.errors import PrintProxyError
from printproxy.system.locks import only_instance

FILE_NAME = "journal.sqlite3"
_VERSION = 1
_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS jobs (
    scope TEXT NOT NULL, id TEXT NOT NULL, fingerprint TEXT NOT NULL, details TEXT NOT NULL,
    stage TEXT NOT NULL, printer_id TEXT, attempts INTEGER NOT NULL DEFAULT 0, outcome TEXT,
    updated REAL NOT NULL,
    PRIMARY KEY (scope, id));
CREATE TABLE IF NOT EXISTS notes (
    scope TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (scope, key));
{outbox.SCHEMA}
"""


class Stage(StrEnum):
    RECEIVED = "RECEIVED"
    SUBMITTING = "SUBMITTING"
    FINISHED = "FINISHED"


_REACHED_FROM = {
    Stage.RECEIVED: {Stage.SUBMITTING},
    Stage.SUBMITTING: {Stage.RECEIVED},
    Stage.FINISHED: {Stage.RECEIVED, Stage.SUBMITTING},
}


class Admission(Enum):
    NEW = auto()
    REPEAT = auto()  # the same id and fingerprint
    CONFLICT = auto()  # the same id for something else


class StageError(PrintProxyError):
    """The step would let a job print twice, or rewrite its outcome."""


@dataclass(frozen=True)
class JournalEntry:
    id: str
    fingerprint: str
    details: dict[str, Any]  # whatever the protocol stored on admission
    stage: Stage
    printer_id: str | None  # of the latest submission
    attempts: int
    outcome: Outcome | None
    updated: float  # Unix time


class Journal:
    """One peer's part of the site's journal. Only one process at a time can hold a scope."""

    def __init__(self, folder: Path, scope: str) -> None:
        self.scope = scope
        self._staging = folder / "staging" / _file_name(scope)
        try:
            for private in (folder, self._staging.parent, self._staging):
                private.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise PrintProxyError(f"cannot keep the journal in {folder}: {error}") from error
        busy = f"another process is already printing for {scope}"
        self._lock = only_instance(self._staging.with_suffix(".lock"), busy)
        self._database = Database(folder / FILE_NAME, _SCHEMA, _VERSION)
        self.outbox = Outbox(self._database, scope)
        for left_by_a_crash in self._staging.iterdir():
            shutil.rmtree(left_by_a_crash)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()
        self._lock.close()

    def remote_id(self, job_id: str) -> str:
        """The job's name in the archive, distinct from any other peer's."""
        return f"{self.scope}/{job_id}"

    def document_path(self, job_id: str) -> Path:
        """Where to write the document: a private folder that `finish` or a restart removes."""
        folder = self._staging / _file_name(job_id)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder / "document"

    async def admit(
        self,
        job_id: str,
        fingerprint: str,
        details: dict[str, Any] | None = None,
        report: Message | None = None,
    ) -> tuple[Admission, JournalEntry]:
        """Record a job as RECEIVED. For a known id nothing changes and nothing is posted."""

        def work(db: sqlite3.Connection) -> tuple[Admission, JournalEntry]:
            if known := self._find(db, job_id):
                same = known.fingerprint == fingerprint
                return Admission.REPEAT if same else Admission.CONFLICT, known
            row = db.execute(
                "INSERT INTO jobs (scope, id, fingerprint, details, stage, updated)"
                " VALUES (?, ?, ?, ?, 'RECEIVED', ?) RETURNING *",
                (self.scope, job_id, fingerprint, json.dumps(details or {}), time.time()),
            ).fetchone()
            self.outbox.add(db, report)
            return Admission.NEW, _entry(row)

        return await self._database.transact(work)

    async def begin_submission(
        self, job_id: str, printer_id: str, report: Message | None = None
    ) -> JournalEntry:
        """Record the intent to print. Raises StageError unless the job is RECEIVED."""
        change = "printer_id = ?, attempts = attempts + 1"
        return await self._advance(job_id, Stage.SUBMITTING, change, [printer_id], report)

    async def allow_retry(self, job_id: str, proof: Outcome) -> JournalEntry:
        """Take a job back to RECEIVED, given the outcome which shows that nothing printed."""
        if proof.result is not Result.FAILED:
            raise StageError(f"job {job_id!r} may have printed and cannot be tried again")
        return await self._advance(job_id, Stage.RECEIVED, "outcome = NULL", [], None)

    async def finish(
        self,
        job_id: str,
        outcome: Outcome,
        report: Message | None = None,
        details: dict[str, Any] | None = None,
    ) -> JournalEntry:
        """Record the outcome for good. `details` replaces what `admit` stored."""
        values = [json.dumps(dataclasses.asdict(outcome)), json.dumps(details) if details else None]
        change = "outcome = ?, details = coalesce(?, details)"
        entry = await self._advance(job_id, Stage.FINISHED, change, values, report)
        await asyncio.to_thread(shutil.rmtree, self._staging / _file_name(job_id), True)
        return entry

    async def get(self, job_id: str) -> JournalEntry | None:
        return await self._database.transact(lambda db: self._find(db, job_id))

    async def unfinished(self) -> list[JournalEntry]:
        rows = await self._database.query(
            "SELECT * FROM jobs WHERE scope = ? AND stage != 'FINISHED' ORDER BY rowid", self.scope
        )
        return [_entry(row) for row in rows]

    async def expire(self, age_seconds: float) -> None:
        """Forget finished jobs and retired messages, but no job whose peer is yet to be told."""
        values = (self.scope, time.time() - age_seconds)
        await self._database.query(
            "DELETE FROM outbox WHERE scope = ? AND updated < ? AND retired_because NOT NULL",
            *values,
        )
        await self._database.query(
            "DELETE FROM jobs WHERE scope = ?1 AND updated < ?2 AND stage = 'FINISHED'"
            " AND id NOT IN (SELECT subject FROM outbox WHERE scope = ?1)",
            *values,
        )

    async def remember(self, key: str, value: Any, report: Message | None = None) -> None:
        """Keep a protocol's other durable state, as JSON. None deletes the key."""

        def work(db: sqlite3.Connection) -> None:
            if value is None:
                db.execute("DELETE FROM notes WHERE scope = ? AND key = ?", (self.scope, key))
            else:
                db.execute(
                    "REPLACE INTO notes VALUES (?, ?, ?)", (self.scope, key, json.dumps(value))
                )
            self.outbox.add(db, report)

        await self._database.transact(work)

    async def recall(self, key: str) -> Any:
        rows = await self._database.query(
            "SELECT value FROM notes WHERE scope = ? AND key = ?", self.scope, key
        )
        return json.loads(rows[0]["value"]) if rows else None

    async def recall_all(self, prefix: str) -> dict[str, Any]:
        rows = await self._database.query(
            "SELECT * FROM notes WHERE scope = ? AND instr(key, ?) = 1", self.scope, prefix
        )
        return {row["key"]: json.loads(row["value"]) for row in rows}

    async def _advance(
        self, job_id: str, stage: Stage, change: str, values: list[Any], report: Message | None
    ) -> JournalEntry:
        def work(db: sqlite3.Connection) -> JournalEntry:
            entry = self._find(db, job_id)
            if entry is None or entry.stage not in _REACHED_FROM[stage]:
                was = entry.stage if entry else "not in the journal"
                raise StageError(f"job {job_id!r} is {was} and cannot become {stage}")
            row = db.execute(
                f"UPDATE jobs SET {change}, stage = ?, updated = ? WHERE scope = ? AND id = ?"
                " RETURNING *",
                (*values, stage, time.time(), self.scope, job_id),
            ).fetchone()
            self.outbox.add(db, report)
            return _entry(row)

        return await self._database.transact(work)

    def _find(self, db: sqlite3.Connection, job_id: str) -> JournalEntry | None:
        row = db.execute(
            "SELECT * FROM jobs WHERE scope = ? AND id = ?", (self.scope, job_id)
        ).fetchone()
        return _entry(row) if row else None


def _file_name(text: str) -> str:
    """A peer's ids can hold anything, so they never become paths."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _entry(row: sqlite3.Row) -> JournalEntry:
    return JournalEntry(
        id=row["id"],
        fingerprint=row["fingerprint"],
        details=json.loads(row["details"]),
        stage=Stage(row["stage"]),
        printer_id=row["printer_id"],
        attempts=row["attempts"],
        outcome=Outcome.from_fields(json.loads(row["outcome"])) if row["outcome"] else None,
        updated=row["updated"],
    )
