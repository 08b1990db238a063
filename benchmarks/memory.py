"""The daemon's resident memory over 60,000 jobs, and during one job of 64 MiB."""

import os
import threading
from pathlib import Path

from benchmarks.bench import bare_printer, megabytes, next_job, on_disk
from tests.rig import Proxy, eventually, read_all, receipt

JOBS, STEP, BURST = 60_000, 4_000, 20


def main() -> None:
    with (
        on_disk() as home,
        bare_printer() as printer,
        Proxy(home, printer, PROBE_INTERVAL=0) as proxy,
    ):

        def print_one(job: bytes) -> None:
            threading.Thread(target=proxy.send, args=[job]).start()
            with next_job(printer.server) as peer:
                assert read_all(peer) == job

        pid, sizes = proxy.process.pid, []
        for number in range(1, JOBS + 1):
            print_one(receipt(number, rows=30))
            if not number % BURST:
                eventually(lambda: proxy.live()["unsealed"] < BURST)
            if not number % STEP:
                sizes.append(megabytes(pid))
        print(f"every {STEP} jobs:", *(f"{size:.1f}" for size in sizes), "MB")
        print(f"last over first: {sizes[-1] / sizes[0]:.2f}")

        Path(f"/proc/{pid}/clear_refs").write_text("5")  # resets the peak
        print_one(os.urandom(64 << 20))
        eventually(lambda: not (proxy.live()["clients"] or proxy.live()["unsealed"]))
        peak = megabytes(pid, "VmHWM")
        print(f"peak during 64 MiB: {peak:.1f} MB, {peak / sizes[-1]:.2f} times that before")


if __name__ == "__main__":
    main()
