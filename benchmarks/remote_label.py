"""From submitting a label to its first byte at the printer: python -m benchmarks.remote_label

A host, a connector on the realtime transport and the proxy run as their own processes, on loopback
with TLS. The yardstick, taken in turn with each remote label, is a till's label through the same
proxy. Exits 1 if the 95th percentile misses the target.
"""

import argparse
import base64
import queue
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.programs import SCRIPTS
from tests.remote.certificates import Authority
from tests.rig import Proxy, eventually, free_port

TARGET_MS = 250
LABEL = b"^XA^FO40,40^A0N,36,36^FDParcel 1 of 1^FS^FO40,100^BCN,80^FD0123456789^FS^XZ"
PASSWORD = "for this run only"


class Stopwatch:
    """A printer that notes when each job's first byte came."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.host, self.port = self._listener.getsockname()
        self._arrivals: queue.Queue[tuple[float, bytes]] = queue.Queue()
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            with self._listener.accept()[0] as connection, suppress(OSError):
                if first := connection.recv(1):
                    self._arrivals.put(
                        (time.perf_counter(), first + connection.makefile("rb").read())
                    )

    def milliseconds(self, send: Callable[[], object]) -> float:
        time.sleep(0.1)  # each label finds everything idle
        began = time.perf_counter()
        send()
        arrived, printed = self._arrivals.get(timeout=30)
        assert printed == LABEL
        return (arrived - began) * 1000


def start_remote_printing(folder: Path, proxy: Proxy, stack: ExitStack) -> Callable[[], object]:
    """Returns the call that submits one label."""
    remote = [SCRIPTS / "printproxy-remote", "--config", proxy.config]

    def launch(*arguments: str | Path) -> None:
        log = stack.enter_context((folder / f"{arguments[0]}.log").open("w"))
        stack.callback(
            stack.enter_context(subprocess.Popen([*remote, *arguments], stderr=log)).kill
        )

    authority, address = Authority(folder), f"127.0.0.1:{free_port()}"
    certificate, key = authority.issue("host", "127.0.0.1")
    token_file = folder / "token"
    launch(
        *("qqq-host", "--listen", address, "--state", folder / "host"),
        *("--admin-token-file", token_file, "--tls-cert", certificate, "--tls-key", key),
    )
    eventually(lambda: "listening" in (folder / "qqq-host.log").read_text())
    admin = httpx.Client(
        base_url=f"https://{address}/printing/v1/admin",
        headers={"Authorization": f"Bearer {token_file.read_text().strip()}"},
        verify=ssl.create_default_context(cafile=authority.certificate),
        trust_env=False,
        event_hooks={"response": [httpx.Response.raise_for_status]},
    )
    admin.post("/users", json={"name": "site", "password": PASSWORD, "role": "device"})
    code = admin.post("/enrollments", json={"facilityId": "main", "deviceName": "Site"}).json()
    subprocess.run(
        [*remote, "qqq-enroll", f"https://{address}", "--ca-file", authority.certificate],
        input=f"{code['enrollmentCode']}\nsite\n{PASSWORD}\n".encode(),
        stdout=subprocess.DEVNULL,
        check=True,
    )
    launch("qqq-connector")
    device = admin.get("/devices").json()["devices"][0]["deviceId"]
    eventually(lambda: admin.get(f"/devices/{device}/printers").json()["printers"])
    admin.put(f"/devices/{device}/printers/proxy-001", json={"enabled": True})
    job = {"deviceId": device, "printerId": "proxy-001", "title": "Parcel", "format": "ZPL"}
    job["contentBase64"] = base64.b64encode(LABEL).decode()
    return lambda: admin.post("/jobs", json=job | {"idempotencyKey": str(time.monotonic_ns())})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=int, default=100, choices=range(2, 2001), metavar="N")
    parser.add_argument("--folder", type=Path, help="on the disk to measure; default: temporary")
    options = parser.parse_args()
    printer = Stopwatch()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.folder)))
        keys = {"PRINTER_PROFILE": "zpl", "REMOTE_PRINTERS": "proxy-001"}
        proxy = stack.enter_context(Proxy(folder / "site", printer, **keys))
        submit = start_remote_printing(folder, proxy, stack)
        pairs = [
            (printer.milliseconds(submit), printer.milliseconds(lambda: proxy.send(LABEL)))
            for _ in range(options.labels)
        ]
    remote, till = zip(*pairs, strict=True)
    slow = statistics.quantiles(remote, n=20, method="inclusive")[-1]
    print(f"{options.labels} labels, submit to first printer byte")
    usual, yardstick = statistics.median(remote), statistics.median(till)
    print(f"remote  median {usual:.1f} ms, 95% {slow:.1f} ms, worst {max(remote):.1f} ms")
    print(f"till    median {yardstick:.1f} ms")
    print(f"ratio   {usual / yardstick:.1f}")
    return 0 if slow < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
