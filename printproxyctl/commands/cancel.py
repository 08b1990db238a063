from typing import Annotated

import typer

from printproxy.archive import queue
from printproxy.archive.changes import signature
from printproxyctl.output import JobId, say
from printproxyctl.site import open_site


def command(
    ctx: typer.Context,
    job: JobId,
    reason: Annotated[str, typer.Option(help="Why, for the ledger.")] = "",
) -> None:
    """Take a job out of the queue. It stays archived, and in store_forward `retry` puts it back."""
    signed = signature(reason)
    site = open_site(ctx, writing=True)
    entry = site.find(job)
    queue.cancel(site.store(entry.layout), entry.job.job_id, signed)
    say(f"Job {entry.job.job_id} will not be sent.")
