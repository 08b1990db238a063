"""Jobs as they stand today: each job record, with the later records that concern it."""

import hashlib
import heapq
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from printproxy.archive.ledger.events import (
    Event,
    JobChanged,
    JobDeleted,
    JobEvent,
    JobRendered,
    JobSealed,
    RenderSummary,
)
from printproxy.archive.ledger.follower import newest_events
from printproxy.archive.ledger.job import Job
from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.layout import CLEAN_TEXT, RAW, Layout
from printproxy.archive.ledger.records import Fields
from printproxy.printers.escpos.nonprinting import only_opens_drawer
from printproxy.system import disk
from printproxy.system.errors import PrintProxyError, UsageError
from printproxy.system.locks import locked

SHORTEST_PREFIX = 4
RENAME_SECONDS = 2


@dataclass
class Entry:
    layout: Layout
    job: Job
    history: list[JobEvent]  # empty for a job that is still in the spool
    files: dict[str, str] = field(default_factory=dict)  # SHA-256 by suffix
    rendering: RenderSummary | None = None
    deleted: bool = False  # by retention

    @classmethod
    def of(cls, layout: Layout, history: Sequence[Event]) -> "Entry | None":
        """None if the job's own record is not the first."""
        if not (history and isinstance(history[0], JobSealed)):
            return None
        entry = cls(layout, history[0].job, [])
        for event in history:
            if isinstance(event, JobEvent):
                entry.apply(event)
        return entry

    def apply(self, event: JobEvent) -> None:
        self.history.append(event)
        merged = {**self.files, **event.digests}
        self.files = {suffix: digest for suffix, digest in merged.items() if digest}
        if isinstance(event, JobChanged):
            self.job = event.applied_to(self.job)
        elif isinstance(event, JobRendered | JobSealed):
            self.rendering = event.rendering
        self.deleted |= isinstance(event, JobDeleted)

    @property
    def prints(self) -> bool:
        """False only if it is known to have put nothing on paper, and has no alert."""
        rendering = self.rendering
        is_blank = rendering and not rendering.prints and rendering.status == "complete"
        return bool(self.job.stem and not is_blank) or self.job.alert or not self.history

    @property
    def opens_drawer(self) -> bool:
        """And does nothing else that shows."""
        return only_opens_drawer(bytes.fromhex(self.job.inline_hex or ""))

    @property
    def repeats(self) -> int:
        """Later connections that were just like it, and share its record."""
        sealed = self.history[0] if self.history else None
        return len(sealed.repeated_at) if isinstance(sealed, JobSealed) else 0

    def path(self, suffix: str) -> Path | None:
        """A file appears just after its record, so this waits for one that is on its way."""
        if not (self.job.stem and suffix in self.files):
            return None
        latest = next(one for one in self.history[::-1] if suffix in one.digests)
        staged, deadline = (
            self.layout.staged(latest.offset, suffix),
            time.monotonic() + RENAME_SECONDS,
        )
        while os.path.exists(staged) and time.monotonic() < deadline:
            time.sleep(0.005)
        return self.layout.file(self.job.stem, suffix)

    def damaged(self) -> list[str]:
        """The suffixes of its files that are missing or contradict the ledger."""
        stem = self.job.stem or ""
        return [
            suffix
            for suffix, digest in self.files.items()
            if disk.sha256_if_readable(self.layout.file(stem, suffix)) != digest
        ]

    def intact(self, suffix: str) -> bytes | None:
        """That file's content. None if the job has no such file, or it is missing or altered."""
        if suffix == RAW and self.job.inline_hex:
            return bytes.fromhex(self.job.inline_hex)
        for _ in range(2 if suffix in self.files else 0):
            with suppress(OSError):
                content = disk.read_file(self.layout.file(self.job.stem or "", suffix))
                if hashlib.sha256(content).hexdigest() == self.files[suffix]:
                    return content
            self.wait_for_writer()
        return None

    def clean_text(self) -> str | None:
        content = self.intact(CLEAN_TEXT)
        return None if content is None else content.decode(errors="replace")

    def wait_for_writer(self) -> None:
        """A file appears just after its record, while its writer still holds this lock."""
        with suppress(OSError), locked(self.layout.data, shared=True):
            pass

    def raw(self) -> bytes:
        if self.job.inline_hex:
            return bytes.fromhex(self.job.inline_hex)
        if not (path := self.path(RAW)):
            raise PrintProxyError(f"retention has deleted the files of job {self.job.job_id}")
        return disk.read_file(path)

    def to_fields(self) -> Fields:
        return {
            **vars(self.job),
            "printer": self.layout.name,
            "seq": self.history[0].seq if self.history else None,
            "repeats": self.repeats,
            "rendering": self.rendering and asdict(self.rendering),
            "deleted": self.deleted,
            "files": {suffix: str(self.path(suffix)) for suffix in self.files},
        }


def newest_first(
    layout: Layout, keyring: Keyring | None = None, containing: bytes = b""
) -> Iterator[Entry]:
    """Reading backwards meets a job's updates before the job, so this streams.

    With a keyring, records that are not authentic are passed over.
    """
    updates: dict[str, list[JobEvent]] = {}
    for event in newest_events(layout, keyring, containing or b'"job_id"'):
        if isinstance(event, JobEvent):
            updates.setdefault(event.job_id, []).append(event)
        if isinstance(event, JobSealed):
            yield from filter(None, [Entry.of(layout, updates.pop(event.job_id)[::-1])])


def newest_of_all(layouts: Iterable[Layout], keyring: Keyring | None = None) -> Iterator[Entry]:
    streams = [newest_first(layout, keyring) for layout in layouts]
    return heapq.merge(*streams, key=lambda entry: entry.history[0].at, reverse=True)


def find_job(layouts: Iterable[Layout], wanted: str, keyring: Keyring | None = None) -> Entry:
    """By its id or the start of it, the id of a receipt that begins in it, or a file's name."""
    prefix = wanted.strip().lower().rpartition("/")[2].rpartition("_")[2].partition(".")[0]
    prefix = prefix.partition("-")[0]
    if len(prefix) < SHORTEST_PREFIX:
        raise UsageError(f"give at least {SHORTEST_PREFIX} characters of the job's id")
    found = []
    for layout in layouts:
        for entry in newest_first(layout, keyring, f'"job_id":"{prefix}'.encode()):
            if entry.job.job_id == prefix:
                return entry
            found.append(entry)
    if not found:
        raise PrintProxyError(f"no job {wanted!r} in the archive: see `printproxyctl jobs`")
    if len(found) > 1:
        raise UsageError(f"{wanted!r} fits {len(found)} jobs: give more of the id")
    return found[0]


def find_remote(layout: Layout, remote_id: str, keyring: Keyring | None = None) -> Entry | None:
    """The newest job that was submitted under this id."""
    for entry in newest_first(layout, keyring, b'"remote_id"'):
        if entry.job.remote_id == remote_id:
            return find_job([layout], entry.job.job_id, keyring)
    return None
