"""The proxy asks the printer how it is, and does no harm by asking."""

import json
import socket
import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest

from printproxy.daemon.relay.link import PROMPT_FIN_SECONDS
from tests.rig import POLL, READY, eventually, half_of, receipt

OFTEN = {"PROBE_INTERVAL": 0.2}


def troubles(proxy):
    return proxy.live()["troubles"]


def test_trouble_is_seen_and_seen_to_end_when_no_till_asks(relay, printer):
    proxy = relay(printer, **OFTEN)
    printer.set_paper("out")
    eventually(lambda: proxy.alerts() == ["paper_out"])
    printer.set_paper("low")
    printer.set_cover(True)
    eventually(lambda: proxy.alerts() == ["cover_open", "paper_low"])
    printer.set_paper("ok")
    printer.set_cover(False)
    eventually(lambda: proxy.alerts() == [])
    assert printer.paper == b"" and proxy.entries() == []


@pytest.mark.parametrize("holds", [False, True], ids=["closes", "holds"])
def test_the_printer_is_asked_after_each_ticket(relay, make_printer, holds):
    proxy = relay(printer := make_printer(memory_bytes=4096), PROBE_INTERVAL=600, IDLE_TIMEOUT=0.5)
    eventually(lambda: printer.connections == 2)
    time.sleep(0.3)
    printer.set_paper("out")
    with proxy.connect() as till:
        till.sendall(receipt("Unprinted"))
        if not holds:
            till.close()
        eventually(lambda: troubles(proxy) == ["paper_out"])


@pytest.mark.parametrize("mode", ["transparent_duplex", "store_forward"])
@pytest.mark.parametrize("restarts", [False, True], ids=["", "with a restart of the proxy"])
def test_tickets_in_an_empty_printer_that_is_switched_off_are_uncertain(
    relay, make_printer, mode, restarts
):
    printer = make_printer(memory_bytes=4096)
    proxy = relay(printer, DELIVERY_MODE=mode, CONNECT_TIMEOUT=1, **OFTEN)
    proxy.send(receipt("Printed"))
    proxy.sealed(1)
    time.sleep(1)
    printer.set_paper("out")
    for n in range(3):
        proxy.send(receipt(n))
    proxy.sealed(4)
    eventually(lambda: (now := proxy.live())["in_printer"] == 3 and "paper_out" in now["troubles"])
    if restarts:
        proxy.stop()
    printer.power_off(silent=True)
    if restarts:
        proxy.launch()
    eventually(lambda: proxy.alerts() == ["uncertain"] * 3 + ["unreachable"])
    assert [entry.job.alert for entry in proxy.entries()] == [False, True, True, True]
    assert "out of paper" in proxy.problems()[-1].message


def test_that_a_printer_had_stopped_reading_is_remembered_over_a_kill(relay, printer):
    proxy = relay(printer, CONNECT_TIMEOUT=1, PROBE_INTERVAL=600, PRINTER_RESPONSE_TIMEOUT=0.3)
    eventually(lambda: printer.connections == 2)
    printer.set_paper("out")
    proxy.send(receipt("Unread"))
    proxy.sealed(1)
    eventually(lambda: proxy.live()["in_printer"] == 1)
    time.sleep(0.5)
    proxy.kill()
    printer.power_off()
    proxy.start()
    eventually(lambda: proxy.alerts() == ["uncertain", "unreachable"])


@pytest.mark.parametrize("restarts", [True, False], ids=["power cycle", "Wi-Fi gap"])
def test_a_ticket_that_was_never_read_is_uncertain_only_if_the_printer_restarted(
    relay, printer, restarts
):
    proxy = relay(printer, DELIVERY_MODE="store_forward", PROBE_INTERVAL=0)
    proxy.send(receipt("Printed"))
    proxy.sealed(1)
    printer.set_paper("out")
    proxy.send(receipt("Unread"))
    proxy.sealed(2)
    printer.power_off(silent=True) if restarts else printer.unplug()
    printer.set_paper("ok")
    printer.power_on() if restarts else printer.plug_in()
    proxy.send(receipt("Next"))
    proxy.sealed(3)
    eventually(lambda: [entry.job.alert for entry in proxy.entries()] == [False, restarts, False])
    assert (b"Unread" in printer.paper) != restarts


@pytest.mark.parametrize(
    ("restarts", "closes_after", "alert"),
    [(True, 0, True), (False, 0, False), (True, PROMPT_FIN_SECONDS, False)],
    ids=["power cycle", "Wi-Fi gap", "long after the ticket"],
)
def test_a_restart_between_a_ticket_and_its_fin(relay, printer, restarts, closes_after, alert):
    proxy = relay(printer, PROBE_INTERVAL=0, PRINTER_RESPONSE_TIMEOUT=0.2)
    proxy.send(receipt("Teaches that it answers FIN"))
    eventually(lambda: proxy.sealed(1) and printer.jobs)
    with proxy.connect() as till:
        till.sendall(receipt("Taken"))
        eventually(lambda: b"Taken" in printer.paper)
        time.sleep(0.2 + closes_after)  # its acknowledgment may be delayed
        printer.power_off(silent=True) if restarts else printer.unplug()
    proxy.sealed(2)
    printer.power_on() if restarts else printer.plug_in()
    proxy.send(receipt("Next"))
    proxy.sealed(3)
    eventually(lambda: [entry.job.alert for entry in proxy.entries()] == [False, alert, False])
    proxy.stop()
    assert [entry.job.alert for entry in proxy.entries()] == [False, alert, False]


def test_tickets_in_an_empty_printer_that_gets_paper_raise_no_alert(relay, make_printer):
    proxy = relay(printer := make_printer(memory_bytes=4096), CONNECT_TIMEOUT=1, **OFTEN)
    printer.set_paper("out")
    proxy.send(receipt("Late"))
    eventually(lambda: proxy.live()["in_printer"] == 1)
    printer.set_paper("ok")
    eventually(lambda: not troubles(proxy))
    time.sleep(1)
    printer.power_off(silent=True)
    eventually(lambda: proxy.alerts() == ["unreachable"])


def test_what_test_printer_finds_is_what_status_shows_even_after_a_restart(relay, printer):
    proxy = relay(printer, PROBE_INTERVAL=0)
    printer.set_paper("out")
    assert proxy.alerts() == [] and printer.connections == 0
    checked = proxy.ctl("test-printer")
    assert checked.returncode == 1 and "out of paper" in checked.stdout
    assert proxy.alerts() == ["paper_out"]
    proxy.stop()
    assert "out of paper" in proxy.ctl("test-printer").stdout
    assert proxy.start().alerts() == ["paper_out"]
    printer.set_paper("ok")
    assert proxy.ctl("test-printer").returncode == 0
    assert proxy.alerts() == []


def test_a_dead_printer_is_found_before_a_ticket_finds_it_and_no_probe_cuts_a_ticket(
    relay, printer
):
    proxy, (start, rest) = relay(printer, IDLE_TIMEOUT=0.1, **OFTEN), half_of(receipt("Owner"))
    with proxy.connect() as till:
        till.sendall(start)
        eventually(lambda: printer.jobs)
        before = printer.connections
        time.sleep(1)
        assert printer.connections == before
        till.sendall(rest)
    eventually(lambda: printer.connections > before + 2)
    printer.power_off()
    eventually(lambda: not proxy.live()["listening"])
    assert printer.jobs == [receipt("Owner")]


def test_a_printer_that_ignores_requests_is_soon_asked_no_more(relay, make_printer):
    relay(printer := make_printer(answers_status=False), **OFTEN)
    eventually(lambda: printer.connections >= 6)
    assert printer.streams == [POLL, POLL]


def test_a_label_printer_is_never_asked(relay, printer):
    relay(printer, PRINTER_PROFILE="zpl", **OFTEN)
    eventually(lambda: printer.connections >= 3)
    assert printer.streams == []


@pytest.mark.long
def test_a_printer_that_probes_shut_is_asked_less_and_its_tills_are_never_refused(
    relay, make_printer
):
    printer = make_printer(refuses_after_close=1.5)
    proxy = relay(printer, PROBE_INTERVAL=2)
    saved = proxy.layout().spool / "printer.json"
    eventually(lambda: saved.exists() and b'"refusals": 2' in saved.read_bytes(), 60)
    assert printer.connections == 2
    for job in (jobs := [receipt("One"), receipt("Two")]):
        proxy.send(job)
    eventually(lambda: printer.jobs == jobs)
    time.sleep(3)
    assert printer.connections == 4 and "refusing_tills" not in proxy.log


def test_probes_do_not_pile_up_behind_a_till_that_prints_directly(relay, printer):
    proxy = relay(printer, **OFTEN)
    eventually(lambda: proxy.live()["health"])
    with socket.create_connection((printer.host, printer.port)) as direct:
        direct.sendall(b"direct\n")
        eventually(lambda: printer.jobs)
        before = printer.connections
        eventually(lambda: proxy.live()["not_reading_for"] > 1)
        assert printer.connections <= before + 1
    eventually(lambda: not proxy.live()["not_reading_for"])
    assert proxy.alerts() == []


def test_a_probe_learns_that_a_slow_printer_answers_a_close(relay, cleanup):
    """Until that is known, a ticket that it loses unread raises no alert."""
    server = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    cleanup.callback(server.shutdown, socket.SHUT_RD)

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as link:
                    while link.recv(3):
                        link.sendall(READY)
                    time.sleep(0.3)

    threading.Thread(target=serve, daemon=True).start()
    proxy = relay(SimpleNamespace(host="127.0.0.1", port=server.getsockname()[1]), **OFTEN)
    saved = proxy.layout().spool / "printer.json"
    eventually(lambda: saved.exists() and json.loads(saved.read_text())["habits"]["sends_fin"])
