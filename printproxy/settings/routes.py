"""Pairs the configured lists into routes, and refuses pairings that cannot work."""

import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Address
from typing import NamedTuple, TypeVar

from printproxy.settings.proxy import ZPL_PROFILE, ProxyKeys
from printproxy.system.errors import ConfigError, UsageError
from renderers.options import RenderOptions

T = TypeVar("T")
ANY_ADDRESS = "0.0.0.0"


class Endpoint(NamedTuple):
    ip: str
    port: int

    def __str__(self) -> str:
        return f"{self.ip}:{self.port}"


@dataclass(frozen=True)
class ProxyConfig:
    """A route: one printer, the address that tills use for it, and the device behind it."""

    id: str
    archive_name: str  # its folder, which is also the printer's lasting id
    given_name: str | None
    listen: Endpoint
    printer: Endpoint
    profile: str | None
    codepage: str
    paper_width_mm: float
    ocr_lang: str
    backup_id: str | None = None  # the route that takes its tickets when it fails

    @property
    def name(self) -> str:
        return self.given_name or self.id

    @property
    def is_zpl(self) -> bool:
        return self.profile == ZPL_PROFILE

    @property
    def render_options(self) -> RenderOptions:
        return RenderOptions(
            codepage=self.codepage,
            profile=None if self.is_zpl else self.profile,
            paper_width_mm=self.paper_width_mm,
            ocr_lang=self.ocr_lang,
        )


@dataclass(frozen=True)
class FormerPrinter:
    """One that has an archive, and is not configured now."""

    archive_name: str
    id: str | None
    given_name: str | None
    joined_into: str | None  # the archive of the printer that it really was

    @property
    def name(self) -> str:
        return self.given_name or self.archive_name


def build_routes(keys: ProxyKeys) -> tuple[ProxyConfig, ...]:
    """As on a new site: numbered in order, with archives named for their devices."""
    count = len(keys.printer_ip)
    if len(keys.listen_ip) != count:
        raise ValueError(
            f"LISTEN_IP={_joined(keys.listen_ip)} and PRINTER_IP={_joined(keys.printer_ip)} "
            "differ in length: list one listening address for each printer"
        )

    def pick(key: str, values: Sequence[T], index: int) -> T:
        if len(values) not in (1, count):
            raise ValueError(
                f"{key}={_joined(values)} has {len(values)} values for {count} printers: "
                "give one for all, or one for each"
            )
        return values[index % len(values)]

    routes = tuple(
        ProxyConfig(
            id=f"proxy-{n + 1:03}",
            given_name=" ".join(pick("PRINTER_NAME", keys.printer_name or [""], n).split()) or None,
            listen=Endpoint(str(keys.listen_ip[n]), pick("LISTEN_PORT", keys.listen_port, n)),
            printer=(device := Endpoint(str(ip), pick("PRINTER_PORT", keys.printer_port, n))),
            archive_name=device.ip if device.port == 9100 else f"{device.ip}_{device.port}",
            profile=pick("PRINTER_PROFILE", keys.printer_profile or [""], n) or None,
            codepage=pick("DEFAULT_CODEPAGE", keys.default_codepage, n),
            paper_width_mm=pick("PDF_WIDTH_MM", keys.pdf_width_mm, n),
            ocr_lang=keys.ocr_lang,
        )
        for n, ip in enumerate(keys.printer_ip)
    )
    _check_endpoints(routes)
    return routes


def with_backups(
    routes: Sequence[ProxyConfig], entries: Sequence[str], find: Callable[[str], ProxyConfig]
) -> tuple[ProxyConfig, ...]:
    """The routes, each with the backup that its entry in BACKUP_PRINTER names."""
    if len(entries) not in (0, 1, len(routes)):
        raise ConfigError(
            f"BACKUP_PRINTER={','.join(entries)} has {len(entries)} values for {len(routes)} "
            "printers: give one for all, or one for each, left empty for a printer that has none"
        )
    try:
        named = [find(entry) if entry else None for entry in entries]
    except UsageError as error:
        raise ConfigError(f"BACKUP_PRINTER: {error}") from None
    if len(named) == 1 and len(routes) > 1:
        named = [None if route == named[0] else named[0] for route in routes]
    backups = {route: backup for route, backup in zip(routes, named, strict=False) if backup}
    for route, backup in backups.items():
        _refuse_loop(route, backups)
        if not can_stand_in(backup, route):
            raise ConfigError(
                f"BACKUP_PRINTER: {backup.name} cannot print the tickets of {route.name}, since "
                "only one of them is a ZPL label printer"
            )
    return tuple(
        replace(route, backup_id=backups[route].id if route in backups else None)
        for route in routes
    )


def can_stand_in(backup: ProxyConfig, route: ProxyConfig) -> bool:
    return backup.is_zpl == route.is_zpl


def _refuse_loop(start: ProxyConfig, backups: dict[ProxyConfig, ProxyConfig]) -> None:
    chain = [start]
    while (following := backups.get(chain[-1])) and following not in chain:
        chain.append(following)
    if following == start:
        names = " -> ".join(route.name for route in (*chain, start))
        raise ConfigError(
            f"BACKUP_PRINTER makes a loop ({names}): leave one of these entries empty. "
            "`printproxyctl redirect` can still send its tickets anywhere"
        )


def _check_endpoints(routes: Sequence[ProxyConfig]) -> None:
    for n, route in enumerate(routes):
        address = IPv4Address(route.printer.ip)
        if address.is_unspecified or address.is_multicast or address.is_reserved:
            raise ValueError(f"PRINTER_IP={address} is no single host: use the printer's address")
        for earlier in routes[:n]:
            if earlier.printer == route.printer:
                raise ValueError(f"PRINTER_IP repeats {route.printer}: list each printer once")
            ips = {earlier.listen.ip, route.listen.ip}
            if earlier.listen.port == route.listen.port and (len(ips) == 1 or ANY_ADDRESS in ips):
                raise ValueError(
                    f"LISTEN_IP repeats {route.listen}: give each route its own address, "
                    "or its own LISTEN_PORT"
                )
        if any(receives(other.listen, route.printer) for other in routes):
            raise ValueError(
                f"PRINTER_IP={route.printer.ip} with port {route.printer.port} is this proxy's "
                "own LISTEN_IP, which would loop: use the printer's address"
            )


def receives(listen: Endpoint, target: Endpoint) -> bool:
    if listen.ip != ANY_ADDRESS or listen.port != target.port:
        return listen == target
    with socket.socket() as trial:
        try:
            trial.bind((target.ip, 0))  # succeeds only for this machine's own addresses
        except OSError:
            return False
    return True


def _joined(values: Sequence[object]) -> str:
    return ",".join(map(str, values))
