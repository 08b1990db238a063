from typing import Annotated

import typer

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.connector.inventory import printer_id
from printproxy.remote.qqq.connector.operator import at_host
from printproxy.remote.qqq.terminal import checked, say_job
from printproxy.remote.qqq.wire.conventions import new_id
from printproxy.remote.qqq.wire.jobs import DeviceTestPrintRequest, PrintJob, TestPrintProfile


def command(
    ctx: typer.Context,
    printer: Annotated[str, typer.Argument(metavar="PRINTER", help="As in REMOTE_PRINTERS.")],
    format: Annotated[Format, typer.Option(case_sensitive=False)] = Format.PDF,
    profile: Annotated[
        TestPrintProfile | None,
        typer.Option(case_sensitive=False, help="Default: LETTER, or LABEL_4X6_203 for ZPL."),
    ] = None,
) -> None:
    """Have the QQQ host queue a test document for one of this site's printers."""
    request = checked(
        DeviceTestPrintRequest,
        printerId=printer_id(printer) if ":" in printer else printer,
        format=format,
        requestId=new_id(),
        testProfile=profile,
    )
    say_job(
        at_host(ctx.obj, lambda host: host.call("POST", host.path("test-print"), PrintJob, request))
    )
