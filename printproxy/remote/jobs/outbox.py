"""Messages for a peer, kept unchanged and in order until it has them."""

import json
import sqlite3
import time
from dataclasses import dataclass
from typing import Any

from printproxy.system.database import Database

SCHEMA = """
CREATE TABLE IF NOT EXISTS outbox (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL,
    body TEXT NOT NULL, retired_because TEXT, updated REAL NOT NULL,
    UNIQUE (scope, id))
"""


@dataclass(frozen=True)
class Message:
    id: str
    kind: str  # the protocol's own name for it
    subject: str  # the job or command that it is about
    body: dict[str, Any]


class Outbox:
    def __init__(self, database: Database, scope: str) -> None:
        self._database = database
        self._scope = scope

    def add(self, db: sqlite3.Connection, message: Message | None) -> None:
        """Queue a message inside a transaction that is under way. A waiting id is left alone."""
        if message:
            body = json.dumps(message.body)
            db.execute(
                "INSERT OR IGNORE INTO outbox (scope, id, kind, subject, body, updated)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                (self._scope, message.id, message.kind, message.subject, body, time.time()),
            )

    async def post(self, message: Message) -> None:
        await self._database.transact(lambda db: self.add(db, message))

    async def pending(self) -> list[Message]:
        """Oldest first."""
        rows = await self._database.query(
            "SELECT * FROM outbox WHERE scope = ? AND retired_because IS NULL ORDER BY position",
            self._scope,
        )
        return [_message(row) for row in rows]

    async def acknowledge(self, message_id: str) -> None:
        await self._database.query(
            "DELETE FROM outbox WHERE scope = ? AND id = ?", self._scope, message_id
        )

    async def retire(self, message_id: str, reason: str) -> None:
        """Set aside a message that the peer will never take, so that it blocks no other."""
        await self._database.query(
            "UPDATE outbox SET retired_because = ?, updated = ? WHERE scope = ? AND id = ?",
            *(reason, time.time(), self._scope, message_id),
        )

    async def retired(self) -> list[tuple[Message, str]]:
        rows = await self._database.query(
            "SELECT * FROM outbox WHERE scope = ? AND retired_because NOT NULL ORDER BY position",
            self._scope,
        )
        return [(_message(row), row["retired_because"]) for row in rows]


def _message(row: sqlite3.Row) -> Message:
    return Message(row["id"], row["kind"], row["subject"], json.loads(row["body"]))
