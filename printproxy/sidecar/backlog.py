"""One printer's jobs that are still to be rendered: whatever the ledger holds past a cursor.

Jobs go through in order, because each starts in the state that the one before left. The cursor and
that state are cached in the spool; without the cache, the ledger still says what has been done.
"""

import base64
import json
import time
from contextlib import suppress

from printproxy.archive import disk
from printproxy.archive.job import Job, State
from printproxy.archive.reader import Cursor
from printproxy.archive.records import FORMAT
from printproxy.archive.store import Store
from printproxy.sidecar.renderer import Renderer
from renderers.options import RenderOptions

CACHE, SAVE_SECONDS = "rendering.json", 60
# After a crash, so many records before the first unrendered job are followed again for state.
REPLAYED_RECORDS = 400


class Backlog:
    def __init__(self, store: Store, options: RenderOptions) -> None:
        self._store, self._options = store, options
        self._cursor, self._carry = Cursor(), b""
        self._done_seq, self._knows_done = 0, False
        self._saved, self._saved_at = Cursor(), time.monotonic()
        with suppress(OSError, ValueError, KeyError, TypeError):
            cache = json.loads(disk.read_file(store.layout.spool / CACHE))
            if cache["v"] == FORMAT:
                self._carry = base64.b64decode(cache["carry"])
                self._cursor = self._saved = Cursor(*cache["cursor"])

    def step(self, renderer: Renderer) -> bool:
        """Take the next job. False if there is none."""
        store = self._store
        if not self._cursor.holds_in(store.layout.ledger):
            self._cursor, self._knows_done = Cursor(), False
        if not self._knows_done:
            self._find_what_is_done()
        for record in store.authentic(self._cursor.offset):
            is_due = record.type == "job" and record.seq > self._done_seq - REPLAYED_RECORDS
            if is_due:
                self._take(renderer, Job.from_fields(record.fields["job"]), record.seq)
            self._cursor = Cursor.after(record)
            if is_due:
                if time.monotonic() - self._saved_at > SAVE_SECONDS:
                    self.save()
                return True
        return False

    def save(self) -> None:
        if self._cursor != self._saved:
            carry = base64.b64encode(self._carry).decode()
            cache = json.dumps({"v": FORMAT, "cursor": self._cursor, "carry": carry})
            with suppress(OSError):
                disk.replace_cache(self._store.layout.spool / CACHE, cache.encode())
            self._saved, self._saved_at = self._cursor, time.monotonic()

    def _find_what_is_done(self) -> None:
        renders = self._store.authentic(self._cursor.offset, b'"job_seq"')
        self._done_seq = max((record.fields["job_seq"] for record in renders), default=0)
        self._knows_done = True

    def _take(self, renderer: Renderer, job: Job, seq: int) -> None:
        reached_printer = job.state is not State.DUPLEX_ABORTED
        if job.stem and seq > self._done_seq:
            self._knows_done = False  # it could fail after writing its record
            carry = renderer.render(self._store, job, self._options, self._carry, job_seq=seq).carry
            self._knows_done = True
        elif reached_printer:
            carry = renderer.follow(self._store, job, self._options, self._carry)
        if reached_printer:
            self._carry = carry
