"""Start-up with 200,000 archived jobs against none, and `verify` against sha256sum."""

import argparse
import os
import subprocess
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.bench import megabytes, on_disk, timed
from emulator.printer import Printer
from printproxy.archive.ledger import records
from printproxy.archive.ledger.layout import stem_for
from printproxy.system import clock
from tests.programs import SCRIPTS
from tests.rig import Proxy, receipt

JOBS_A_DAY = 500


def multiply(proxy: Proxy, count: int) -> None:
    """Append copies of the archive's first job, records and files, without flushing each."""
    store, model = proxy.store(), proxy.entries()[0]
    contents = {suffix: model.path(suffix).read_bytes() for suffix in model.files}
    last = store.record("heartbeat", {"counters": {}})
    first_day = datetime.now(UTC) - timedelta(days=count / JOBS_A_DAY)
    with store.layout.ledger.open("ab") as ledger:
        for number in range(count):
            job_id = os.urandom(8).hex()
            stem = stem_for(clock.stamp(first_day + timedelta(days=number / JOBS_A_DAY)), job_id)
            store.layout.file(stem, "").parent.mkdir(parents=True, exist_ok=True)
            for suffix, content in contents.items():
                store.layout.file(stem, suffix).write_bytes(content)
            for old in model.history:
                fields = {**old.fields, "seq": last.seq + 1, "prev": last.hash, "stem": stem}
                if old.type == "job":
                    fields["job"] = {**fields["job"], "job_id": job_id, "stem": stem}
                else:
                    fields |= {"job_id": job_id, "job_seq": last.seq}
                ledger.write((last := records.sign(store.keyring.current, fields, last.end)).line)
    store.record("heartbeat", {"counters": {}})
    os.sync()


def start_up(proxy: Proxy) -> list[float]:
    times: list[float] = []
    for _ in range(6):
        with timed(times):
            proxy.start()
        proxy.stop()
    return times


def verify(proxy: Proxy) -> tuple[float, float]:
    """Its time over sha256sum's, and its peak memory in MB."""
    theirs: list[float] = []
    ours: list[float] = []
    for _ in range(2):
        with timed(theirs):
            hashing = "find . -type f -exec sha256sum {} + >/dev/null"
            subprocess.run(hashing, shell=True, cwd=proxy.settings.data_dir, check=True)
        with timed(ours):
            argv = [SCRIPTS / "printproxyctl", "--config", proxy.config, "verify"]
            process, peak = subprocess.Popen(argv), 0.0
            # Not rusage, which counts what the process had before its exec: our own memory.
            while process.poll() is None:
                with suppress(IndexError):  # it is exiting
                    peak = megabytes(process.pid, "VmHWM")
                time.sleep(0.05)
        assert process.returncode == 0
    print(f"verify {min(ours):.1f} s, sha256sum {min(theirs):.1f} s")
    return min(ours) / min(theirs), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=200_000)
    jobs = parser.parse_args().jobs
    with on_disk() as home, Printer() as printer, Proxy(home, printer) as proxy:
        proxy.stop()
        empty = median(start_up(proxy))
        proxy.start().send(receipt("Tavolo 12", rows=30))
        proxy.rendered(1)
        proxy.stop()
        for share in (jobs // 10, jobs - jobs // 10):
            multiply(proxy, share)
            print("ratio {:.2f}, peak {:.0f} MB".format(*verify(proxy)))
        uncached, *usual = start_up(proxy)
        print(
            f"start-up: {empty:.2f} s empty, {median(usual):.2f} s with {jobs:,} jobs; ratio "
            f"{median(usual) / empty:.2f}, or {uncached / empty:.2f} with the spool's caches stale"
        )


if __name__ == "__main__":
    main()
