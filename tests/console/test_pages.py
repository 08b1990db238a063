"""The console's answers, in process, over an archive with no daemon."""

import io
import re
import ssl
import threading

import httpx
import pytest
from PIL import Image
from pypdfium2 import PdfDocument

from printproxy.actions.site import Site
from printproxy.archive.ledger.layout import PDF, RAW
from printproxy.console import feed, paper
from printproxy.console.access import Access, public_url
from printproxy.console.app import listen, make_app, make_server
from printproxy.console.certificate import certificate_file
from printproxy.monitor.server import MonitorServer
from printproxy.system.errors import ConfigError
from renderers.job import render
from renderers.options import RenderOptions
from tests.receipts.shelf import Shelf
from tests.rig import free_port, receipt


@pytest.fixture
def shelf(tmp_path):
    return Shelf(tmp_path)


@pytest.fixture
async def stranger(shelf):
    transport = httpx.ASGITransport(make_app(shelf.settings))
    async with httpx.AsyncClient(
        transport=transport, base_url=public_url(shelf.settings)
    ) as client:
        yield client


@pytest.fixture
async def owner(shelf, stranger):
    await stranger.get(Access(shelf.settings).link())
    return stranger


def printed(shelf, data):
    rendering = render(data, RenderOptions())
    return shelf.render(shelf.seal(data), rendering.text(), pdf=rendering.pdf())


async def test_every_page_needs_the_login(shelf, stranger):
    job = shelf.add("Signora Rossi")
    values = {"id": job.job_id, "strip": 0, "kind": "raw"}
    paths = [route.path_format.format(**values) for route in make_app(shelf.settings).routes[:-1]]
    for path in paths:
        answer = await stranger.get(path)
        assert (answer.status_code, "Rossi" in answer.text) == (401, False), path
    assert len(paths) >= 7
    assert (await stranger.get("/static/%2e%2e/access.py")).status_code == 404


async def test_only_a_whole_fresh_link_signs_in(shelf, stranger):
    access = Access(shelf.settings)
    expiry, _, mac = access.issue("link", 60).partition(".")
    wrong = [access.issue("link", -1), access.issue("session", 60), f"9{expiry}.{mac}", "", "é."]
    for code in wrong:
        assert (await stranger.get("/login", params={"code": code})).status_code == 401
    pasted = await stranger.get("/login", params={"code": f" {access.link()} "})
    assert "HttpOnly" in pasted.headers["set-cookie"]
    assert (await stranger.get("/")).status_code == 200
    access.sign_everyone_out()
    assert (await stranger.get("/")).status_code == 401


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:1234", 200), ("shop.example", 400), ("localhost.example", 400)]
)
async def test_the_host_is_checked(owner, host, status):
    assert (await owner.get("/", headers={"host": host})).status_code == status


@pytest.mark.parametrize(
    "query", ["since=soon", "since=today&until=yesterday", "state=x", "after=-1", "q=%2A"]
)
async def test_a_mistake_is_explained_on_the_page(owner, query):
    answer = await owner.get(f"/?{query}")
    assert (answer.status_code, 'id="mistake"' in answer.text) == (400, True)


async def test_the_feed_pages_and_says_when_nothing_is_new(shelf, owner, monkeypatch):
    monkeypatch.setattr(feed, "CARDS", 2)
    oldest, *_ = (shelf.add(f"pizza {n}") for n in range(3))
    first = (await owner.get("/?q=pizza")).text
    older = re.search(r'href="([^"]+)">Older', first)[1].replace("&amp;", "&")
    assert re.findall(r'id="receipt-(\w+)', (await owner.get(older)).text) == [oldest.job_id]
    seen = {"x-version": re.search(r'name="version" content="(\w+)', first)[1]}
    assert (await owner.get("/?q=pizza", headers=seen)).status_code == 204
    shelf.add("pizza")
    assert (await owner.get("/?q=pizza", headers=seen)).status_code == 200


async def test_a_long_receipt_comes_in_strips_that_fit_together(shelf, owner):
    job = printed(shelf, receipt("Report", rows=60) + receipt("Second", rows=1))
    page = (await owner.get(f"/jobs/{job.job_id}")).text
    found = re.findall(r'<img src="([^"]+)" width="(\d+)" height="(\d+)"', page)
    assert (len(found), page.count('class="paper"')) == (3, 2)
    for source, width, height in found:
        picture = Image.open(io.BytesIO((await owner.get(source)).content)).convert("L")
        assert picture.size == pytest.approx((int(width), int(height)), abs=2)
        assert picture.height <= paper.STRIP_DOTS
        assert picture.getextrema() == (0, 255)
    assert (await owner.get(f"/receipts/{job.job_id}-1/paper/2.png")).status_code == 404


@pytest.mark.parametrize(("suffix", "kind"), [(RAW, "raw"), (PDF, "pdf")])
async def test_an_altered_file_is_reported_and_not_served(shelf, owner, suffix, kind):
    job = printed(shelf, receipt("Tavolo 12"))
    path, address = shelf.layout().file(job.stem, suffix), f"/jobs/{job.job_id}"
    assert (await owner.get(f"{address}/download/{kind}")).content == path.read_bytes()
    assert "Integrity: partly checked" in (await owner.get(address)).text
    path.write_bytes(path.read_bytes() + b" ")
    assert (await owner.get(f"{address}/download/{kind}")).status_code == 409
    assert f"Missing or altered: {suffix}" in (await owner.get(address)).text


async def test_an_edited_record_fails_the_chain_and_the_signature(shelf, owner):
    address, ledger = f"/jobs/{shelf.add('pizza').job_id}", shelf.layout().ledger
    with MonitorServer(Site.open(shelf.config), shelf.index, dict).serving():
        assert "Integrity: intact" in (await owner.get(address)).text
        ledger.write_bytes(ledger.read_bytes().replace(b":5000", b":5001"))
        page = (await owner.get(address)).text
    assert "The hash chain is broken" in page
    assert "Not signed with this" in page


async def test_without_the_monitor_it_says_what_is_missing(owner):
    assert "the monitor is not running" in (await owner.get("/")).text
    assert "No export was made" in (await owner.get("/export.zip?since=today")).text


def test_https_with_its_own_certificate(shelf):
    port = free_port()
    shelf.configure(CONSOLE_PORT=port, CONSOLE_URL=f"https://localhost:{port}")
    certificate = certificate_file(shelf.settings)
    made = certificate.read_bytes()
    assert certificate_file(shelf.settings).read_bytes() == made
    shelf.configure(CONSOLE_CERT_FILE=certificate)
    server, trust = make_server(shelf.settings), ssl.create_default_context(cafile=certificate)
    with listen(shelf.settings) as listener:
        (serving := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            link = Access(shelf.settings).link()
            answer = httpx.get(link, verify=trust, trust_env=False, timeout=30)
        finally:
            server.should_exit = True
            serving.join()
    assert "Secure" in answer.headers["set-cookie"]


def test_nothing_but_loopback_is_served_unencrypted(shelf):
    assert public_url(shelf.settings) == "http://127.0.0.1:8910"
    shelf.configure(CONSOLE_IP="0.0.0.0", CONSOLE_URL="https://Shop.example/")
    assert public_url(shelf.settings) == "https://shop.example"
    assert make_server(shelf.settings).config.is_ssl
    shelf.configure(CONSOLE_URL="http://shop.example")
    with pytest.raises(ConfigError, match="use https://"):
        public_url(shelf.settings)


async def test_a_receipt_is_drawn_and_downloaded_with_no_copy_in_the_archive(shelf, owner):
    shelf.seal(b"\x1cq\x01\x02\x00\x02\x00" + b"\xff" * 32)
    job = shelf.seal(receipt("First") + b"\x1cp\x01\x00\x1dV\x00" + receipt("Third"))
    cards = re.findall(r'id="receipt-([\w-]+)', (await owner.get("/")).text)
    assert cards == [f"{job.job_id}-{n}" for n in (3, 2, 1)]
    logo = await owner.get(f"/receipts/{cards[1]}/paper/0.png")
    assert Image.open(io.BytesIO(logo.content)).convert("L").histogram()[0] == 16 * 16
    pdf, text, raw = [
        (await owner.get(f"/receipts/{cards[0]}/download/{kind}")).content
        for kind in ("pdf", "txt", "raw")
    ]
    assert [page.get_textpage().get_text_range()[:5] for page in PdfDocument(pdf)] == ["Third"]
    assert text.startswith(b"Third\n") and raw == receipt("Third")


async def test_a_drawer_opening_shows_only_if_it_came_with_no_receipt(shelf, owner):
    pulse = b"\x1bp\x00\x19\xfa"
    shelf.seal(receipt("Sale") + pulse)
    alone = shelf.seal(pulse)
    assert re.findall(r'id="drawer-(\w+)', (await owner.get("/")).text) == [alone.job_id]
    assert "drawer was opened" in (await owner.get(f"/jobs/{alone.job_id}")).text
