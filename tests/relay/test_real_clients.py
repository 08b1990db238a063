"""Real POS software prints the same bytes through the proxy as it does directly."""

import os
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from escpos.printer import Network

from printproxyctl import tickets
from tests.programs import lacking
from tests.rig import POLL, eventually, half_of, receipt

CUPS_SOCKET_BACKEND = Path("/usr/lib/cups/backend/socket")
# Descriptors 3 and 4 are the back and side channels that cupsd would provide.
AS_CUPSD_WOULD = ["sh", "-c", 'exec "$@" 3>/dev/null 4<>/dev/null', "sh"]


def test_python_escpos(relay, printer, monkeypatch):
    monkeypatch.setattr(tickets, "_now", lambda: "2026-03-14 20:15")
    proxy = relay(printer)
    for address in ((printer.host, printer.port), proxy.address()):
        with closing(Network(*address, profile=tickets.PROFILE)) as till:
            assert till.is_online() and till.paper_status() == 2
            tickets.print_bill(till)
    [entry] = proxy.sealed(1)
    eventually(lambda: printer.jobs == [entry.raw(), entry.raw()])
    assert b"TOTALE" in entry.raw()


@pytest.mark.parametrize("sends_fin", [True, False])
def test_the_cups_socket_backend(relay, make_printer, tmp_path, sends_fin):
    if not os.access(CUPS_SOCKET_BACKEND, os.X_OK):
        lacking("the socket backend of cups")
    proxy = relay(printer := make_printer(sends_fin=sends_fin), PRINTER_RESPONSE_TIMEOUT=0.3)
    (job := tmp_path / "job").write_bytes(receipt("CUPS", 3000) + POLL + bytes(range(256)))
    subprocess.run(
        [*AS_CUPSD_WOULD, CUPS_SOCKET_BACKEND, "1", "user", "title", "1", "", job],
        env={"DEVICE_URI": f"socket://{proxy.address()}/?snmp=false"},
        capture_output=True,
        timeout=60,
        check=True,
    )
    [entry] = proxy.sealed(1)
    assert printer.jobs == [entry.raw()] == [job.read_bytes()]
    assert entry.job.state == "SENT_UNCONFIRMED"


def test_four_cups_jobs_fed_by_a_slow_filter_all_print_whole(relay, printer):
    if not os.access(CUPS_SOCKET_BACKEND, os.X_OK):
        lacking("the socket backend of cups")
    proxy, jobs = relay(printer), [receipt(f"CUPS {n}") for n in range(4)]
    backends = [
        subprocess.Popen(
            [*AS_CUPSD_WOULD, CUPS_SOCKET_BACKEND, "1", "user", "title", "1", ""],
            env={"DEVICE_URI": f"socket://{proxy.address()}/?snmp=false"},
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        for _ in jobs
    ]
    for half in (0, 1):
        for backend, job in zip(backends, jobs, strict=True):
            backend.stdin.write(half_of(job)[half])
        time.sleep(1.5)
    for backend in backends:
        backend.stdin.close()
    assert [backend.wait(60) for backend in backends] == [0] * 4
    eventually(lambda: sorted(printer.jobs) == jobs)
    assert proxy.alerts() == []
