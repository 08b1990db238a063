"""A whole evening through the real daemon, whose clock the test moves on, and then the commands."""

import json
from datetime import timedelta
from types import SimpleNamespace

from emulator.evening import PRINTERS, evening
from tests.reports.evenings import OPENS_AT, marked
from tests.reports.site import THAT_DAY
from tests.rig import eventually, running_first

# The time since boot moves with it, as it does when nobody sets the clock.
MOVED_CLOCK = """
import os
if file := os.environ.get("TEST_CLOCK"):
    from datetime import datetime
    from pathlib import Path
    from printproxy.system import clock

    clock.now = lambda: datetime.fromisoformat(Path(file).read_text())
    clock.uptime_ms = lambda: int(clock.now().timestamp() * 1000) % 10**9
    clock.boot_id, clock.source = lambda: "evening", lambda: clock.Source.NTP
"""


def test_an_evening_and_two_hours_unplugged(make_proxy, make_printer, tmp_path):
    def set_clock(moment):
        (tmp_path / "next").write_text(moment.isoformat())
        (tmp_path / "next").replace(tmp_path / "clock")

    env = running_first(MOVED_CLOCK, tmp_path) | {"TEST_CLOCK": str(tmp_path / "clock")}
    truth = evening(0, OPENS_AT, "trattoria", parties=24, losses=8)
    printers = [make_printer() for _ in PRINTERS]
    keys = {"PRINTER_NAME": PRINTERS, "TIMEZONE": "UTC", "DAY_STARTS_AT": "04:00"}
    proxy = make_proxy(*printers, rendering=False, start=False, PROBE_INTERVAL=0, **keys)
    set_clock(truth.tickets[0].at)
    proxy.start(env=env)
    for ticket in truth.tickets:
        set_clock(ticket.at)
        with proxy.connect(PRINTERS.index(ticket.printer)) as till:
            till.sendall(ticket.data)
            till.shutdown(1)
            till.recv(1)
    for route, name in enumerate(PRINTERS):
        proxy.sealed(sum(one.printer == name for one in truth.tickets), route)
    proxy.kill()
    set_clock(truth.tickets[-1].at + timedelta(hours=2))
    proxy.start(env=env)
    eventually(lambda: all(len(proxy.records("start", route)) == 2 for route in range(3)))

    def ctl(*arguments):
        return json.loads(proxy.ctl(*arguments, *THAT_DAY, "--json", env=env).stdout)

    report = ctl("report")
    assert (report["sales"], report["takings"]) == (truth.sales, str(truth.takings))
    assert (report["unread"], len(report["not_recording"])) == (0, 1)
    *found, gap = (SimpleNamespace(**one) for one in ctl("findings"))
    assert gap.kind == "not_recording" and "up to 2 h" in gap.sentence
    assert marked(truth.losses, found) == ([], [])
    unpaid = next(one for one in found if one.kind == "bill_never_paid")
    [sitting] = (one for one in ctl("table", unpaid.table) if one["paid"] is None)
    assert sitting["billed"] == unpaid.amount
