"""What the proxy's benchmarks share. Run each as `python -m benchmarks.NAME`."""

import re
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace


@contextmanager
def on_disk() -> Iterator[Path]:
    """/tmp is often in memory, where a flush is free."""
    with tempfile.TemporaryDirectory(prefix="printproxy-bench-", dir="/var/tmp") as folder:
        yield Path(folder)


@contextmanager
def bare_printer() -> Iterator[SimpleNamespace]:
    """A listening socket, so that no emulator's time is counted. Turn probes off for it."""
    with socket.create_server(("127.0.0.1", 0), backlog=512) as server:
        server.settimeout(60)
        yield SimpleNamespace(host="127.0.0.1", port=server.getsockname()[1], server=server)


def next_job(server: socket.socket) -> socket.socket:
    """The next connection that carries bytes."""
    while not (peer := server.accept()[0]).recv(1, socket.MSG_PEEK):
        peer.close()
    peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return peer


def megabytes(pid: int, which: str = "VmRSS") -> float:
    return int(re.findall(rf"{which}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


@contextmanager
def timed(into: list[float]) -> Iterator[None]:
    began = time.perf_counter()
    yield
    into.append(time.perf_counter() - began)
