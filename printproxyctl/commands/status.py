from dataclasses import asdict

import typer

from printproxy import clock
from printproxy.status import RouteStatus, site_status
from printproxyctl.output import AsJson, counted, say, say_json, say_table
from printproxyctl.site import open_site

MOST_PROBLEMS = 20


def command(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Show each printer and whatever needs attention. Exits 1 if anything does."""
    site = open_site(ctx)
    status = site_status(site.settings, site.keyring)
    if as_json:
        say_json(
            [
                {
                    "route": each.route.id,
                    "name": each.route.name,
                    "listen": str(each.route.listen),
                    "printer": str(each.route.printer),
                    "state": _state(each),
                    "queued": each.queued,
                    **(each.live or {}),
                    "problems": [
                        asdict(problem)
                        for problem in status.problems
                        if problem.printer in (None, each.route.archive_name)
                    ],
                }
                for each in status.routes
            ]
        )
    else:
        if daemon := status.daemon:
            since = clock.local(daemon["started_at"])
            say(f"Running since {since} ({daemon['delivery_mode']}), {status.free_mb:,} MB free.")
        say_table(
            ["Route", "Name", "Tills print to", "Printer", "State", "Clients", "Queued"],
            map(_row, status.routes),
        )
        say()
        for problem in status.problems[:MOST_PROBLEMS]:
            say(f"ALERT  {problem.message}")
        if more := len(status.problems[MOST_PROBLEMS:]):
            say(f"and {counted(more, 'more alert')}: see --json")
        if any(problem.job_id for problem in status.problems):
            say("Read a ticket with `printproxyctl show JOB`. Once it is dealt with: `ack JOB`.")
        if not status.problems:
            say("All is well.")
    if status.problems:
        raise typer.Exit(1)


def _row(each: RouteStatus) -> list[object]:
    route, clients = each.route, (each.live or {}).get("clients")
    return [route.id, route.name, route.listen, route.printer, _state(each), clients, each.queued]


def _state(each: RouteStatus) -> str:
    if not each.live or "failure" in each.live:
        return "stopped"
    if each.live["reachable"] is False:
        return "unreachable"
    if not each.live["listening"]:
        return "refusing"
    return "printing" if each.live["delivering"] else "ready"
