"""A versioned SQLite file whose commits survive a power cut, used from an event loop."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from printproxy.system.errors import PrintProxyError

T = TypeVar("T")


class DatabaseError(PrintProxyError):
    """Nothing of the transaction was stored."""


class Database:
    def __init__(self, path: Path, schema: str, version: int) -> None:
        """`schema` is run at each opening, so its statements say IF NOT EXISTS."""
        self._path = path
        try:
            path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            (found,) = self._connection.execute("PRAGMA user_version").fetchone()
            if found > version:
                self._connection.close()
                raise DatabaseError(
                    f"{path} has format {found}, but this printproxy reads up to {version}: upgrade"
                )
            # A rollback journal, because two processes that switch a new file to WAL at the same
            # moment do not wait for each other. TRUNCATE spares a folder flush for each commit.
            self._connection.executescript(
                "PRAGMA journal_mode=TRUNCATE; PRAGMA synchronous=FULL;"
                f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version={version}; COMMIT"
            )
        except (OSError, sqlite3.Error) as error:
            raise DatabaseError(f"cannot open {path}: {error}") from error
        # One thread keeps transactions in the order of their calls, and flushes off the loop.
        self._thread = ThreadPoolExecutor(1, "database")

    async def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` as one transaction. A cancelled call may still commit."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, work)

    async def query(self, statement: str, *values: object) -> list[sqlite3.Row]:
        return await self.transact(lambda db: db.execute(statement, values).fetchall())

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.close()

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                return work(self._connection)
        except sqlite3.Error as error:
            raise DatabaseError(f"cannot use {self._path}: {error}") from error
