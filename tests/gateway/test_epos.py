"""ePOS tills on a private LAN, through a real gateway and daemon to emulated printers."""

import base64
import http.client
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import sync_playwright
from src.epos.document import EposDocument  # epos-print-xml installs itself under this name
from src.epos.elements import Text
from src.epos.printer import Printer as EposPrinter

from printproxy.gateway.epos.http import GAVE_UP_AFTER, LARGEST_BODY
from printproxy.setup.sitecheck.queries import check_queries
from printproxy.setup.sitecheck.wire import Patience
from renderers.job import render
from renderers.options import RenderOptions
from tests.gateway.documents import bill, envelope, lines_of
from tests.gateway.shop import BAR, KITCHEN, TILL, URL, open_shop, result_of
from tests.programs import need
from tests.relay.paper import picture_widths
from tests.rig import eventually, half_of, read_all, receipt

FINISHED, OFFLINE, COVER_OPEN, PAPER_LOW, PAPER_OUT = 0x2, 0x8, 0x20, 0x20000, 0x80000


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with open_shop(tmp_path_factory.mktemp("site"), ENABLE_EPOS=True) as shop:
        shop.start_gateway()
        assert not shop.post(envelope()).code
        yield shop


def copies(shop, title, printer=None):
    """On paper, once a later ticket has come out behind anything that might still wait."""
    printer, marker = printer or shop.kitchen, f"marker {time.monotonic_ns()}"
    eventually(
        lambda: not shop.post(bill(marker), KITCHEN if printer is shop.kitchen else BAR).code
    )
    eventually(lambda: marker.encode() in printer.raw.paper)
    return printer.raw.paper.count(f"{title}\n".encode())


def request_for(body, query=""):
    head = f"POST {URL}?{query} HTTP/1.1\r\nHost: printer\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


@contextmanager
def printer_taken(shop):
    """By a RAW till that is in the middle of a ticket."""
    start, rest = half_of(receipt(f"raw {time.monotonic_ns()}"))
    with shop.connect(9100) as till:
        till.sendall(start)
        eventually(lambda: shop.kitchen.raw.paper.endswith(start))
        yield
        till.sendall(rest)


def test_a_ticket_is_archived_as_its_tills_with_the_exact_text_and_is_found(shop):
    result = shop.post(envelope("<text>Tavolo 9&#10;天ぷら定食 2,400円&#10;</text><cut/>"), BAR)
    assert not result.code and result.status & FINISHED
    (entry,) = shop.proxy.rendered(1, route=1)
    assert entry.job.client.startswith(f"{TILL}:") and entry.job.state == "SENT_UNCONFIRMED"
    assert shop.bar.raw.paper == entry.raw()
    shown = shop.proxy.ctl("show", entry.job.job_id).stdout
    assert {"Tavolo 9", "天ぷら定食 2,400円"} <= set(lines_of(shown))
    assert "天ぷら定食" in shop.proxy.ctl("search", "天ぷら").stdout


def test_epos_print_xml_prints_and_reads_the_status(shop):
    document = EposDocument()
    document.add_body(Text("From Python\n"))
    with shop.till.inside():
        client = EposPrinter(KITCHEN, request_timeout=30, job_timeout=30_000)
        assert client.printer_ready() and client.print(document).success
    assert copies(shop, "From Python") == 1


PAGE = """async ([address, body, asSdk]) => {
    const headers = asSdk ? {"Content-Type": "text/xml; charset=utf-8", "SOAPAction": '""',
        "If-Modified-Since": "Thu, 01 Jan 1970 00:00:00 GMT"} : {};
    const answer = await fetch(address, {method: "POST", body, headers});
    const xml = new DOMParser().parseFromString(await answer.text(), "text/xml");
    const response = xml.getElementsByTagName("response")[0];
    return [response.getAttribute("success"), response.getAttribute("code")];
}"""


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


def test_a_page_in_chromium_prints_from_another_origin(shop):
    chromium = need("chromium")
    with (
        shop.till.inside(),
        ThreadingHTTPServer((TILL, 8069), BlankPage) as site,
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=chromium)) as browser,
    ):
        Thread(target=site.serve_forever, args=[0.02], daemon=True).start()
        page = browser.new_page(ignore_https_errors=True)  # as once staff have accepted it
        page.goto(f"http://{TILL}:8069/")

        def send(body, scheme="http", as_sdk=False):
            return page.evaluate(PAGE, [f"{scheme}://{KITCHEN}{URL}", body.decode(), as_sdk])

        assert send(bill("As Odoo")) == ["true", ""]
        assert send(bill("As the SDK"), as_sdk=True) == ["true", ""]
        assert send(bill("Over TLS"), "https", as_sdk=True) == ["true", ""]
        assert send(b"<broken") == ["false", "SchemaError"]
        site.shutdown()
    assert [copies(shop, title) for title in ("As Odoo", "As the SDK", "Over TLS")] == [1, 1, 1]


def test_the_certificate_names_the_address(shop):
    with shop.till.inside():
        trusting = ssl.create_default_context(cadata=ssl.get_server_certificate((BAR, 443)))
        with closing(http.client.HTTPSConnection(BAR, context=trusting)) as till:
            till.request("GET", "/")
            assert b"ePOS" in till.getresponse().read()


@pytest.mark.parametrize(
    ("stop", "mend", "code", "bits"),
    [
        (
            lambda it: it.set_paper("out"),
            lambda it: it.set_paper("ok"),
            "EPTR_REC_EMPTY",
            PAPER_OUT,
        ),
        (
            lambda it: it.set_cover(True),
            lambda it: it.set_cover(False),
            "EPTR_COVER_OPEN",
            COVER_OPEN,
        ),
        (lambda it: it.power_off(), lambda it: it.power_on(), "EX_BADPORT", 0x1),
    ],
    ids=["paper", "cover", "power"],
)
def test_a_ticket_for_a_stopped_printer_fails_and_never_prints(shop, stop, mend, code, bits):
    stop(shop.kitchen.raw)
    try:
        results = [shop.post(bill(code)), shop.post(envelope())]
    finally:
        mend(shop.kitchen.raw)
    assert [(one.code, one.status & (bits | FINISHED)) for one in results] == [(code, bits)] * 2
    assert copies(shop, code) == 0


def test_a_document_that_prints_nothing_makes_no_job(shop):
    before = shop.kitchen.raw.jobs
    assert not shop.post(envelope('<text em="true"/><recovery/>')).code
    assert shop.kitchen.raw.jobs == before


def test_a_star_printer_gains_epos_with_no_profile_and_in_store_forward(tmp_path):
    keys = {"ENABLE_EPOS": True, "DELIVERY_MODE": "store_forward", "MIN_FREE_DISK_MB": 2**40}
    with open_shop(tmp_path, command_set="star", **keys) as star:
        star.start_gateway()
        star.kitchen.raw.set_cover(True)
        assert star.post(bill("open")).code == "EPTR_COVER_OPEN"
        star.kitchen.raw.set_cover(False)
        eventually(lambda: not star.post(bill("shut")).code)
        eventually(lambda: star.kitchen.raw.paper.endswith(b"\x1bd\x03"))
        assert lines_of(render(star.kitchen.raw.paper, RenderOptions()).text()) == [
            "shut",
            "1 x Caffè 1,30",
        ]


def test_low_paper_prints_and_is_reported(shop):
    shop.kitchen.raw.set_paper("low")
    eventually(lambda: shop.post(envelope()).status & PAPER_LOW)
    result = shop.post(bill("low"))
    shop.kitchen.raw.set_paper("ok")
    assert not result.code and result.status & (PAPER_LOW | OFFLINE) == PAPER_LOW


def test_a_ticket_waits_its_turn_but_not_past_its_timeout(shop):
    with ThreadPoolExecutor() as pool, printer_taken(shop):
        patient = pool.submit(shop.post, bill("patient"))
        assert shop.post(bill("in the header", timeout=1000)).code == "EX_TIMEOUT"
        assert shop.post(bill("in the query"), query="timeout=1000").code == "EX_TIMEOUT"
        assert not patient.done()
        pool.shutdown(wait=False)
    assert not patient.result().code
    assert [copies(shop, one) for one in ("patient", "in the header", "in the query")] == [1, 0, 0]


def test_paper_that_ends_while_a_ticket_waits_fails_it(shop):
    with ThreadPoolExecutor() as pool:
        with printer_taken(shop):
            waiting = pool.submit(shop.post, bill("behind the last"))
            eventually(lambda: shop.proxy.live()["waiting"] >= 1)
            shop.kitchen.raw.set_paper("out")
        code = waiting.result().code
    shop.kitchen.raw.set_paper("ok")
    assert code and copies(shop, "behind the last") == 0


def test_a_till_that_gave_up_is_not_printed_but_one_that_never_reads_is(shop):
    with printer_taken(shop):
        with shop.connect(80) as till:
            till.sendall(request_for(bill("gave up")))
            eventually(lambda: shop.proxy.live()["waiting"] >= 1)
            time.sleep(GAVE_UP_AFTER)
        eventually(lambda: "gave up" in shop.log and not shop.proxy.live()["waiting"])
        with shop.connect(80) as till:
            till.sendall(request_for(bill("never reads")))
    eventually(lambda: b"never reads" in shop.kitchen.raw.paper)
    assert copies(shop, "gave up") == 0


def test_a_repeated_printjobid_prints_once_even_at_the_same_time_or_after_a_restart(shop):
    once, ask = bill("once", printjobid="T9-1"), envelope(printjobid="T9-1")
    assert shop.post(ask).code == "JobNotFound"
    with ThreadPoolExecutor() as pool, printer_taken(shop):
        racing = [pool.submit(shop.post, once) for _ in range(3)]
        eventually(lambda: shop.post(ask).code == "Printing")
        pool.shutdown(wait=False)
    assert [(one.result().code, one.result().job_id) for one in racing] == [("", "T9-1")] * 3
    shop.kill_gateway()
    shop.start_gateway()
    assert not shop.post(once).code and not shop.post(ask).code
    assert not shop.post(bill("same id, another order", printjobid="T9-1")).code
    assert [copies(shop, "once"), copies(shop, "same id, another order")] == [1, 1]


def test_a_printjobid_that_failed_prints_when_it_is_sent_again(shop):
    again = bill("second try", printjobid="a&lt;b")
    with printer_taken(shop):
        assert shop.post(again, query="timeout=1000").code == "EX_TIMEOUT"
    result = shop.post(again)
    assert (result.code, result.job_id, copies(shop, "second try")) == ("", "a<b", 1)


def test_devid_may_name_another_printer_and_no_unknown_one(shop):
    assert not shop.post(bill("by name"), query="devid=wine_bar").code
    assert shop.post(bill("nowhere", devid="cellar")).code == "DeviceNotFound"
    assert (copies(shop, "by name", shop.bar), copies(shop, "by name")) == (1, 0)


def test_http_as_tills_speak_it(shop):
    with closing(shop.http()) as till:
        form = {"Content-Type": "application/x-www-form-urlencoded", "Expect": "100-continue"}
        till.request("POST", URL, iter(half_of(bill("50% a+b"))), form)  # in chunks
        assert not result_of(till.getresponse()).code
        asked = {"Access-Control-Request-Headers": "x-requested-with"}
        till.request("OPTIONS", URL, headers=asked)
        preflight = till.getresponse()
        assert "x-requested-with" in preflight.getheader("Access-Control-Allow-Headers")
        assert preflight.getheader("Access-Control-Allow-Private-Network") == "true"
        preflight.read()
        till.request("POST", "/cgi-bin/eposDisp/service.cgi", envelope())
        missing = till.getresponse()
        assert (missing.status, missing.getheader("Access-Control-Allow-Origin")) == (404, "*")
    assert copies(shop, "50% a+b") == 1


def test_what_is_too_large_cut_short_not_http_or_a_strangers_prints_nothing(shop):
    large = bill("refused") + b" " * LARGEST_BODY
    assert shop.post(large).code == shop.post(iter([large])).code == "RequestEntityTooLarge"
    for sent in (request_for(bill("refused") + b" ")[:-1], receipt("refused")):
        with shop.connect(80) as till:
            till.sendall(sent)
            till.shutdown(socket.SHUT_WR)
            assert read_all(till).startswith(b"HTTP/1.1 400")
    with shop.connect(80) as till:
        till.sendall(b"HEAD / HTTP/1.1\r\nHost: printer\r\nContent-Length: 99999999\r\n\r\n")
        till.shutdown(socket.SHUT_WR)
        assert read_all(till).endswith(b"\r\n\r\n")
    for port in (80, 443):
        with pytest.raises(ConnectionError), shop.connect(port, host=shop.guest) as guest:
            guest.sendall(request_for(bill("refused")))
            guest.recv(1)
    assert copies(shop, "refused") == 0 and "caller_failed" not in shop.log


def test_site_check_asks_for_the_status(shop):
    settings = shop.proxy.settings
    with shop.box.inside():
        *_, found = check_queries(settings, settings.proxy_configs[0], Patience(reply=10))
    assert (found.check, found.verdict, found.detail[-5:]) == ("ePOS", "ok", "ready")


def test_a_ticket_that_waits_when_the_daemon_dies_fails_and_is_not_printed_after(shop):
    with ThreadPoolExecutor() as pool, shop.connect(9100) as till:
        till.sendall(start := half_of(receipt("cut off"))[0])
        eventually(lambda: shop.kitchen.raw.paper.endswith(start))
        waiting = pool.submit(shop.post, bill("at the crash"))
        eventually(lambda: shop.proxy.live()["waiting"] >= 1)
        shop.proxy.kill()
        assert waiting.result().code
    assert shop.post(bill("while it is down")).code == "PrintSystemError"
    shop.start_daemon()
    assert [copies(shop, "at the crash"), copies(shop, "while it is down")] == [0, 0]
    assert shop.proxy.findings() == []


def test_a_narrow_head_gets_all_of_a_wide_picture_and_the_archive_the_exact_text(tmp_path):
    black = base64.b64encode(bytes([255]) * 576).decode()
    picture = f'<image width="576" height="8">{black}</image>'
    with open_shop(tmp_path, ENABLE_EPOS=True, model="TM-T88VI") as shop:
        shop.start_gateway()
        assert not shop.post(envelope(f"{picture}<text>天ぷら定食&#10;</text><cut/>")).code
        (entry,) = shop.proxy.rendered(1)
        assert picture_widths(shop.kitchen.raw.paper)[0] == 512
        assert "天ぷら定食" in lines_of(entry.clean_text())


def test_an_alert_says_that_epos_is_not_served(tmp_path, monkeypatch):
    with open_shop(tmp_path, ENABLE_EPOS=True) as shop, shop.box.inside():
        assert shop.proxy.alerts() == []  # the gateway may still be starting
        with monkeypatch.context() as hurried:
            hurried.setattr("printproxy.monitor.status.GATEWAY_SILENT_SECONDS", 0)
            assert "printproxy-gateway" in shop.proxy.problems()[0].message
        with socket.create_server((KITCHEN, 80)):
            shop.start_gateway()
            (problem,) = eventually(shop.proxy.problems)
            assert problem.kind == "epos" and f"{KITCHEN}:80" in problem.message
        shop.kill_gateway()
        shop.start_gateway()
        eventually(lambda: shop.proxy.alerts() == [])
