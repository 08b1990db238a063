"""Jobs as they stand today: each job record, with the later records that concern it."""

import heapq
import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from printproxy.archive import disk, reader
from printproxy.archive.job import Job
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import RAW, Layout
from printproxy.archive.records import Fields, Record
from printproxy.errors import PrintProxyError, UsageError

SHORTEST_PREFIX = 4
RENAME_SECONDS = 2


@dataclass
class Entry:
    layout: Layout
    job: Job
    history: list[Record]  # empty for a job that is still in the spool
    files: dict[str, str] = field(default_factory=dict)  # SHA-256 by suffix
    rendering: Fields | None = None
    deleted: bool = False  # by retention

    @classmethod
    def of(cls, layout: Layout, history: Iterable[Record]) -> "Entry":
        first, *later = history
        entry = cls(layout, Job.from_fields(first.fields["job"]), [])
        for record in (first, *later):
            entry.apply(record)
        return entry

    def apply(self, record: Record) -> None:
        self.history.append(record)
        if changes := record.fields.get("changes"):
            self.job = Job.from_fields(self.job.to_fields() | changes)
        merged = self.files | record.fields.get("files", {})
        self.files = {suffix: digest for suffix, digest in merged.items() if digest}
        self.rendering = record.fields.get("rendering", self.rendering)
        self.deleted |= record.type == "tombstone"

    @property
    def prints(self) -> bool:
        """False for status polls and the like, which listings hide by default."""
        inked = self.job.stem is not None and (self.rendering or {}).get("prints", True)
        return inked or self.job.alert or not self.history

    @property
    def repeats(self) -> int:
        """Later connections that were just like it, and share its record."""
        return len(self.history[0].fields.get("repeats", ())) if self.history else 0

    def path(self, suffix: str) -> Path | None:
        """A file appears just after its record, so this waits for one that is on its way."""
        if not (self.job.stem and suffix in self.files):
            return None
        latest = next(one for one in self.history[::-1] if suffix in one.fields.get("files", ()))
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
            "rendering": self.rendering,
            "deleted": self.deleted,
            "files": {suffix: str(self.path(suffix)) for suffix in self.files},
        }


def newest_first(
    layout: Layout, keyring: Keyring | None = None, containing: bytes = b""
) -> Iterator[Entry]:
    """Reading backwards meets a job's updates before the job, so this streams.

    With a keyring, records that are not authentic are passed over.
    """
    updates: dict[str, list[Record]] = {}
    for record in reader.records_backward(layout.ledger, containing or b'"job_id"'):
        if keyring and not record.is_authentic(keyring):
            continue
        if record.type != "job":
            updates.setdefault(str(record.fields.get("job_id")), []).append(record)
            continue
        try:
            later = updates.pop(record.fields["job"]["job_id"], [])
            entry = Entry.of(layout, [record, *reversed(later)])
        except (KeyError, TypeError, ValueError):
            continue  # damaged, and `verify` says so
        yield entry


def newest_of_all(layouts: Iterable[Layout], keyring: Keyring | None = None) -> Iterator[Entry]:
    streams = [newest_first(layout, keyring) for layout in layouts]
    return heapq.merge(*streams, key=lambda entry: entry.history[0].fields["at"], reverse=True)


def find_job(layouts: Iterable[Layout], wanted: str, keyring: Keyring | None = None) -> Entry:
    """By its id, the start of its id, or the name of one of its files."""
    prefix = wanted.strip().lower().rpartition("/")[2].rpartition("_")[2].partition(".")[0]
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
