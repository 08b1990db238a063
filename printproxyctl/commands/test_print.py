import tempfile
from pathlib import Path
from typing import Annotated

import typer

from printproxy.archive.ledger.job import State
from printproxy.archive.printers import load_site_settings
from printproxy.daemon.control.client import daemon_status, submit
from printproxy.system import clock
from printproxy.system.errors import PrintProxyError, UsageError
from printproxy.system.terminal import say
from printproxyctl.output import PrinterOption
from printproxyctl.tickets import test_ticket

WAIT_SECONDS = 60


def command(
    ctx: typer.Context,
    which: Annotated[str | None, typer.Argument(metavar="[PRINTER]")] = None,
    printer: PrinterOption = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="Yes, use paper.")] = False,
) -> None:
    """Print a test ticket through the running proxy, on one printer or on each."""
    settings, wanted = load_site_settings(ctx.obj), which or printer
    routes = [settings.route(wanted)] if wanted else settings.proxy_configs
    if not confirm:
        names = ", ".join(route.name for route in routes)
        raise UsageError(f"this prints on paper ({names}): add --confirm")
    if not daemon_status(settings):
        raise PrintProxyError(
            "printproxy is not running, and nothing prints without being archived"
        )
    all_well = True
    for route in routes:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(test_ticket(route))
            try:
                label = f"test-print {clock.stamp()}"
                job = submit(settings, route.id, Path(file.name), label, WAIT_SECONDS)
            except PrintProxyError as error:
                say(f"{route.name}: {error}")
                all_well = False
                continue
        say(f"{route.name}: job {job.job_id} is {job.state}. Check that the ticket came out.")
        all_well &= job.state in (State.SENT_UNCONFIRMED, State.QUEUED)
    if not all_well:
        raise typer.Exit(1)
