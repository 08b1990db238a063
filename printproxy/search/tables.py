"""The index's SQLite file.

A job's row holds only where its records are in the ledger. Its words are in the FTS5 table of its
month: a search stops at the first months that fill its page, and wiping deleted text out of FTS5,
which takes rewriting a table, costs a month and not the whole archive.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from printproxy.archive.reader import Cursor
from printproxy.errors import PrintProxyError
from printproxy.period import Period

FORMAT = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE ledger (printer TEXT PRIMARY KEY, offset INTEGER, hash TEXT);
    CREATE TABLE month (name TEXT PRIMARY KEY);
    CREATE TABLE job (
        place INTEGER PRIMARY KEY, job_id TEXT UNIQUE, printer TEXT, offsets TEXT, text INTEGER
    );
    CREATE INDEX lacking ON job (text) WHERE text;
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_END, _TICK = datetime.max.replace(tzinfo=UTC), timedelta(microseconds=1)
_ROW = "SELECT place, job_id, printer, offsets, text FROM job"
EVERY_JOB = "_job"


class Text(IntEnum):
    SETTLED = 0  # indexed, or there is none to come
    UNRENDERED = 1
    UNREADABLE = 2


class Row(NamedTuple):
    place: int
    job_id: str
    printer: str
    offsets: list[int]
    text: Text


def place_of(utc_stamp: str) -> int:
    """Microseconds before the end of time: FTS5 reads upwards fastest, and we want newest first."""
    return (_END - datetime.fromisoformat(utc_stamp)) // _TICK


def facet(name: str) -> str:
    """A printer or a state as a term that no text gives, so that FTS5 does the filtering."""
    return f"_{name.encode(errors='replace').hex()}"


def _month_of(place: int) -> str:
    moment = _END - place * _TICK
    return f"words_{moment.year:04}_{moment.month:02}"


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
        connection.execute("PRAGMA secure_delete = ON")
        if not found:
            connection.executescript(_SCHEMA)
        self._months = {name for (name,) in connection.execute("SELECT name FROM month")}

    def cursors(self) -> dict[str, Cursor]:
        return {name: Cursor(*at) for name, *at in self._db.execute("SELECT * FROM ledger")}

    def advance(self, printer: str, cursor: Cursor) -> None:
        self._db.execute("REPLACE INTO ledger VALUES (?, ?, ?)", (printer, *cursor))

    def row(self, job_id: str) -> Row | None:
        return next(self._rows("job_id = ?", job_id), None)

    def unreadable(self, most: int) -> list[Row]:
        """Some of them, different each time."""
        return list(
            self._rows("text AND text = ? ORDER BY random() LIMIT ?", Text.UNREADABLE, most)
        )

    def lacking(self) -> dict[Text, int]:
        counts = self._db.execute("SELECT text, count(*) FROM job WHERE text GROUP BY text")
        return {Text(text): count for text, count in counts}

    def add(self, job_id: str, printer: str, started_at: str) -> Row:
        place = place_of(started_at)
        while next(self._rows("place = ?", place), None):
            place -= 1
        self._db.execute("INSERT INTO job VALUES (?, ?, ?, '[]', 0)", (place, job_id, printer))
        return Row(place, job_id, printer, [], Text.SETTLED)

    def write(self, changes: Sequence[tuple[Row, tuple[str, str, str] | None]]) -> None:
        """Each row with its terms, labels and facets, or None if it is not to be found."""
        to_wipe = set()
        # In order, and removals apart: otherwise FTS5 writes a segment for each row.
        changes = sorted(changes, key=lambda change: change[0].place)
        for row, _ in changes:
            self._db.execute(
                "UPDATE job SET offsets = ?, text = ? WHERE place = ?",
                (json.dumps(row.offsets), row.text, row.place),
            )
            self._ensure(_month_of(row.place))
        for row, content in changes:
            month, at = _month_of(row.place), (row.place,)
            if old := self._db.execute(f"SELECT terms FROM {month} WHERE rowid = ?", at).fetchone():
                self._db.execute(f"DELETE FROM {month} WHERE rowid = ?", at)
                if old[0] and not (content and content[0] == old[0]):
                    to_wipe.add(month)
        for row, content in changes:
            if content:
                self._db.execute(
                    f"INSERT INTO {_month_of(row.place)} (rowid, terms, labels, facets)"
                    " VALUES (?, ?, ?, ?)",
                    (row.place, *content),
                )
        for month in to_wipe:
            self._db.execute(f"INSERT INTO {month} ({month}) VALUES ('optimize')")

    def matching(self, expression: str, period: Period, after: int = 0) -> Iterator[Row]:
        """Newest first, from the one after that place."""
        anytime = Period()
        first = max(after, place_of(period.until) if period.until != anytime.until else 0) + 1
        last = place_of(period.since or "0001-01-01T00:00Z")
        for month in sorted(self._months, reverse=True):
            if first <= last and _month_of(last) <= month <= _month_of(first):
                places = self._db.execute(
                    f"SELECT rowid FROM {month}(?) WHERE rowid BETWEEN ? AND ? ORDER BY rowid",
                    (expression, first, last),
                )
                for (place,) in places:
                    yield from self._rows("place = ?", place)

    def has_term(self, term: str) -> bool:
        return next(self.matching(f'"{term}"', Period()), None) is not None

    def _ensure(self, month: str) -> None:
        if month not in self._months:
            self._db.execute(
                f"CREATE VIRTUAL TABLE {month} USING fts5(terms, labels, facets,"
                """ tokenize = "ascii tokenchars '_'", columnsize = 0)"""
            )
            self._db.execute("INSERT INTO month VALUES (?)", (month,))
            self._months.add(month)

    def _rows(self, condition: str, *values: object) -> Iterator[Row]:
        for place, job_id, printer, offsets, text in self._db.execute(
            f"{_ROW} WHERE {condition}", values
        ):
            yield Row(place, job_id, printer, json.loads(offsets), Text(text))
