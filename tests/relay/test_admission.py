"""Who gets the printer, and what the others are told."""

import random
import signal
import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from tests.rig import POLL, READY, eventually, half_of, read_all, receipt

BIG = random.Random(1).randbytes(900_000)
OWNER = receipt("Owner")


@contextmanager
def owned(proxy, printer):
    """A till is in the middle of the ticket `OWNER`, which it finishes at the end of the block."""
    start, rest = half_of(OWNER)
    with proxy.connect() as till:
        till.sendall(start)
        eventually(lambda: start in printer.jobs)
        yield till
        with suppress(OSError):
            till.sendall(rest)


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


def test_a_live_newcomer_waits_and_gets_its_answer(relay, printer):
    proxy = relay(printer)
    with owned(proxy, printer):
        second = proxy.connect()
        second.sendall(receipt("Second") + POLL)
        time.sleep(1)
        assert len(printer.jobs) == 1
    with second:
        assert second.recv(1) == READY
    assert printer.jobs == [OWNER, receipt("Second") + POLL]
    assert [entry.job.state for entry in proxy.sealed(2)] == ["SENT_UNCONFIRMED"] * 2


def test_newcomers_print_in_order_of_arrival_whatever_their_habits(relay, printer):
    proxy, jobs = relay(printer, BUSY_WAIT=0.2), [receipt("Lingers"), BIG, receipt("Quick")]
    with owned(proxy, printer):
        lingering = proxy.connect()
        lingering.sendall(jobs[0])
        for job in jobs[1:]:
            proxy.send(job)
        time.sleep(0.7)  # a wait behind a till has no limit
        assert len(printer.jobs) == 1
    with lingering:
        eventually(lambda: printer.jobs == [OWNER, *jobs])
    assert proxy.alerts() == []


def test_a_till_whose_first_bytes_are_late_loses_only_its_place(relay, printer):
    proxy = relay(printer)
    with proxy.connect() as late:
        proxy.send(receipt("Prompt"))
        eventually(lambda: printer.jobs == [receipt("Prompt")])
        late.sendall(receipt("Late"))
    eventually(lambda: printer.jobs == [receipt("Prompt"), receipt("Late")])


def test_the_strict_mode_resets_a_newcomer_and_its_retry_prints_once(relay, printer):
    proxy = relay(printer, BUSY_WAIT=0)
    with proxy.connect() as owner:
        owner.sendall(OWNER)
        eventually(lambda: printer.jobs == [OWNER])
        time.sleep(0.7)  # at rest, it would have lent the printer by now
        proxy.process.send_signal(signal.SIGSTOP)  # so that its bytes are there before the reset
        with proxy.connect() as second:
            second.sendall(receipt("Second"))
            proxy.process.send_signal(signal.SIGCONT)
            with pytest.raises(ConnectionResetError):
                second.recv(1)
        [stranded] = eventually(lambda: [each for each in proxy.entries() if each.job.alert])
        assert (stranded.job.state, stranded.raw()) == ("DUPLEX_ABORTED", receipt("Second"))
        assert stranded.job.job_id in proxy.ctl("status").stdout
    assert proxy.live()["counters"]["reset_busy"] == 1
    assert "reset_busy" in proxy.log

    proxy.send(receipt("Second"))
    proxy.sealed(3)
    assert printer.jobs == [OWNER, receipt("Second")]
    assert stranded.job.job_id not in proxy.ctl("status").stdout


def test_tills_that_have_hung_up_take_no_room(relay, printer):
    proxy = relay(printer, MAX_CONCURRENT_CLIENTS=2)
    jobs = [receipt(n) for n in range(20)]
    with owned(proxy, printer):
        for job in jobs:
            proxy.send(job)
        eventually(lambda: proxy.live()["waiting"] == 20)
    eventually(lambda: printer.jobs == [OWNER, *jobs])


def test_past_the_limit_the_till_idle_longest_goes(relay, printer):
    proxy = relay(printer, MAX_CONCURRENT_CLIENTS=2)
    with proxy.connect() as oldest, proxy.connect() as newer:
        for till in (newer, oldest, newer):
            till.sendall(POLL)
            assert till.recv(1) == READY
        proxy.send(receipt("Third"))
        eventually(lambda: printer.jobs == [receipt("Third")])
        with pytest.raises(ConnectionResetError):
            oldest.recv(1)
        newer.sendall(POLL)
        assert newer.recv(1) == READY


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


def test_a_source_that_is_not_allowed_is_reset_unread(relay, printer):
    proxy = relay(printer, ALLOWED_NETWORKS="", ALLOWED_CLIENTS="127.0.0.7")
    with pytest.raises(ConnectionError), proxy.connect() as stranger:
        stranger.sendall(receipt("Stranger"))
        read_all(stranger)
    with socket.create_connection(proxy.address(), source_address=("127.0.0.7", 0)) as till:
        till.sendall(receipt("Known"))
    assert [entry.raw() for entry in proxy.sealed(1)] == [receipt("Known")]
    assert proxy.live()["counters"]["reset_not_allowed"] == 1
    assert proxy.alerts() == ["not_allowed"]
    assert "turned away the device at 127.0.0.1" in proxy.ctl("status").stdout
