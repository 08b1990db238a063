"""The proxy's delay, against socat plus one append and fdatasync (one per MiB), interleaved."""

import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.bench import bare_printer, next_job, on_disk, timed
from tests.rig import POLL, READY, Proxy, free_port, receipt

Address = tuple[str, int]
MIB = 1 << 20


def send(address: Address, job: bytes) -> None:
    with socket.create_connection(address) as till:
        till.sendall(job)


def time_job(address: Address, server: socket.socket, job: bytes, times: list[float]) -> None:
    """From connect() until the printer has the last byte."""
    with timed(times):
        if len(job) > MIB:
            threading.Thread(target=send, args=(address, job)).start()
        else:
            send(address, job)
        printer = next_job(server)
        got = printer.recv(len(job), socket.MSG_WAITALL)
    with printer:
        assert got == job and not printer.recv(1)


def time_polls(address: Address, server: socket.socket, job: bytes, times: list[float]) -> None:
    with socket.create_connection(address) as till:
        till.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        till.sendall(job)
        with next_job(server) as printer:
            printer.recv(len(job))
            for _ in range(30):
                time.sleep(0.005)
                with timed(times):
                    till.sendall(job)
                    printer.recv(len(job))
                    printer.sendall(READY)
                    till.recv(1)


def time_flush(path: Path, job: bytes, times: list[float]) -> None:
    time.sleep(0.005)
    with path.open("ab", buffering=0) as file, timed(times):
        for start in range(0, len(job), MIB):
            file.write(job[start : start + MIB])
            os.fdatasync(file.fileno())


WORK: dict[str, tuple[Callable[..., None], bytes, int, float]] = {
    "receipt": (time_job, receipt("Tavolo 12", rows=40), 60, 0.15),
    "status round trip": (time_polls, POLL, 20, 0.1),
    "16 MiB": (time_job, os.urandom(16 * MIB), 5, 2),
}


def main() -> None:
    with (
        on_disk() as home,
        bare_printer() as printer,
        Proxy(home, printer, PROBE_INTERVAL=0) as proxy,
    ):
        plain = ("127.0.0.1", free_port())
        listen = f"TCP-LISTEN:{plain[1]},bind={plain[0]},fork,reuseaddr,nodelay"
        socat = subprocess.Popen(
            ["socat", "-b65536", listen, f"TCP:127.0.0.1:{printer.port},nodelay"]
        )
        try:
            for name, (measure, job, rounds, pause) in WORK.items():
                relayed, flushed, ours = [], [], []
                for _ in range(rounds):
                    time.sleep(pause)
                    measure(plain, printer.server, job, relayed)
                    time_flush(home / "appended", job, flushed)
                    time.sleep(pause)
                    measure(proxy.address(), printer.server, job, ours)
                relay, flush, own = (median(times) * 1e3 for times in (relayed, flushed, ours))
                print(
                    f"{name:18} socat {relay:6.2f} ms + flush {flush:6.2f} ms; "
                    f"printproxy {own:6.2f} ms; ratio {own / (relay + flush):.2f}"
                )
        finally:
            socat.terminate()
            socat.wait()


if __name__ == "__main__":
    main()
