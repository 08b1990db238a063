"""Which ports the gateway serves under a config. The firewall and the installer ask here too."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from printproxy.settings import Endpoint, ProxyConfig, Settings
from printproxy.settings.routes import ANY_ADDRESS, receives


class Service(Enum):
    SNMP = "SNMP", "udp", 161, "RELAY_STATUS"
    STAR_STATUS = "Star status", "tcp", 9101, "RELAY_STATUS"
    EPSON_SEARCH = "Epson search", "udp", 3289, "ENABLE_DISCOVERY"
    STAR_SEARCH = "Star search", "udp", 22222, "ENABLE_DISCOVERY"
    EPOS = "ePOS", "tcp", 80, "ENABLE_EPOS"
    EPOS_TLS = "ePOS over HTTPS", "tcp", 443, "ENABLE_EPOS"

    def __init__(self, label: str, transport: Literal["tcp", "udp"], port: int, key: str) -> None:
        self.label, self.transport, self.port, self.key = label, transport, port, key


STATUS = (Service.SNMP, Service.STAR_STATUS)
SEARCHES = (Service.EPSON_SEARCH, Service.STAR_SEARCH)
EPOS = (Service.EPOS, Service.EPOS_TLS)


@dataclass(frozen=True)
class Port:
    service: Service
    ip: str
    routes: tuple[ProxyConfig, ...]  # those that it speaks for

    @property
    def address(self) -> Endpoint:
        return Endpoint(self.ip, self.service.port)

    def __str__(self) -> str:
        return f"{self.service.label} on {self.address}"


def served_ports(settings: Settings) -> list[Port]:
    ports = []
    if settings.relay_status:
        for service in STATUS:
            ports += [Port(service, one.listen.ip, (one,)) for one in relayed_routes(settings)]
    if settings.enable_discovery and (routes := relayed_routes(settings)):
        # A socket that is bound to one address gets no broadcasts.
        ports += [Port(service, ANY_ADDRESS, routes) for service in SEARCHES]
    if settings.enable_epos:
        for ip, sharing in _by_address(settings).items():
            if routes := tuple(one for one in sharing if not one.is_zpl):
                ports += [Port(service, ip, routes) for service in EPOS]
    return [port for port in ports if not _carries_tickets(port, settings)]


def relayed_routes(settings: Settings) -> tuple[ProxyConfig, ...]:
    """Those whose status and searches can be passed on.

    Such a query names only an address, so on a shared one it could get another printer's answer.
    A query to a device on this machine's own listening address would come back to the gateway.
    """
    by_address = _by_address(settings)
    return tuple(
        route
        for route, *others in by_address.values()
        if not others
        and not any(receives(Endpoint(ip, 0), Endpoint(route.printer.ip, 0)) for ip in by_address)
    )


def _by_address(settings: Settings) -> dict[str, list[ProxyConfig]]:
    routes = settings.proxy_configs
    if any(route.listen.ip == ANY_ADDRESS for route in routes):
        return {ANY_ADDRESS: list(routes)}
    found: dict[str, list[ProxyConfig]] = {}
    for route in routes:
        found.setdefault(route.listen.ip, []).append(route)
    return found


def _carries_tickets(port: Port, settings: Settings) -> bool:
    """Print servers use 9101 as a second RAW port, and so may LISTEN_PORT.

    The daemon lets go of its port while the printer is away, and must be able to take it back.
    """
    number = port.service.port
    devices = {Endpoint(route.printer.ip, number) for route in port.routes}
    return port.service.transport == "tcp" and any(
        route.printer in devices
        or (route.listen.port == number and port.ip in (route.listen.ip, ANY_ADDRESS))
        for route in settings.proxy_configs
    )
