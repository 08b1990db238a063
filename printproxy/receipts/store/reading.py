"""Puts the store's rows together with the records of their jobs."""

from printproxy.archive.ledger.follower import events_at
from printproxy.archive.ledger.keys import Keyring
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.listing import Entry
from printproxy.receipts.store.receipt import Kind, Receipt, Row
from printproxy.receipts.store.tables import Tables
from printproxy.settings import Settings


class Reader:
    """For one transaction. With a keyring, it leaves out whatever rests on a forged record."""

    def __init__(self, settings: Settings, keyring: Keyring | None, tables: Tables) -> None:
        self._settings, self._keyring, self._tables = settings, keyring, tables
        self.entries: dict[str, Entry | None] = {}

    def entry(self, job_id: str) -> Entry | None:
        if job_id not in self.entries and (found := self._tables.job(job_id)):
            layout = Layout.of(self._settings, found[0])
            self.entries[job_id] = Entry.of(layout, events_at(layout, self._keyring, found[1]))
        return self.entries.get(job_id)

    def receipt(self, row: Row | None) -> Receipt | None:
        entries = [
            entry for job_id in (row.job_ids if row else ()) if (entry := self.entry(job_id))
        ]
        return Receipt(row, entries) if row and len(entries) == len(row.spans) else None

    def listed_in(self, job_id: str) -> list[Row]:
        rows = self._tables.of_job(job_id)
        return [row for row in rows if row.kind is Kind.RECEIPT and row.is_listed]
