"""`fleet console` as its own process, in a real browser."""

import subprocess
from datetime import timedelta

import httpx
import pytest
from playwright.sync_api import expect

from tests.console.conftest import chromium, phone  # noqa: F401
from tests.fleet.test_sync import FRIDAY, sale, sell
from tests.programs import SCRIPTS
from tests.proof.shop import said
from tests.rig import eventually, free_port

MARKUP = "<b>Zebedeo</b>"


@pytest.fixture
def served(office):
    """The console's address."""
    port = free_port()
    office.config.write_text(f"{office.config.read_text()}CONSOLE_PORT={port}\n")
    argv = [SCRIPTS / "printproxyctl", *office.argv("console")]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as console:
        try:
            eventually(lambda: "Serving" in console.stdout.readline(), 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            console.terminate()
    assert console.returncode == 0


@pytest.mark.long
def test_an_owner_follows_the_takings_and_a_finding_down_to_receipts(
    office,
    milano,
    served,
    phone,  # noqa: F811
):
    roma = office.open("roma")
    truth = milano.serve(FRIDAY, parties=12, losses=3)
    sell(milano, sale("8,00", MARKUP)), sell(milano, sale("4,00"), FRIDAY - timedelta(weeks=1))
    milano.replicate(), roma.replicate(), (office.keys / "roma.pem").unlink()
    office.sync(code=1)

    def link():
        return said(office.ctl("console", "--link", "--name", "Marta")).strip()

    for address in ("/", "/sites", "/findings", "/sites/milano/list", "/sites/milano/findings/x"):
        answer = httpx.get(served + address, trust_env=False)
        assert answer.status_code == 401 and "milano" not in answer.text

    page, used = phone(), link()
    page.goto(f"{served}/?day={FRIDAY}")
    page.get_by_label("Link").fill(used)
    page.get_by_role("button", name="Sign in").click()
    takings = f"{truth.takings + 8:,}"
    expect(page.locator("#EUR .headline")).to_contain_text(f"{takings} EUR")
    expect(page.locator("#EUR .against")).to_contain_text("against 4.00 on Fri 20 Feb")
    expect(page.locator("#attention")).to_contain_text("No key: roma")
    expect(page.locator("#site-roma")).to_contain_text("No figures")

    page.locator("#site-milano").click()
    expect(page.locator(".headline strong")).to_have_text(takings)
    page.locator("#hours a").first.click()
    expect(page.locator(".entry")).to_have_count(1)
    expect(page.locator(".entry")).to_contain_text("Zebedeo</b")
    page.go_back()
    page.locator("#to-findings").click()
    expect(page.locator(".finding")).to_have_count(
        len(milano.json("findings", "--until", str(FRIDAY)))
    )
    page.locator(".finding", has_text="Table").first.click()
    expect(page.locator(".entry").first).to_be_visible()

    addresses = [
        f"/?day={FRIDAY}",
        f"/findings?day={FRIDAY}",
        "/sites/milano/day",
        "/sites/roma/day",
    ]
    italian = phone(locale="it-IT")
    italian.goto(used)
    expect(italian.locator(".notice")).to_be_visible()
    italian.goto(link())
    for address in (*addresses, "/sites"):
        assert italian.goto(served + address).ok
        assert italian.evaluate("document.documentElement.scrollWidth") <= 390
    expect(italian.locator("#site-roma")).to_contain_text("Senza chiave")
    expect(italian.locator("#site-milano")).to_contain_text("In difficoltà")
    for address, status in (
        ("/sites/oslo/day", 404),
        ("/?day=soon", 400),
        ("/?since=2020-01-01", 400),
    ):
        assert italian.goto(served + address).status == status

    page.get_by_role("link", name="Sites").click()
    page.get_by_role("button", name="Sign out").click()
    assert page.goto(served).status == 401
    said(office.ctl("console", "--sign-out"))
    assert italian.goto(served).status == 401
