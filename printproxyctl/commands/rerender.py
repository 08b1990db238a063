from typing import Annotated

import typer

from printproxy.archive.changes import signature
from printproxy.archive.listing import Entry, newest_of_all
from printproxy.errors import PrintProxyError, UsageError
from printproxy.period import Period
from printproxy.sidecar.renderer import Renderer
from printproxy.sidecar.rerender import Rerenderer
from printproxyctl.output import Printer, Since, Until, say
from printproxyctl.site import Site, open_site
from renderers.options import RenderOptions


def command(
    ctx: typer.Context,
    jobs: Annotated[list[str] | None, typer.Argument(metavar="[JOB]...")] = None,
    since: Since = None,
    until: Until = None,
    printer: Printer = None,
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
    signed = signature(reason)
    site = open_site(ctx, writing=True)
    entries = list(map(site.find, jobs or ()))
    entries = entries or _chosen(site, printer, Period.parse(since, until), failed)
    options = {route.archive_name: route.render_options for route in site.settings.proxy_configs}
    all_well = True
    with Renderer(site.settings, site.settings.spool_dir / "rerendering") as renderer:
        for layout in dict.fromkeys(entry.layout for entry in entries):
            again = Rerenderer(
                site.store(layout), renderer, options.get(layout.name, RenderOptions())
            )
            for entry in (entry for entry in entries if entry.layout == layout):
                try:
                    result = again.rerender(entry, signed)
                except PrintProxyError as error:
                    say(str(error))
                    all_well = False
                else:
                    say(f"{entry.job.job_id}  {'; '.join([result.status, *result.errors[:1]])}")
                    all_well &= result.status != "failed"
    if not entries:
        say("No such jobs.")
    if not all_well:
        raise typer.Exit(1)


def _chosen(site: Site, printer: str | None, period: Period, failed: bool) -> list[Entry]:
    return [
        entry
        for entry in newest_of_all(site.layouts(printer), site.keyring)
        if entry.rendering
        and entry.rendering["status"] != "skipped"
        and not entry.deleted
        and entry.job.started_at in period
        and not (failed and entry.rendering["status"] not in ("failed", "incomplete"))
    ][::-1]
