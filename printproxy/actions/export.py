"""A signed export, with the receipt store brought up to date for it."""

from collections.abc import Sequence
from typing import IO

from printproxy.actions.site import Site
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.upkeep.verify import Progress
from printproxy.receipts.export.writer import write_export
from printproxy.receipts.store.store import ReceiptStore
from printproxy.system.period import Period


def export(
    site: Site,
    layouts: Sequence[Layout],
    period: Period,
    out: IO[bytes],
    progress: Progress = lambda *_: None,
) -> int:
    """Returns the number of receipts."""
    with ReceiptStore(site.settings, site.keyring) as receipts:
        return write_export(site.settings, site.keyring, receipts, layouts, period, out, progress)
