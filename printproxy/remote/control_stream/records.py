"""What the controller keeps on disk: the agents that may connect, and every request's fate."""

import hashlib
import secrets
import sqlite3
import time
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream.wire import UNKNOWN_PREFIX
from printproxy.system.database import Database
from printproxy.system.errors import PrintProxyError, UsageError

_VERSION = 1
_SCHEMA = """
CREATE TABLE IF NOT EXISTS agents (client_id TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS requests (
    id TEXT PRIMARY KEY, client_id TEXT NOT NULL, fingerprint TEXT NOT NULL,
    deadline REAL NOT NULL, state TEXT, printer TEXT, message TEXT, retries_used INTEGER)
"""
_NO_RESULT = "no result came from the agent; the job may have printed and was not sent again"


class State(StrEnum):
    PENDING = "PENDING"
    OK = "OK"
    FAILED = "FAILED"
    UNKNOWN = "UNKNOWN"


@dataclass(frozen=True)
class Request:
    id: str
    client_id: str
    state: State
    printer: str
    message: str
    retries_used: int


class Records:
    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise PrintProxyError(f"cannot create {folder}: {error.strerror}") from error
        self._database = Database(folder / "controller.sqlite3", _SCHEMA, _VERSION)

    def close(self) -> None:
        self._database.close()

    async def add_agent(self, client_id: str) -> str:
        """A new token, in place of any earlier one. Only its hash is kept."""
        if not client_id or not client_id.isprintable():
            raise UsageError("an agent's id must be printable text")
        token = secrets.token_urlsafe(32)
        await self._database.query("REPLACE INTO agents VALUES (?, ?)", client_id, _hash(token))
        return token

    async def remove_agent(self, client_id: str) -> None:
        statement = "DELETE FROM agents WHERE client_id = ? RETURNING 1"
        if not await self._database.query(statement, client_id):
            raise PrintProxyError(f"no agent {client_id!r} is registered")

    async def token_owner(self, token: str) -> str | None:
        rows = await self._database.query("SELECT * FROM agents WHERE token_hash = ?", _hash(token))
        return rows[0]["client_id"] if rows else None

    async def add_request(
        self, request_id: str, client_id: str, fingerprint: str, timeout: float
    ) -> bool:
        """False if the same request is already there."""

        def work(db: sqlite3.Connection) -> bool:
            known = db.execute("SELECT * FROM requests WHERE id = ?", (request_id,)).fetchone()
            if not known:
                db.execute(
                    "INSERT INTO requests (id, client_id, fingerprint, deadline) VALUES (?,?,?,?)",
                    (request_id, client_id, fingerprint, time.time() + timeout),
                )
            elif (known["client_id"], known["fingerprint"]) != (client_id, fingerprint):
                raise PrintProxyError(f"request id {request_id!r} was used for a different job")
            return not known

        return await self._database.transact(work)

    async def add_result(self, client_id: str, result: pb.PrintResult) -> None:
        """The first result stands, however late, and only from the agent that was asked."""
        if result.ok:
            state = State.OK
        else:
            state = State.UNKNOWN if result.message.startswith(UNKNOWN_PREFIX) else State.FAILED
        await self._database.query(
            "UPDATE requests SET state = ?, printer = ?, message = ?, retries_used = ?"
            " WHERE id = ? AND client_id = ? AND state IS NULL",
            *(state, result.printer, result.message, result.retries_used),
            *(result.request_id, client_id),
        )

    async def stop_waiting(self, request_id: str | None = None) -> None:
        """Make one unanswered request unknown, or all of them."""
        await self._database.query(
            "UPDATE requests SET deadline = 0 WHERE state IS NULL AND (?1 IS NULL OR id = ?1)",
            request_id,
        )

    async def request(self, request_id: str) -> Request | None:
        rows = await self._database.query("SELECT * FROM requests WHERE id = ?", request_id)
        if not rows:
            return None
        (row,) = rows
        if row["state"]:
            answer = (State(row["state"]), row["printer"], row["message"], row["retries_used"])
        elif row["deadline"] > time.time():
            answer = (State.PENDING, "", "waiting for the agent", 0)
        else:
            answer = (State.UNKNOWN, "", _NO_RESULT, 0)
        return Request(request_id, row["client_id"], *answer)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
