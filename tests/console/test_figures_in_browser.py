"""The pages of figures in Chromium, at a phone's size."""

import re
import secrets
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from emulator.evening import evening
from printproxy.actions.site import Site
from printproxy.console.access import public_url
from printproxyctl.demo_evenings import archive_tickets

DAY, MARKUP = date(2025, 3, 14), "<img src=x><i>Soup"
pytestmark = pytest.mark.usefixtures("console", "monitor")


def sale(shelf, amount, when=None, dish="Soup", more=""):
    text = f"RECEIPT\nTable 4\n1 x {dish}    {amount}\nTOTAL    {amount}\nCASH    {amount}\n{more}"
    when = when or datetime.combine(DAY, time(12))
    return shelf.add(text, 1, at=when, session_id=secrets.token_hex(4))


def night(shelf, day, seed, losses=0):
    opens_at = datetime.combine(day, time(13)).astimezone()
    truth = evening(seed, opens_at, "bistro", parties=8, losses=losses)
    archive_tickets(Site.open(shelf.config), truth.tickets)
    assert shelf.index.catch_up() == 1
    return truth


def opened(phone, shelf, address, **options):
    page = phone(shelf.settings, **options)
    page.goto(public_url(shelf.settings) + address)
    return page


def fits(page):
    page.wait_for_load_state()
    return page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


@pytest.mark.long
def test_every_figure_of_the_day_opens_its_receipts(shelf, phone):
    before, truth = night(shelf, DAY - timedelta(7), 1), night(shelf, DAY, 2)
    page = opened(phone, shelf, f"/day?day={DAY}")
    expect(page.locator(".headline strong")).to_have_text(f"{truth.takings:,}")
    expect(page.locator(".against")).to_contain_text(f"against {before.takings:,} on Fri 7 Mar")
    expect(page.locator("#to-findings")).to_contain_text("No findings")
    assert fits(page)
    bars = page.locator(".chart a").evaluate_all("all => all.map(one => one.ariaLabel)")
    amounts = (label.split()[1].replace(",", "").replace("−", "-") for label in bars)
    assert sum(map(Decimal, amounts)) == truth.takings
    for figure in (".headline", ".peak", "#payments a", "#sellers a", "#operators a"):
        link = page.locator(figure).first
        shown = re.search(r"[\d,]+\.\d\d", link.get_attribute("aria-label") or link.inner_text())
        link.tap()
        expect(page.locator("#sum b")).to_have_text(shown[0])
        assert fits(page)
        page.get_by_label("Back").tap()
    page.locator(".lesser a").first.tap()
    expect(page.locator(".entry")).to_have_count(truth.sales)
    page.get_by_label("Back").tap()

    page.get_by_text("By kind or amount").tap()
    page.get_by_label("Kind").select_option("pre_bill")
    page.get_by_label("Total of at least").fill(" 60,5")
    page.get_by_role("button", name="Apply").tap()
    expect(page.locator(".chips")).to_contain_text("≥ 60.50")
    rows = page.locator(".entry").all_inner_texts()
    assert rows and all("Pre-bill" in row and float(row.split()[-1]) >= 60.5 for row in rows)
    page.locator(".entry").first.tap()
    expect(page.locator("#reading")).to_contain_text("Read as: Pre-bill")

    page.goto(f"{public_url(shelf.settings)}/day?day={DAY}")
    page.locator("#stepper summary").tap()
    page.get_by_label("Day", exact=True).fill("2025-03-07")
    page.get_by_role("button", name="Show").tap()
    expect(page.locator(".headline strong")).to_have_text(f"{before.takings:,}")


def test_a_finding_is_looked_into_and_explained_in_italian(shelf, phone):
    truth = night(shelf, DAY, 3, losses=8)
    loss = next(one for one in truth.losses if one.kind == "paid_less_than_billed")
    page = opened(phone, shelf, f"/day?day={DAY}", locale="it-IT", color_scheme="dark")
    page.get_by_text("cose da guardare").tap()
    page.locator(".finding", has_text="Pagato meno del preconto").tap()
    expect(page.locator(".sentence")).to_contain_text(str(loss.amount).replace(".", ","))
    bill, payment = (page.locator(".papers a").nth(n) for n in (0, 1))
    expect(bill).to_contain_text("Preconto")
    assert bill.bounding_box()["y"] == payment.bounding_box()["y"] and fits(page)
    assert page.evaluate("[...document.images].every(one => one.naturalWidth)")

    page.get_by_text("Tutte le sue stampe").tap()
    expect(page.locator("h1")).to_have_text(f"Tavolo {loss.table}")
    steps = page.locator(".group:has(.finding:has-text('Pagato meno')) .entry").all_inner_texts()
    assert re.search("(?s)Comanda.*Preconto.*Vendita", "".join(steps)) and fits(page)
    page.go_back()

    page.get_by_label("La nota viene").fill(MARKUP)
    page.get_by_role("button", name="Segna come chiarito").tap()
    expect(page.locator("#explanation")).to_contain_text("Chiarito da Marta")
    page.locator(".heading .round").tap()
    expect(page.locator(".explained")).to_contain_text(MARKUP)
    page.locator(".explained").tap()
    page.get_by_role("button", name="Ritira il chiarimento").tap()
    expect(page.get_by_role("button", name="Segna come chiarito")).to_be_visible()

    page.goto(f"{public_url(shelf.settings)}/tables?day={DAY}")
    assert fits(page)
    page.locator(f".tables a[href$='table={loss.table}']:has(.warn)").tap()
    expect(page.locator("h1")).to_have_text(f"Tavolo {loss.table}")


@pytest.mark.long
def test_a_misread_layout_is_corrected_on_its_receipt(shelf, phone):
    for hour, (amount, kept) in enumerate([("20.00", "18.00"), ("10.00", "9.00")], 12):
        sale(shelf, amount, datetime.combine(DAY, time(hour)), MARKUP, f"Members pay    {kept}")
    page = opened(phone, shelf, f"/day?day={DAY}")
    expect(page.locator("#sellers")).to_contain_text("<i>Soup")
    assert page.locator("main i, main img").count() == 0

    def takings_after(button, **choices):
        page.goto(f"{public_url(shelf.settings)}/list?day={DAY}")
        page.locator(".entry").first.tap()
        page.locator("#reading summary").tap()
        for name, label in choices.items():
            page.locator(f"select[name={name}]").select_option(label=label)
        assert fits(page)
        page.get_by_role("button", name=button, exact=True).tap()
        expect(page.locator("#outcome .good")).to_be_visible()
        page.goto(f"{public_url(shelf.settings)}/day?day={DAY}")
        return page.locator(".headline strong, #empty h2")

    expect(takings_after("Correct", total_line="Members pay 18.00")).to_have_text("27.00")
    expect(takings_after("Correct", kind="Pre-bill")).to_have_text("No sales on this day")
    expect(takings_after("Undo the corrections")).to_have_text("30.00")
    sale(shelf, "5.00", datetime.combine(DAY, time(15)))
    expect(page.locator(".headline strong")).to_have_text("35.00")  # with no reload
