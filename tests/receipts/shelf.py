"""An archive that is filled without a daemon, through the code that the daemon uses."""

import secrets
from types import SimpleNamespace

from printproxy.archive.ledger.job import DUPLEX, Job, State
from printproxy.archive.ledger.layout import CLEAN_TEXT, PDF
from printproxy.archive.spool.sealing import Finished, seal
from printproxy.receipts.search.query import Query
from printproxy.receipts.store.store import ReceiptStore
from printproxy.system import clock
from tests.rig import Proxy


class Shelf(Proxy):
    def __init__(self, home, **keys):
        printers = [SimpleNamespace(host="127.0.0.1", port=port) for port in (1, 2)]
        super().__init__(home, *printers, PRINTER_NAME="Kitchen,Counter", **keys)
        self.index = ReceiptStore(self.settings, self.store().keyring)

    def seal(self, data=b"ticket\n", route=0, at=None, **facts):
        job = Job(
            job_id=secrets.token_hex(8),
            started_at=clock.stamp(at),
            client="127.0.0.1:5000",
            listener="127.0.0.1:9100",
            printer_endpoint="127.0.0.1:1",
            **{
                "session_id": "session",
                "state": State.SENT_UNCONFIRMED,
                "delivery_mode": DUPLEX,
                **facts,
            },
        )
        return seal(self.store(route), Finished(job, None, 0, unstored=data))

    def render(self, job, text, route=0, pdf=None, prints=True, **details):
        rendering = {"status": "complete", "errors": [], "prints": prints}
        with self.store(route).committing() as commit:
            commit.stage(CLEAN_TEXT, [text.encode()])
            if pdf:
                commit.stage(PDF, [pdf])
            commit.stage_metadata(job.stem, {"rendering": rendering | details})
            commit.record(
                "render", {"job_id": job.job_id, "rendering": rendering, "job_seq": 1}, job.stem
            )
        return job

    def add(self, text, route=0, at=None, **facts):
        return self.render(
            self.seal(b"\x1b@\x1c(C\x02\x000\x02" + text.encode() + b"\n", route, at, **facts),
            text,
            route,
        )

    def find(self, words="", **filters):
        assert self.index.catch_up() == 1
        return [
            hit.main.job.job_id for hit in self.index.search(Query(words, **filters), None).hits
        ]
