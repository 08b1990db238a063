from typing import Annotated

import typer

from printproxy.actions.tickets import cancel
from printproxy.system.terminal import say
from printproxyctl.output import JobId
from printproxyctl.site import open_site, operator


def command(
    ctx: typer.Context,
    job: JobId,
    reason: Annotated[str, typer.Option(help="Why, for the ledger.")] = "",
) -> None:
    """Take a job out of the queue. It stays archived, and in store_forward `retry` puts it back."""
    actor = operator(reason)
    say(f"Job {cancel(open_site(ctx, writing=True), actor, job).job_id} will not be sent.")
