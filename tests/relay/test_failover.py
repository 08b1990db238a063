"""A printer fails, and its backup prints its tickets."""

import re
import select
import time

import pytest

from printproxy.actions.errors import RedirectLoopError
from printproxy.actions.printers import bring_home, print_test, redirect
from printproxy.actions.site import Site
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.layout import SENT_TO_BACKUP
from printproxy.daemon.control.client import check_printer, daemon_status, submit
from printproxy.system.errors import ConfigError
from tests.relay.paper import FULL_WIDTH, PULSE, drawer_openings, heads, picture_widths, slips
from tests.rig import POLL, READY, eventually, half_of, receipt

ANNA = Actor("anna", "a trial")
FOR_KITCHEN, CUT, CYRILLIC = "FOR Kitchen", b"\x1bd\x04\x1dV\x00", b"\x1bt\x11"
GREETING = b"\x10\0\0\0"


def until_redirected(proxy, route=0):
    return eventually(lambda: proxy.live(route)["redirect"])


def unplugged(proxy, printer):
    """Once the proxy knows, which an idle one learns from its next probe."""
    printer.unplug()
    check_printer(proxy.settings, "proxy-001")
    return until_redirected(proxy)


def printed(proxy, route=0):
    return [entry for entry in proxy.entries(route) if entry.job.stem]


def states(proxy):
    return [entry.job.state for entry in printed(proxy)]


@pytest.mark.parametrize("mode", ["transparent_duplex", "store_forward"])
def test_held_and_new_tickets_go_to_the_backup_in_order_and_later_ones_go_home(
    pair, kitchen, bar, mode
):
    proxy = pair(DELIVERY_MODE=mode)
    kitchen.unplug()
    proxy.send(receipt("Held") + PULSE)
    now = until_redirected(proxy)
    assert (now["to"], now["cause"]) == (proxy.layout(1).name, "unreachable")
    proxy.send(PULSE)
    proxy.send(receipt("New") + receipt("Next"))
    eventually(lambda: states(proxy) == ["SENT_UNCONFIRMED"] * 2)
    assert heads(bar) == [[FOR_KITCHEN, title] for title in ("Held", "New", "Next")]
    assert receipt("Held") in bar.paper and drawer_openings(bar.paper) == 0

    entries = printed(proxy)
    assert b"".join(entry.intact(SENT_TO_BACKUP) for entry in entries) == bar.paper
    assert entries[0].raw() == receipt("Held") + PULSE and printed(proxy, 1) == []
    assert {entry.job.backup for entry in entries} == {proxy.layout(1).name}
    assert {entry.job.printer_endpoint for entry in entries} == {f"{bar.host}:{bar.port}"}
    assert proxy.ctl("jobs", "--printer", "Kitchen").stdout.count("sent to Bar") == 2

    kitchen.plug_in()
    eventually(lambda: not proxy.live()["redirect"])
    proxy.send(receipt("Home"))
    eventually(lambda: kitchen.paper == receipt("Home"))
    assert [each["to"] for each in proxy.records("failover")] == [proxy.layout(1).name, None]
    assert proxy.alerts() == [] and not proxy.findings() and bar.most_at_once == 1


def test_tills_get_the_backups_own_answers_and_keep_their_connections(pair, kitchen, bar):
    proxy = pair()
    with proxy.connect(timeout=5) as till:
        till.sendall(POLL)
        assert till.recv(9) == READY
        unplugged(proxy, kitchen)
        start, rest = half_of(receipt("Asks"))
        for sent in (POLL, b"\x1b@" + POLL, start + POLL, rest + POLL, POLL):
            till.sendall(sent)
            assert till.recv(9) == READY
        eventually(lambda: receipt("Asks") in bar.paper)
        bar.set_paper("low")
        till.sendall(b"\x10\x04\x04")
        assert till.recv(9) == b"\x1e"
        kitchen.plug_in()
        eventually(lambda: not proxy.live()["redirect"])
        till.sendall(b"\x10\x04\x04")
        assert till.recv(9) == READY
    assert heads(bar) == [[FOR_KITCHEN, "Asks"]] and kitchen.paper == b""


@pytest.mark.campaign
def test_a_till_that_only_listens_hears_the_printer_that_has_its_tickets(pair, kitchen, bar):
    proxy = pair()
    bar.set_paper("low")
    with proxy.connect(timeout=10) as till:
        till.sendall(b"\x1da\xff")
        own = till.recv(4)
        redirect(site := Site.open(proxy.config), ANNA, "Kitchen", "Bar")
        assert till.recv(4)[2] & 0x03 and not own[2] & 0x03
        bring_home(site, ANNA, "Kitchen")
        assert till.recv(4) == own


def test_a_redirect_to_a_printer_that_has_yet_to_answer_refuses_no_till(relay, kitchen, bar):
    bar.unplug()
    proxy = relay(kitchen, bar, PRINTER_NAME="Kitchen,Bar", CONNECT_TIMEOUT=60, start=False)
    proxy.launch()
    eventually(lambda: (daemon_status(proxy.settings) or {}).get("routes"))
    eventually(lambda: proxy.live()["listening"])
    redirect(Site.open(proxy.config), ANNA, "Kitchen", "Bar")
    time.sleep(0.7)  # the listener would have stopped by now
    proxy.send(receipt("Waits"))
    bar.plug_in()
    eventually(lambda: heads(bar) == [[FOR_KITCHEN, "Waits"]])


@pytest.mark.parametrize("usual", [b"", GREETING], ids=["silent", "greeting"])
def test_a_till_hears_its_backups_greeting_only_if_its_own_printer_has_one(
    relay, make_printer, usual
):
    """One that has closed would answer it with a reset, and drop what it has yet to send."""
    kitchen, bar = make_printer(greeting=usual), make_printer(greeting=GREETING)
    proxy = relay(kitchen, bar, PRINTER_NAME="Kitchen,Bar", BACKUP_PRINTER="Bar,")
    check_printer(proxy.settings, "proxy-001")
    redirect(Site.open(proxy.config), ANNA, "Kitchen", "Bar")
    with proxy.connect() as till:
        if usual:
            assert till.recv(4) == GREETING
        till.sendall(receipt("Trusts"))
        eventually(lambda: heads(bar) == [[FOR_KITCHEN, "Trusts"]])
        assert usual or not select.select([till], [], [], 0.5)[0]
        till.sendall(POLL)
        eventually(lambda: READY in till.recv(64))


@pytest.mark.campaign
def test_a_till_that_no_backup_can_answer_and_that_gives_up_is_not_printed(
    relay, kitchen, make_printer
):
    star = make_printer(command_set="star")
    keys = {"PRINTER_NAME": "Kitchen,Bar", "BACKUP_PRINTER": "Bar,", "PRINTER_PROFILE": ",star"}
    proxy = relay(kitchen, star, **keys)
    unplugged(proxy, kitchen)
    with proxy.connect(timeout=1.5) as till, pytest.raises(TimeoutError):
        till.sendall(receipt("Asks") + POLL)
        till.recv(1)
    eventually(lambda: "stranded" in proxy.alerts())
    proxy.send(receipt("Trusts"))
    eventually(lambda: heads(star) == [[FOR_KITCHEN, "Trusts"]])


def test_each_printer_keeps_the_modes_of_its_own_tills(pair, kitchen, bar):
    proxy, letter = pair(), b"\x8a\n" + CUT
    proxy.send(b"\x1bt\x12" + letter, route=1)
    with proxy.connect() as till:
        till.sendall(letter)
        eventually(lambda: kitchen.paper and bar.paper)
        redirect(Site.open(proxy.config), ANNA, "Kitchen", "Bar")
        for count, sent in enumerate((CYRILLIC + letter, letter), 2):
            till.sendall(sent)
            eventually(lambda count=count: len(slips(bar.paper)) == count)
        proxy.send(letter, route=1)
        bring_home(Site.open(proxy.config), ANNA, "Kitchen")
        till.sendall(letter)
        eventually(lambda: len(slips(kitchen.paper)) == 2 and len(slips(bar.paper)) == 4)
    assert slips(bar.paper) == [["Ő"], [FOR_KITCHEN, "К"], [FOR_KITCHEN, "К"], ["Ő"]]
    assert slips(kitchen.paper) == [["è"], ["К"]]


@pytest.mark.parametrize("mode", ["transparent_duplex", "store_forward"])
def test_a_ticket_that_a_pause_split_waits_for_its_rest_and_holds_up_nobody(
    pair, kitchen, bar, mode
):
    proxy, (start, rest) = pair(DELIVERY_MODE=mode, IDLE_TIMEOUT=0.2), half_of(receipt("Slow"))
    unplugged(proxy, kitchen)
    with proxy.connect() as till:
        for piece in half_of(start):
            till.sendall(piece)
            time.sleep(0.6)
        proxy.send(receipt("Quick"))
        eventually(lambda: bar.paper)
        till.sendall(rest)
        eventually(lambda: receipt("Slow") in bar.paper)
    assert heads(bar) == [[FOR_KITCHEN, "Quick"], [FOR_KITCHEN, "Slow"]]
    eventually(lambda: set(states(proxy)) == {"SENT_UNCONFIRMED"})


def test_the_backups_own_till_is_never_interrupted(pair, kitchen, bar):
    proxy, (start, rest) = pair(), half_of(receipt("Drinks"))
    unplugged(proxy, kitchen)
    with proxy.connect(1) as till:
        till.sendall(start)
        eventually(lambda: bar.paper)
        proxy.send(receipt("Food"))
        eventually(lambda: states(proxy) == ["QUEUED"])
        time.sleep(0.6)
        till.sendall(rest)
        eventually(lambda: receipt("Food") in bar.paper)
    assert bar.paper.startswith(receipt("Drinks")) and bar.most_at_once == 1


def test_a_ticket_that_the_printer_may_have_is_not_sent_on_but_its_tills_next_is(
    pair, kitchen, bar
):
    proxy = pair()
    with proxy.connect() as till:
        till.sendall(POLL)
        till.recv(1)
        kitchen.unplug()
        till.sendall(receipt("In flight"))
        until_redirected(proxy)
        till.sendall(receipt("After") + POLL)
        assert till.recv(1) == READY
        eventually(lambda: receipt("After") in bar.paper)
        assert proxy.live()["left_behind"] == 1
        kitchen.plug_in()
        eventually(lambda: kitchen.paper == receipt("In flight"))
    assert heads(bar) == [[FOR_KITCHEN, "After"]]
    eventually(lambda: proxy.alerts() == [])


def test_a_ticket_that_is_stuck_on_the_backup_stays_there_while_its_till_goes_home(
    relay, kitchen, make_printer, mode
):
    bar, long = make_printer(buffer_bytes=2048), receipt("Long", rows=2000)
    proxy = relay(kitchen, bar, PRINTER_NAME="Kitchen,Bar", DELIVERY_MODE=mode)
    redirect(site := Site.open(proxy.config), ANNA, "Kitchen", "Bar")
    bar.set_paper("out")
    with proxy.connect() as till:
        till.sendall(long + CYRILLIC)
        eventually(lambda: states(proxy) == ["SENDING"])
        bring_home(site, ANNA, "Kitchen")
        till.sendall(b"\x8a\n" + CUT)
        eventually(lambda: slips(kitchen.paper) == [["К"]], 10)
    bar.set_paper("ok")
    eventually(lambda: states(proxy) == ["SENT_UNCONFIRMED"] * 2)
    assert long in bar.paper


@pytest.mark.campaign
def test_a_redirect_by_hand_frees_a_ticket_that_is_stuck_on_a_silent_printer(pair, kitchen, bar):
    proxy = pair()
    with proxy.connect() as till:
        till.sendall(POLL)
        till.recv(1)
        kitchen.unplug()
        till.sendall(receipt("In flight"))
        until_redirected(proxy)
        redirect(Site.open(proxy.config), ANNA, "Kitchen", "Bar")
        eventually(lambda: "uncertain" in proxy.alerts())
    assert states(proxy) == ["UNKNOWN_PRINT_STATE"] and bar.paper == b""


@pytest.mark.campaign
def test_a_chain_is_followed_and_with_nothing_ready_tickets_wait(relay, make_printer):
    printers = [make_printer() for _ in range(3)]
    proxy = relay(
        *printers,
        PRINTER_NAME="Kitchen,Bar,Office",
        BACKUP_PRINTER="Bar,Office,",
        PROBE_INTERVAL=0,
        CONNECT_TIMEOUT=0.5,
    )
    for printer in printers:
        printer.unplug()
    proxy.send(receipt("Patient"))
    eventually(lambda: all(proxy.live(route)["reachable"] is False for route in range(3)))
    eventually(lambda: not proxy.live()["redirect"])
    assert states(proxy) == ["QUEUED"]
    printers[2].plug_in()
    eventually(lambda: heads(printers[2]) == [[FOR_KITCHEN, "Patient"]])


def test_while_the_paper_is_changed_tickets_are_kept_from_its_memory(pair, kitchen, bar):
    proxy = pair()
    kitchen.set_paper("out")
    check_printer(proxy.settings, "proxy-001")
    eventually(lambda: proxy.live()["holding"])
    proxy.send(receipt("Kept"))
    with proxy.connect() as till:
        till.sendall(POLL)
        assert till.recv(1) != READY
    eventually(lambda: proxy.live()["waiting"] == 1)
    assert kitchen.jobs == []
    kitchen.set_paper("ok")
    eventually(lambda: kitchen.paper == receipt("Kept"), 5)
    assert bar.paper == b""


@pytest.mark.campaign
def test_after_half_a_minute_without_paper_the_backup_takes_over(pair, kitchen, bar, mode):
    proxy = pair(DELIVERY_MODE=mode, PROBE_INTERVAL=1)
    kitchen.set_paper("out")
    eventually(lambda: proxy.live()["holding"])
    proxy.send(receipt("Kept"))
    time.sleep(27)
    assert bar.paper == b""
    eventually(lambda: heads(bar) == [[FOR_KITCHEN, "Kept"]])
    assert proxy.live()["redirect"]["cause"] == "paper_out"
    kitchen.set_paper("ok")
    eventually(lambda: not proxy.live()["redirect"])
    assert kitchen.paper == b""


@pytest.mark.campaign
def test_a_backup_that_loses_a_ticket_raises_the_alert_on_that_ticket(pair, kitchen, bar):
    proxy = pair(PROBE_INTERVAL=0.2)
    redirect(Site.open(proxy.config), ANNA, "Kitchen", "Bar")
    bar.set_paper("out")
    proxy.send(receipt("Lost"))
    eventually(lambda: proxy.live(1)["in_printer"] == 1)
    bar.power_off()
    [alert] = eventually(lambda: [each for each in proxy.problems() if each.kind == "uncertain"])
    assert alert.job_id == printed(proxy)[0].job.job_id
    assert kitchen.paper == b""


def test_narrower_paper_gets_the_ticket_redrawn(pair, kitchen, bar):
    proxy = pair(PDF_WIDTH_MM="80,58", LANGUAGE="it")
    unplugged(proxy, kitchen)
    with proxy.connect() as till:
        till.sendall(b"\x1b@" + b"2 x Rag\x97".ljust(43) + b"24,00\n" + CUT + PULSE + POLL)
        assert till.recv(1) == READY
    eventually(lambda: states(proxy) == ["SENT_UNCONFIRMED"])
    assert slips(bar.paper, paper_width_mm=58) == [["PER Kitchen", "2 x Ragù 24,00"]]
    assert drawer_openings(bar.paper) == 0


@pytest.mark.parametrize(("model", "dots"), [("TM-T88VI", 512), ("TM-T20II", 576), ("", 576)])
def test_a_backup_with_no_profile_gets_all_of_a_picture_at_its_own_width(
    relay, kitchen, make_printer, model, dots
):
    bar = make_printer(escpos_model=model)
    keys = {"PRINTER_NAME": "Kitchen,Bar", "BACKUP_PRINTER": "Bar,", "CONNECT_TIMEOUT": 1}
    proxy = relay(kitchen, bar, **keys)
    unplugged(proxy, kitchen)
    assert b"\x1dI" not in b"".join(kitchen.streams + bar.streams)
    for _ in range(2):
        proxy.send(FULL_WIDTH + CUT)
    eventually(lambda: states(proxy) == ["SENT_UNCONFIRMED"] * 2)
    assert picture_widths(bar.paper) == [dots, dots]
    assert b"".join(bar.streams).count(b"\x1dIC") == 1


def test_a_remote_job_is_told_its_outcome_on_the_backup(pair, kitchen):
    proxy = pair()
    unplugged(proxy, kitchen)
    job = submit(proxy.settings, "proxy-001", receipt("Remote"), "r", 20)
    assert (job.state, job.backup) == ("SENT_UNCONFIRMED", proxy.layout(1).name)


def test_a_redirect_by_hand_outlasts_a_restart_and_a_dead_target(relay, kitchen, bar, mode):
    proxy = relay(kitchen, bar, PRINTER_NAME="Kitchen,Bar", DELIVERY_MODE=mode, CONNECT_TIMEOUT=1)
    done = proxy.ctl("redirect", "kitchen", "--to", "bar", "--reason", "it prints blank")
    assert done.stdout == "The tickets for Kitchen go to Bar, until you give --home.\n"
    with pytest.raises(RedirectLoopError):
        redirect(Site.open(proxy.config), ANNA, "Bar", "Kitchen")
    [record] = eventually(lambda: proxy.records("redirect"))
    assert (record["to"], record["reason"]) == (proxy.layout(1).name, "it prints blank")
    proxy.kill()
    proxy.start()
    eventually(lambda: proxy.live()["listening"])
    bar.unplug()
    proxy.send(receipt("Waits"))
    eventually(lambda: proxy.live(1)["reachable"] is False)
    bar.plug_in()
    eventually(lambda: heads(bar) == [[FOR_KITCHEN, "Waits"]])
    assert kitchen.paper == b""
    assert print_test(Site.open(proxy.config), ANNA, "Kitchen", wait=20)
    assert proxy.ctl("redirect", "Kitchen", "--home").returncode == 0
    proxy.stop()
    proxy.start().send(receipt("Home"))
    eventually(lambda: heads(kitchen, 1) == [["printproxy test"], ["Home"]])


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"BACKUP_PRINTER": "Bar,Kitchen"}, "loop (Kitchen -> Bar -> Kitchen)"),
        ({"BACKUP_PRINTER": "kitchen,"}, "loop (Kitchen -> Kitchen)"),
        ({"BACKUP_PRINTER": "Barr,"}, "'Barr' is not a configured printer"),
        ({"BACKUP_PRINTER": "Bar,,"}, "3 values for 2 printers"),
        ({"PRINTER_PROFILE": ",zpl"}, "ZPL label printer"),
    ],
)
def test_an_arrangement_that_cannot_work_is_refused(pair, keys, complaint):
    with pytest.raises(ConfigError, match=re.escape(complaint)):
        pair(start=False, **keys)


def test_one_name_is_the_backup_of_all_the_others(pair):
    settings = pair(start=False, BACKUP_PRINTER="bar").settings
    assert [route.backup_id for route in settings.proxy_configs] == ["proxy-002", None]
