"""The configured site, as a command sees it."""

from dataclasses import dataclass

import structlog
import typer

from printproxy.archive.keys import Keyring, load_keyring
from printproxy.archive.layout import Layout, all_layouts
from printproxy.archive.listing import Entry, find_job
from printproxy.archive.storage import become_archive_owner
from printproxy.archive.store import Store
from printproxy.archive.tail import check_key
from printproxy.settings import Settings, load_settings


@dataclass(frozen=True)
class Site:
    settings: Settings
    keyring: Keyring

    def layouts(self, printer: str | None = None) -> list[Layout]:
        """All ledgers, or that of one printer, named by route id, name or address."""
        known = all_layouts(self.settings)
        if printer is None:
            return known
        named = [layout for layout in known if layout.name == printer]
        return named or [Layout.of(self.settings, self.settings.route(printer).archive_name)]

    def store(self, layout: Layout) -> Store:
        return Store(layout, self.keyring)

    def find(self, job: str) -> Entry:
        return find_job(self.layouts(), job, self.keyring)


def open_site(ctx: typer.Context, *, writing: bool = False) -> Site:
    """For `writing`, root becomes the archive's owner once it has read the key."""
    # The library's logs would mix with a command's own output.
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    settings = load_settings(ctx.obj)
    site = Site(settings, load_keyring(settings))
    check_key(settings, site.keyring)
    if writing:
        become_archive_owner(settings)
    return site
