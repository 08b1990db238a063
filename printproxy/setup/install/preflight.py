"""Everything that is checked before the installer stops or changes anything."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from stat import S_IXOTH

from printproxy.archive.ledger.keys import load_keyring
from printproxy.archive.ledger.layout import LEDGER, WITNESS, Layout, all_layouts
from printproxy.archive.ledger.queue import backlog
from printproxy.archive.ledger.store import Store
from printproxy.archive.storage import check_storage, free_megabytes
from printproxy.daemon import service
from printproxy.daemon.control.client import daemon_status
from printproxy.gateway.ports import served_ports
from printproxy.settings import Endpoint, Settings
from printproxy.settings.routes import ANY_ADDRESS
from printproxy.setup.install.provisions import service_account, service_folders
from printproxy.setup.network import addresses, arp
from printproxy.setup.network.addresses import Interface
from printproxy.setup.network.programs import run
from printproxy.setup.sitecheck import wire
from printproxy.system.errors import PrintProxyError
from printproxy.system.terminal import counted

# The unit's ProtectHome and PrivateTmp put other things in their place.
HIDDEN_FROM_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
FIRST_UNPRIVILEGED_PORT = 1024
_PLAIN_PATH = re.compile(r"[\w./@+-]+")
_SIGNS_OF_OURS = {
    "DATA_DIR": (f"*/{LEDGER}",),
    "SPOOL_DIR": (f"*/{WITNESS}", "emergency.reserve"),
    "LOG_DIR": (),
}


@dataclass(frozen=True)
class Obstacle:
    text: str
    fatal: bool = True


def check_all(settings: Settings, served: Settings | None, our_pid: int) -> Iterator[Obstacle]:
    """`served` is what the running proxy was started with, if there is one."""
    folders = list(check_folders(settings))
    yield from folders
    if not any(obstacle.fatal for obstacle in folders):
        yield from check_archive(settings)
    yield from check_ports(settings, our_pid)
    yield from check_addresses(settings, addresses.read_links())
    yield from check_printers(settings, served)


def check_folders(settings: Settings) -> Iterator[Obstacle]:
    try:
        check_storage(settings)
    except PrintProxyError as error:
        yield Obstacle(str(error))
        return
    for key, path in (
        service_folders(settings) | {"HMAC_KEY_FILE": settings.hmac_key_file}
    ).items():
        if not _PLAIN_PATH.fullmatch(str(path)):
            yield Obstacle(f"{key}={path}: use only letters, digits and . _ - + @ in this path")
    for key, folder in service_folders(settings).items():
        if fault := _why_unusable(key, folder.resolve()):
            yield Obstacle(f"{key}={folder} {fault}")
    if (free := free_megabytes(settings)) < settings.min_free_disk_mb:
        yield Obstacle(f"only {free} MB are free for the archive: rendering will pause", False)


def check_archive(settings: Settings) -> Iterator[Obstacle]:
    """The daemon's own checks: the right key, and no queued ticket that a new mode would strand."""
    if settings.hmac_key_file.exists():
        try:
            service.check(settings)
        except PrintProxyError as error:
            yield Obstacle(str(error))
    elif all_layouts(settings):
        yield Obstacle(
            f"{settings.data_dir} holds an archive, but its key {settings.hmac_key_file} is "
            "missing: restore the key, or choose a new DATA_DIR and SPOOL_DIR"
        )


def check_queues(before: Settings, after: Settings | None) -> Iterator[Obstacle]:
    """Queued tickets whose printer or folder is about to be dropped."""
    routes = after.proxy_configs if after and after.data_dir == before.data_dir else ()
    kept = {route.archive_name for route in routes}
    for route in before.proxy_configs:
        if route.archive_name not in kept:
            store = Store(Layout.of(before, route.archive_name), load_keyring(before))
            if count := sum(job.retry_allowed for job in backlog(store)):
                yield Obstacle(
                    f"{counted(count, 'queued ticket')} for {route.name} would never print: wait "
                    "until `printproxyctl queue` is empty, or use `printproxyctl cancel`"
                )


def check_quiet(served: Settings, patience: float = 15) -> Iterator[Obstacle]:
    """A stop would cut off a ticket that a printer is not taking, as when it is out of paper."""
    deadline = time.monotonic() + patience
    stuck = list(served.proxy_configs)
    while stuck and time.monotonic() < deadline:
        try:
            status = daemon_status(served)
        except PrintProxyError:
            return  # it has hung, and a restart is the cure
        live = status["routes"] if status else {}
        if stuck := [route for route in stuck if live.get(route.id, {}).get("delivering")]:
            time.sleep(0.2)
    for route in stuck:
        yield Obstacle(f"{route.name} has not finished a ticket: check its paper and its cover")


def check_ports(settings: Settings, our_pid: int) -> Iterator[Obstacle]:
    for route in settings.proxy_configs:
        if (port := route.listen.port) < FIRST_UNPRIVILEGED_PORT:
            yield Obstacle(f"LISTEN_PORT={port} needs a privilege that the service lacks: use 9100")
        for program in _holders(route.listen, "tcp", our_pid):
            yield Obstacle(f"{route.listen} is taken by {program}: stop it, or change LISTEN_PORT")


def check_gateway_ports(settings: Settings, our_pid: int) -> Iterator[Obstacle]:
    """Only warnings, since the gateway serves its other ports, and RAW printing needs none."""
    for port in served_ports(settings):
        for program in _holders(port.address, port.service.transport, our_pid):
            advice = f"give it another address, or set {port.service.key}=no"
            yield Obstacle(f"{port} will not be served, as {program} has the port: {advice}", False)


def _holders(address: Endpoint, transport: str, our_pid: int) -> Iterator[str]:
    """The other programs that listen there."""
    options = ("--no-header", "--listening", f"--{transport}", "--numeric", "--processes")
    for row in run("ss", *options).splitlines():
        host, _, taken = row.split()[3].rpartition(":")
        host, ip = host.partition("%")[0], address.ip
        overlaps = host in (ip, ANY_ADDRESS, "*") or (ip == ANY_ADDRESS and "[" not in host)
        if int(taken) == address.port and overlaps and f"pid={our_pid}," not in row:
            yield row.partition('(("')[2].partition('"')[0] or "another program"


def check_addresses(settings: Settings, links: Sequence[Interface]) -> Iterator[Obstacle]:
    printers = {route.printer.ip for route in settings.proxy_configs}
    held = {ip for link in links for ip in link.virtual}
    to_probe: dict[Interface, list[str]] = {}
    for ip in dict.fromkeys(route.listen.ip for route in settings.proxy_configs):
        if addresses.not_ours_to_add(ip, links):
            continue
        if not settings.manage_virtual_ips:
            yield Obstacle(f"LISTEN_IP={ip} is not this machine's: set MANAGE_VIRTUAL_IPS=yes")
        elif ip in printers:
            yield Obstacle(f"LISTEN_IP={ip} is a printer's address: choose an unused one")
        elif not (link := addresses.link_for(ip, links)):
            yield Obstacle(
                f"LISTEN_IP={ip} is not on a network that this machine is connected to: "
                "check the address and the cable"
            )
        else:
            if ip not in held:
                to_probe.setdefault(link, []).append(ip)
            if not _lets_a_neighbour_print(settings, link):
                yield Obstacle(f"no till on the network of {ip} is allowed to print", False)
    for link, ips in to_probe.items():
        for ip, mac in arp.holders(ips, link, links).items():
            yield Obstacle(f"LISTEN_IP={ip} is in use by the device {mac}: choose an unused one")


def check_printers(
    settings: Settings, served: Settings | None, patience: float = 3
) -> Iterator[Obstacle]:
    """Leaves alone those that the running proxy serves: a second connection could cost a ticket."""
    busy = {route.printer for route in served.proxy_configs} if served else set()
    for route in settings.proxy_configs:
        if route.printer in busy:
            continue
        try:
            wire.connect(route.printer, patience).close()
        except OSError as error:
            name = f"{route.name} at {route.printer}"
            if others := wire.other_protocols(route.printer.ip):
                yield Obstacle(
                    f"{name} answers only {' and '.join(others)}, which printproxy does not relay: "
                    "switch on RAW printing (port 9100) in the printer's own settings"
                )
            else:
                yield Obstacle(f"{name} does not answer ({error}): is it switched on?", False)


def _lets_a_neighbour_print(settings: Settings, link: Interface) -> bool:
    return any(
        any(own.network.overlaps(allowed) for allowed in settings.allowed_networks)
        or any(client in own.network for client in settings.allowed_clients)
        for own in link.own
    )


def _why_unusable(key: str, folder: Path) -> str | None:
    for hidden in HIDDEN_FROM_SERVICE:
        if folder.is_relative_to(hidden):
            return f"is in {hidden}, which the service cannot see: use /var/lib or /srv"
    account = service_account()
    ours = account.pw_uid if account else None
    for parent in filter(Path.exists, folder.parents):
        if parent.stat().st_uid != ours and not parent.stat().st_mode & S_IXOTH:
            return f"is in {parent}, which the service may not enter: run chmod o+x {parent}"
    if not folder.exists() or folder.stat().st_uid == ours:
        return None
    if not folder.is_dir():
        return "is a file: choose a folder"
    # The folder is about to be given to the service, with all that is in it.
    foreign = [name for name in os.listdir(folder) if not name.startswith(("lost+", "printproxy"))]
    if foreign and not any(any(folder.glob(sign)) for sign in _SIGNS_OF_OURS[key]):
        return f"already holds other files: choose a folder of its own, such as {folder}/printproxy"
    return None
