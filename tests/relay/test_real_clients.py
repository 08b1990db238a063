"""Real POS software prints the same bytes through the proxy as it does directly."""

import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from escpos.printer import Network

from printproxyctl import tickets
from tests.programs import lacking
from tests.rig import POLL, eventually, receipt

CUPS_SOCKET_BACKEND = Path("/usr/lib/cups/backend/socket")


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
    # Descriptors 3 and 4 are the back and side channels that cupsd would provide.
    shell = ["sh", "-c", 'exec "$@" 3>/dev/null 4<>/dev/null', "sh"]
    subprocess.run(
        [*shell, CUPS_SOCKET_BACKEND, "1", "user", "title", "1", "", job],
        env={"DEVICE_URI": f"socket://{proxy.address()}/?snmp=false"},
        capture_output=True,
        timeout=60,
        check=True,
    )
    [entry] = proxy.sealed(1)
    assert printer.jobs == [entry.raw()] == [job.read_bytes()]
    assert entry.job.state == "SENT_UNCONFIRMED"
