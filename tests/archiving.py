"""Fills an archive through the real sealing code, with no daemon."""

from printproxy.archive.ledger.job import DUPLEX, Job, State
from printproxy.archive.spool.sealing import Finished, seal
from printproxy.daemon.relay.capture import new_id
from printproxy.system import clock


def archive_job(store, data, **facts):
    usual = {
        "job_id": new_id(),
        "session_id": new_id(),
        "state": State.SENT_UNCONFIRMED,
        "delivery_mode": DUPLEX,
        "started_at": clock.stamp(),
        "client": "127.0.0.1:40000",
        "listener": "127.0.0.1:9100",
        "printer_endpoint": "127.0.0.2:9100",
    }
    return seal(store, Finished(Job(**usual | facts), None, 0, unstored=data))
