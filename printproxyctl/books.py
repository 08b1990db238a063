"""What the commands that read receipts as data share."""

import csv
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any

import typer

from printproxy.receipts.reports.books import Books
from printproxy.receipts.reports.document import Document
from printproxy.receipts.reports.wording import Wording
from printproxy.receipts.store.store import ReceiptStore
from printproxy.settings import Settings
from printproxy.system.errors import PrintProxyError, UsageError
from printproxy.system.period import Period
from printproxy.system.terminal import printable
from printproxyctl.output import progress_bar
from printproxyctl.site import open_site

AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
# Where the comma is the decimal mark, a semicolon starts a new cell.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[=+\-@])')
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True)
class Asked:
    books: Books
    settings: Settings
    period: Period
    archives: list[str]
    wording: Wording

    @property
    def when(self) -> str:
        """The period in words."""
        since, until = self.period.since, self.period.until
        words = [f"from {self.time(since)}"] if since else []
        return " ".join(words + ([f"to {self.time(until)}"] if until != Period.until else []))

    def time(self, utc_stamp: str) -> str:
        return self.settings.calendar.to_the_minute(utc_stamp)

    def fields(self, document: Document) -> dict[str, Any]:
        return {**document.to_fields(), "printer_name": self.printer(document.printer)}

    def printer(self, archive: str) -> str:
        return self.settings.printer_label(archive)


def open_books(
    ctx: typer.Context, since: str | None, until: str | None, printer: str | None
) -> Asked:
    """With neither end of a period, it is today."""
    if ctx.params.get("as_json") and ctx.params.get("as_csv"):
        raise UsageError("choose --json or --csv")
    site = open_site(ctx, writing=True)
    period = Period.parse(since, until) if since or until else Period.parse("today", "today")
    archives = [layout.name for layout in site.layouts(printer)] if printer else []
    books = Books(ctx.with_resource(ReceiptStore(site.settings, site.keyring)))
    if catch_up(books.catch_up) < 1:
        raise PrintProxyError("the disk is too full to read the newest receipts: free some space")
    return Asked(books, site.settings, period, archives, Wording("en", site.settings.calendar))


def catch_up(work: Callable[[Callable[[float], bool]], float]) -> float:
    """With a progress bar, if it takes more than a moment."""
    if work(lambda _: False) == 1:
        return 1
    with progress_bar() as progress:

        def show(share: float) -> bool:
            progress("Indexing", int(share * 1000), 1000)
            return True

        return work(show)


def say_csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(headings)
    writer.writerows(map(_cell, row) for row in rows)


def amount_text(amount: Decimal | None) -> str | None:
    return None if amount is None else f"{amount:f}"


def _cell(value: object) -> str:
    """A spreadsheet must not take a receipt's words for a formula."""
    text = "" if value is None else printable(str(value))
    return text if _NUMBER.fullmatch(text) else _BEFORE_FORMULA.sub("'", text)
