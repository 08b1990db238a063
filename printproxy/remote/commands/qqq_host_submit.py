import asyncio
import time
from pathlib import Path
from typing import Annotated

import typer

from printproxy.remote.jobs.job import Format
from printproxy.remote.qqq.admin import Admin, DeviceName, HostUrl, TokenFile, admin_path, as_admin
from printproxy.remote.qqq.client import UnreachableError
from printproxy.remote.qqq.terminal import CaFile, checked, say_job
from printproxy.remote.qqq.wire.conventions import new_id
from printproxy.remote.qqq.wire.jobs import SETTLED, JobStatus, PrintJob, SubmitJobRequest
from printproxy.system.errors import PrintProxyError


def command(
    printer: Annotated[str, typer.Argument(metavar="PRINTER", help="Its id or name.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A PDF, or a label named *.zpl.")],
    host: HostUrl,
    token_file: TokenFile,
    device: DeviceName = None,
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="Default: by the file's name.")
    ] = None,
    copies: Annotated[int, typer.Option(metavar="N")] = 1,
    fit: Annotated[bool, typer.Option("--fit", help="Scale a PDF to the paper.")] = False,
    key: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The same key never prints twice.")
    ] = None,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Exit 1 unless it is spooled by then.")
    ] = 0,
    ca_file: CaFile = None,
) -> None:
    """Queue a file at a QQQ host."""

    async def submit(admin: Admin) -> PrintJob:
        owner, found = await admin.printer(printer, device)
        request = checked(
            SubmitJobRequest,
            deviceId=owner.device_id,
            printerId=found.printer_id,
            title=file.name.encode(errors="replace").decode(),
            format=format or (Format.ZPL if file.suffix.lower() == ".zpl" else Format.PDF),
            contentBase64="streamed",
            idempotencyKey=key or new_id(),
            options={"copies": copies, "scale": "FIT" if fit else "ACTUAL_SIZE"},
        )
        try:
            with file.open("rb") as document:
                job = await admin.submit(request, document)
        except UnreachableError as error:
            raise PrintProxyError(
                f"{error}. It may be queued: try again with --key {request.idempotency_key}"
            ) from None
        say_job(job)
        deadline, first = time.monotonic() + wait, job
        while job.status not in SETTLED and time.monotonic() < deadline:
            await asyncio.sleep(0.2)
            job = await admin.call("GET", admin_path("jobs", job.job_id), PrintJob)
        if job != first:
            say_job(job)
        return job

    status = as_admin(host, token_file, ca_file, submit).status
    if (wait or status in SETTLED) and status not in (
        JobStatus.SPOOLED,
        JobStatus.SPOOLER_COMPLETED,
    ):
        raise typer.Exit(1)
