"""How connections end, in either direction."""

import hashlib
import random
import socket
import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.rig import POLL, READY, close_with_reset, eventually, read_all, receipt

NOISE = random.Random(2).randbytes(1 << 20).replace(b"\x10", b"x").replace(b"\x1d", b"y")


@pytest.fixture
def by_hand(relay, cleanup):
    """A proxy, and a function that accepts the printer's side of its next connection."""

    def make(**keys):
        server = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        server.settimeout(30)
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        place = SimpleNamespace(host="127.0.0.1", port=server.getsockname()[1])

        def accept():
            (sock := cleanup.enter_context(server.accept()[0])).settimeout(30)
            return sock

        return relay(place, PROBE_INTERVAL=0, **keys), accept

    return make


def test_a_close_over_an_unread_status_byte_is_an_ordinary_ending(relay, make_printer):
    proxy = relay(printer := make_printer(greeting=b"\x14"), MIN_FREE_DISK_MB=1)
    with proxy.connect() as till:
        till.recv(1, socket.MSG_PEEK)
        till.sendall(job := receipt("Conto", rows=300))
    [entry] = proxy.sealed(1)
    eventually(lambda: printer.jobs == [job])
    assert (entry.job.state, entry.job.client_close_kind) == ("UNKNOWN_PRINT_STATE", "rst")
    assert proxy.ctl("status").returncode == 0


def test_a_reset_after_a_fin_changes_nothing(by_hand):
    proxy, accept = by_hand()
    proxy.send(job := receipt("Gone", rows=3000))
    printer = accept()
    eventually(lambda: printer.recv(1, socket.MSG_PEEK))
    time.sleep(0.2)
    for _ in range(3):  # the first draws the till's reset, the next writes fail
        printer.sendall(READY)
        time.sleep(0.05)
    assert read_all(printer) == job
    printer.close()
    [entry] = proxy.sealed(1)
    assert (entry.job.state, entry.job.client_fin_received) == ("SENT_UNCONFIRMED", True)


def test_no_timer_runs_until_the_printer_has_acknowledged_everything(by_hand):
    proxy, accept = by_hand(
        PRINTER_RESPONSE_TIMEOUT=0.1, FORWARD_TIMEOUT=0.1, IDLE_TIMEOUT=0.1, MAX_JOB_DURATION=0.1
    )
    proxy.send(job := NOISE[:60_000])
    printer = accept()
    time.sleep(1)
    printer.sendall(READY)  # after a close, this would destroy the queued bytes
    time.sleep(0.1)
    assert read_all(printer) == job
    assert {entry.job.state for entry in proxy.sealed(1)} == {"SENT_UNCONFIRMED"}


def test_fin_passes_both_ways_and_the_cap_limits_only_the_stored_reply(by_hand):
    proxy, accept = by_hand(MAX_PRINTER_RESPONSE_CAPTURE_BYTES=10)
    with proxy.connect() as till:
        till.sendall(receipt("CUPS"))
        till.shutdown(socket.SHUT_WR)
        printer = accept()
        assert read_all(printer) == receipt("CUPS")
        threading.Thread(target=lambda: (printer.sendall(NOISE), printer.close())).start()
        assert read_all(till) == NOISE
    job = proxy.sealed(1)[0].job
    assert (job.reply_bytes, job.reply_hex) == (len(NOISE), NOISE[:10].hex())
    assert job.reply_sha256 == hashlib.sha256(NOISE).hexdigest()
    assert (job.client_close_kind, job.printer_close_kind) == ("fin", "fin")
    assert not job.retry_allowed and not job.physical_print_confirmed


def test_an_early_printer_fin_reaches_the_till_and_printing_goes_on(by_hand):
    proxy, accept = by_hand()
    with proxy.connect() as till:
        (printer := accept()).shutdown(socket.SHUT_WR)
        assert till.recv(1) == b""
        till.sendall(receipt("Still"))
    assert read_all(printer) == receipt("Still")


def test_silence_ends_the_tail_and_no_reply_is_invented(relay, make_printer):
    printer = make_printer(sends_fin=False, answers_status=False)
    proxy = relay(printer, PRINTER_RESPONSE_TIMEOUT=0.3, FORWARD_TIMEOUT=600)
    with proxy.connect() as till:
        till.sendall(receipt("Quiet") + POLL)
        till.shutdown(socket.SHUT_WR)
        assert read_all(till) == b""


def test_a_chatty_printer_cannot_hold_the_tail_past_forward_timeout(by_hand):
    proxy, accept = by_hand(PRINTER_RESPONSE_TIMEOUT=600, FORWARD_TIMEOUT=0.5)
    proxy.send(receipt("Chat"))
    printer = accept()

    def chatter_ends():
        with suppress(OSError):
            printer.sendall(READY)
        return proxy.entries()

    assert eventually(chatter_ends)[0].job.state == "SENT_UNCONFIRMED"


def test_out_of_paper_pushes_back_after_reading_ahead_and_loses_nothing(relay, make_printer):
    printer = make_printer(buffer_bytes=4096)
    proxy = relay(printer, IDLE_TIMEOUT=0.5, MAX_JOB_DURATION=60, FORWARD_TIMEOUT=0.2)
    printer.set_paper("out")
    job = b"x" + NOISE * 14
    till = threading.Thread(target=proxy.send, args=[job])
    till.start()

    def spooled():
        return max(path.stat().st_size for path in proxy.layout().receiving.iterdir())

    eventually(lambda: spooled() >= 4 << 20)
    time.sleep(1)
    assert spooled() < 7 << 20 and till.is_alive()  # 4 MiB, one read, and the send queue
    printer.set_paper("ok")
    till.join()
    [entry] = proxy.sealed(1)
    assert entry.job.state == "SENT_UNCONFIRMED"
    assert entry.raw() == job
    eventually(lambda: printer.jobs == [job])


def test_an_old_session_is_not_ended_in_the_middle_of_a_receipt(relay, printer):
    proxy = relay(printer, MAX_SESSION_DURATION=0.1, IDLE_TIMEOUT=30)
    with proxy.connect() as holder:
        holder.sendall(b"first half\n")
        time.sleep(0.3)
        proxy.send(receipt("Next"))
        time.sleep(0.6)
        holder.sendall(b"second half\n")
    eventually(lambda: printer.jobs == [b"first half\nsecond half\n", receipt("Next")])


def test_a_printer_reset_reaches_the_till_and_only_the_open_job_is_uncertain(relay, printer):
    proxy = relay(printer, IDLE_TIMEOUT=1.5, PROBE_INTERVAL=0)
    with proxy.connect() as till:
        till.sendall(receipt("Done"))
        proxy.sealed(1)
        till.sendall(b"half a receipt\n")
        eventually(lambda: printer.jobs[0].endswith(b"half a receipt\n"))
        printer.reset_connection()
        with pytest.raises(ConnectionResetError):
            till.recv(1)
    done, open_one = (entry.job for entry in proxy.sealed(2))
    assert (done.state, done.alert) == ("SENT_UNCONFIRMED", False)
    assert (open_one.state, open_one.alert) == ("UNKNOWN_PRINT_STATE", True)
    assert open_one.printer_close_kind == "rst"


@pytest.mark.parametrize("habit", ["idle_reset", "idle_close"])
@pytest.mark.parametrize("more", [b"", b"a line after the cut\n"], ids=["cut", "uncut"])
def test_a_printer_that_ends_an_idle_connection_ends_only_that_turn(
    relay, make_printer, habit, more
):
    printer = make_printer(**{habit: 2.2})
    proxy = relay(printer, PROBE_INTERVAL=0, JOB_END_MODE="connection_close")
    with proxy.connect() as till:
        till.sendall(receipt("Done") + more)
        assert proxy.sealed(1)[0].job.boundary_reason == "printer_closed"
        till.sendall(receipt("Next") + POLL)
        assert till.recv(1) == READY
    assert printer.jobs == [receipt("Done") + more, receipt("Next") + POLL]
    assert [entry.job.state for entry in proxy.sealed(2)] == ["SENT_UNCONFIRMED"] * 2
    assert proxy.alerts() == []


def test_a_ticket_of_which_nothing_left_outlives_a_reset_on_connecting(by_hand):
    proxy, accept = by_hand()
    with proxy.connect() as till:
        close_with_reset(accept())
        time.sleep(0.2)
        till.sendall(receipt("Kept"))
    assert read_all(accept()) == receipt("Kept")


def test_a_till_that_dies_in_the_middle_of_a_ticket_is_an_alert(relay, printer):
    proxy = relay(printer)
    (till := proxy.connect()).sendall(b"half a receipt\n")
    eventually(lambda: printer.jobs)
    close_with_reset(till)
    eventually(lambda: proxy.alerts() == ["uncertain"])


def test_a_printer_lost_with_bytes_unacknowledged_is_an_alert(by_hand):
    proxy, accept = by_hand()
    proxy.send(job := NOISE[:100_000])
    (printer := accept()).recv(100)
    close_with_reset(printer)
    [entry] = proxy.sealed(1)
    assert (entry.job.state, entry.job.alert, entry.raw()) == ("UNKNOWN_PRINT_STATE", True, job)
    assert entry.job.acknowledged_bytes < len(job)


def test_both_sockets_use_keepalive(relay, printer):
    proxy = relay(printer, PROBE_INTERVAL=0)
    with proxy.connect() as till:
        till.sendall(POLL)
        till.recv(1)

        def timers():
            with open("/proc/net/tcp") as table:
                rows = [line.split() for line in table if line.split()[3] == "01"]
            ours = (f":{till.getsockname()[1]:04X}", f":{printer.port:04X}")
            return [row[5][:2] for row in rows if row[2].endswith(ours)]

        eventually(lambda: timers() == ["02", "02"])


def test_a_till_that_holds_its_connection_is_told_of_a_crash_at_its_next_write(relay, printer):
    proxy = relay(printer)
    with proxy.connect() as till:
        till.sendall(receipt("Before"))
        eventually(lambda: printer.jobs == [receipt("Before")])
        proxy.kill()
        with pytest.raises(ConnectionError):
            till.sendall(receipt("After"))
