"""The console in Chromium, at a phone's size."""

import io
import os
import re
import zipfile
from contextlib import closing
from functools import partial
from unittest import mock

import pytest
import zxingcpp
from escpos.printer import Network
from PIL import Image
from playwright.sync_api import expect

from printproxy.archive.ledger.job import State
from printproxy.console.access import public_url, sign_in_link
from printproxy.monitor.people.register import Register
from printproxyctl import tickets
from printproxyctl.sandbox import sandbox
from tests.console.visitors import ORDER, served
from tests.rig import eventually, receipt

MARKUP = "<img src=x onerror=alert(1)><b>Rossi"


@pytest.fixture
def box(tmp_path):
    with (
        mock.patch.dict(os.environ),
        sandbox(tmp_path, ["Kitchen", "<i>Bar"]) as box,
        box.console(),
    ):
        yield box


def test_a_visit(phone, box):
    settings, requested = box.site.settings, []
    page = phone(settings)
    kitchen, bar = settings.proxy_configs

    def till(route):
        return closing(Network(*route.listen, profile=tickets.PROFILE))

    def shows_only_text_and_fits():
        assert page.locator("main b, main i, img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    def chips_overlap():
        left, right = (page.locator(".chip").nth(n).bounding_box() for n in (2, 3))
        return left["x"] + left["width"] > right["x"]

    page.on("request", lambda request: requested.append(request.url))
    assert page.url == f"{public_url(settings)}/"
    expect(page.get_by_text("No tickets yet")).to_be_visible()
    for width in (430, 390, 375, 360):
        page.set_viewport_size({"width": width, "height": 740})
        assert not chips_overlap(), width

    with till(kitchen) as printer:
        tickets.print_kitchen_order(printer)
    with till(bar) as printer:
        printer.textln(f"Tavolo 5\n{MARKUP}")
    box.rendered_jobs(2)
    box.printers[0].set_paper("out")
    with till(kitchen) as printer:
        printer.paper_status()
    expect(page.locator(".card img")).to_have_count(2)
    expect(page.locator(".printer").first).to_contain_text("Out of paper")
    eventually(lambda: page.locator(".card img").first.evaluate("img => img.naturalWidth"))
    shows_only_text_and_fits()

    page.get_by_role("searchbox").fill("tavolo 12")
    page.get_by_role("button", name="Today").tap()
    expect(page.locator("mark")).to_have_text(["TAVOLO", "12"])
    page.get_by_role("searchbox").fill('"><b>rossi')
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator(".match")).to_have_text(MARKUP)
    expect(page.get_by_role("button", name="Today")).to_have_attribute("aria-pressed", "true")
    shows_only_text_and_fits()

    page.locator(".card").tap()
    expect(page.locator("#integrity")).to_contain_text("Integrity: intact")
    for view in ("Text", "Commands"):
        page.locator(".tabs").get_by_text(view).tap()
        expect(page.locator(f"pre.{view.lower()}")).to_contain_text(MARKUP)
        shows_only_text_and_fits()
    with page.expect_download() as raw:
        page.get_by_role("link", name="RAW").tap()
    assert [raw.value.path().read_bytes()] == box.printers[1].jobs

    page.get_by_role("link", name="More").tap()
    page.get_by_role("link", name="Export").tap()
    with page.expect_download() as export:
        page.get_by_role("link", name="This month").tap()
    with zipfile.ZipFile(export.value.path()) as exported:
        assert sum(name.endswith(".pdf") for name in exported.namelist()) == 2
    shows_only_text_and_fits()

    page.get_by_role("link", name="More").tap()
    page.get_by_role("button", name="Sign out").tap()
    expect(page).to_have_title(re.compile("Sign in"))
    assert all(url.startswith(public_url(settings)) for url in requested)


def test_a_page_that_is_left_open(shelf, monitor, phone):
    for n in range(4):
        shelf.seal(receipt(f"Tavolo {n}"))
    with served(shelf.settings):
        page = phone()
        page.route("**/*.png*", lambda route: route.abort(), times=2)
        page.goto(sign_in_link(shelf.settings, "Marta"))
        for picture in page.locator(".card img").all():
            eventually(partial(picture.evaluate, "img => img.naturalWidth"))

        reading = page.locator(f"#{page.locator('.card').nth(2).get_attribute('id')}")
        reading.evaluate("card => card.scrollIntoView()")
        place = reading.bounding_box()["y"]
        shelf.seal(receipt("Tavolo 5"))
        expect(page.get_by_text("New tickets")).to_be_in_viewport()
        expect(page.get_by_text("New alert")).to_be_hidden()
        shelf.seal(ORDER, state=State.DUPLEX_ABORTED, alert=True)
        expect(page.get_by_text("New alert")).to_be_in_viewport()
        expect(page.locator("#alert-count")).to_have_text("2")
        assert reading.bounding_box()["y"] == pytest.approx(place, abs=2)
        page.get_by_text("New tickets").tap()
        expect(page.locator(".news > :visible")).to_have_count(0)
    expect(page.locator("#lost")).to_be_in_viewport()
    expect(page.locator("#lost")).to_contain_text("Printing does not depend on it")
    with served(shelf.settings):
        expect(page.locator("#lost")).to_be_hidden()
        Register(shelf.settings).sign_out()
        expect(page).to_have_title(re.compile("Sign in"))


def test_a_double_tap_settles_one_alert_and_not_the_next(shelf, console, monitor, phone):
    for _ in range(2):
        shelf.seal(ORDER, state=State.DUPLEX_ABORTED, alert=True)
    page = phone(shelf.settings)
    # The second tap comes just as the next page appears, wherever its button is.
    page.add_init_script("""addEventListener("DOMContentLoaded", () => {
        const button = document.querySelector("[action$=ack] button");
        button.scrollIntoView({block: "center"});
        const {x, y} = button.getBoundingClientRect();
        window.tapped = document.elementFromPoint(x + 20, y + 20).closest("button, .alert").tagName;
    })""")
    page.get_by_role("button", name="Dealt with").first.tap()
    expect(page.locator("#outcome")).to_be_attached()
    assert eventually(lambda: page.evaluate("window.tapped")) == "ARTICLE"
    assert len(shelf.records("ack")) == 1
    page.get_by_role("button", name="Dealt with").tap()
    eventually(lambda: len(shelf.records("ack")) == 2)


def test_going_there_and_back(shelf, console, monitor, phone):
    shelf.seal(receipt("Pizza report", rows=400))
    shelf.seal(receipt("Pizza"), route=1)
    page = phone(shelf.settings)
    cards = page.locator(".card")
    page.locator(".find summary").tap()
    page.locator("select[name=printer]").select_option(label="Counter")
    page.get_by_role("button", name="Apply").tap()
    expect(cards).to_have_count(1)
    page.go_back()
    page.get_by_role("searchbox").fill("pizza")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator("mark")).to_have_count(2)

    cards.last.tap()
    expect(page.get_by_role("link", name="PDF")).to_be_in_viewport()
    expect(page.get_by_text("Integrity: intact")).to_be_in_viewport()
    assert page.evaluate("document.body.scrollHeight") > 5000
    page.get_by_role("link", name="Back").tap()
    expect(page.get_by_role("searchbox")).to_have_value("pizza")
    expect(cards.last).to_be_in_viewport()


@pytest.mark.long
def test_a_manager_lets_a_waiter_in_and_out(shelf, console, monitor, phone):
    manager, waiter = phone(shelf.settings), phone(locale="it-IT")
    manager.get_by_role("link", name="More").tap()
    manager.get_by_role("link", name="People").tap()
    manager.get_by_label("Name", exact=True).fill(MARKUP[:30])
    manager.get_by_role("button", name="Add, and show their link").tap()
    [code] = zxingcpp.read_barcodes(Image.open(io.BytesIO(manager.locator(".qr").screenshot())))
    assert code.text == manager.locator("#link").input_value()

    waiter.goto(code.text)
    waiter.get_by_role("button", name="Accedi").tap()
    expect(waiter).to_have_title(re.compile("Comande"))
    expect(waiter.locator(".person")).to_have_text(MARKUP[:30])
    manager.get_by_role("link", name="Done").tap()
    manager.get_by_role("button", name="Sign it out").tap()
    expect(waiter).to_have_title(re.compile("Accedi"))
