"""How long a warm worker takes from a job's bytes to text and PDF, and how that grows.

Run with `python -m benchmarks.render`. Exits 1 if a target is missed.
"""

import sys
import time
from statistics import median

from escpos.printer import Dummy

from renderers.job import render
from renderers.options import RenderOptions

RECEIPT_MS, TENFOLD_RATIO = 15, 12


def receipt(items: int) -> bytes:
    till = Dummy()
    till.set(align="center", bold=True, double_width=True, double_height=True)
    till.textln("Trattoria")
    till.set_with_default()
    for number in range(items):
        till.textln(f"{number % 9 + 1} x Caffè n. {number:<24}{number % 90 + 1:>6},50 €")
    till.set(bold=True)
    till.textln(f"TOTALE{'99,00 €':>42}")
    till.cut()
    return bytes(till.output)


def milliseconds(job: bytes, runs: int) -> float:
    """Median CPU time, which other work on the machine disturbs less than it does the clock."""
    times = []
    for _ in range(runs + 1):
        start = time.process_time()
        rendering = render(job, RenderOptions())
        rendering.text()
        rendering.pdf()
        times.append(time.process_time() - start)
    return 1000 * median(times[1:])


def main() -> int:
    missed, previous = False, None
    for items, runs in ((40, 200), (400, 30), (4000, 7)):
        job = receipt(items)
        took = milliseconds(job, runs)
        growth = f", {took / previous:.1f} times the row above" if previous else ""
        print(f"{len(job) / 1000:6.1f} kB {took:7.1f} ms{growth}")
        missed |= took > (previous * TENFOLD_RATIO if previous else RECEIPT_MS)
        previous = took
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
