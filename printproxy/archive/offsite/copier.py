"""Copies what is new in one ledger: its lines as they are, and each file's latest version."""

import sqlite3
from contextlib import closing

from printproxy.archive.ledger import reader, records
from printproxy.archive.ledger.chain import Chain
from printproxy.archive.ledger.events import Repaired
from printproxy.archive.ledger.findings import Finding
from printproxy.archive.ledger.follower import Follower
from printproxy.archive.ledger.reader import Cursor
from printproxy.archive.ledger.records import Record
from printproxy.archive.ledger.store import Store
from printproxy.archive.offsite.batch import Damage
from printproxy.archive.offsite.shipment import Shipment
from printproxy.archive.proof import inspection
from printproxy.archive.proof.checkpoint import Position
from printproxy.archive.upkeep.verify import Progress
from printproxy.system.errors import PrintProxyError


class RolledBackError(PrintProxyError):
    def __init__(self, printer: str, position: Position) -> None:
        super().__init__(
            f"the ledger of {printer} was rolled back or replaced: it lacks record "
            f"{position.seq:,}, which is already off site. Nothing of it was sent. Bring the "
            "archive back with `printproxyctl restore`, or keep that copy as evidence and start "
            "another with a new OFFSITE_SITE."
        )


def copy_ledger(store: Store, shipment: Shipment, progress: Progress) -> int:
    """Returns the number of receipts that went into packs."""
    with closing(sqlite3.connect("")) as scratch:
        return _Copier(store, shipment, scratch).run(progress)


def find_place(store: Store, position: Position | None) -> tuple[Record | None, int]:
    """The last record at or before the position, and the offset at which new records begin.

    Damage can shift or destroy the record at that position, and copying then goes on by record
    number. If another record has its number, or none comes after it, the ledger was rolled back.
    """
    if not position:
        return None, 0
    layout, before = store.layout, None
    offset, line = next(reader.lines_backward(layout.ledger, position.size), (0, b""))
    record = records.parse(line, offset)
    if record and record.hash == position.hash and record.is_authentic(store.keyring):
        return record, record.end
    for record in store.authentic():
        if record.fields["printer"] != layout.name or record.seq < position.seq:
            before = record
        elif record.seq > position.seq:
            return before, record.offset
        elif record.hash == position.hash:
            return record, record.end
        else:
            break
    raise RolledBackError(layout.name, position)


class _Copier:
    def __init__(self, store: Store, shipment: Shipment, scratch: sqlite3.Connection) -> None:
        self._store, self._layout, self._name = store, store.layout, store.layout.name
        self._shipment, self._damage = shipment, shipment.damage[self._name]
        self._after, self._new_from = find_place(store, shipment.copied.get(self._name))
        if any(not damage.path for damage in self._damage.values()):
            # Read again from before the damaged lines, to learn whether they are still damaged.
            self._after, _ = find_place(store, shipment.vouched.get(self._name))
        self._start = self._end = self._after.end if self._after else 0
        self._ahead = Follower(
            store.layout, store.keyring, Cursor.after(self._after) if self._after else None
        )
        self._acknowledged: dict[str, int] = {}  # the offset of the repair record, by fingerprint
        self._db = scratch
        scratch.execute("PRAGMA journal_mode = OFF")
        scratch.execute("CREATE TABLE latest (path PRIMARY KEY, offset) WITHOUT ROWID")

    def run(self, progress: Progress) -> int:
        faults = self._look_ahead()
        files = [damage for damage in self._damage.values() if damage.path]
        self._damage.clear()
        self._damage |= {str(damage.path): damage for damage in files}
        for fault in faults:
            self._note(fault)
        receipts = self._copy_lines(progress)
        for damage in files:
            if damage.path and damage.sha256 and self._damage.get(damage.path) is damage:
                self._shipment.make_room()
                self._copy_file(damage.path, damage.sha256, self._new_from - 1)
        return receipts

    def _look_ahead(self) -> list[Finding]:
        """Learns which files later records replace or delete, and what they acknowledge."""
        end = inspection.durable_end(self._store)
        for event in self._ahead.read(end.size):
            rows = [(path, event.offset) for path in event.files]
            self._db.executemany("REPLACE INTO latest VALUES (?, ?)", rows)
            if isinstance(event, Repaired):
                self._acknowledged |= dict.fromkeys(event.findings, event.offset)
        self._end = max(self._end, end.size)
        return inspection.faults_of(self._layout, end)

    def _copy_lines(self, progress: Progress) -> int:
        chain, shipment = Chain(self._name, self._store.keyring, self._after), self._shipment
        # Lines wait here for the next good record, since the next run finds its place by one.
        waiting: list[bytes] = []
        receipts, read = 0, self._start
        while read < self._end:  # `_copy_file` moves the end if it meets a file that has changed
            start, end, read = read, self._end, self._end
            for offset, line in inspection.lines_between(self._layout, start, end):
                record, finding = chain.check(line, offset)
                if finding and self._acknowledged.get(finding.fingerprint, -1) < offset:
                    self._note(finding)
                if offset < self._new_from:
                    continue
                waiting.append(line)
                if not record:
                    continue
                shipment.make_room()
                for path, sha256 in record.files.items():
                    self._copy_file(path, sha256, offset)
                receipts += record.type == "job" and "stem" in record.fields
                last = shipment.copied.get(self._name)
                if record.fields["printer"] == self._name and record.seq > (
                    last.seq if last else 0
                ):
                    shipment.pack.add_lines(self._name, waiting)
                    shipment.copied[self._name], waiting = Position.of(record), []
                if not record.seq % 256:
                    progress(self._name, offset - self._start, self._end - self._start)
        return receipts

    def _copy_file(self, path: str, sha256: str | None, offset: int) -> None:
        if sha256 and self._is_latest(path, offset):
            if content := inspection.checked_copy(self._layout, path, sha256):
                if self._shipment.pack.has_file(self._name, path):
                    self._shipment.send(unfinished=True)
                with content:
                    self._shipment.pack.add_file(self._name, path, content)
            else:
                finding = inspection.file_finding(self._layout, path, sha256)
                self._look_ahead()  # it may have been rendered, pruned or repaired just now
                if self._is_latest(path, offset) and finding.fingerprint not in self._acknowledged:
                    self._note(finding, sha256)
                    return
        self._damage.pop(path, None)

    def _is_latest(self, path: str, offset: int) -> bool:
        query = "SELECT 1 FROM latest WHERE path = ? AND offset > ?"
        return not self._db.execute(query, (path, offset)).fetchone()

    def _note(self, finding: Finding, sha256: str | None = None) -> None:
        self._damage[finding.path or finding.problem] = Damage(
            printer=self._name, problem=finding.problem, path=finding.path, sha256=sha256
        )
