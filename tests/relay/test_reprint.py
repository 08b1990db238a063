"""A person has a ticket printed again."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from printproxy.actions.errors import NothingToPrintError, NotRunningError, PrinterNotReadyError
from printproxy.actions.reprint import reprint
from printproxy.actions.site import Site
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.layout import RAW
from tests.relay.paper import FULL_WIDTH, PULSE, drawer_openings, heads, picture_widths, slips
from tests.rig import POLL, eventually, receipt

ANNA, BRUNO = Actor("anna", "it got wet"), Actor("bruno", "from the phone")
CUT = b"\x1bd\x04\x1dV\x00"


@pytest.fixture
def unpaired(pair):
    return lambda **keys: pair(BACKUP_PRINTER="", **keys)


def first_job(proxy, route=0):
    return proxy.sealed(1, route)[0].job


def test_a_copy_has_the_tickets_own_bytes_no_pulse_and_says_who_asked(unpaired, kitchen):
    proxy = unpaired(TIMEZONE="Asia/Tokyo")
    proxy.send(receipt("Sale") + PULSE + POLL)
    job = first_job(proxy)
    done = proxy.ctl("reprint", job.job_id[:6], "--reason", "it got wet")
    assert done.stdout in (
        "Sent to Kitchen, headed COPY.\n",
        "It is waiting for its turn at Kitchen, headed COPY.\n",
    )
    copy = proxy.sealed(2)[1]
    first_at = proxy.settings.calendar.local(job.started_at)
    assert heads(kitchen, 3)[1] == ["COPY", f"First sent {first_at:%Y-%m-%d %H:%M}", "Sale"]
    assert copy.raw().endswith(receipt("Sale")) and drawer_openings(kitchen.paper) == 1
    assert (copy.job.reprint_of, copy.job.request_reason) == (job.job_id, "it got wet")
    [record] = proxy.records("reprint")
    assert (record["operator"], record["as"]) == (copy.job.requested_by, copy.job.remote_id)
    assert not proxy.findings()


@pytest.mark.parametrize("mode", ["transparent_duplex", "store_forward"])
def test_a_held_ticket_prints_once_late_and_elsewhere_however_many_tap(
    unpaired, kitchen, bar, mode, monkeypatch
):
    monkeypatch.setattr("printproxy.actions.reprint.REPEAT_SECONDS", 0)  # as on a very slow box
    proxy = unpaired(DELIVERY_MODE=mode, PROBE_INTERVAL=0)
    kitchen.unplug()
    proxy.send(receipt("One") + receipt("Two"))
    site, job = Site.open(proxy.config), first_job(proxy)
    with pytest.raises(PrinterNotReadyError, match="unreachable"):
        reprint(site, ANNA, job.job_id)
    assert first_job(proxy).retry_allowed
    with ThreadPoolExecutor() as pool:
        taps = [pool.submit(reprint, site, who, f"{job.job_id}-2", "Bar") for who in (ANNA, BRUNO)]
    assert sorted(tap.result().was_repeat for tap in taps) == [False, True]
    kitchen.plug_in()
    eventually(lambda: proxy.alerts() == [])
    proxy.send(receipt("Back"))
    eventually(lambda: kitchen.paper == receipt("Back"))
    shown = [[heading, *rest] for heading, _, *rest in heads(bar, 4)]
    assert shown == [["LATE", "For Kitchen", title] for title in ("One", "Two")]


def test_a_stranded_tickets_alert_ends_and_its_next_reprint_is_a_copy(unpaired, kitchen):
    proxy = unpaired(PROBE_INTERVAL=0, BUSY_WAIT=0)
    kitchen.power_off()
    proxy.send(receipt("Stranded"))
    eventually(lambda: "stranded" in proxy.alerts())
    kitchen.power_on()
    eventually(lambda: proxy.live()["listening"])
    site, job = Site.open(proxy.config), first_job(proxy)
    assert reprint(site, ANNA, job.job_id).is_late
    assert proxy.alerts() == []
    assert not reprint(site, ANNA, proxy.sealed(2)[1].job.job_id, "Bar").is_late
    assert first_job(proxy, 1).reprint_of == job.job_id


def test_one_receipt_is_printed_in_the_modes_that_it_had(unpaired, kitchen, bar):
    proxy, letter = unpaired(), b"\x8a\n" + CUT
    proxy.send(b"\x1bt\x11" + letter)
    proxy.send(b"First\n" + CUT + b"\x1bE\x01Second\n" + CUT + letter)
    site, job = Site.open(proxy.config), proxy.sealed(2)[1].job
    reprint(site, ANNA, f"{job.job_id}-3", "Bar")
    assert first_job(proxy, 1).reprint_of == f"{job.job_id}-3"
    assert [slip[3:] for slip in slips(bar.paper)] == [["К"]]


def test_a_copy_on_a_narrower_head_is_shrunk_to_fit(relay, kitchen, make_printer):
    proxy = relay(kitchen, bar := make_printer(escpos_model="TM-T88V"), PRINTER_NAME="Kitchen,Bar")
    proxy.send(FULL_WIDTH + b"\x1dV\x00")
    (entry,) = proxy.sealed(1)
    proxy.ctl("reprint", entry.job.job_id, "--to", "Bar", "--reason", "a trial", check=True)
    assert eventually(lambda: picture_widths(bar.paper)) == [512]


@pytest.mark.campaign
def test_what_cannot_be_printed_says_why(unpaired, kitchen):
    proxy = unpaired()
    proxy.send(PULSE)
    proxy.send(receipt("Altered"))
    site, (pulse, altered) = Site.open(proxy.config), proxy.sealed(2)
    with pytest.raises(NothingToPrintError, match="nothing on paper"):
        reprint(site, ANNA, pulse.job.job_id)
    altered.path(RAW).chmod(0o600)
    altered.path(RAW).write_bytes(receipt("Forged"))
    with pytest.raises(NothingToPrintError, match="damaged"):
        reprint(site, ANNA, altered.job.job_id)
    proxy.stop()
    with pytest.raises(NotRunningError):
        reprint(site, ANNA, altered.job.job_id)
    assert kitchen.paper == PULSE + receipt("Altered")
