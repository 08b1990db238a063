"""The real daemon on a disk whose flushes are counted, and can be held up at will."""

import time

import pytest

from tests.durability.scenarios import MODES
from tests.rig import POLL, READY, eventually, receipt, running_first

WATCHER = """
import os, sys, threading, time
from pathlib import Path

if Path(sys.orig_argv[1]).name == "printproxy":
    from printproxy.system import disk

    def watched(flush, here=Path(__file__).parent):
        def call(target):
            thread = threading.current_thread().name
            with open(here / "flushes", "a") as flushes:
                print(thread, file=flushes)
            while any(held.suffix[1:] in thread for held in here.glob("held.*")):
                time.sleep(0.01)
            flush(target)

        return call

    for name in ("flush", "flush_folder", "flush_all"):
        setattr(disk, name, watched(getattr(disk, name)))
"""


class Disk:
    def __init__(self, folder):
        self._folder = folder
        self.env = running_first(WATCHER, folder)

    @property
    def flushes(self):
        """The thread that made each."""
        return (self._folder / "flushes").read_text().splitlines()

    def hold_up(self, threads):
        (self._folder / f"held.{threads}").touch()

    def let_go(self):
        for held in self._folder.glob("held.*"):
            held.unlink()


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    return Disk(folder)


@pytest.mark.parametrize("mode", MODES)
def test_a_receipt_costs_at_most_six_flushes_and_none_is_on_the_event_loop(
    make_proxy, printer, disk, mode
):
    proxy = make_proxy(printer, start=False, DELIVERY_MODE=mode).start(env=disk.env)
    eventually(lambda: proxy.records("start") and not proxy.live()["unsealed"])
    before = len(disk.flushes)
    for n in range(8):
        proxy.send(receipt(n))
        proxy.rendered(n + 1)
    assert 8 <= len(disk.flushes) - before <= 6 * 8
    if mode == "transparent_duplex":
        with proxy.connect() as till:
            for _ in range(20):
                till.sendall(POLL)
                assert till.recv(1) == READY
    assert "MainThread" not in disk.flushes[before:]


@pytest.mark.parametrize("mode", MODES)
def test_bookkeeping_delays_no_ticket_and_a_kill_raises_no_false_alert(
    make_proxy, printer, disk, mode
):
    proxy = make_proxy(printer, start=False, rendering=False, DELIVERY_MODE=mode, IDLE_TIMEOUT=60)
    proxy.start(env=disk.env)
    eventually(lambda: proxy.records("start"))
    disk.hold_up("archivist")
    for job in (jobs := [receipt(n) for n in range(20)]):
        proxy.send(job)
    eventually(lambda: printer.jobs == jobs)
    with proxy.connect() as holder:
        if mode == "transparent_duplex":
            jobs.append(receipt("Its job is still open"))
            holder.sendall(jobs[-1])
        eventually(lambda: printer.jobs == jobs)
        time.sleep(1.5)
        proxy.kill()
    assert not proxy.records("job")
    entries = proxy.start().sealed(len(jobs))
    assert [(entry.raw(), entry.job.state) for entry in entries] == [
        (job, "SENT_UNCONFIRMED") for job in jobs
    ]
    assert proxy.alerts() == [] and printer.jobs == jobs


def test_what_has_piled_up_shares_two_flushes(make_proxy, printer, disk):
    proxy = make_proxy(printer, start=False, rendering=False).start(env=disk.env)
    disk.hold_up("archivist")
    for n in range(30):
        proxy.send(receipt(n))
    eventually(lambda: proxy.live()["counters"].get("jobs") == 30)
    before = disk.flushes.count("proxy-001-archivist_0")
    disk.let_go()
    proxy.sealed(30)
    assert 2 <= disk.flushes.count("proxy-001-archivist_0") - before <= 6


def test_a_stalled_flush_freezes_no_other_route(make_proxy, make_printer, disk):
    stalled, other = make_printer(), make_printer()
    proxy = make_proxy(stalled, other, start=False, rendering=False).start(env=disk.env)
    with proxy.connect() as till:
        for _ in range(10):
            till.sendall(POLL)
            assert till.recv(1) == READY
        disk.hold_up("proxy-001")
        till.sendall(POLL)
        proxy.send(receipt("Other"), 1)
        eventually(lambda: other.jobs == [receipt("Other")])
        assert proxy.live()["listening"]
        disk.let_go()
        assert till.recv(1) == READY
