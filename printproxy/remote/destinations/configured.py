"""The site as its config file describes it."""

from pathlib import Path

from printproxy.archive.ledger.keys import load_keyring
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.store import Store
from printproxy.archive.storage import MIB, check_storage
from printproxy.remote.destinations.cups import ledger
from printproxy.remote.destinations.cups.queue import CupsQueue
from printproxy.remote.destinations.cups.server import CupsServer
from printproxy.remote.destinations.destination import Destination
from printproxy.remote.destinations.exposed import ExposedPrinters
from printproxy.remote.destinations.route import RouteDestination
from printproxy.settings import Settings
from printproxy.settings.remote import CUPS_PREFIX


def exposed_printers(settings: Settings) -> ExposedPrinters:
    check_storage(settings)  # the journal needs a disk that keeps its word, like the archive
    keyring = load_keyring(settings)
    server = CupsServer(settings.cups_server)
    cups_ledger = ledger.CupsLedger(
        Store(Layout.of(settings, ledger.NAME), keyring), settings.emergency_reserve_mb * MIB
    )
    zpl_queues = {name.lower() for name in settings.remote_zpl_queues}
    routes = settings.remote_routes()

    def destination(entry: str) -> Destination:
        if route := routes.get(entry):
            store = Store(Layout.of(settings, route.archive_name), keyring)
            return RouteDestination(settings, route, store)
        name = entry.removeprefix(CUPS_PREFIX)
        takes_zpl = name.lower() in zpl_queues
        return CupsQueue(server, cups_ledger, name, takes_zpl, settings.max_job_bytes)

    return ExposedPrinters(map(destination, settings.remote_printers))


def state_folder(settings: Settings) -> Path:
    """Private to the service: the journal, staged documents and credentials."""
    folder = settings.spool_dir / "remote"
    settings.spool_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder
