"""The daemon's life: checks, then routes, rendering and the control socket, until a signal."""

import asyncio
import os
import resource
import signal
import sys

import structlog
import uvloop

from printproxy import VERSION
from printproxy.archive.ledger.job import DUPLEX
from printproxy.archive.ledger.keys import load_keyring
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.queue import refuse_backlog
from printproxy.archive.ledger.store import Store
from printproxy.archive.ledger.tail import check_key
from printproxy.archive.storage import check_storage, exclusive_use
from printproxy.archive.upkeep.routine import Routine
from printproxy.daemon.control.gateway import GatewayServer
from printproxy.daemon.control.server import ControlServer
from printproxy.daemon.housekeeping import Housekeeping
from printproxy.daemon.supervisor import MultiProxyService
from printproxy.receipts.rendering.pool import RenderingPool
from printproxy.settings import Settings
from printproxy.system.logs import configure_logs
from printproxy.system.systemd_notify import notify, watchdog_interval

log = structlog.get_logger()


def check(settings: Settings) -> dict[str, Store]:
    """Raise for anything that must keep the daemon from starting. Returns each route's store."""
    check_storage(settings)
    keyring = load_keyring(settings)
    check_key(settings, keyring)
    stores = {
        route.id: Store(Layout.of(settings, route.archive_name), keyring)
        for route in settings.proxy_configs
    }
    if settings.delivery_mode == DUPLEX:
        for store in stores.values():
            refuse_backlog(store)
    return stores


def serve(settings: Settings) -> None:
    os.umask(0o077)
    check_storage(settings)  # before any folder is made
    with exclusive_use(settings):
        stores = check(settings)  # under the lock, so that the key cannot be rotated meanwhile
        configure_logs(settings.log_dir)
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        # The relay shares the interpreter with archiving threads, and must not wait for them.
        sys.setswitchinterval(0.0005)
        uvloop.run(_run(settings, stores))


async def _run(settings: Settings, stores: dict[str, Store]) -> None:
    renderers = RenderingPool(settings, stores)
    routes = MultiProxyService(settings, stores, renderers.wake)

    def stop() -> None:
        notify("STOPPING=1")
        log.info("stopping")
        routes.stop()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    log.info("started", version=VERSION, routes=len(stores), mode=settings.delivery_mode)
    gateway = GatewayServer(settings, routes)
    control = ControlServer(settings, routes, renderers, gateway)
    works = (control.run(), gateway.run(), _reassure_systemd(routes))
    chores = [asyncio.create_task(work) for work in works]
    try:
        with renderers, Housekeeping(stores), Routine(settings, list(stores.values())):
            await routes.run()
    finally:
        for chore in chores:
            chore.cancel()
        await asyncio.gather(*chores, return_exceptions=True)


async def _reassure_systemd(routes: MultiProxyService) -> None:
    """It runs on the event loop, so a stuck loop trips the watchdog."""
    while not all(service.has_settled for service in routes.running.values()):
        await asyncio.sleep(0.01)
    notify("READY=1")
    while interval := watchdog_interval():
        notify("WATCHDOG=1")
        await asyncio.sleep(interval)
