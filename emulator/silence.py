"""Making a TCP socket silent, on any interface and without root. Linux only."""

import socket
import struct
from contextlib import suppress

_IP_MINTTL, _SO_BINDTOIFINDEX = 21, 62
_NO_SUCH_INTERFACE = 2**31 - 1


def set_deaf(sock: socket.socket, deaf: bool) -> None:
    """A deaf socket drops what arrives, unanswered: it demands a TTL above the usual 64 or 128."""
    sock.setsockopt(socket.IPPROTO_IP, _IP_MINTTL, 255 if deaf else 0)


def abort(sock: socket.socket, *, silently: bool) -> None:
    """Close at once with a reset. A silent one is given no route, so it never leaves."""
    if silently:
        with suppress(PermissionError):  # before Linux 5.7 only root may, and the reset is seen
            sock.setsockopt(socket.SOL_SOCKET, _SO_BINDTOIFINDEX, _NO_SUCH_INTERFACE)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()
