"""The receipt store's SQLite file.

A job's row holds only where its records are in the ledger. A receipt's words are in the FTS5 table
of its month: a search stops at the first months that fill its page, and wiping deleted text out of
FTS5, which takes rewriting a table, costs a month and not the whole archive.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel

from printproxy.archive.ledger.reader import Cursor
from printproxy.receipts.store.receipt import Kind, Lack, Row
from printproxy.receipts.store.task import Blobs, PackedModes
from printproxy.system.errors import PrintProxyError
from printproxy.system.period import Period

# Raise it whenever receipts would come out otherwise. An older store is then rebuilt.
FORMAT = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE ledger (archive TEXT PRIMARY KEY, state TEXT);
    CREATE TABLE month (name TEXT PRIMARY KEY);
    CREATE TABLE job (job_id TEXT PRIMARY KEY, archive TEXT, offsets TEXT) WITHOUT ROWID;
    CREATE TABLE item (
        place INTEGER PRIMARY KEY, kind TEXT, unfinished_in TEXT, lack INTEGER, content BLOB
    );
    CREATE TABLE span (job_id TEXT, place INTEGER, PRIMARY KEY (job_id, place)) WITHOUT ROWID;
    CREATE TABLE blob (sha256 TEXT PRIMARY KEY, newest_use INTEGER, content BLOB);
    CREATE INDEX lacking ON item (lack) WHERE lack;
    CREATE INDEX unfinished ON item (unfinished_in) WHERE unfinished_in IS NOT NULL;
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_END, _TICK = datetime.max.replace(tzinfo=UTC), timedelta(microseconds=1)
Terms = tuple[str, str, str]  # a receipt's words, labels and facets


class OutdatedError(Exception):
    """The store must be rebuilt: it is of an older format, or a ledger has lost what it read."""


class LedgerState(BaseModel, frozen=True):
    """How far a ledger has been read, and how its jobs left the device."""

    cursor: Cursor = Cursor()
    modes: PackedModes = PackedModes()
    session_id: str | None = None
    device: str | None = None


def facet(name: str) -> str:
    """A kind, printer or state as a term that no text gives, so that FTS5 does the filtering."""
    return f"_{name.encode(errors='replace').hex()}"


class Tables:
    """Use it inside one transaction."""

    def __init__(self, connection: sqlite3.Connection, name: str) -> None:
        self._db = connection
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise PrintProxyError(
                f"{name} has format {found}, and this release reads up to {FORMAT}: "
                "upgrade printproxy, or delete the file to have it rebuilt"
            )
        if 0 < found < FORMAT:
            raise OutdatedError
        connection.execute("PRAGMA secure_delete = ON")
        if not found:
            connection.executescript(_SCHEMA)
        self._months = {name for (name,) in connection.execute("SELECT name FROM month")}

    def ledgers(self) -> dict[str, LedgerState]:
        found = self._db.execute("SELECT archive, state FROM ledger")
        return {archive: LedgerState.model_validate_json(state) for archive, state in found}

    def advance(self, archive: str, state: LedgerState) -> None:
        self._db.execute("REPLACE INTO ledger VALUES (?, ?)", (archive, state.model_dump_json()))

    def job(self, job_id: str) -> tuple[str, list[int]] | None:
        """Its archive, and the offsets of its records."""
        query = "SELECT archive, offsets FROM job WHERE job_id = ?"
        found = self._db.execute(query, (job_id,)).fetchone()
        return (found[0], json.loads(found[1])) if found else None

    def put_job(self, job_id: str, archive: str, offsets: list[int]) -> None:
        self._db.execute(
            "REPLACE INTO job VALUES (?, ?, ?)", (job_id, archive, json.dumps(offsets))
        )

    def free_place(self, utc_stamp: str) -> int:
        """Of two with the same time, the one added later counts as newer."""
        place = _place_of(utc_stamp)
        query = "SELECT place FROM item WHERE place <= ? ORDER BY place DESC"
        for (taken,) in self._db.execute(query, (place,)):
            if taken < place:
                break
            place -= 1
        return place

    def put(self, row: Row) -> None:
        content = zlib.compress(row.model_dump_json(exclude_defaults=True).encode())
        session_id = row.unfinished and row.unfinished.session_id
        values = (row.place, row.kind, session_id, row.lack, content)
        self._db.execute("REPLACE INTO item VALUES (?, ?, ?, ?, ?)", values)
        spans = [(job_id, row.place) for job_id in row.job_ids]
        self._db.executemany("INSERT OR IGNORE INTO span VALUES (?, ?)", spans)
        uses = [(row.place, sha256) for sha256 in row.modes.memory.values()]
        self._db.executemany(
            "UPDATE blob SET newest_use = min(newest_use, ?) WHERE sha256 = ?", uses
        )

    def remove(self, row: Row) -> None:
        """One that is not listed."""
        self._db.execute("DELETE FROM item WHERE place = ?", (row.place,))
        spans = [(job_id, row.place) for job_id in row.job_ids]
        self._db.executemany("DELETE FROM span WHERE job_id = ? AND place = ?", spans)

    def row(self, place: int) -> Row | None:
        return next(self._rows("place = ?", place), None)

    def of_job(self, job_id: str) -> list[Row]:
        """In the order of printing."""
        places = "SELECT place FROM span WHERE job_id = ?"
        return list(self._rows(f"place IN ({places}) ORDER BY place DESC", job_id))

    def unfinished_in(self, session_id: str) -> Row | None:
        return next(self._rows("unfinished_in = ?", session_id), None)

    def of_kind(self, kind: Kind, period: Period) -> Iterator[Row]:
        """Oldest first."""
        condition = "kind = ? AND place BETWEEN ? AND ? ORDER BY place DESC"
        return self._rows(condition, kind, *_places_in(period))

    def damaged(self, most: int) -> list[Row]:
        """Some of them, different each time."""
        return list(self._rows("lack AND lack = ? ORDER BY random() LIMIT ?", Lack.DAMAGED, most))

    def lacking(self) -> dict[Lack, int]:
        counts = self._db.execute("SELECT lack, count(*) FROM item WHERE lack GROUP BY lack")
        return {Lack(lack): count for lack, count in counts}

    def blobs(self, *modes: PackedModes) -> Blobs:
        query = "SELECT sha256, content FROM blob WHERE sha256 = ?"
        wanted = {sha256 for each in modes for sha256 in each.memory.values()}
        return dict(found for sha256 in wanted for found in self._db.execute(query, (sha256,)))

    def put_blobs(self, blobs: Blobs, utc_stamp: str) -> None:
        rows = [(sha256, _place_of(utc_stamp), content) for sha256, content in blobs.items()]
        self._db.executemany("INSERT OR IGNORE INTO blob VALUES (?, ?, ?)", rows)

    def wipe_blobs(self, unused_after: int) -> None:
        """A QR code's content is among them. Those that a device still holds are kept."""
        held = [sha for state in self.ledgers().values() for sha in state.modes.memory.values()]
        self._db.execute(
            "DELETE FROM blob WHERE newest_use >= ?"
            " AND sha256 NOT IN (SELECT value FROM json_each(?))",
            (unused_after, json.dumps(held)),
        )

    def index(self, terms: Mapping[int, Terms], wiped: Iterable[int]) -> None:
        """By place. What was indexed before at the `wiped` places must not stay in the file."""
        places = sorted(terms)  # in order, and removals apart, or FTS5 writes a segment for each
        for month in set(map(_month_of, places)) - self._months:
            self._add_month(month)
        for place in places:
            self._db.execute(f"DELETE FROM {_month_of(place)} WHERE rowid = ?", (place,))
        for place in places:
            self._db.execute(
                f"INSERT INTO {_month_of(place)} (rowid, terms, labels, facets)"
                " VALUES (?, ?, ?, ?)",
                (place, *terms[place]),
            )
        for month in set(map(_month_of, wiped)) & self._months:
            self._db.execute(f"INSERT INTO {month} ({month}) VALUES ('optimize')")

    def matching(self, expression: str, period: Period, after: int = 0) -> Iterator[int]:
        """Places, newest first, from the one after that place."""
        first, last = _places_in(period)
        first = max(first, after + 1)
        for month in sorted(self._months, reverse=True):
            if first <= last and _month_of(last) <= month <= _month_of(first):
                query = f"SELECT rowid FROM {month}(?) WHERE rowid BETWEEN ? AND ? ORDER BY rowid"
                yield from (
                    place for (place,) in self._db.execute(query, (expression, first, last))
                )

    def has_term(self, term: str) -> bool:
        return next(self.matching(f'"{term}"', Period()), None) is not None

    def _add_month(self, month: str) -> None:
        self._db.execute(
            f"CREATE VIRTUAL TABLE {month} USING fts5(terms, labels, facets,"
            """ tokenize = "ascii tokenchars '_'", columnsize = 0)"""
        )
        self._db.execute("INSERT INTO month VALUES (?)", (month,))
        self._months.add(month)

    def _rows(self, condition: str, *values: object) -> Iterator[Row]:
        for (content,) in self._db.execute(f"SELECT content FROM item WHERE {condition}", values):
            try:
                yield Row.model_validate_json(zlib.decompress(content))
            except (zlib.error, ValueError, TypeError):
                raise OutdatedError from None


def _place_of(utc_stamp: str) -> int:
    """Microseconds before the end of time: FTS5 reads upwards fastest, and we want newest first."""
    return (_END - datetime.fromisoformat(utc_stamp)) // _TICK


def _places_in(period: Period) -> tuple[int, int]:
    newest = _place_of(period.until) if period.until != Period.until else 0
    return newest + 1, _place_of(period.since or "0001-01-01T00:00Z")


def _month_of(place: int) -> str:
    moment = _END - place * _TICK
    return f"words_{moment.year:04}_{moment.month:02}"
