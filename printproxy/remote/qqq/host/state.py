"""What one running host holds: its database, its documents and the sockets that are open."""

import asyncio
from collections.abc import AsyncIterable, Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from sqlite3 import Connection, Row

from printproxy.remote.qqq.host import accounts, jobs, tables
from printproxy.remote.qqq.host.documents import Document, Documents
from printproxy.remote.qqq.host.throttle import SignInThrottle
from printproxy.remote.qqq.wire.conventions import MalformedError, RefusedError
from printproxy.remote.qqq.wire.jobs import PrintJob
from printproxy.remote.qqq.wire.realtime import Hello, StateApplied
from printproxy.system import disk
from printproxy.system.clock import stamp
from printproxy.system.database import Database, DatabaseError
from printproxy.system.locks import only_instance


@dataclass
class Presence:
    """A device's socket, as HTTP requests see it."""

    hello: Hello | None = None
    applied: StateApplied | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Host:
    def __init__(
        self,
        folder: Path,
        admin_tokens: dict[str, str],
        keep_documents: timedelta = timedelta(days=7),
        legacy_enrollment: bool = True,
    ) -> None:
        disk.ensure_folder(folder.absolute())
        with ExitStack() as held:
            # Wake-ups travel in memory, so a second process would leave jobs waiting unseen.
            held.enter_context(
                only_instance(folder, f"another host is already running on {folder}")
            )
            self.database = Database(folder / tables.FILE_NAME, tables.SCHEMA, tables.VERSION)
            held.callback(self.database.close)
            self.documents = Documents(folder / "documents")
            self.close = held.pop_all().close
        self.tenants = {accounts.digest(token): name for token, name in admin_tokens.items()}
        self.legacy_enrollment = legacy_enrollment
        self.present: dict[str, Presence] = {}
        self.sign_ins = SignInThrottle()
        self._keep_documents = keep_documents

    def notify(self, device_id: str | None = None) -> None:
        """After a commit: have one device's socket, or all, look at what has changed."""
        for present_id, presence in self.present.items():
            if device_id in (None, present_id):
                presence.changed.set()

    def evict(self, device_id: str) -> None:
        if presence := self.present.pop(device_id, None):
            presence.changed.set()

    async def queue(
        self, content: AsyncIterable[bytes], accept: Callable[[Connection, Document], Row]
    ) -> PrintJob:
        """Store a document, and keep it only if `accept` makes a new job of it."""
        document = await self.documents.store(content)
        try:
            job = await self.database.transact(lambda db: accept(db, document))
        except (RefusedError, MalformedError, DatabaseError):
            self.documents.remove([document.name])
            raise
        if job["document"] != document.name:
            self.documents.remove([document.name])
        self.notify(job["device_id"])
        return jobs.described(job)

    async def remove_orphans(self) -> None:
        """Before serving: drop the uploads that a crash left without a job."""
        in_use = await self.database.transact(jobs.documents_in_use)
        self.documents.remove(self.documents.names() - in_use)

    async def tidy(self) -> None:
        await self.database.transact(accounts.forget_expired)
        cutoff = stamp(datetime.now(UTC) - self._keep_documents)
        purged = await self.database.transact(lambda db: jobs.purge(db, cutoff))
        await asyncio.to_thread(self.documents.remove, purged)
