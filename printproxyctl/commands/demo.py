import signal
import sys
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer
from escpos.printer import Network

from printproxy.archive.ledger.layout import CLEAN_TEXT, PDF, RAW
from printproxy.archive.upkeep.verify import verify
from printproxy.console.access import sign_in_link
from printproxy.daemon.control.client import check_printer
from printproxy.receipts.reports.books import Books
from printproxy.receipts.reports.wording import Wording
from printproxy.receipts.store.store import ReceiptStore
from printproxy.system import extras
from printproxy.system.errors import PrintProxyError
from printproxy.system.terminal import say
from printproxyctl import tickets
from printproxyctl.books import catch_up
from printproxyctl.commands.verify import say_report
from printproxyctl.demo_evenings import DAY_STARTS_AT, PRINTERS, archive_evenings
from printproxyctl.sandbox import OWNER, Sandbox, sandbox

TICKETS = {"Kitchen": tickets.print_kitchen_order, "Counter": tickets.print_bill}
LOOK_AROUND = ("search tavolo 12", "report --since yesterday --until yesterday")
LINK_SECONDS = 86400


def command(
    folder: Annotated[
        Path | None, typer.Option(help="Make the demo's folder in here, not among temporary files.")
    ] = None,
    serve: Annotated[
        bool, typer.Option("--serve", help="Keep serving even when not on a terminal.")
    ] = False,
) -> None:
    """Print through a real proxy to emulated printers, and show what it kept and found.

    Needs no config and no printer. On a terminal it then serves the console until Ctrl-C.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    home = Path(tempfile.mkdtemp(prefix="printproxy-demo-", dir=folder)).absolute()
    more = {"day_starts_at": DAY_STARTS_AT}
    with sandbox(home, list(PRINTERS.values()), first_port=9100, more=more) as box:
        _print_and_show(box)
        _show_evening(box)
        control = f"{Path(sys.argv[0])} --config {box.config}"
        say("\nLook around:")
        for asked in LOOK_AROUND:
            say(f"  {control} {asked}")
        if not extras.is_installed("console"):
            say(f"To get the web console too: {extras.how_to_install('console')}")
        if serve or (sys.stdin.isatty() and sys.stdout.isatty()):
            _keep_serving(box)
        elif extras.is_installed("console"):
            say(f"In a browser: {control} console")


def _print(box: Sandbox) -> None:
    routes = {route.name: route for route in box.site.settings.proxy_configs}
    for name, print_ticket in TICKETS.items():
        route = routes[name]
        say(f"{route.name}: python-escpos -> proxy {route.listen} -> emulator {route.printer}")
        with closing(Network(*route.listen, profile=tickets.PROFILE)) as printer:
            print_ticket(printer)


def _print_and_show(box: Sandbox) -> None:
    settings = box.site.settings
    _print(box)
    entries = box.rendered_jobs(len(TICKETS))
    for entry in entries:
        text, name = entry.path(CLEAN_TEXT), settings.printer_label(entry.layout.name)
        if not (text and entry.path(PDF)):
            raise PrintProxyError(f"the {name} ticket was not rendered: {entry.rendering}")
        say(f"\n===== {name}: job {entry.job.job_id}, {entry.job.state}")
        say(text.read_text(encoding="utf-8").rstrip())
        say(f"PDF: {entry.path(PDF)}")
    printed = sorted(job for printer in box.printers for job in printer.jobs)
    if printed != sorted(entry.raw() for entry in entries):
        raise PrintProxyError("the printers got other bytes than the archive holds")
    say(f"\nEach printer got exactly the bytes of its {RAW} file. Verifying the archive:")
    say_report(report := verify(settings, box.site.keyring))
    if report.findings:
        raise typer.Exit(1)


def _show_evening(box: Sandbox) -> None:
    site, calendar = box.site, box.site.settings.calendar
    say("\n===== Yesterday evening: simulated, and put straight into the archive")
    period = calendar.period(archive_evenings(site))
    with ReceiptStore(site.settings, site.keyring) as store:
        books, wording = Books(store), Wording("en", calendar)
        catch_up(books.catch_up)
        totals, findings = books.report(period).totals, books.findings(period)
    say(f"Read from its receipts: takings of {totals.takings} in {totals.sales} sales.")
    say("Worth a look:")
    for finding in findings.found:
        say(f"  {calendar.local(finding.at):%H:%M}  {wording.sentence(finding)}")


def _keep_serving(box: Sandbox) -> None:
    settings = box.site.settings
    places = " or ".join(f"{route.listen} ({route.name})" for route in settings.proxy_configs)
    say(f"Still serving. Point a POS on this machine at {places}.")
    with suppress(KeyboardInterrupt), ExitStack() as running:
        if extras.is_installed("console"):
            running.enter_context(box.console())
            link = sign_in_link(settings, OWNER, seconds=LINK_SECONDS)
            say(f"\nOpen the console:  {link}")
            say("Yesterday evening is under Takings and Findings.\n")
        say("Enter prints more tickets, p and Enter takes out or replaces the kitchen's paper.")
        say("Ctrl-C stops.")
        has_paper = True
        for line in sys.stdin if sys.stdin.isatty() else ():
            if line.strip().lower() == "p":
                has_paper = not has_paper
                box.printers[0].set_paper("ok" if has_paper else "out")
                say(f"The kitchen's printer {'has paper again' if has_paper else 'has no paper'}.")
                check_printer(settings, settings.proxy_configs[0].id)  # sooner than the next probe
            else:
                _print(box)
        box.daemon.wait()
