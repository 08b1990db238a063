from typing import Annotated

import typer

from printproxy.archive.changes import record_change, signature
from printproxy.archive.open_jobs import OpenJobs
from printproxy.errors import UsageError
from printproxyctl.output import counted, say
from printproxyctl.site import open_site


def command(
    ctx: typer.Context,
    jobs: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every ticket alert.")] = False,
    reason: Annotated[str, typer.Option(help="What you did about it, for the ledger.")] = "",
) -> None:
    """Clear the alert on a stranded or uncertain ticket. Its state stays as it is."""
    if bool(jobs) == everything:
        raise UsageError("name the jobs, or give --all")
    signed = signature(reason)
    site = open_site(ctx, writing=True)
    wanted, count = {site.find(job).job.job_id for job in jobs or ()}, 0
    for store in map(site.store, site.layouts()):
        for job in OpenJobs(store).refresh().alerts:
            if everything or job.job_id in wanted:
                with store.committing() as commit:
                    record_change(commit, "ack", job, {"alert": False}, **signed)
                count += 1
    say(f"Cleared {counted(count, 'alert')}.")
