from typing import Annotated

import typer

from printproxy.actions.site import Site
from printproxy.actions.upkeep import render_again
from printproxy.archive.ledger.listing import Entry, newest_of_all
from printproxy.archive.ledger.timeline import Timelines
from printproxy.system.errors import PrintProxyError, UsageError
from printproxy.system.period import Period
from printproxy.system.terminal import say
from printproxyctl.output import PrinterOption, Since, Until
from printproxyctl.site import open_site, operator


def command(
    ctx: typer.Context,
    jobs: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...")] = None,
    since: Since = None,
    until: Until = None,
    printer: PrinterOption = None,
    failed: Annotated[
        bool, typer.Option("--failed", help="Jobs whose rendering failed or was incomplete.")
    ] = False,
    reason: Annotated[str, typer.Option(help="Why, for the ledger.")] = "",
) -> None:
    """Make text and PDF copies again, with today's settings. The RAW is never touched."""
    if bool(jobs) == bool(since or until or printer or failed):
        raise UsageError(
            "name the jobs, or choose them with --since, --until, --printer or --failed"
        )
    actor = operator(reason)
    site = open_site(ctx, writing=True)
    entries = list(map(site.find, jobs or ()))
    entries = entries or _chosen(site, printer, Period.parse(since, until), failed)
    all_well = True
    for entry, result in render_again(site, actor, entries):
        if isinstance(result, PrintProxyError):
            say(str(result))
        else:
            say(f"{entry.job.job_id}  {'; '.join([result.status, *result.errors[:1]])}")
        all_well &= not isinstance(result, PrintProxyError) and result.status != "failed"
    if not entries:
        say("No such jobs.")
    if not all_well:
        raise typer.Exit(1)


def _chosen(site: Site, printer: str | None, period: Period, failed: bool) -> list[Entry]:
    times = Timelines(site.keyring)
    return [
        entry
        for entry in newest_of_all(site.layouts(printer), site.keyring)
        if entry.rendering
        and entry.rendering.status != "skipped"
        and not entry.deleted
        and times[entry.layout].of_job(entry.job).may_be_in(period)
        and not (failed and entry.rendering.status not in ("failed", "incomplete"))
    ][::-1]
