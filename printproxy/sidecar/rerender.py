"""Renders a job again, in the state that the printer was in at the time."""

import os
from itertools import islice

from printproxy.archive import reader
from printproxy.archive.findings import Finding, file_evidence
from printproxy.archive.job import DUPLEX, STORE_FORWARD, Job
from printproxy.archive.layout import RAW
from printproxy.archive.listing import Entry, find_job
from printproxy.archive.records import Fields
from printproxy.archive.store import Store
from printproxy.errors import PrintProxyError
from printproxy.sidecar.renderer import Renderer
from printproxy.sidecar.worker import Result
from renderers.options import RenderOptions

LOGO_JOBS = 50


class Rerenderer:
    """Give it one printer's jobs oldest first, and each is followed only once."""

    def __init__(self, store: Store, renderer: Renderer, options: RenderOptions) -> None:
        self._store, self._renderer, self._options = store, renderer, options
        self._after: tuple[str, int, bytes] | None = None  # session, part, state
        found = store.authentic(containing=b'"stores_logos":true')
        self._logo_jobs = [
            (record.fields["job_seq"], record.fields["job_id"])
            for record in found
            if "job_seq" in record.fields
        ]

    def rerender(self, entry: Entry, signature: Fields) -> Result:
        job = entry.job
        if not job.stem or entry.deleted or job.delivery_mode not in (DUPLEX, STORE_FORWARD):
            raise PrintProxyError(f"job {job.job_id} has no receipt to render")
        if damaged := [end for end in entry.damaged() if not self._was_set_aside(entry, end)]:
            raise PrintProxyError(
                f"job {job.job_id} has damaged files ({', '.join(damaged)}), and new copies would "
                "hide that: see `printproxyctl verify` and `printproxyctl repair`"
            )
        facts = {"rerender": True, **signature}
        result = self._renderer.render(self._store, job, self._options, self._state(entry), **facts)
        self._after = job.session_id, job.part, result.carry
        return result

    def _was_set_aside(self, entry: Entry, suffix: str) -> bool:
        """A copy that `repair` has acknowledged as gone may be made again."""
        stem, layout = entry.job.stem or "", self._store.layout
        if suffix == RAW or os.path.lexists(layout.file(stem, suffix)):
            return False
        evidence = file_evidence(entry.files[suffix], exists=False, actual=None)
        fingerprint = Finding(layout.name, "", path=stem + suffix, evidence=evidence).fingerprint
        return any(self._store.authentic(entry.history[-1].offset, fingerprint.encode()))

    def _state(self, entry: Entry) -> bytes:
        job, store, carry = entry.job, self._store, b""
        if self._after and self._after[:2] == (job.session_id, job.part - 1):
            return self._after[2]
        logos = [job_id for seq, job_id in self._logo_jobs if seq < entry.history[0].seq]
        earlier = [find_job([store.layout], job_id).job for job_id in logos[-LOGO_JOBS:]]
        earlier = [other for other in earlier if other.session_id != job.session_id]
        session = reader.records_backward(store.layout.ledger, job.session_id.encode())
        parts = (
            Job.from_fields(record.fields["job"]) for record in session if record.type == "job"
        )
        earlier += reversed(
            list(islice((other for other in parts if other.part < job.part), job.part))
        )
        for other in earlier:
            carry = self._renderer.follow(
                store, other, self._options, carry, continues=other.part > 0
            )
        return carry
