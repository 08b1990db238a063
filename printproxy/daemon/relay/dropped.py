"""Connections that ended here while the printer may not have heard of it.

A printer serves one connection at a time, and would wait for the rest of such a one for ever. A new
connection from the same port makes it ask about the old one, and our kernel answers with a reset
(RFC 9293, section 3.5.1).
"""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

# The kernel keeps a port for 60 s once its FIN was acknowledged, and gives up sooner if it was not.
ENDED_IF_KEPT_FOR = 45


class DroppedConnections:
    def __init__(self, open_ports: set[int]) -> None:
        """`open_ports` is the set that is saved over a restart."""
        self._open_ports = open_ports
        self._since = dict.fromkeys(open_ports, time.monotonic())

    def __bool__(self) -> bool:
        return bool(self._since)

    def add(self, port: int) -> None:
        self._since[port] = time.monotonic()

    def bind(self, sock: socket.socket) -> int | None:
        """Give the socket one of their ports, if the kernel has let go of any."""
        for port, since in list(self._since.items()):
            try:
                sock.bind(("0.0.0.0", port))
            except OSError:
                if time.monotonic() - since >= ENDED_IF_KEPT_FOR:
                    self._forget(port)
            else:
                return port
        return None

    @contextmanager
    def ending(self, port: int | None) -> Iterator[None]:
        """Around a `connect` from that port. Any answer shows that the old connection is gone."""
        try:
            yield
        except ConnectionError:
            self._forget(port)
            raise
        self._forget(port)

    def _forget(self, port: int | None) -> None:
        if port and self._since.pop(port, None):
            self._open_ports.discard(port)
