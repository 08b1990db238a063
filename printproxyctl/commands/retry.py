from typing import Annotated

import typer

from printproxy.actions.tickets import retry, retry_all_safe
from printproxy.system.errors import UsageError
from printproxy.system.terminal import counted, say
from printproxyctl.site import open_site, operator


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
    actor = operator(reason)
    site = open_site(ctx, writing=True)
    if job:
        queued = [retry(site, actor, job, confirm_unknown=confirm_unknown)]
    else:
        queued = retry_all_safe(site, actor)
    say(f"Queued {counted(len(queued), 'job')}.")
