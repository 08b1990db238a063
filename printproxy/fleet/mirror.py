"""Head office's copy of one site's archive: its ledgers, and the files that receipts are read from.

A pack counts once the mirror's database says so, and that is written after the pack's files are on
disk. Whatever a killed sync added to a ledger is cut off again before anything reads it.
"""

import shutil
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

from pydantic import BaseModel

from printproxy.archive.ledger import files, reader
from printproxy.archive.ledger.findings import Finding, Report
from printproxy.archive.ledger.layout import CLEAN_TEXT, LEDGER, METADATA, RAW, Layout
from printproxy.archive.offsite import audit
from printproxy.archive.offsite.audit import STORE
from printproxy.archive.offsite.batch import checkpoint_name
from printproxy.archive.offsite.bucket import Bucket
from printproxy.archive.offsite.contents import Contents
from printproxy.archive.offsite.history import History, StoredCheckpoint, read_history
from printproxy.archive.offsite.unpacking import unpack
from printproxy.archive.proof.signing import ProofError, PublicKey
from printproxy.archive.upkeep.removal import remove_loose, rewrite_zip
from printproxy.archive.upkeep.verify import Progress
from printproxy.system import clock, disk
from printproxy.system.errors import PrintProxyError

FORMAT, SAVE_SECONDS, LOOSE_DAYS = 1, 10, 2


class Position(BaseModel, frozen=True):
    number: int = 0  # of the last checkpoint taken, and
    digest: str | None = None  # its SHA-256
    began_at: str | None = None  # when the store got the first one
    copied_at: str | None = None  # when the store got the last one that left nothing waiting
    # The checkpoints are read from here, so that a flaw among them is met until it is mended.
    sound_up_to: int = 1


@dataclass
class Pull:
    history: History
    position: Position
    packs: int = 0
    flaws: list[Finding] = field(default_factory=list)


class Mirror:
    """For one process at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.archives = folder, folder / "jobs"
        self.setup_file = folder / "setup.json"

    def origins(self) -> list[str]:
        """The hash of each ledger's first record."""
        ledgers = sorted(self.archives.glob(f"*/{LEDGER}"))
        return [record.hash for one in ledgers for record in islice(reader.records(one), 1)]

    def pull(self, bucket: Bucket, key: PublicKey, progress: Progress) -> Pull:
        """Takes what is new, as far as it verifies. Raises ProofError if nothing does."""
        disk.ensure_folder(self.archives)
        try:
            with closing(sqlite3.connect(self.folder / "mirror.sqlite")) as database:
                return _Puller(self.archives, database, bucket).run(key, progress)
        except sqlite3.Error as error:
            raise PrintProxyError(
                f"cannot use the mirror ({error}): delete {self.folder} to have it made again"
            ) from None


class _Puller:
    def __init__(self, archives: Path, database: sqlite3.Connection, bucket: Bucket) -> None:
        self._archives, self._db, self._bucket = archives, database, bucket
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise PrintProxyError(f"{archives.parent} is of a later release: upgrade printproxy")
        database.execute("CREATE TABLE IF NOT EXISTS position (id INTEGER PRIMARY KEY, fields)")
        self._saved = Position()
        self._go_back()

    def run(self, key: PublicKey, progress: Progress) -> Pull:
        bucket, start = self._bucket, self._saved
        history = read_history(bucket, (key,), first=start.sound_up_to, progress=progress)
        is_followed = any(link.digest == start.digest for link in history.links)
        if start.number and not is_followed:
            raise ProofError(
                f"{checkpoint_name(start.number)}, which an earlier sync took, is missing, "
                "replaced, or not signed with this key. Once you know why, delete "
                f"{self._archives.parent} to accept the copy as it is"
            )
        last = history.require_last(bucket)
        pull = Pull(history, start, flaws=[Finding(STORE, one) for one in history.problems])
        self._take(_following(history.links, start), pull, progress)
        if not pull.flaws:
            pull.position = pull.position.model_copy(update={"sound_up_to": last.number})
        self._save(pull.position)
        pull.flaws += (declared := audit.declared_damage(bucket, last))
        if pull.position.number == last.number:
            found = audit.beside(declared, self._contents.findings(last, has_all_packs=True))
            pull.flaws += [one for one in found if not one.acknowledged]
        return pull

    def _take(self, links: Sequence[StoredCheckpoint], pull: Pull, progress: Progress) -> None:
        """It stops at a bad pack, since the ledgers would have a hole after it."""
        packs = [link.pack for link in links if link.pack]
        add = partial(unpack, root=self._archives, keyring=None, is_wanted=_is_read)
        flaws = audit.read_packs(self._bucket, packs, self._contents, add)
        saved_at = time.monotonic()
        for link in links:
            if link.pack and (flaw := next(flaws)):
                pull.flaws.append(flaw)
                if flaw.problem == audit.MALFORMED:
                    self._go_back()
                    pull.position = self._saved
                return
            reached = {"number": link.number, "digest": link.digest}
            reached["began_at"] = pull.position.began_at or clock.stamp(link.received)
            reached |= {} if link.unfinished else {"copied_at": clock.stamp(link.received)}
            pull.position = pull.position.model_copy(update=reached)
            pull.packs += bool(link.pack)
            progress(f"{self._bucket.site}: packs", pull.packs, len(packs))
            if time.monotonic() - saved_at > SAVE_SECONDS:
                self._save(pull.position)
                saved_at = time.monotonic()

    def _save(self, position: Position) -> None:
        if position == self._saved:
            return
        with disk.opened_folder(self._archives) as folder:
            disk.flush_all(folder)
        self._db.execute("REPLACE INTO position VALUES (1, ?)", (position.model_dump_json(),))
        self._db.execute(f"PRAGMA user_version = {FORMAT}")
        self._db.commit()
        self._saved = position
        for name in self._contents.ledger_sizes:
            _zip_old_days(self._layout(name))

    def _go_back(self) -> None:
        """To what was last saved. Files that came later are harmless, and will come again."""
        self._db.rollback()
        self._contents = Contents(self._db, Report())
        saved = self._db.execute("SELECT fields FROM position").fetchone()
        self._saved = Position.model_validate_json(saved[0]) if saved else Position()
        sizes = self._contents.ledger_sizes
        for folder in self._archives.iterdir():
            if folder.name not in sizes:
                shutil.rmtree(folder)
        for name, size in sizes.items():
            shutil.rmtree(self._layout(name).staging, ignore_errors=True)
            ledger = self._layout(name).ledger
            if not ledger.exists() or ledger.stat().st_size < size:
                raise sqlite3.DatabaseError(f"the ledger of {name} is cut short")
            if ledger.stat().st_size > size:
                with disk.writing(ledger) as fd:
                    disk.truncate(fd, size)

    def _layout(self, name: str) -> Layout:
        return Layout(name, self._archives / name, self._archives)


def _following(links: Sequence[StoredCheckpoint], start: Position) -> list[StoredCheckpoint]:
    """Those that go on from there with none missing."""
    series, digest = [], start.digest
    for link in links:
        if link.number > start.number and link.previous == digest:
            series.append(link)
            digest = link.digest
    return series


def _is_read(path: str) -> bool:
    """The store takes the words in pictures from a job's text and metadata."""
    return path.endswith((RAW, METADATA, CLEAN_TEXT))


def _zip_old_days(layout: Layout) -> None:
    """Loose, a hundred sites would take a hundred million inodes a year."""
    folders = sorted(path for path in layout.data.glob("*/*/*") if path.is_dir())
    for folder in folders[:-LOOSE_DAYS]:
        day = str(folder.relative_to(layout.data))
        paths = [f"{day}/{file.name}" for file in folder.iterdir() if file.is_file()]
        if paths and files.DAY.fullmatch(day):
            disk.make_folders(layout.staging)
            rewrite_zip(layout, day, {path: disk.sha256_of(layout.data / path) for path in paths})
            remove_loose(layout, paths)
