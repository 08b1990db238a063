"""Tickets that the proxy has accepted, while the printer or the proxy itself is away."""

import socket
import time

import pytest

from printproxy.daemon.relay.dropped import DroppedConnections
from tests.rig import POLL, READY, eventually, free_port, half_of, read_all, receipt, running_first

QUICKLY = {"CONNECT_TIMEOUT": 1, "PROBE_INTERVAL": 0}
JOBS = [receipt(n) for n in range(4)]

# connect() alone may share a port with another test's connection, which would then keep it taken.
UNSHARED_PORTS = """
from printproxy.daemon.relay.dropped import DroppedConnections
bind = DroppedConnections.bind
DroppedConnections.bind = lambda self, sock: bind(self, sock) or sock.bind(("0.0.0.0", 0))
"""
# After the last turn has ended, the tills are still read until the one in mid-ticket has left.
LONG_LAST_INSTANT = """
import asyncio
from printproxy.daemon.relay.relay import Relay
wind_up = Relay.wind_up
async def later(self):
    print("winding up", flush=True)
    while not all(till.has_ended for till in self.tills):
        await asyncio.sleep(0.01)
    await wind_up(self)
Relay.wind_up = later
"""


def states(proxy):
    return [entry.job.state for entry in proxy.entries()]


def saved_state(proxy):
    return "".join(path.read_text() for path in proxy.layout().spool.glob("printer.json"))


def is_refused(proxy):
    try:
        proxy.connect(timeout=0.2).close()
    except ConnectionRefusedError:
        return True
    except (TimeoutError, ConnectionResetError):
        pass
    return False


def hold(proxy, printer, *jobs):
    """The printer falls silent, and the tills get in before the proxy knows."""
    printer.unplug()
    for job in jobs:
        proxy.send(job)
    eventually(lambda: states(proxy).count("QUEUED") == len(jobs))


def test_tickets_for_a_silent_printer_are_held_shown_and_printed_in_order(relay, printer):
    proxy = relay(printer, **QUICKLY)
    hold(proxy, printer, *JOBS)
    [alert] = [each for each in proxy.problems() if each.kind == "unreachable"]
    assert "Do not reprint: 4 held tickets will print if it is back within 10 min" in alert.message
    assert proxy.ctl("jobs").stdout.count("waiting: do not reprint") == 4
    assert proxy.ctl("cancel", proxy.entries()[1].job.job_id).returncode == 0
    printer.plug_in()
    sent, aborted = "SENT_UNCONFIRMED", "DUPLEX_ABORTED"
    eventually(lambda: states(proxy) == [sent, aborted, sent, sent])
    assert printer.jobs == [JOBS[0], *JOBS[2:]]
    assert proxy.alerts() == [] and not proxy.findings()


def test_a_till_that_meets_silence_gets_through_when_the_printer_is_back(relay, printer):
    proxy = relay(printer, **QUICKLY)
    hold(proxy, printer, JOBS[0])
    eventually(lambda: not proxy.live()["listening"])
    with pytest.raises(TimeoutError):
        proxy.connect(timeout=0.3)
    printer.plug_in()
    proxy.send(JOBS[1])
    eventually(lambda: printer.jobs == JOBS[:2])


def test_after_busy_wait_a_held_ticket_is_an_alert_and_is_not_printed(relay, printer):
    proxy = relay(printer, PROBE_INTERVAL=0, BUSY_WAIT=2.5)
    printer.power_off()
    for job in JOBS:
        proxy.send(job)
    eventually(lambda: states(proxy) == ["DUPLEX_ABORTED"] * 4)
    assert is_refused(proxy)
    assert proxy.alerts() == ["stranded"] * 4 + ["unreachable"]
    assert "It is not held: reprint it" in proxy.problems()[-1].message
    printer.power_on()
    eventually(lambda: proxy.live()["listening"])
    proxy.send(receipt("Back"))
    eventually(lambda: printer.jobs == [receipt("Back")])


def test_a_till_that_waits_for_its_answer_gets_it_when_the_printer_is_back(relay, printer):
    proxy = relay(printer, **QUICKLY)
    printer.unplug()
    with proxy.connect() as till:
        till.sendall(JOBS[0] + POLL)
        eventually(lambda: proxy.live()["reachable"] is False)
        printer.plug_in()
        assert till.recv(1) == READY
    eventually(lambda: printer.paper == JOBS[0])


def test_a_till_that_gives_up_on_its_answer_prints_once_by_its_retry(relay, printer):
    proxy = relay(printer, **QUICKLY)
    printer.unplug()
    with proxy.connect(timeout=1.5) as till, pytest.raises(TimeoutError):
        till.sendall(JOBS[0] + POLL)
        till.recv(1)
    eventually(lambda: "stranded" in proxy.alerts())
    printer.plug_in()
    with proxy.connect() as till:
        till.sendall(JOBS[0] + POLL)
        assert till.recv(1) == READY
    eventually(lambda: proxy.alerts() == [])
    assert printer.paper == JOBS[0]


def test_a_till_that_prints_on_with_no_answer_has_not_given_up_when_it_leaves(relay, printer):
    proxy = relay(printer, **QUICKLY)
    printer.unplug()
    with proxy.connect() as till:
        for ticket in JOBS[:2]:
            till.sendall(ticket + POLL)
            time.sleep(1.1)
    eventually(lambda: proxy.alerts() == ["unreachable"])
    printer.plug_in()
    eventually(lambda: printer.paper == JOBS[0] + JOBS[1] and proxy.alerts() == [])


def test_a_connection_that_is_open_is_left_to_tcp_while_the_alert_goes_out(relay, printer):
    proxy, (start, rest) = relay(printer, **QUICKLY), half_of(JOBS[0])
    with proxy.connect() as till:
        till.sendall(start)
        eventually(lambda: printer.jobs)
        printer.unplug()
        till.sendall(rest)
    eventually(lambda: proxy.alerts() == ["unreachable"])
    printer.plug_in()
    assert proxy.sealed(1)[0].job.state == "SENT_UNCONFIRMED"
    assert printer.jobs == JOBS[:1]


@pytest.mark.parametrize("kernel", ["retries promptly", "backs off"])
def test_a_holder_outlives_a_power_cycle_and_gets_its_modes_back(relay, printer, tmp_path, kernel):
    older = "from printproxy.daemon.relay import peer\npeer._TCP_RTO_MAX_MS = 9999\n"
    proxy = relay(printer, start=False, **QUICKLY)
    proxy.start(env=running_first(older if kernel == "backs off" else "", tmp_path))
    first, second = (b"\x1bt\x10" + JOBS[0][2:], JOBS[1][2:])
    with proxy.connect() as holder:
        holder.sendall(first)
        eventually(lambda: printer.jobs)
        time.sleep(0.3)
        printer.power_off(silent=True)
        eventually(lambda: proxy.live()["reachable"] is False)
        holder.sendall(second)
        printer.power_on()
        eventually(lambda: printer.jobs == [first, b"\x1bt\x10" + second])
    eventually(lambda: proxy.alerts() == [])


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_whole_tickets_stay_held_over_a_restart(relay, printer, how):
    proxy = relay(printer, SHUTDOWN_GRACE_SECONDS=0.2, IDLE_TIMEOUT=60)
    with proxy.connect() as owner:
        owner.sendall(b"half a receipt\n")
        eventually(lambda: printer.jobs)
        proxy.send(b"no cut, but its till has hung up\n")
        with proxy.connect() as lingers, proxy.connect() as asks, proxy.connect() as unfinished:
            lingers.sendall(JOBS[0])
            asks.sendall(JOBS[1] + POLL)
            unfinished.sendall(half_of(JOBS[2])[0])
            eventually(lambda: proxy.live()["waiting"] == 4)
            time.sleep(0.5)
            getattr(proxy, how)()
            with pytest.raises(ConnectionResetError):
                asks.recv(1)
    proxy.start().send(JOBS[3])
    expected = [b"half a receipt\n", b"no cut, but its till has hung up\n", JOBS[0], JOBS[3]]
    eventually(lambda: printer.jobs == expected)
    assert proxy.alerts() == ["stranded", "stranded", "uncertain"]


def test_half_a_ticket_that_was_delivered_before_a_kill_gets_an_alert(relay, printer):
    proxy = relay(printer, IDLE_TIMEOUT=0.3)
    with proxy.connect() as till:
        till.sendall(half_of(JOBS[0])[0])
        eventually(lambda: states(proxy) == ["SENT_UNCONFIRMED"])
        eventually(lambda: proxy.entries()[0].job.job_id in saved_state(proxy))
        proxy.kill()
    proxy.start()
    eventually(lambda: proxy.alerts() == ["uncertain"])


def test_a_ticket_that_the_printer_lets_another_cut_in_two_has_one_alert_at_once(
    relay, make_printer
):
    """Later would be too late: a restart forgets whose rest is still to come."""
    proxy = relay(printer := make_printer(idle_close=2.2), IDLE_TIMEOUT=0.3)
    start, rest = half_of(JOBS[0])
    with proxy.connect() as till:
        till.sendall(start)
        eventually(lambda: printer.paper == start)
        proxy.send(JOBS[1])
        eventually(lambda: printer.paper == start + JOBS[1] and proxy.alerts() == ["uncertain"])
        till.sendall(rest)
    eventually(lambda: rest in printer.paper)
    proxy.stop(), proxy.start()
    assert [entry.raw() for entry in proxy.entries() if entry.job.alert] == [start]


def test_a_till_that_leaves_in_order_after_half_a_ticket_raises_no_alert(relay, make_printer):
    proxy = relay(printer := make_printer(idle_close=2.2), PROBE_INTERVAL=0, IDLE_TIMEOUT=30)
    with proxy.connect() as till:
        till.sendall(start := half_of(JOBS[0])[0])
        assert proxy.sealed(1)[0].job.boundary_reason == "printer_closed"
    eventually(lambda: not proxy.live()["clients"])
    proxy.send(JOBS[1])
    proxy.sealed(2), proxy.stop()
    assert printer.paper == start + JOBS[1] and states(proxy) == ["SENT_UNCONFIRMED"] * 2


def test_the_rest_of_a_ticket_that_comes_in_the_last_instant_of_a_stop_goes_first(
    relay, printer, tmp_path
):
    proxy = relay(printer, start=False, IDLE_TIMEOUT=0.3, SHUTDOWN_GRACE_SECONDS=0.2)
    proxy.start(env=running_first(LONG_LAST_INSTANT, tmp_path))
    start, rest = half_of(JOBS[0])
    with proxy.connect() as till:
        till.sendall(start)
        eventually(lambda: states(proxy) == ["SENT_UNCONFIRMED"])
        proxy.send(JOBS[1])
        proxy.process.terminate()
        eventually(lambda: "winding up" in proxy.log)
        till.sendall(rest)
    assert proxy.process.wait(60) == 0
    proxy.start()
    eventually(lambda: len(printer.paper) == len(JOBS[0] + JOBS[1]))
    assert printer.paper == JOBS[0] + JOBS[1] and proxy.alerts() == []


def test_the_rest_of_a_ticket_goes_first_after_a_kill_with_nothing_in_between(relay, printer):
    proxy = relay(printer, DELIVERY_MODE="store_forward", IDLE_TIMEOUT=2)
    ticket = b"\x1bt\x13" + JOBS[0].removeprefix(b"\x1b@")
    first, rest = half_of(ticket)
    with proxy.connect() as till:
        till.sendall(first)
        eventually(lambda: states(proxy) == ["SENT_UNCONFIRMED"])
        eventually(lambda: proxy.entries()[0].job.job_id in saved_state(proxy))
        proxy.send(JOBS[1])
        till.sendall(rest)
        eventually(lambda: proxy.live()["waiting"] == 2)
        time.sleep(0.5)
        proxy.kill()
    proxy.start()
    eventually(lambda: printer.paper == ticket + JOBS[1])
    assert proxy.alerts() == []


def test_a_till_that_waits_for_the_close_is_not_told_of_a_failure_that_is_none(relay, printer):
    proxy = relay(printer, **QUICKLY)
    printer.unplug()
    with proxy.connect() as cups:
        cups.sendall(JOBS[0])
        cups.shutdown(1)
        eventually(lambda: states(proxy) == ["QUEUED"])
        proxy.kill()
        assert read_all(cups) == b""
    printer.plug_in()
    proxy.start()
    eventually(lambda: printer.jobs == JOBS[:1])


def test_a_ticket_is_not_held_over_a_stop_that_outlasts_busy_wait(relay, printer):
    proxy = relay(printer, **QUICKLY)
    hold(proxy, printer, JOBS[0])
    proxy.stop()
    printer.plug_in()
    proxy.configure(BUSY_WAIT=1)
    proxy.start().send(JOBS[1])
    eventually(lambda: states(proxy) == ["DUPLEX_ABORTED", "SENT_UNCONFIRMED"])
    assert printer.jobs == [JOBS[1]] and proxy.alerts() == ["stranded"]


@pytest.mark.long
def test_a_long_wait_for_paper_is_shown_and_drops_nothing_even_over_a_restart(relay, make_printer):
    printer = make_printer(buffer_bytes=2048)
    proxy = relay(printer, BUSY_WAIT=10, SHUTDOWN_GRACE_SECONDS=0)
    printer.set_paper("out")
    for job in (receipt("Long", rows=1000), *JOBS):
        proxy.send(job)
    [alert] = eventually(lambda: [each for each in proxy.problems() if each.kind == "waiting"], 60)
    assert "5 tickets waiting" in alert.message and "check its paper" in alert.message
    assert (
        sorted(job["state"] for job in proxy.ctl_json("jobs")) == ["DUPLEX_ACTIVE"] + ["QUEUED"] * 4
    )
    checked = proxy.ctl("test-printer")
    assert checked.returncode == 1 and "5 tickets waiting" in checked.stdout
    proxy.stop()
    proxy.start()
    printer.set_paper("ok")
    eventually(lambda: printer.paper.endswith(b"".join(JOBS)))


def test_a_printer_that_is_off_at_start_is_not_a_failure(relay, printer):
    printer.power_off()
    proxy = relay(printer)
    assert is_refused(proxy)
    printer.power_on()
    eventually(lambda: proxy.live()["listening"])


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_printer_that_missed_the_end_of_a_connection_is_not_left_waiting_on_it(
    relay, printer, ending, tmp_path
):
    proxy = relay(printer, start=False, SHUTDOWN_GRACE_SECONDS=0.2)
    proxy.start(env=running_first(UNSHARED_PORTS, tmp_path))
    start, rest = half_of(receipt("Cut off"))
    with proxy.connect() as till:
        till.sendall(start)
        eventually(lambda: printer.jobs == [start])
        printer.unplug()
        till.sendall(rest)
        time.sleep(0.5)
        getattr(proxy, ending)()
    time.sleep(6 if ending == "kill" else 0)  # newer kernels have then given up on its FIN
    printer.plug_in()
    proxy.start().send(receipt("Next"))
    eventually(lambda: printer.jobs[-1] == receipt("Next"))
    assert proxy.alerts() == ["uncertain"]


def test_a_dropped_connection_is_remembered_while_another_socket_has_its_port(monkeypatch):
    with socket.socket() as other, socket.socket() as ours:
        other.bind(("127.0.0.1", port := free_port()))
        dropped, much_later = DroppedConnections({port}), time.monotonic() + 86400
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: much_later)
            assert dropped.bind(ours) is None
        other.close()
        assert dropped.bind(ours) == port


def test_a_polling_till_that_leaves_while_the_printer_is_away_has_not_given_up(relay, printer):
    proxy = relay(printer, CONNECT_TIMEOUT=1, PROBE_INTERVAL=0.2)
    printer.unplug()
    eventually(lambda: proxy.alerts() == ["unreachable"])
    with proxy.connect() as till:
        till.sendall(receipt("Held"))
        time.sleep(1)
        till.sendall(POLL)
        time.sleep(1.2)
    printer.plug_in()
    eventually(lambda: printer.jobs[:1] == [receipt("Held")] and proxy.alerts() == [])
