"""A till that holds its connection lends the printer, and notices nothing."""

import socket
import time
from contextlib import closing

import pytest
from escpos.printer import Network

from printproxy.settings.proxy import ZPL_PROFILE
from renderers.job import render
from renderers.options import RenderOptions
from tests.rig import POLL, READY, eventually, half_of, receipt

MODES = ["transparent_duplex", "store_forward"]
EURO, LARGE = b"\x1bt\x10", b"\x1d!\x11"


def bare(title):
    """A ticket that relies on the modes that are in force."""
    return receipt(title).removeprefix(b"\x1b@")


@pytest.mark.parametrize("mode", MODES)
def test_python_escpos_selects_its_code_page_once_and_keeps_it(make_proxy, printer, mode):
    proxy = make_proxy(printer, DELIVERY_MODE=mode, IDLE_TIMEOUT=0.5, SAVE_PDF=False)
    with closing(Network(*proxy.address())) as till:
        till.text("Totale € 5,00\n")
        till.cut()
        eventually(lambda: b"5,00" in printer.paper)
        proxy.send(receipt("Other till"))
        eventually(lambda: receipt("Other till") in printer.jobs)
        till.text("Totale € 7,00\n")
        till.cut()
        second = proxy.rendered(3)[-1]
    assert b"\x1bt" not in second.raw()
    assert "Totale € 7,00" in render(printer.paper, RenderOptions()).text()
    assert "Totale € 7,00" in second.path(".PULITO.txt").read_text()
    assert b"".join(entry.raw() for entry in proxy.entries()) == printer.paper
    [own] = [entry.job for entry in proxy.entries() if entry.job.client == "printproxy"]
    assert (own.boundary_reason, own.state) == ("modes", "SENT_UNCONFIRMED")


def test_modes_that_another_till_left_behind_are_undone(relay, printer):
    proxy = relay(printer)
    with proxy.connect() as holder:
        holder.sendall(EURO + bare("First"))
        eventually(lambda: printer.jobs)
        proxy.send(LARGE + bare("Shouting"))
        eventually(lambda: len(printer.jobs) == 2)
        holder.sendall(bare("Second"))
        eventually(lambda: printer.jobs[2:] == [b"\x1b@" + EURO + bare("Second")])


@pytest.mark.parametrize(
    ("other", "second"),
    [(bare("Other"), bare("Second")), (receipt("Other"), receipt("Second"))],
    ids=["nobody changed them", "it starts afresh"],
)
def test_nothing_is_added_where_nothing_is_needed(relay, printer, other, second):
    proxy = relay(printer)
    with proxy.connect() as holder:
        holder.sendall(first := EURO + bare("First"))
        eventually(lambda: printer.jobs)
        proxy.send(other)
        eventually(lambda: len(printer.jobs) == 2)
        holder.sendall(second)
    eventually(lambda: printer.jobs == [first, other, second])


def test_a_held_ticket_gets_its_modes_back_after_a_restart(relay, printer):
    proxy = relay(printer, IDLE_TIMEOUT=0.2)
    with proxy.connect() as holder, proxy.connect() as other:
        holder.sendall(EURO + bare("First"))
        proxy.sealed(1)
        other.sendall(b"\x1b@half a receipt\n")
        eventually(lambda: printer.paper.endswith(b"half a receipt\n"))
        holder.sendall(bare("Second"))
        eventually(lambda: proxy.live()["waiting"])
        time.sleep(0.5)
        proxy.kill()
    proxy.start()
    eventually(lambda: printer.jobs[-1] == EURO + bare("Second"))


def test_two_polling_tills_share_the_printer_and_few_records(relay, printer):
    proxy = relay(printer)
    with proxy.connect() as one, proxy.connect() as two:
        for till in (one, two) * 4 + (one,):
            till.sendall(POLL)
            assert till.recv(1) == READY
        proxy.send(receipt("Between"))
        eventually(lambda: printer.jobs == [receipt("Between")])
    assert sorted(entry.raw() for entry in proxy.sealed(3)) == [
        POLL * 4,
        POLL * 5,
        receipt("Between"),
    ]
    assert {entry.job.state for entry in proxy.entries()} == {"SENT_UNCONFIRMED"}


def test_automatic_status_goes_on_after_a_loan(relay, printer):
    proxy = relay(printer)
    with proxy.connect() as holder:
        holder.sendall(b"\x1da\xff")
        assert holder.recv(4, socket.MSG_WAITALL) == b"\x10\x00\x00\x00"
        proxy.send(receipt("Other"))
        assert holder.recv(4, socket.MSG_WAITALL) == b"\x10\x00\x00\x00"
        printer.set_paper("out")
        assert holder.recv(4, socket.MSG_WAITALL) == b"\x18\x00\x0f\x00"
    assert printer.jobs == [receipt("Other")]


def test_an_answer_that_is_slow_to_come_reaches_the_till_that_asked(relay, printer):
    proxy = relay(printer)
    printer.set_paper("out")
    with proxy.connect() as holder:
        holder.sendall(receipt("First") + b"\x1dr\x01")
        time.sleep(0.2)
        proxy.send(receipt("Other"))
        time.sleep(1.5)
        printer.set_paper("ok")
        assert holder.recv(1) == b"\x00"
        eventually(lambda: printer.paper == receipt("First") + receipt("Other"))


@pytest.mark.parametrize("mode", MODES)
def test_a_till_silent_in_mid_ticket_keeps_the_printer_for_a_time_then_gets_an_alert(
    relay, printer, mode
):
    proxy = relay(printer, DELIVERY_MODE=mode, IDLE_TIMEOUT=0.2, SESSION_IDLE_TIMEOUT=2)
    start, rest = half_of(receipt("Stuck"))
    with proxy.connect() as till:
        till.sendall(start)
        fragment = proxy.sealed(1)[0].job
        assert proxy.alerts() == []
        proxy.send(receipt("Next"))
        eventually(lambda: printer.jobs == [start, receipt("Next")])
        eventually(lambda: proxy.alerts() == ["uncertain"])
        assert proxy.problems()[-1].job_id == fragment.job_id
        till.sendall(rest)
    eventually(lambda: printer.paper.endswith(rest))


@pytest.mark.parametrize("keys", [{}, {"PRINTER_PROFILE": ZPL_PROFILE}], ids=["seen", "configured"])
def test_a_command_set_that_is_not_known_is_never_lent(relay, printer, keys):
    proxy, label = relay(printer, **keys), b"^XA^FDlabel^FS^XZ\x1dV\x00"
    with proxy.connect() as holder:
        holder.sendall(label)
        eventually(lambda: printer.jobs)
        proxy.send(b"^XA^FDnext^FS^XZ")
        time.sleep(1.5)
        assert printer.jobs == [label]
    eventually(lambda: len(printer.jobs) == 2)
