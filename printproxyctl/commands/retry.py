from typing import Annotated

import typer

from printproxy.archive import queue
from printproxy.archive.changes import signature
from printproxy.archive.job import STORE_FORWARD, State
from printproxy.errors import PrintProxyError, UsageError
from printproxyctl.output import counted, say
from printproxyctl.site import open_site


def command(
    ctx: typer.Context,
    job: Annotated[str | None, typer.Argument(metavar="[JOB]")] = None,
    all_safe: Annotated[
        bool, typer.Option("--all-safe", help="Every job that failed before any byte was sent.")
    ] = False,
    confirm_unknown: Annotated[
        bool, typer.Option("--confirm-unknown", help="Send it even though it may have printed.")
    ] = False,
    reason: Annotated[str, typer.Option(help="Why, for the ledger.")] = "",
) -> None:
    """Send a store_forward job again. A duplex job never is."""
    if bool(job) == all_safe:
        raise UsageError("name one job, or give --all-safe")
    if confirm_unknown and (all_safe or not reason.strip()):
        raise UsageError('--confirm-unknown is for one job, and needs --reason "why"')
    signed = signature(reason)
    site = open_site(ctx, writing=True)
    if job:
        entry = site.find(job)
        routes = [route.archive_name for route in site.settings.proxy_configs]
        served = site.settings.delivery_mode == STORE_FORWARD and entry.layout.name in routes
        if entry.job.delivery_mode == STORE_FORWARD and not served:
            raise PrintProxyError("its printer is not configured in store_forward mode any more")
        chosen = [(site.store(entry.layout), entry.job)]
    else:
        chosen = [
            (store, waiting)
            for store in map(site.store, site.layouts())
            for waiting in queue.backlog(store)
            if waiting.state is State.FAILED_BEFORE_SEND
        ]
    for store, each in chosen:
        queue.retry(store, each.job_id, signed, confirm_unknown=confirm_unknown)
    say(f"Queued {counted(len(chosen), 'job')}.")
