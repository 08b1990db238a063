import signal
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer
from escpos.printer import Network

from printproxy.archive.layout import CLEAN_TEXT, PDF, RAW
from printproxy.archive.verify import verify
from printproxy.errors import PrintProxyError
from printproxyctl import tickets
from printproxyctl.commands.verify import say_report
from printproxyctl.output import say
from printproxyctl.sandbox import Sandbox, sandbox

TICKETS = {"Kitchen": tickets.print_kitchen_order, "Counter": tickets.print_bill}


def command(
    folder: Annotated[
        Path | None, typer.Option(help="Make the demo's folder in here, not among temporary files.")
    ] = None,
) -> None:
    """Print through a real proxy to emulated printers, and show what it kept.

    Needs no config and no printer. On a terminal it then keeps serving until Ctrl-C.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    home = Path(tempfile.mkdtemp(prefix="printproxy-demo-", dir=folder)).absolute()
    with sandbox(home, list(TICKETS), first_port=9100) as box:
        _print_and_show(box)
        control = f"{Path(sys.argv[0])} --config {box.config}"
        say(f"\nLook around:  {control} jobs")
        if sys.stdin.isatty() and sys.stdout.isatty():
            _keep_serving(box)


def _print_and_show(box: Sandbox) -> None:
    settings = box.site.settings
    for route, print_ticket in zip(settings.proxy_configs, TICKETS.values(), strict=True):
        say(f"{route.name}: python-escpos -> proxy {route.listen} -> emulator {route.printer}")
        with closing(Network(*route.listen, profile=tickets.PROFILE)) as printer:
            print_ticket(printer)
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


def _keep_serving(box: Sandbox) -> None:
    places = " or ".join(
        f"{route.listen} ({route.name})" for route in box.site.settings.proxy_configs
    )
    say(f"Still serving. Point a POS on this machine at {places}; Ctrl-C stops.")
    with suppress(KeyboardInterrupt):
        box.daemon.wait()
