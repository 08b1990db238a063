"""Which IPv4 addresses this machine has."""

import socket
from collections.abc import Iterable


def missing(ips: Iterable[str]) -> list[str]:
    """Those that this machine does not have now. Needs no privilege and no netlink socket."""
    absent = []
    for ip in dict.fromkeys(ips):
        with socket.socket() as trial:
            try:
                trial.bind((ip, 0))
            except OSError:
                absent.append(ip)
    return absent
