"""The real daemon on a real ext4, cut off under load. SIGKILL alone would keep the page cache."""

import random
import signal
import socket
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from printproxy.archive.ledger.queue import backlog
from tests.durability.promises import assert_promises, assert_verifies
from tests.durability.scenarios import MODES
from tests.rig import eventually, read_all, receipt, running_first

TILLS, MOST_TICKETS = 3, 400


def stop_every_thread(process):
    """They run on until one has taken the signal. A thread in a flush stops as that returns."""
    process.send_signal(signal.SIGSTOP)

    def is_stopped():
        stats = (path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/stat"))
        with suppress(OSError):  # a thread may just have ended
            states = {stat.rpartition(")")[2].split()[0] for stat in stats}
            return "T" in states and "R" not in states

    eventually(is_stopped)


class Shift:
    """Tills that print without a pause, and remember what they sent and what seemed to succeed."""

    def __init__(self, disk, proxy, printer):
        self.disk, self.proxy, self.printer = disk, proxy, printer
        self.sent, self.accepted = [], []
        self._numbers, self._chance, self._dark = count(), random.Random(9100), threading.Event()

    def work_until_cut(self):
        self._dark.clear()
        before = len(self.printer.jobs)
        tills = [threading.Thread(target=self._till) for _ in range(TILLS)]
        for till in tills:
            till.start()
        try:
            eventually(lambda: len(self.printer.jobs) >= before + TILLS)
            time.sleep(self._chance.uniform(0, 0.4))
        finally:
            self._dark.set()
            # A real cut stops the processor too. A flush that races this one can report success
            # for data that is lost, and the daemon must not live to act on that.
            stop_every_thread(self.proxy.process)
            self.disk.cut()
            self.proxy.kill()
            for till in tills:
                till.join()
        self.disk.unmount()
        self.disk.mount()

    def recover(self, **popen):
        proxy = self.proxy
        assert_verifies(proxy)  # even before recovery has tidied anything
        proxy.start(**popen)
        self._print(ticket := self._ticket())
        eventually(lambda: ticket in self.printer.jobs)
        # Between its delivery and its sealing, a job is for a moment in none of the counts below.
        eventually(lambda: any(entry.raw() == ticket for entry in proxy.entries()[-10:]))
        eventually(self._is_at_rest)
        return assert_promises(proxy, self.sent, self.printer.jobs, self.accepted)

    def _is_at_rest(self):
        live = self.proxy.live()
        is_busy = any(live[key] for key in ("clients", "waiting", "delivering", "unsealed"))
        return not (is_busy or backlog(self.proxy.store()))

    def _till(self):
        for _ in range(MOST_TICKETS):
            if self._dark.wait(self._chance.uniform(0, 0.03)):
                return
            with suppress(OSError):
                self._print(self._ticket())

    def _ticket(self):
        rows = self._chance.choices([3, 40, 2500], weights=[10, 10, 1])[0]
        self.sent.append(ticket := receipt(f"Order {next(self._numbers)}", rows))
        return ticket

    def _print(self, ticket):
        with self.proxy.connect() as till:
            till.sendall(ticket[:60])
            time.sleep(0.002)
            till.sendall(ticket[60:])
            till.shutdown(socket.SHUT_WR)
            read_all(till)
        if not self._dark.is_set():
            self.accepted.append(ticket)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("cuts", [3, pytest.param(100, marks=pytest.mark.campaign)])
def test_every_promise_holds_after_each_cut(on_ext4, printer, mode, cuts):
    disk, proxy = on_ext4(1024, DELIVERY_MODE=mode, PROBE_INTERVAL=0, SAVE_PDF=False)
    shift = Shift(disk, proxy.start(), printer)
    for _ in range(cuts):
        shift.work_until_cut()
        entries = shift.recover()
    states = Counter(str(entry.job.state) for entry in entries)
    print(f"{cuts} cuts, {len(printer.jobs)} tickets at the printer, archived as {dict(states)}")
    assert len(shift.accepted) >= cuts


def test_the_cut_does_harm_to_a_daemon_that_does_not_flush(on_ext4, printer, tmp_path):
    no_flushes = (
        "from printproxy.system import disk\ndisk.flush = disk.flush_folder = disk.flush_all = id"
    )
    disk, proxy = on_ext4(rendering=False, megabytes=256)
    shift = Shift(disk, proxy.start(env=running_first(no_flushes, tmp_path)), printer)
    shift.work_until_cut()
    with pytest.raises(AssertionError, match=r"printed, but not archived|looks like tampering"):
        shift.recover()
