"""Brings the index up to date with the ledgers, a batch at a time.

It needs no key, so that the console can do it. Whoever has one checks what a search returns.
"""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from printproxy.archive import reader, records
from printproxy.archive.layout import Layout
from printproxy.archive.listing import Entry
from printproxy.archive.reader import Cursor
from printproxy.archive.records import Record
from printproxy.search import content, words
from printproxy.search.tables import EVERY_JOB, Row, Tables, Text, facet

BATCH_LINES = 4000
MAX_TEXT = 1 << 20


def index_batch(tables: Tables, layout: Layout, cursor: Cursor) -> Cursor:
    """Returns where it got to."""
    news: dict[str, list[Record]] = {}
    last = None
    for offset, line in islice(reader.lines(layout.ledger, cursor.offset), BATCH_LINES):
        if not line.endswith(b"\n") and len(line) < reader.MAX_LINE:
            break
        last = offset, line
        if b'"job_id"' in line and (record := records.parse(line, offset)):
            with suppress(*content.MALFORMED):
                about = record.fields["job"] if record.type == "job" else record.fields
                news.setdefault(str(about["job_id"]), []).append(record)
    if not last:
        return cursor
    changed = (_apply(tables, layout, job_id, found) for job_id, found in news.items())
    write_entries(tables, filter(None, changed))
    cursor = Cursor(last[0] + len(last[1]), records.line_hash(last[1]))
    tables.advance(layout.name, cursor)
    return cursor


def write_entries(tables: Tables, entries: Iterable[tuple[Row, Entry]]) -> None:
    changes = []
    for row, entry in entries:
        text, whole = content.text_and_codes(entry)
        waits = entry.rendering is None and not entry.deleted
        state = Text.UNRENDERED if waits else Text.SETTLED if whole else Text.UNREADABLE
        facets = f"{EVERY_JOB} {facet(row.printer)} {facet(entry.job.state)}"
        now = row._replace(offsets=[record.offset for record in entry.history], text=state)
        if now != row:
            changes.append(
                (now, (*words.searchable(text[:MAX_TEXT]), facets) if entry.prints else None)
            )
    tables.write(changes)


def _apply(
    tables: Tables, layout: Layout, job_id: str, news: list[Record]
) -> tuple[Row, Entry] | None:
    """None for a status poll, and for records that make no sense, which `verify` reports."""
    with suppress(*content.MALFORMED):
        row = tables.row(job_id)
        if row and row.printer != layout.name:
            return None
        earlier = content.records_at(layout, row.offsets) if row else []
        if entry := content.entry_of(layout, earlier + news):
            return row or tables.add(job_id, layout.name, entry.job.started_at), entry
    return None
