"""Connections that ended here while the printer may not have heard of it.

A printer serves one connection at a time, and would wait for the rest of such a one for ever. A new
connection from the same port makes it ask about the old one, and our kernel answers with a reset
(RFC 9293, section 3.5.1).
"""

import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class DroppedConnections:
    def __init__(self, open_ports: set[int]) -> None:
        """`open_ports` is the set that is saved over a restart."""
        self._open_ports, self._ports = open_ports, set(open_ports)

    def __bool__(self) -> bool:
        return bool(self._ports)

    def add(self, port: int) -> None:
        self._ports.add(port)

    def bind(self, sock: socket.socket) -> int | None:
        """Give the socket one of their ports, if the kernel has let go of any.

        A port that stays taken is no proof of an orderly end, since other connections can share it.
        """
        for port in self._ports:
            with suppress(OSError):
                sock.bind(("0.0.0.0", port))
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
        if port and port in self._ports:
            self._ports.remove(port)
            self._open_ports.discard(port)
