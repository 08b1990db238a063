import sys

import typer

from printproxy.system.commandline import AsJson
from printproxy.system.terminal import say, say_json
from printproxyctl.books import AsCsv, open_books, say_csv
from printproxyctl.findings import (
    LAST_COLUMNS,
    KindOption,
    Unexplained,
    cells_of,
    fields_of,
    is_wanted,
    show,
)
from printproxyctl.output import PrinterOption, Since, Until

COLUMNS = ("id", "kind", "at", "table", "operator", "amount", "sentence")


def command(
    ctx: typer.Context,
    since: Since = None,
    until: Until = None,
    printer: PrinterOption = None,
    kind: KindOption = None,
    unexplained: Unexplained = False,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Show where money may have gone missing, with the receipts that show it.

    Without --since or --until, today's. A finding states what was printed, and accuses nobody.
    """
    asked = open_books(ctx, since, until, printer)
    findings = asked.books.findings(asked.period, asked.archives)
    found = [one for one in findings.found if is_wanted(one, kind, unexplained)]
    calendar = asked.settings.calendar
    if as_json:
        say_json([fields_of(one, calendar) for one in found])
    elif as_csv:
        say_csv((*COLUMNS, *LAST_COLUMNS), (cells_of(one, calendar, COLUMNS) for one in found))
    else:
        for finding in found:
            show(finding, calendar)
        if not found:
            say(f"No finding {asked.when}.")
    for caveat in asked.wording.findings_caveats(findings):
        print(caveat, file=sys.stderr)
