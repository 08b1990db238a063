"""The configured site, with its key."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from printproxy.archive.ledger.keys import Keyring, load_keyring
from printproxy.archive.ledger.layout import Layout, all_layouts
from printproxy.archive.ledger.listing import Entry, find_job
from printproxy.archive.ledger.store import Store
from printproxy.archive.ledger.tail import check_key
from printproxy.archive.printers import load_site_settings
from printproxy.settings import Settings


@dataclass(frozen=True)
class Site:
    settings: Settings
    keyring: Keyring

    @classmethod
    def open(cls, config: Path) -> Self:
        settings = load_site_settings(config)
        keyring = load_keyring(settings)
        check_key(settings, keyring)
        return cls(settings, keyring)

    def layouts(self, printer: str | None = None) -> list[Layout]:
        """All ledgers, or those of one printer, given by name, route id, address or folder."""
        known = all_layouts(self.settings)
        if printer is None:
            return known
        if of_cups := [one for one in known if one.name == printer and not one.is_a_printers]:
            return of_cups
        return [Layout.of(self.settings, name) for name in self.settings.archives_of(printer)]

    def store(self, layout: Layout) -> Store:
        return Store(layout, self.keyring)

    def find(self, job: str) -> Entry:
        return find_job(self.layouts(), job, self.keyring)
