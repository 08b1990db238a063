"""The unix sockets in the spool, over which printproxy's processes talk to each other."""

import os
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from printproxy.archive import disk

BACKLOG = 128


@contextmanager
def short_path(path: Path) -> Iterator[str]:
    """A name for it that fits the 107-byte limit, however deep SPOOL_DIR is."""
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


@contextmanager
def connected(path: Path, timeout: float) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as sock:
        sock.settimeout(timeout)
        with short_path(path) as name:
            sock.connect(name)
        yield sock


class _Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads, request_queue_size = True, BACKLOG


@contextmanager
def serving(path: Path, handler: type[socketserver.BaseRequestHandler]) -> Iterator[None]:
    """Each caller gets a thread."""
    disk.ensure_folder(path.parent)
    disk.remove(path)
    with short_path(path) as name:
        server = _Server(name, handler)
    with server:
        threading.Thread(target=server.serve_forever, name=path.name, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
