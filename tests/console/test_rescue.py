"""A printer dies in mid-service, and people put it right with a phone and no shell.

The daemon, the monitor and the console are real processes. Messages go to a real HTTP server.
"""

import os
import socket
from unittest import mock

import pytest
from playwright.sync_api import expect

from printproxy.monitor.people.roles import Role
from printproxyctl.sandbox import sandbox
from tests.console.visitors import ORDER
from tests.monitor.receiver import Receiver
from tests.rig import eventually


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def restaurant(tmp_path, receiver, cleanup):
    def open_with(**keys):
        keys |= {"notify_urls": receiver.ntfy_url, "alert_delay": 0, "probe_interval": 0}
        cleanup.enter_context(mock.patch.dict(os.environ))
        box = cleanup.enter_context(sandbox(tmp_path, ["Kitchen", "Bar"], more=keys))
        cleanup.enter_context(box.console())
        return box

    return open_with


def order(box, table):
    with socket.create_connection(box.site.settings.proxy_configs[0].listen) as till:
        till.sendall(ORDER.replace(b"Tavolo 7", b"Tavolo %d" % table))


def comes_out(printer, table):
    eventually(lambda: b"Tavolo %d" % table in printer.paper)


def is_told(receiver, words):
    eventually(lambda: any(words in f"{title} {text}" for title, text in receiver.messages()), 60)


def tap(page, name):
    page.get_by_role("button", name=name).first.tap()


def test_a_waiter_rescues_a_service(restaurant, receiver, phone):
    box = restaurant(busy_wait=1)
    kitchen, bar = box.printers
    page = phone(box.site.settings, Role.STAFF)
    expect(page.get_by_text("All clear")).to_be_visible()

    kitchen.power_off()
    order(box, 7)
    is_told(receiver, "Kitchen does not answer")
    is_told(receiver, "Kitchen did not print the order for table 7")
    stranded = page.locator(".alert", has_text="did not print the order for table 7")
    expect(stranded).to_contain_text("Margherita")
    expect(page.locator("main")).not_to_contain_text("printproxyctl")
    stranded.get_by_role("button", name="Print it on Bar").dblclick()
    expect(page.locator("#outcome")).to_contain_text("Bar")
    comes_out(bar, 7)
    expect(stranded).to_have_count(0)

    tap(page, "Send its tickets to Bar")
    expect(page.locator("#outcome")).to_contain_text("now go to Bar")
    order(box, 8)
    comes_out(bar, 8)
    tap(page, "Check now")
    expect(page.locator("#outcome")).to_contain_text("Kitchen does not answer")

    kitchen.power_on()
    page.get_by_role("link", name="Printers").tap()
    panel = page.locator("section.printer", has_text="Its tickets go to Bar")
    tap(panel, "Check now")
    expect(page.locator("#outcome")).to_contain_text("reports no trouble")
    tap(panel, "Test print")
    eventually(lambda: b"test" in kitchen.paper)
    tap(page, "Bring tickets home to Kitchen")
    expect(page.get_by_text("All clear")).to_be_visible()
    is_told(receiver, "Over: Kitchen does not answer")
    order(box, 9)
    comes_out(kitchen, 9)

    assert b"LATE" in bar.paper
    tables = [b"Tavolo 7", b"Tavolo 8", b"Tavolo 9"]
    assert [list(map(one.paper.count, tables)) for one in box.printers] == [[0, 0, 1], [1, 1, 0]]
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.long
def test_a_backup_takes_over_and_a_manager_prints_a_copy_in_italian(restaurant, receiver, phone):
    box = restaurant(backup_printer=["Bar", ""], language="it")
    kitchen, bar = box.printers
    page = phone(box.site.settings, locale="it-IT")
    page.get_by_role("link", name="Altro").tap()
    tap(page, "Manda un messaggio di prova")
    is_told(receiver, "I messaggi di printproxy arriveranno qui")
    page.get_by_role("link", name="Scontrini", exact=True).tap()

    kitchen.power_off()
    order(box, 7)
    comes_out(bar, 7)
    is_told(receiver, "Kitchen non risponde")
    expect(page.locator("#tiles")).to_contain_text("Le sue stampe vanno a Bar")
    kitchen.power_on()
    expect(page.get_by_text("Tutto a posto")).to_be_visible()

    page.locator(".card", has_text="Kitchen → Bar").tap()
    page.locator("#print-again summary").tap()
    page.get_by_label("È andata persa").tap()
    page.get_by_role("button", name="Stampa", exact=True).tap()
    comes_out(kitchen, 7)
    assert b"COPIA" in kitchen.paper and bar.paper.count(b"Tavolo 7") == 1
    expect(page.locator("#details")).to_contain_text("Marta")
