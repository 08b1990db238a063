"""One printer's jobs that are still to be rendered: whatever the ledger holds past a cursor.

Jobs go through in order, because each starts in the state that the one before left. The cursor and
that state are cached in the spool; without the cache, the ledger still says what has been done.
"""

import base64
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace

from printproxy.archive import disk
from printproxy.archive.job import Job, State
from printproxy.archive.reader import Cursor
from printproxy.archive.records import FORMAT, Record
from printproxy.archive.store import Store
from printproxy.sidecar.renderer import Batch, Renderer
from renderers.options import RenderOptions

CACHE, SAVE_SECONDS = "rendering.json", 60
BATCH_JOBS, BATCH_SECONDS = 32, 0.5
# After a crash, so many records before the first unrendered job are followed again for state.
REPLAYED_RECORDS = 400


@dataclass(frozen=True)
class _Place:
    """How far the jobs have been followed, and the state in which they left the printer."""

    cursor: Cursor = field(default_factory=Cursor)
    carry: bytes = b""
    session_id: str | None = None  # of the last job, if known


class Backlog:
    def __init__(self, store: Store, options: RenderOptions) -> None:
        self._store, self._options = store, options
        self._place = _Place()
        self._done_seq, self._knows_done = 0, False
        with suppress(OSError, ValueError, KeyError, TypeError):
            cache = json.loads(disk.read_file(store.layout.spool / CACHE))
            if cache["v"] == FORMAT:
                carry = base64.b64decode(cache["carry"])
                self._place = _Place(Cursor(*cache["cursor"]), carry, cache.get("session_id"))
        self._saved, self._saved_at = self._place, time.monotonic()

    def step(self, renderer: Renderer) -> bool:
        """Take the next jobs, which then share the ledger's flushes. False if there are none."""
        store = self._store
        if not self._place.cursor.holds_in(store.layout.ledger):
            self._place, self._knows_done = replace(self._place, cursor=Cursor()), False
        if not self._knows_done:
            self._find_what_is_done()
        place, taken, deadline = self._place, 0, time.monotonic() + BATCH_SECONDS
        self._knows_done = False  # it could fail after writing its records
        with renderer.batch(store) as batch:
            for record in store.authentic(place.cursor.offset):
                if record.type == "job" and record.seq > self._done_seq - REPLAYED_RECORDS:
                    place, taken = self._take(renderer, batch, record, place), taken + 1
                place = replace(place, cursor=Cursor.after(record))
                if taken >= BATCH_JOBS or (taken and time.monotonic() > deadline):
                    break
        self._place, self._knows_done = place, True
        if time.monotonic() - self._saved_at > SAVE_SECONDS:
            self.save()
        return taken > 0

    def save(self) -> None:
        place = self._place
        if place != self._saved:
            carry = base64.b64encode(place.carry).decode()
            cache = {"cursor": place.cursor, "carry": carry, "session_id": place.session_id}
            with suppress(OSError):
                content = json.dumps({"v": FORMAT, **cache}).encode()
                disk.replace_cache(self._store.layout.spool / CACHE, content)
            self._saved, self._saved_at = place, time.monotonic()

    def _find_what_is_done(self) -> None:
        renders = self._store.authentic(self._place.cursor.offset, b'"job_seq"')
        self._done_seq = max((record.fields["job_seq"] for record in renders), default=0)
        self._knows_done = True

    def _take(self, renderer: Renderer, batch: Batch, record: Record, place: _Place) -> _Place:
        job, options, carry = Job.from_fields(record.fields["job"]), self._options, place.carry
        reached_printer = job.state is not State.DUPLEX_ABORTED
        continues = job.part > 0 and place.session_id in (None, job.session_id)
        if job.stem and record.seq > self._done_seq:
            carry = batch.render(job, options, carry, continues=continues, job_seq=record.seq).carry
        elif reached_printer:
            carry = renderer.follow(self._store, job, options, carry, continues=continues)
        return replace(place, carry=carry, session_id=job.session_id) if reached_printer else place
