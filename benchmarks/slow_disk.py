"""A ticket a second on a disk that takes 300 ms over each flush, in both delivery modes.

strace delays and counts every flush of the daemon and its workers, so none escapes the count.
"""

import argparse
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.bench import on_disk
from emulator.printer import Printer
from tests.rig import Proxy, eventually, receipt

FLUSHES = "fsync,fdatasync,syncfs,sync,sync_file_range,msync"


def slow_down(pid: int, seconds: float, log: Path) -> subprocess.Popen[bytes]:
    """Returns once the process, its threads and its children are traced."""
    children = Path(f"/proc/{pid}/task").glob("*/children")
    pids = [str(pid), *(child for path in children for child in path.read_text().split())]
    inject = f"inject={FLUSHES}:delay_enter={round(seconds * 1e6)}"
    options = ["-f", "-qq", "-o", str(log), "-e", f"trace={FLUSHES}", "-e", inject]
    tracer = subprocess.Popen(["strace", *options, "-p", ",".join(pids)])
    eventually(lambda: "TracerPid:\t0\n" not in Path(f"/proc/{pid}/status").read_text())
    return tracer


def time_ticket(proxy: Proxy, printer: Printer, number: int, due: float) -> float:
    """From connect() until the printer has the last byte."""
    time.sleep(max(due - time.perf_counter(), 0))
    job, began = receipt(f"Ticket {number}", rows=30), time.perf_counter()
    proxy.send(job)
    while job not in printer.jobs:
        assert time.perf_counter() - began < 120, "a ticket did not arrive"
        time.sleep(0.005)
    return time.perf_counter() - began


def run(mode: str, tickets: int, flush: float) -> None:
    with on_disk() as home, Printer() as printer, Proxy(home, printer, DELIVERY_MODE=mode) as proxy:
        eventually(lambda: proxy.records("start") and not proxy.live()["unsealed"])
        tracer = slow_down(proxy.process.pid, flush, log := home / "flushes")
        try:
            with ThreadPoolExecutor(tickets) as tills:
                began = time.perf_counter() + 1
                timings = [
                    tills.submit(time_ticket, proxy, printer, n, began + n) for n in range(tickets)
                ]
                backlog = []
                while not all(timing.done() for timing in timings):
                    backlog.append(proxy.live()["unsealed"])
                    time.sleep(0.5)
            entries = proxy.rendered(tickets)
        finally:
            os.kill(tracer.pid, signal.SIGINT)
            tracer.wait()
        flushes = len(re.findall(r"^\d+ +\w+\(", log.read_text(), re.MULTILINE))
        assert sorted(entry.raw() for entry in entries) == sorted(printer.jobs)
        assert len(entries) == tickets and not proxy.alerts()
    delays, half = [timing.result() / flush for timing in timings], len(backlog) // 2
    print(
        f"{mode}: median delay {median(delays):.2f} flushes, longest {max(delays):.2f}, "
        f"last ten {median(delays[-10:]):.2f}; {flushes / tickets:.1f} flushes a receipt; "
        f"unsealed at most {max(backlog[:half])} in the first half, {max(backlog[half:])} after"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tickets", type=int, default=60)
    parser.add_argument("--flush", type=float, default=0.3, help="seconds")
    arguments = parser.parse_args()
    for mode in ("transparent_duplex", "store_forward"):
        run(mode, arguments.tickets, arguments.flush)


if __name__ == "__main__":
    main()
