"""The printers that the archive knows, and settings that are matched to them."""

from dataclasses import replace
from pathlib import Path

from printproxy.archive.ledger.events import JobSealed, Joined, PrinterStated
from printproxy.archive.ledger.follower import newest_events
from printproxy.archive.ledger.layout import Layout, all_layouts
from printproxy.archive.ledger.records import marker
from printproxy.printers.identity import Identity, KnownPrinter, device_of_archive, identify
from printproxy.settings import Settings, load_settings
from printproxy.settings.routes import FormerPrinter


def load_site_settings(path: Path) -> Settings:
    """For every process that names a printer or opens its archive."""
    return identified(load_settings(path))


def identified(settings: Settings) -> Settings:
    known = known_printers(settings)
    routes = identify(settings.written_routes, known)
    in_use = {route.archive_name for route in routes}
    former = [
        FormerPrinter(one.archive, one.identity.route_id, one.identity.name, one.joined_into)
        for one in known
        if one.archive not in in_use
    ]
    return settings.with_printers(routes, former)


def known_printers(settings: Settings) -> list[KnownPrinter]:
    layouts = all_layouts(settings) if settings.data_dir.is_dir() else []
    return [known_printer(layout) for layout in layouts if layout.is_a_printers]


def known_printer(layout: Layout) -> KnownPrinter:
    """A heartbeat repeats its identity, so this reads an hour of records at most.

    It needs no key: the console must reach the same answer as the daemon.
    """
    unrecorded = Identity(None, None, None, device_of_archive(layout.name))
    printer, join = KnownPrinter(layout.name, unrecorded), None
    try:
        for event in newest_events(layout, None, lacking=b'"job_id"'):
            if isinstance(event, Joined):
                join = join or event
            elif isinstance(event, PrinterStated):
                identity = event.identity or replace(unrecorded, listener=_last_listener(layout))
                printer = replace(printer, identity=identity, stated_at=event.at)
                break
    except PermissionError:
        raise
    except OSError:
        pass  # an unreadable ledger must not stop printing
    return replace(printer, joined_into=join.into if join else None)


def _last_listener(layout: Layout) -> str | None:
    events = newest_events(layout, None, marker("type", "job"))
    return next((event.job.listener for event in events if isinstance(event, JobSealed)), None)
