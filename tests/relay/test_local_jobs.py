"""Printing through the control socket, as remote printing and `test-print` do."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from printproxy.archive.ledger.listing import find_remote
from printproxy.daemon.control.address import socket_path
from printproxy.daemon.control.client import NotSubmittedError, borrowed_printer, submit
from printproxy.system.rpc import Channel
from tests.rig import PATIENCE, POLL, READY, eventually, half_of, receipt


@pytest.fixture
def document(tmp_path):
    (path := tmp_path / "document").write_bytes(receipt("Remote", rows=200_000))
    return path


def test_a_local_job_waits_for_a_ticket_borrows_from_a_till_and_is_one_job(
    relay, printer, document
):
    proxy, (start, rest) = relay(printer, IDLE_TIMEOUT=0.01), half_of(receipt("Till"))
    with ThreadPoolExecutor() as pool, proxy.connect() as till:
        till.sendall(start)
        eventually(lambda: printer.jobs)
        result = pool.submit(submit, proxy.settings, "proxy-001", document, 'id "é"')
        eventually(lambda: proxy.live()["remote_ids"] == ['id "é"'])
        time.sleep(0.7)
        assert printer.jobs == [start]
        till.sendall(rest)
        job = result.result()
        till.sendall(POLL)
        assert till.recv(1) == READY
    assert (job.state, job.client_bytes) == ("SENT_UNCONFIRMED", document.stat().st_size)
    assert find_remote(proxy.layout(), 'id "é"').job == job
    assert printer.jobs == [receipt("Till"), document.read_bytes()]


@pytest.mark.parametrize("mode", ["transparent_duplex", "store_forward"])
@pytest.mark.parametrize("part", [b"", b"half\n"])
def test_half_a_document_is_never_printed(relay, printer, mode, part):
    proxy = relay(printer, DELIVERY_MODE=mode)
    with Channel.to(socket_path(proxy.settings), PATIENCE) as daemon:
        request = {"command": "print", "route": "proxy-001", "bytes": 10, "remote_id": "r"}
        assert daemon.ask(request).fields == {"ready": True}
        daemon.sock.sendall(part)
    assert proxy.sealed(1)[0].job.state == "PARTIAL"
    eventually(lambda: not proxy.live()["remote_ids"])
    assert printer.jobs == []


def test_refusals_say_that_nothing_was_taken(relay, printer, document):
    proxy = relay(printer, MAX_JOB_BYTES=100)
    with pytest.raises(NotSubmittedError, match="MAX_JOB_BYTES"):
        submit(proxy.settings, "proxy-001", document, "r")
    proxy.stop()
    with pytest.raises(NotSubmittedError):
        submit(proxy.settings, "proxy-001", document, "r")


def test_tills_wait_while_the_printer_is_borrowed(relay, printer):
    proxy = relay(printer)
    with borrowed_printer(proxy.settings, "proxy-001"):
        proxy.send(receipt("Patient"))
        time.sleep(0.5)
        assert printer.jobs == []
    eventually(lambda: printer.jobs == [receipt("Patient")])
