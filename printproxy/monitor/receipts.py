"""An event for each new receipt, taken from the ledgers at a cursor that survives a power cut."""

import socket
from pathlib import Path

from printproxy import clock
from printproxy.archive import reader
from printproxy.archive.keys import Keyring
from printproxy.archive.layout import Layout, all_layouts
from printproxy.archive.listing import Entry
from printproxy.archive.reader import Cursor
from printproxy.archive.records import Fields, Record
from printproxy.archive.storage import free_megabytes
from printproxy.archive.store import Store
from printproxy.monitor import state
from printproxy.monitor.ages import age_of
from printproxy.search.content import clean_text
from printproxy.settings import Settings

# How long, and how far on in the ledger, a receipt's text is waited for.
RENDERING_SECONDS, RENDERING_BYTES = 300, 16 << 20
MAX_TEXT = 100_000
_FACTS = ("job_id", "state", "started_at", "client", "remote_id", "client_bytes", "client_sha256")


class Receipts:
    def __init__(self, path: Path, settings: Settings, keyring: Keyring) -> None:
        self._path, self._settings, self._keyring = path, settings, keyring
        self._in_hand: tuple[str, Record] | None = None
        if stored := state.load(path):
            self._places: dict[str, Fields] = stored["places"]
            return
        # On first use it starts from now: nobody wants years of receipts posted.
        self._places = {}
        for layout in all_layouts(settings):
            if last := next(reader.records_backward(layout.ledger), None):
                self._pass(layout.name, last)
        self._save()

    def next_event(self) -> tuple[str, Fields] | None:
        ready = filter(None, map(self._next_receipt, all_layouts(self._settings)))
        if not (entry := min(ready, key=lambda one: one.history[0].fields["at"], default=None)):
            return None
        self._in_hand = entry.layout.name, entry.history[0]
        return f"receipt_{entry.job.job_id}", self._event(entry)

    def delivered(self, event_id: str) -> None:
        if self._in_hand:
            self._pass(*self._in_hand)
            self._save()

    def _next_receipt(self, layout: Layout) -> Entry | None:
        store = Store(layout, self._keyring)
        for record in store.authentic(self._offset_in(layout)):
            if record.type == "job" and record.fields["job"].get("stem"):
                entry = _until_rendered(store, record)
                if not (entry.rendering or self._has_waited_enough(record)):
                    return None
                if entry.prints:
                    return entry
            self._pass(layout.name, record)
        return None

    def _offset_in(self, layout: Layout) -> int:
        if not (place := self._places.get(layout.name)):
            return 0
        if Cursor(*place["cursor"]).holds_in(layout.ledger):
            return int(place["cursor"][0])
        # The ledger was restored or cut short, so go by the clock.
        earlier = reader.records_backward(layout.ledger)
        return next((old.end for old in earlier if old.fields.get("at", "") <= place["at"]), 0)

    def _has_waited_enough(self, record: Record) -> bool:
        is_paused = free_megabytes(self._settings) < self._settings.min_free_disk_mb
        return is_paused or abs(age_of(record.fields["at"])) > RENDERING_SECONDS

    def _event(self, entry: Entry) -> Fields:
        text, name = clean_text(entry), entry.layout.name
        data = {
            **{fact: getattr(entry.job, fact) for fact in _FACTS},
            "printer": name,
            "printer_name": self._settings.printer_label(name),
            "seq": entry.history[0].seq,
            "text": text and text[:MAX_TEXT],
            "text_truncated": len(text or "") > MAX_TEXT,
        }
        site = socket.gethostname()
        return {"type": "receipt.archived", "timestamp": clock.stamp(), "site": site, "data": data}

    def _pass(self, name: str, record: Record) -> None:
        self._places[name] = {"cursor": Cursor.after(record), "at": record.fields.get("at", "")}

    def _save(self) -> None:
        state.save(self._path, {"places": self._places})


def _until_rendered(store: Store, job: Record) -> Entry:
    """The job with its later records, up to the first that leaves it rendered."""
    entry = Entry.of(store.layout, [job])
    about_it = f'"job_id":"{entry.job.job_id}"'.encode()
    for offset, line in reader.lines(store.layout.ledger, job.end):
        if entry.rendering or offset > job.end + RENDERING_BYTES:
            break
        if about_it in line and (later := next(store.authentic(offset, about_it), None)):
            entry.apply(later)
    return entry
