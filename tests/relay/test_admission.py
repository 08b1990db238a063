"""Who gets the printer, and what the others are told."""

import random
import socket
import threading
import time
from contextlib import suppress

import pytest

from tests.rig import POLL, READY, eventually, read_all, receipt

BIG = random.Random(1).randbytes(900_000)


def own(proxy, printer, title="Owner"):
    """A till that has printed and stays connected."""
    till = proxy.connect()
    till.sendall(receipt(title))
    eventually(lambda: receipt(title) in printer.jobs)
    return till


def refuses(proxy):
    try:
        proxy.connect(timeout=0.2).close()
    except ConnectionRefusedError:
        return True
    except (TimeoutError, ConnectionResetError):
        pass
    return False


def test_the_printer_speaks_first(relay, make_printer):
    proxy = relay(make_printer(greeting=b"hello"))
    with proxy.connect() as till:
        assert till.recv(5, socket.MSG_WAITALL) == b"hello"


@pytest.mark.parametrize(
    "habits",
    [{}, {"second_connection": "refuse"}, {"buffer_bytes": 2048}, {"greeting": b"\x14\0\0\x0f"}],
    ids=str,
)
def test_back_to_back_receipts_all_print_in_order(relay, make_printer, habits):
    proxy = relay(printer := make_printer(**habits), MAX_CONCURRENT_CLIENTS=8)
    jobs = [receipt(f"Comanda {n}") for n in range(60)]
    for job in jobs:
        proxy.send(job)
    assert [entry.raw() for entry in proxy.sealed(60)] == jobs
    eventually(lambda: printer.jobs == jobs)
    assert printer.most_at_once == 1
    assert not any(entry.job.alert for entry in proxy.entries())


def test_a_waiting_client_cuts_the_reply_tail_short(relay, make_printer):
    printer = make_printer(sends_fin=False)
    proxy = relay(printer, PRINTER_RESPONSE_TIMEOUT=600, FORWARD_TIMEOUT=600)
    for job in (jobs := [receipt(n) for n in range(3)]):
        proxy.send(job)
    eventually(lambda: printer.jobs == jobs)


def test_a_connected_client_waits_behind_an_owner_that_has_finished(relay, make_printer):
    proxy = relay(printer := make_printer(buffer_bytes=4096))
    printer.set_paper("out")
    proxy.send(BIG)  # far more than the kernel holds, so its FIN is stuck behind unread data
    with proxy.connect() as second:
        second.sendall(receipt("Second") + POLL)
        time.sleep(0.8)
        printer.set_paper("ok")
        assert second.recv(1) == READY
    eventually(lambda: printer.jobs == [BIG, receipt("Second") + POLL])


def test_a_live_newcomer_is_reset_and_its_retry_prints_once(relay, printer):
    proxy = relay(printer)
    with own(proxy, printer), proxy.connect() as second:
        second.sendall(receipt("Second"))
        with pytest.raises(ConnectionResetError):
            second.recv(1)
        [stranded] = proxy.sealed(1)
        assert (stranded.job.state, stranded.raw()) == ("DUPLEX_ABORTED", receipt("Second"))
        assert f"job {stranded.job.job_id} of" in proxy.ctl("status").stdout
    assert proxy.live()["counters"]["reset_busy"] == 1
    assert "reset_busy" in proxy.log

    proxy.send(receipt("Second"))
    proxy.sealed(3)
    assert printer.jobs == [receipt("Owner"), receipt("Second")]
    assert stranded.job.job_id not in proxy.ctl("status").stdout


def test_a_newcomer_is_served_if_the_owner_finishes_in_time(relay, printer):
    proxy = relay(printer)
    owner = own(proxy, printer)
    with proxy.connect() as second:
        owner.close()
        second.sendall(POLL)
        assert second.recv(1) == READY


@pytest.mark.parametrize("job", [receipt("Quick"), BIG], ids=["small", "large"])
def test_a_client_that_has_hung_up_takes_the_next_turn(relay, printer, job):
    proxy = relay(printer)
    with own(proxy, printer):
        proxy.send(job)
        time.sleep(0.7)
        assert printer.jobs == [receipt("Owner")]
    eventually(lambda: printer.jobs == [receipt("Owner"), job])


def test_a_waiting_ticket_survives_a_crash_as_evidence(relay, printer):
    proxy = relay(printer)
    with own(proxy, printer):
        proxy.send(receipt("Waiting"))
        spooled = proxy.layout().receiving
        eventually(lambda: any(b"Waiting" in path.read_bytes() for path in spooled.iterdir()))
        proxy.kill()
    states = {entry.raw(): entry.job.state for entry in proxy.start().sealed(2)}
    assert states == {receipt("Owner"): "UNKNOWN_PRINT_STATE", receipt("Waiting"): "DUPLEX_ABORTED"}
    assert printer.jobs == [receipt("Owner")]


@pytest.mark.parametrize(("busy_wait", "reason"), [(0.6, "busy_wait"), (0, "busy")])
def test_a_wait_past_busy_wait_is_archived_with_an_alert(relay, printer, busy_wait, reason):
    proxy = relay(printer, BUSY_WAIT=busy_wait, IDLE_TIMEOUT=60)
    with own(proxy, printer):
        with suppress(ConnectionError):  # the reset can come as early as the connect
            proxy.send(receipt("Late"))
        eventually(lambda: proxy.live()["counters"].get(f"reset_{reason}"))
        if busy_wait:
            [entry] = proxy.sealed(1)
            assert (entry.job.state, entry.job.alert) == ("DUPLEX_ABORTED", True)
            assert entry.raw() == receipt("Late")
    assert printer.jobs == [receipt("Owner")]


def test_clients_past_the_limit_stay_in_the_backlog(relay, printer):
    proxy = relay(printer, MAX_CONCURRENT_CLIENTS=2)
    jobs = [receipt(n) for n in range(6)]
    with own(proxy, printer):
        for job in jobs:
            proxy.send(job)
        time.sleep(0.4)
        assert proxy.live()["clients"] == 2
    eventually(lambda: printer.jobs == [receipt("Owner"), *jobs])


def test_two_tills_never_mix(relay, printer):
    proxy = relay(printer)
    jobs = {till: [receipt(f"{till}{n}") for n in range(25)] for till in "AB"}
    tills = [
        threading.Thread(target=lambda own=own_jobs: [proxy.send(job) for job in own])
        for own_jobs in jobs.values()
    ]
    for till in tills:
        till.start()
    for till in tills:
        till.join()
    eventually(lambda: sorted(printer.jobs) == sorted(jobs["A"] + jobs["B"]))


def test_a_printer_that_refuses_just_after_a_close_loses_nothing(relay, make_printer):
    proxy = relay(printer := make_printer(refuses_after_close=0.3))
    for job in (jobs := [receipt(n) for n in range(4)]):
        proxy.send(job)
    eventually(lambda: printer.jobs == jobs)


def test_a_dead_printer_strands_no_ticket_silently(relay, printer):
    proxy = relay(printer, PROBE_INTERVAL=0, MAX_CONCURRENT_CLIENTS=2)
    printer.power_off()
    for job in (jobs := [BIG, *(receipt(n) for n in range(5))]):
        proxy.send(job)
    entries = proxy.sealed(6)
    assert sorted(entry.raw() for entry in entries) == sorted(jobs)
    assert {(entry.job.state, entry.job.alert) for entry in entries} == {("DUPLEX_ABORTED", True)}
    eventually(lambda: refuses(proxy))
    status = proxy.ctl("status")
    assert status.returncode == 1 and "unreachable" in status.stdout

    printer.power_on()
    eventually(lambda: proxy.live()["listening"])
    proxy.send(receipt("Back"))
    eventually(lambda: printer.jobs == [receipt("Back")])


def test_the_idle_probe_finds_a_dead_printer_before_a_ticket_does(relay, printer):
    proxy = relay(printer, PROBE_INTERVAL=0.2)
    with own(proxy, printer):
        before = printer.connections
        time.sleep(0.6)
        assert printer.connections == before
    eventually(lambda: printer.connections > before + 1)
    printer.power_off()
    eventually(lambda: not proxy.live()["listening"])
    assert refuses(proxy)
    assert len(proxy.entries()) == 1


def test_a_printer_that_is_off_at_start_is_not_a_failure(relay, printer):
    printer.power_off()
    proxy = relay(printer)
    assert refuses(proxy)
    printer.power_on()
    eventually(lambda: proxy.live()["listening"])


def test_a_source_that_is_not_allowed_is_reset_unread(relay, printer):
    proxy = relay(printer, ALLOWED_NETWORKS="", ALLOWED_CLIENTS="127.0.0.7")
    with pytest.raises(ConnectionError), proxy.connect() as stranger:
        stranger.sendall(receipt("Stranger"))
        read_all(stranger)
    with socket.create_connection(proxy.address(), source_address=("127.0.0.7", 0)) as till:
        till.sendall(receipt("Known"))
    assert [entry.raw() for entry in proxy.sealed(1)] == [receipt("Known")]
    assert proxy.live()["counters"]["reset_not_allowed"] == 1
