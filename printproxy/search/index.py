"""The search index as its users see it. Any number of threads and processes may share it."""

import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from printproxy.archive import disk
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import Layout, all_layouts
from printproxy.archive.listing import Entry
from printproxy.archive.reader import Cursor
from printproxy.errors import PrintProxyError
from printproxy.search import content, indexer
from printproxy.search.query import Phrase, Query, marked_lines, phrases
from printproxy.search.tables import EVERY_JOB, Row, Tables, Text, facet
from printproxy.settings import Settings

T = TypeVar("T")
FOLDER = "search"
# The index never takes the last of the disk, which tickets need.
SPARED_BYTES = 64 << 20
RETRIED_AT_ONCE, TURN_SECONDS = 50, 0.002


@dataclass(frozen=True)
class Hit:
    entry: Entry
    place: int  # to go on from here


@dataclass(frozen=True)
class Results:
    hits: list[Hit]  # newest first
    more: bool
    phrases: list[Phrase]
    lacking: dict[Text, int]

    def lines(self, hit: Hit) -> Iterator[list[tuple[str, bool]]]:
        text = content.text_and_codes(hit.entry)[0] if self.phrases else ""
        return marked_lines(text, self.phrases)


class Index:
    def __init__(self, settings: Settings, keyring: Keyring | None = None) -> None:
        """With a keyring, records that are not authentic are left out of what it returns."""
        self._settings, self._keyring = settings, keyring
        self.path = settings.spool_dir / FOLDER / "index.sqlite"

    def catch_up(self, go_on: Callable[[float], bool] = lambda _: True) -> float:
        """Returns the share of the ledgers now indexed: 1 unless `go_on` or the disk said no."""
        while self._has_room():
            if (share := self._transact(self._step)) is None:
                return 1
            if not go_on(share):
                return share
            time.sleep(TURN_SECONDS)  # or nobody else would get the lock
        return self._transact(self._share)

    def discard(self) -> None:
        with suppress(FileNotFoundError), disk.locked(self.path.parent):
            self._remove()

    def search(self, query: Query, limit: int | None, after: int = 0) -> Results:
        def run(tables: Tables) -> Results:
            wanted = phrases(query.words, tables.has_term)
            needed = [phrase.expression for phrase in wanted]
            needed += [facet(name) for name in (query.printer, query.state) if name]
            rows = tables.matching(" AND ".join(needed) or EVERY_JOB, query.period, after)
            found = (Hit(entry, row.place) for row in rows if (entry := self._entry(row)))
            hits = list(islice(found, limit))
            return Results(hits, next(found, None) is not None, wanted, tables.lacking())

        return self._transact(run)

    def entry(self, job_id: str) -> Entry | None:
        """Unlike `listing.find_job`, it takes no longer for an old job than for a new one."""
        row = self._transact(lambda tables: tables.row(job_id))
        return row and self._entry(row)

    def caveats(self, results: Results) -> list[str]:
        """Why a search for words may have missed something."""
        reasons = {
            Text.UNRENDERED: "not rendered yet",
            Text.UNREADABLE: "with files missing or altered (see `printproxyctl verify`)",
        }
        notes = [
            f"Not searched: {count:,} {'job' if count == 1 else 'jobs'} {reasons[why]}."
            for why, count in results.lacking.items()
        ]
        if not self._settings.save_clean_txt:
            notes.append("SAVE_CLEAN_TXT is off, so new receipts are found only by their barcodes.")
        return notes if results.phrases else []

    def _entry(self, row: Row) -> Entry | None:
        layout = Layout.of(self._settings, row.printer)
        history = content.records_at(layout, row.offsets)
        if keyring := self._keyring:
            history = [record for record in history if record.is_authentic(keyring)]
        return content.entry_of(layout, history)

    def _step(self, tables: Tables) -> float | None:
        """None once nothing is left to do."""
        cursors, moved = tables.cursors(), False
        for name, cursor in cursors.items():
            if not cursor.holds_in(Layout.of(self._settings, name).ledger):
                raise _OutdatedError
        for layout in all_layouts(self._settings):
            cursor = cursors.get(layout.name, Cursor())
            if moved := indexer.index_batch(tables, layout, cursor) != cursor:
                break
        if moved and (share := self._share(tables)) < 1:
            return share
        # They may have been restored from a backup, which leaves no record.
        again = ((row, self._entry(row)) for row in tables.unreadable(RETRIED_AT_ONCE))
        indexer.write_entries(tables, ((row, entry) for row, entry in again if entry))
        return None

    def _share(self, tables: Tables) -> float:
        total = sum(ledger_sizes(self._settings).values())
        return sum(cursor.offset for cursor in tables.cursors().values()) / total if total else 1

    def _has_room(self) -> bool:
        disk.ensure_folder(self.path.parent)
        return shutil.disk_usage(self.path.parent).free > SPARED_BYTES

    def _transact(self, work: Callable[[Tables], T]) -> T:
        """The file is opened afresh each time, so deleting it is safe at any moment."""
        disk.ensure_folder(self.path.parent)
        with disk.locked(self.path.parent):
            try:
                try:
                    return self._attempt(work)
                except (sqlite3.DatabaseError, _OutdatedError) as error:
                    if isinstance(error, sqlite3.OperationalError) and not _is_damage(error):
                        raise
                self._remove()
                if work != self._step:
                    while self._has_room() and self._attempt(self._step) is not None:
                        pass
                return self._attempt(work)
            except sqlite3.Error as error:
                raise PrintProxyError(f"cannot use the search index {self.path}: {error}") from None

    def _attempt(self, work: Callable[[Tables], T]) -> T:
        if not self.path.exists():
            self._remove()  # the journal of a deleted index must not be played into a new one
            self.path.touch(0o600)
        with closing(sqlite3.connect(self.path)) as connection, connection:
            tables = Tables(connection, str(self.path))
            connection.execute("BEGIN")
            return work(tables)

    def _remove(self) -> None:
        disk.remove(self.path)
        disk.remove(self.path.with_name(f"{self.path.name}-journal"))


class _OutdatedError(Exception):
    """A ledger no longer holds what was indexed: it was restored, cut short or removed."""


def _is_damage(error: sqlite3.OperationalError) -> bool:
    """As opposed to a full, failing or forbidden disk."""
    return error.sqlite_errorcode == sqlite3.SQLITE_ERROR


def ledger_sizes(settings: Settings) -> dict[str, int]:
    sizes = {}
    for layout in all_layouts(settings):
        with suppress(FileNotFoundError):
            sizes[layout.name] = layout.ledger.stat().st_size
    return sizes
