"""An archive that is filled without a daemon, through the code that the daemon uses."""

import secrets
from types import SimpleNamespace

from printproxy import clock
from printproxy.archive.job import DUPLEX, Job, State
from printproxy.archive.layout import CLEAN_TEXT, PDF
from printproxy.archive.sealing import Finished, seal
from printproxy.search.index import Index
from printproxy.search.query import Query
from tests.rig import Proxy


class Shelf(Proxy):
    def __init__(self, home, **keys):
        printers = [SimpleNamespace(host="127.0.0.1", port=port) for port in (1, 2)]
        super().__init__(home, *printers, PRINTER_NAME="Kitchen,Counter", **keys)
        self.index = Index(self.settings, self.store().keyring)

    def seal(self, data=b"ticket\n", route=0, at=None, **facts):
        job = Job(
            job_id=secrets.token_hex(8),
            session_id="session",
            started_at=clock.stamp(at),
            client="127.0.0.1:5000",
            listener="127.0.0.1:9100",
            printer_endpoint="127.0.0.1:1",
            **{"state": State.SENT_UNCONFIRMED, "delivery_mode": DUPLEX, **facts},
        )
        return seal(self.store(route), Finished(job, None, 0, unstored=data))

    def render(self, job, text, route=0, pdf=None, prints=True, **details):
        rendering = {"status": "complete", "errors": [], "prints": prints}
        with self.store(route).committing() as commit:
            commit.stage(CLEAN_TEXT, [text.encode()])
            if pdf:
                commit.stage(PDF, [pdf])
            commit.stage_metadata(job.stem, {"rendering": rendering | details})
            commit.record("render", {"job_id": job.job_id, "rendering": rendering}, job.stem)
        return job

    def add(self, text, route=0, at=None, **facts):
        return self.render(self.seal(text.encode(), route, at, **facts), text, route)

    def find(self, words="", **filters):
        assert self.index.catch_up() == 1
        return [
            hit.entry.job.job_id for hit in self.index.search(Query(words, **filters), None).hits
        ]
