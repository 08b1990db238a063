from typing import Annotated

import typer

from printproxy.actions.tickets import ack
from printproxy.system.errors import UsageError
from printproxy.system.terminal import counted, say
from printproxyctl.site import open_site, operator


def command(
    ctx: typer.Context,
    jobs: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every ticket alert.")] = False,
    reason: Annotated[str, typer.Option(help="What you did about it, for the ledger.")] = "",
) -> None:
    """Clear the alert on a stranded or uncertain ticket. Its state stays as it is."""
    if bool(jobs) == everything:
        raise UsageError("name the jobs, or give --all")
    actor = operator(reason)
    say(f"Cleared {counted(ack(open_site(ctx, writing=True), actor, jobs or None), 'alert')}.")
