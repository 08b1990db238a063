"""HOST:PORT as commands take it."""

import ipaddress
from urllib.parse import urlsplit

from printproxy.system.errors import UsageError


def split_address(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port is not None and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(f"{address!r} is not HOST:PORT")


def is_loopback(address: str) -> bool:
    host, _ = split_address(address)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
