from typing import Annotated

import typer

from printproxy.actions.upkeep import prune
from printproxy.system.terminal import counted, say
from printproxyctl.site import open_site


def command(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Delete the files of settled jobs older than RETENTION_DAYS now.

    Unlike the daemon it trusts the clock, so check the date first.
    """
    site = open_site(ctx, writing=True)
    count, days = prune(site, dry_run=dry_run), site.settings.retention_days
    verb = "Would delete" if dry_run else "Deleted"
    say(f"{verb} the files of {counted(count, 'job')} older than {counted(days, 'day')}.")
