"""A receipt is a piece of paper, however its bytes were divided into jobs."""

import csv
import io
import random
import time
import zipfile
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from escpos.printer import Network

from printproxy.receipts.search.query import Query
from printproxy.receipts.store.store import ReceiptStore
from printproxy.system import clock
from printproxy.system.period import Period
from tests.receipts.shelf import Shelf
from tests.rig import POLL, READY, eventually, half_of, receipt

CUT, DRAWER, GREEK_PAGE = b"\x1dV\x00", b"\x1bp\x00\x19\xfa", b"\x1bt\x0e"
PICTURE = b"\x1dv0\x00\x04\x00\x10\x00" + (CUT + b"\xf0") * 16


def bill(table, total):
    return b"\x1b@Tavolo %d\nTOTALE %s\n" % (table, total) + CUT


def receipts_in(store):
    assert store.catch_up() == 1
    return store.search(Query(), None).hits[::-1]


def send_in_jobs(shelf, *parts, seconds_apart=1, session_id="session"):
    start = datetime.now(UTC)
    return [
        shelf.seal(
            data, at=start + timedelta(seconds=n * seconds_apart), part=n, session_id=session_id
        )
        for n, data in enumerate(parts)
    ]


def index_of_export(proxy):
    path = proxy.home / "export.zip"
    assert proxy.ctl("export", "-o", path).returncode == 0
    with zipfile.ZipFile(path) as archive:
        return list(csv.DictReader(io.StringIO(archive.read("index.csv").decode("utf-8-sig"))))


@pytest.fixture
def shelf(tmp_path):
    with (shelf := Shelf(tmp_path)).index:
        yield shelf


def test_two_bills_in_one_job_are_found_and_exported_apart(make_proxy, printer):
    proxy = make_proxy(printer)
    proxy.send(bill(82, b"35,00") + bill(7, b"120,00"))
    [entry] = proxy.rendered(1)
    assert proxy.ctl_json("search", "tavolo", "82", "120,00") == []
    [found] = proxy.ctl_json("search", "tavolo", "7", "120,00")
    assert (found["receipt_id"], found["text"]) == (
        f"{entry.job.job_id}-2",
        "Tavolo 7\nTOTALE 120,00\n",
    )
    assert "Tavolo 82" not in proxy.ctl("show", found["receipt_id"]).stdout
    rows = [(row["first_line"], row["page"]) for row in index_of_export(proxy)]
    assert rows == [("Tavolo 82", "1"), ("Tavolo 7", "2")]


def test_a_receipt_sent_with_a_pause_is_found_and_exported_once(make_proxy, printer):
    proxy, (start, rest) = make_proxy(printer, IDLE_TIMEOUT=0.2), half_of(receipt("Tavolo 12"))
    with proxy.connect() as till:
        till.sendall(start)
        proxy.rendered(1)
        assert len(proxy.ctl_json("search", "tavolo", "12")) == 1
        till.sendall(rest)
    jobs = [entry.job.job_id for entry in proxy.rendered(2)]
    [found] = proxy.ctl_json("search", "tavolo", "12")
    assert [span["job_id"] for span in found["spans"]] == jobs and "Piatto 9" in found["text"]
    [row] = index_of_export(proxy)
    assert (row["first_line"], row["job_id"]) == ("Tavolo 12", jobs[1])
    (key := proxy.home / "site.pem").write_text(proxy.ctl("public-key").stdout)
    checked = proxy.ctl("verify-export", proxy.home / "export.zip", "--public-key", key)
    assert "OK: 1 receipt in" in checked.stdout


@pytest.mark.parametrize("seed", range(6))
def test_receipts_are_the_same_wherever_jobs_end(shelf, seed):
    sent = [
        bill(1, b"1,00"),
        GREEK_PAGE + b"\x80\n" + PICTURE + CUT,
        b"\x81 again\n" + DRAWER + CUT,
    ]
    stream = b"".join(sent)
    ends = sorted(random.Random(seed).sample(range(1, len(stream)), 7))
    send_in_jobs(shelf, *(stream[a:b] for a, b in pairwise([0, *ends, len(stream)])))
    found = receipts_in(shelf.index)
    texts = ["Tavolo 1\nTOTALE 1,00\n", "Α\n[Image 32x16]\n", "Β again\n"]
    assert [one.text for one in found] == texts and all(one.row.is_cut for one in found)
    assert all(data.endswith(one.raw()) for data, one in zip(sent, found, strict=True))
    assert len(shelf.index.drawer_openings(Period())) == 1
    shelf.index.discard()
    assert [one.row for one in receipts_in(shelf.index)] == [one.row for one in found]


@pytest.mark.parametrize(
    ("first", "second", "seconds_apart", "texts"),
    [
        (b"One\n\n\n\n\n\n", b"Two\n", 5, ["One\n", "Two\n"]),
        (b"One\n\n\n\n\n\n", CUT, 5, ["One\n"]),
        (b"\x1b@One\n", b"\x1b@Two\n", 5, ["One\nTwo\n"]),
        (b"\x1b@One\n", b"\x1b@Two\n", 600, ["One\n", "Two\n"]),
        (b"One\n", b"Two\n" + CUT, 600, ["One\nTwo\n"]),
    ],
    ids=["torn off", "a late cut", "ESC @ in each paragraph", "begun anew", "a long gap"],
)
def test_where_a_receipt_without_a_cut_ends(shelf, first, second, seconds_apart, texts):
    send_in_jobs(shelf, first, POLL, second, seconds_apart=seconds_apart)
    assert [one.text for one in receipts_in(shelf.index)] == texts


@pytest.mark.parametrize("header", [b"", b"TRATTORIA\n"], ids=["at rest", "never at rest"])
def test_each_receipt_on_a_busy_connection_is_there_before_the_next(make_proxy, printer, header):
    proxy = make_proxy(printer, rendering=False, IDLE_TIMEOUT=600)
    with proxy.connect() as till, ReceiptStore(proxy.settings) as store:
        for table in range(3):
            till.sendall(b"Tavolo %d\n" % table + CUT + header)
            eventually(lambda n=table: sum(one.row.is_cut for one in receipts_in(store)) == n + 1)
        assert [one.text.split()[-1] for one in receipts_in(store) if one.row.is_cut] == list("012")


def test_drawer_openings_are_listed_each_with_its_own_time(make_proxy, printer):
    proxy, times = make_proxy(printer, rendering=False), []
    with proxy.connect() as till:
        for _ in range(2):
            for _ in range(6):
                till.sendall(POLL)
                assert till.recv(1) == READY
                time.sleep(0.25)
            times.append(clock.stamp())
            till.sendall(DRAWER + b"\x1bp\x01\x19\xfa")
    for _ in range(3):
        eventually(lambda: not proxy.live()["clients"])
        times.append(clock.stamp())
        proxy.send(DRAWER)
    eventually(lambda: sum(entry.opens_drawer for entry in proxy.entries()) == 5)
    assert proxy.ctl("jobs").stdout.count("opens the drawer") == 5
    with ReceiptStore(proxy.settings) as store:
        assert receipts_in(store) == []
        found = [one.row.at for one in store.drawer_openings(Period())]
    assert all(
        sent <= at < following
        for at, (sent, following) in zip(found, pairwise([*times, "~"]), strict=True)
    )


def test_a_printer_keeps_its_code_page_between_connections_until_it_restarts(make_proxy, printer):
    proxy = make_proxy(printer, PROBE_INTERVAL=0.2, DEFAULT_CODEPAGE="cp437")
    till = Network(*proxy.address())

    def print_total(count):
        till.open()
        till.textln("Totale € 7,00")
        till.cut()
        till.close()
        return proxy.rendered(count)[-1]

    entries = [print_total(count) for count in (1, 2, 3)]
    assert b"\x1bt" not in entries[1].raw()
    assert proxy.ctl("rerender", entries[2].job.job_id).returncode == 0
    printer.power_off()
    eventually(lambda: proxy.alerts() == ["unreachable"])
    printer.power_on()
    eventually(lambda: proxy.live()["listening"])
    print_total(4)
    expected = ["Totale € 7,00\n"] * 3 + ["Totale ñ 7,00\n"]
    assert [entry.clean_text() for entry in proxy.entries()] == expected
    assert [hit["text"] for hit in proxy.ctl_json("search", "totale")][::-1] == expected


def test_a_job_that_cannot_be_decoded_is_not_hidden(make_proxy, printer):
    proxy = make_proxy(printer)
    proxy.send(b"\x1b\x01\x1d\x02")
    [entry] = proxy.rendered(1)
    assert [job["job_id"] for job in proxy.ctl_json("jobs")] == [entry.job.job_id]
    [found] = proxy.ctl_json("search", "--since", "yesterday")
    assert found["text"] == entry.clean_text() == "[Could not be decoded]\n"
