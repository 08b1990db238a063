"""Reports on a real archive: its days, its mishaps, and what owners add."""

import csv
import json
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from emulator.evening import evening
from printproxy.archive.ledger.changes import record_change
from printproxy.archive.ledger.job import State
from printproxy.archive.upkeep.verify import verify
from printproxy.receipts.reports.document import CountedAs
from printproxy.receipts.reports.selection import TAKINGS, Selection
from printproxy.receipts.store.feed import FeedPlace, receipts_after
from printproxy.system.errors import ConfigError
from printproxy.system.period import Period
from tests.proof.shop import said
from tests.reports.site import EVENING, THAT_DAY, Restaurant, bill, minutes, order, sale

ALWAYS = Period()


def takings(site, day=None):
    period = site.settings.calendar.period(day) if day else ALWAYS
    return site.books.report(period).totals.takings


def test_every_figure_is_the_sum_of_the_receipts_that_it_opens(site):
    site.serves(truth := evening(3, EVENING, "diner", parties=8, losses=2))
    books = site.books
    totals = books.report(ALWAYS).totals
    assert (totals.sales, totals.takings) == (truth.sales, truth.takings)

    def behind(*kinds, **wanted):
        return list(books.receipts(ALWAYS, (), Selection(kinds or TAKINGS, **wanted)))

    for name in ("hour", "operator", "payment"):
        figures = getattr(totals, f"by_{name}")
        assert sum(one.amount for one in figures.values()) == totals.takings
        for key, figure in figures.items():
            listed = behind(**{name: key})
            assert len(listed) == figure.receipts
            assert name == "payment" or sum(one.takings for one in listed) == figure.amount
    name, figure = max(totals.by_item.items(), key=lambda pair: pair[1])
    assert len(behind(item=name)) == figure.receipts
    assert {kind: len(behind(kind)) for kind in totals.counts} == totals.counts
    evening_only = Period.parse("2026-03-14 20:00", "2026-03-14")
    part = books.report(evening_only).totals
    assert (
        0 < part.takings == sum(one.takings for one in books.receipts(evening_only)) < truth.takings
    )


def test_a_service_is_one_day_through_midnight_and_the_repeated_hour(tmp_path):
    site = Restaurant(tmp_path, TIMEZONE="europe/rome", DAY_STARTS_AT="4:00")
    # In Rome: 23:30, 02:30 twice, 03:59 and 04:00.
    for number, time in enumerate(("24T21:30", "25T00:30", "25T01:30", "25T02:59", "25T03:00"), 1):
        site.prints(datetime.fromisoformat(f"2026-10-{time}Z"), sale(None, "Coffee", number=number))
    days = site.ctl_json("report", "--since", "2026-10-24")["by_day"]
    assert {day: one["receipts"] for day, one in days.items()} == {"2026-10-24": 4, "2026-10-25": 1}
    hours = site.ctl_json("report", "--until", "2026-10-24")["by_hour"]
    assert {hour: one["receipts"] for hour, one in hours.items()} == {"23": 1, "02": 2, "03": 1}
    assert said(site.ctl("search", "coffee", "--since", "2026-10-25")).startswith(
        "2026-10-25 04:00"
    )
    site.configure(DAY_STARTS_AT="00:00")
    assert site.ctl_json("report", "--until", "2026-10-24")["sales"] == 1


@pytest.mark.parametrize(
    ("key", "value"),
    [("TIMEZONE", "Rome"), ("TIMEZONE", "../etc/passwd"), ("DAY_STARTS_AT", "24:00")],
)
def test_a_bad_zone_or_hour_is_refused_by_name(tmp_path, key, value):
    with pytest.raises(ConfigError, match=f"{key}={value}: write a"):
        Restaurant(tmp_path, **{key: value})


def test_a_ticket_counts_once_it_has_printed_and_once_only(site):
    held = site.prints(minutes(0), sale(1, "Wine"), state=State.QUEUED, forwarded_bytes=0)
    lost = site.prints(minutes(1), sale(2, "Steak"), state=State.DUPLEX_ABORTED, forwarded_bytes=0)
    assert site.books.report(ALWAYS).totals.counts == {CountedAs.NOT_PRINTED: 2}
    with site.store().committing() as commit:
        jobs = [site.receipts.find(one).main.job for one in (held, lost)]
        record_change(commit, "state", jobs[0], {"state": State.SENT_UNCONFIRMED})
        record_change(commit, "reprint", jobs[1], {"reprinted_as": "late"})
    site.prints(minutes(9), "LATE\n" + sale(2, "Steak"), 1, reprint_of=lost, is_late=True)
    for at in (10, 11):
        site.prints(minutes(at), "COPY\n" + sale(1, "Wine"), reprint_of=held[:-2])
    assert takings(site) == 42
    assert [one.copy_of for one in site.books.receipts(ALWAYS)] == [None, None, lost, held, held]
    assert site.books.findings(ALWAYS).found == ()


def test_a_copy_or_a_refund_finds_its_sale_weeks_before(site):
    dated = ["01/02/2026 13:00"]
    site.prints(datetime(2026, 2, 1, 13, tzinfo=UTC), sale(3, "Caviar", number=812, heading=dated))
    site.prints(minutes(0), sale(3, "Caviar", number=812, heading=[*dated, "DUPLICATE"]))
    assert takings(site, date(2026, 3, 14)) == 0
    site.prints(
        minutes(5), sale(None, "Caviar", title="REFUND", heading=["Original receipt No. 812"])
    )
    assert takings(site, date(2026, 3, 14)) == -90
    assert site.books.findings(ALWAYS).found == ()


def test_a_correction_holds_for_its_layout_and_outlives_the_store(site):
    def odd(amount):
        return f"KIOSK\nFrobs      {amount}.00\nZork       {amount + 1}.50\nBlip       7.00\n"

    first = site.prints(minutes(0), odd(10))
    site.prints(minutes(1), sale(1, "Wine"))
    assert "  3  Zork" in said(site.ctl("correct", first[:8]))
    assert "does not end in an amount" in said(site.ctl("correct", first, "--total-line", 1), 2)
    done = site.ctl("correct", first, "--kind", "sale", "--total-line", 3, "--reason", "odd till")
    assert "sale, with a total of 11.50" in said(done)
    site.prints(minutes(2), odd(20))
    assert takings(site) == Decimal("51.00")
    site.receipts.discard()
    assert takings(site) == Decimal("51.00")
    [kept] = site.books.corrections()
    assert (kept.reason, kept.receipt) == ("odd till", first) and kept.operator
    assert b"Zork" not in site.layout().ledger.read_bytes()
    said(site.ctl("correct", first, "--undo"))
    assert (takings(site), site.books.corrections()) == (18, [])
    assert verify(site.settings, site.store().keyring).findings == []


def test_an_explanation_outlives_the_store_and_can_be_taken_back(site):
    site.prints(minutes(0), sale(None, "Caviar", title="REFUND"))
    [finding] = site.ctl_json("findings", *THAT_DAY)
    assert "write a note" in said(site.ctl("explain", finding["id"]), 2)
    assert "not a finding's id" in said(site.ctl("explain", "7", "--note", "x"), 2)
    assert "no finding" in said(site.ctl("explain", "20260314-00000000", "--note", "x"), 1)
    said(site.ctl("explain", finding["id"], "--note", "=our shop;@Bar"))
    site.receipts.discard()
    assert ": =our shop;@Bar" in said(site.ctl("findings", *THAT_DAY))
    assert site.ctl("findings", *THAT_DAY, "--csv").stdout.endswith(",'=our shop;'@Bar\n")
    assert site.ctl_json("findings", "--unexplained", *THAT_DAY) == []
    said(site.ctl("explain", finding["id"], "--undo"))
    assert site.ctl_json("findings", *THAT_DAY) == [finding]


def test_an_erased_sale_leaves_the_figures_and_the_file_and_is_a_finding(site):
    site.prints(minutes(0), bill(5, "Caviar"))
    gone = site.prints(minutes(5), sale(5, "Caviar").replace("Robin", "Zxqvbn"))
    assert takings(site) == 90 and b"Zxqvbn" in site.receipts.path.read_bytes()
    said(site.ctl("erase", gone, "--reason", "asked to"))
    report = site.books.report(ALWAYS)
    assert (report.totals.takings, report.totals.count(CountedAs.DELETED)) == (0, 1)
    assert b"xqvbn" not in site.receipts.path.read_bytes()
    [finding] = site.books.findings(ALWAYS).found
    assert (finding.kind, finding.receipts) == ("erased", (gone,))


def test_the_commands_filter_and_say_what_was_not_read(site):
    site.prints(minutes(0), order("T07", "Steak"), 1)
    site.prints(minutes(30), sale(7, "Steak"))
    site.prints(minutes(31), sale(None, "Coffee", paid="Visa"))
    site.prints(minutes(32), b"\x1b@\x1dv0\x00\x02\x00\x10\x00" + b"\xf0" * 32 + b"\x1dV\x00")

    def totals(*options):
        return [one["total"] for one in site.ctl_json("receipts", *THAT_DAY, *options)]

    assert totals("--table", "07") == [None, "24.00"]
    assert totals("--min-total", "2,00", "--max-total", "20") == ["2.00"]
    assert totals("--kind", "SALE", "--operator", "robin", "--payment", "cash") == ["24.00"]
    assert totals("--printer", "kitchen") == totals("--counted-as", "unread") == [None]
    [sitting] = site.ctl_json("table", 7, *THAT_DAY)
    assert [one["kind"] for one in sitting["receipts"]] == ["kitchen_order", "sale"]
    shown = said(site.ctl("report", *THAT_DAY))
    assert "1 receipt could not be read" in shown and "only what was printed" in shown
    assert site.ctl_json("report")["sales"] == 0
    assert "cannot read the amount" in said(site.ctl("receipts", "--min-total", "NaN"), 2)
    assert "--json or --csv" in said(site.ctl("report", "--json", "--csv"), 2)
    for command in (["report"], ["receipts"], ["table", 7], ["findings"]):
        rows = list(csv.reader(site.ctl(*command, *THAT_DAY, "--csv").stdout.splitlines()))
        assert {len(row) for row in rows} == {len(rows[0])}


def test_a_report_with_bills_and_no_sales_says_so(site):
    site.prints(minutes(0), bill(5, "Steak"))
    assert "1 bill shows no payment, and is not counted" in said(site.ctl("report", *THAT_DAY))


def test_the_feed_goes_on_where_it_was_after_a_rebuild(site):
    def fed(place):
        site.receipts.catch_up()
        stored = FeedPlace.model_validate(json.loads(place.model_dump_json()))
        found = receipts_after(site.receipts, site.layout(), None, stored)
        return [(one.text.strip(), after) for one, after in found if one]

    now = datetime.now(UTC) - timedelta(seconds=1)
    site.prints(now, b"One\n\x1dV\x00Two\n\x1dV\x00")
    site.prints(now, b"Not finished\n")
    (_, after_one), (two, _) = fed(FeedPlace())
    site.receipts.discard()
    assert [text for text, _ in fed(after_one)] == [two] == ["Two"]
