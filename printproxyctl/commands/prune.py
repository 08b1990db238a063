from typing import Annotated

import typer

from printproxy.archive.retention import prune
from printproxy.errors import PrintProxyError
from printproxyctl.output import counted, say
from printproxyctl.site import open_site


def command(
    ctx: typer.Context,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
) -> None:
    """Delete the files of settled jobs older than RETENTION_DAYS now.

    Unlike the daemon it trusts the clock, so check the date first.
    """
    site = open_site(ctx, writing=True)
    if not (site.settings.enable_retention or dry_run):
        raise PrintProxyError("retention is off: set ENABLE_RETENTION=yes, or try --dry-run")
    days = site.settings.retention_days
    stores = map(site.store, site.layouts())
    count = sum(
        1 for store in stores for _ in prune(store, days, dry_run=dry_run, trust_clock=True)
    )
    verb = "Would delete" if dry_run else "Deleted"
    say(f"{verb} the files of {counted(count, 'job')} older than {counted(days, 'day')}.")
