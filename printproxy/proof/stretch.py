"""The part of one ledger that an export discloses, checked with the HMAC key."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO

from printproxy.archive import reader, records
from printproxy.archive.chain import Chain
from printproxy.archive.findings import Finding
from printproxy.archive.listing import Entry
from printproxy.archive.records import Fields, Record
from printproxy.archive.store import Store
from printproxy.period import Period
from printproxy.proof import inspection
from printproxy.proof.inspection import DamageError

_TIME = re.compile(rb'at":"(\d{4}-[^"]+)"')


class Stretch:
    """Holds offsets rather than records, so that a year fits in a small box's memory."""

    def __init__(self, store: Store, period: Period) -> None:
        self._store, self.layout, self._period = store, store.layout, period
        before = self._last_record_before()
        self._chain = Chain(self.layout.name, store.keyring, before)
        self._start = self._read = self._authentic_to = before.end if before else 0
        self._history: dict[str, list[int]] = {}  # by job id
        self._disclosed: list[int] = []
        self._flaws: dict[str, tuple[int, Finding]] = {}  # with the end of the record before
        self._notes: dict[str, Fields] = {}
        self.receipts: list[tuple[str, str]] = []  # start and id of the jobs that have files
        self._closed = False  # to new jobs, once the receipts are listed
        self._catch_up()
        self._closed = True

    def take(self, job_id: str, suffixes: tuple[str, ...]) -> tuple[Entry, dict[str, IO[bytes]]]:
        """The job and checked copies of its files. Its later records stay out of the export."""
        while True:
            known = len(offsets := self._history[job_id])
            entry = Entry.of(self.layout, map(self._record_at, offsets))
            stem = entry.job.stem or ""
            hashes = {stem + end: entry.files[end] for end in suffixes if end in entry.files}
            copies = {
                path: copy
                for path, sha256 in hashes.items()
                if (copy := inspection.checked_copy(self.layout, path, sha256))
            }
            if len(copies) < len(hashes):
                self._catch_up()  # it may have been rendered again, or pruned, just now
            if len(offsets) == known:
                break
        for path in sorted(hashes.keys() - copies.keys()):
            finding = inspection.file_finding(self.layout, path, hashes[path])
            if not (note := self._notes.get(finding.fingerprint)):
                raise DamageError(finding)
            self._flaws[finding.fingerprint] = 0, replace(finding, acknowledged=note)
        self._disclosed += self._history.pop(job_id)
        return entry, copies

    def lines(self) -> Iterator[bytes]:
        """Call after taking every receipt."""
        last = None
        for record in map(self._record_at, self._all_offsets()):
            if last and record.offset != last.end:
                yield json.dumps({"withheld": max(record.seq - last.seq - 1, 0)}).encode() + b"\n"
            yield (last := record).line

    def acknowledged_damage(self) -> list[Finding]:
        """What may have cost the period a receipt: damage inside the stretch, or touching it."""
        offsets = self._all_offsets()
        end = self._record_at(offsets[-1]).end if offsets else self._start
        return [finding for after, finding in self._flaws.values() if after <= end]

    def _all_offsets(self) -> list[int]:
        return sorted(self._disclosed + [at for found in self._history.values() for at in found])

    def _catch_up(self) -> None:
        end = inspection.durable_end(self._store)
        for offset, line in inspection.lines_between(self.layout, self._read, end.size):
            self._read = offset + len(line)
            record, finding = self._chain.check(line, offset)
            if finding:
                self._flaws[finding.fingerprint] = self._authentic_to, finding
            if record:
                self._authentic_to = record.end
                self._select(record)
                if record.type == "repair":
                    self._acknowledge(record.fields)
        flaws = (finding for _, finding in self._flaws.values() if not finding.acknowledged)
        for finding in (*flaws, *inspection.faults_of(self.layout, end)):
            raise DamageError(finding)

    def _select(self, record: Record) -> None:
        fields = record.fields
        if job_id := fields.get("job_id"):
            if job_id in self._history:
                self._history[job_id].append(record.offset)
        elif self._closed:
            return
        elif record.type == "job":
            job = fields["job"]
            if job["started_at"] in self._period:
                self._history[job["job_id"]] = [record.offset]
                self.receipts += [(job["started_at"], job["job_id"])] if "stem" in job else []
        elif fields["at"] in self._period and record.type != "quarantine":  # names others' files
            self._disclosed.append(record.offset)

    def _acknowledge(self, repair: Fields) -> None:
        note = {key: repair[key] for key in ("at", "operator", "reason")}
        self._notes |= dict.fromkeys(repair["findings"], note)
        for fingerprint in self._flaws.keys() & repair["findings"]:
            after, finding = self._flaws[fingerprint]
            self._flaws[fingerprint] = after, replace(finding, acknowledged=note)

    def _record_at(self, offset: int) -> Record:
        _, line = next(reader.lines(self.layout.ledger, offset), (0, b""))
        record = records.parse(line, offset)
        if not (record and record.is_authentic(self._store.keyring)):
            raise DamageError(Finding(self.layout.name, "the ledger was altered just now"))
        return record

    def _last_record_before(self) -> Record | None:
        """Skims the dates unchecked: a line edited to look older is not authentic, so is passed."""
        since, end = self._period.since.encode(), 0
        for offset, line in reader.lines(self.layout.ledger):
            if any(time >= since for time in _TIME.findall(line)):
                break
            end = offset + len(line)
        for offset, line in reader.lines_backward(self.layout.ledger, end):
            if (record := records.parse(line, offset)) and record.is_authentic(self._store.keyring):
                return record
        return None
