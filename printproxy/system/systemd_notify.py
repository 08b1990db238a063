"""Tells systemd how a service is doing. Outside systemd it does nothing."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock, suppress(OSError):
            path = "\0" + address[1:] if address.startswith("@") else address
            sock.sendto(message.encode(), socket.MSG_DONTWAIT, path)


def watchdog_interval() -> float | None:
    """How often to say `WATCHDOG=1`, if systemd expects it."""
    microseconds = int(os.environ.get("WATCHDOG_USEC", 0))
    return microseconds / 4e6 or None
