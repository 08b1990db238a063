import sys
from typing import Any

import typer

from printproxy.fleet.sites import SiteRecord
from printproxy.receipts.reports.wording import Wording
from printproxy.system.commandline import AsJson
from printproxy.system.terminal import printable, say, say_json
from printproxyctl.books import AsCsv, say_csv
from printproxyctl.findings import (
    LAST_COLUMNS,
    KindOption,
    Unexplained,
    cells_of,
    fields_of,
    is_wanted,
    show,
)
from printproxyctl.fleet import shared
from printproxyctl.fleet.shared import HOME, Asked, FirstDay, Home, LastDay, Sites, Tables

COLUMNS = ("site", "id", "kind", "at", "table", "operator", "amount", "currency", "sentence")


def command(
    ctx: typer.Context,
    since: FirstDay = None,
    until: LastDay = None,
    site: Sites = None,
    kind: KindOption = None,
    unexplained: Unexplained = False,
    home: Home = HOME,
    tables: Tables = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show every site's findings, oldest first.

    Without --since or --until, today's. A finding states what was printed, and accuses nobody.
    """
    asked = Asked(ctx, shared.place_of(ctx, home, tables), (since, until), site)
    by_site = asked.queries.findings(figures := asked.figures())
    found = [
        (one.site, finding)
        for one in figures
        for finding in by_site[one.site.name]
        if is_wanted(finding, kind, unexplained)
    ]
    found.sort(key=lambda pair: pair[1].at)
    conditions = asked.conditions.values()
    if as_json:
        sites = [shared.site_fields(one) for one in conditions]
        listed = [_where(site) | fields_of(one, site.calendar) for site, one in found]
        say_json({"findings": listed, "sites": sites})
    elif as_csv:
        # In the file too, since whoever gets it does not see what was said beside it.
        doubts = [
            (one.site.name, None, f"site_{notice.state}", *[None] * 5, notice.text, *[None] * 3)
            for one in conditions
            for notice in one.notices
            if notice.state.casts_doubt
        ]
        rows = [cells_of(one, site.calendar, COLUMNS, **_where(site)) for site, one in found]
        say_csv((*COLUMNS, *LAST_COLUMNS), [*doubts, *rows])
    else:
        for where, finding in found:
            show(finding, where.calendar, where.name)
        if not found:
            say("No finding on those days.")
    for one in figures:
        caveats = Wording("en", one.site.calendar).findings_caveats(one.findings(()))
        lines = shared.notice_lines(asked.conditions[one.site.name])
        for line in (*lines, *(f"{one.site.name}: {caveat}" for caveat in caveats)):
            print(printable(line), file=sys.stderr if as_json or as_csv else sys.stdout)


def _where(site: SiteRecord) -> dict[str, Any]:
    return {"site": site.name, "currency": site.currency}
