"""A finding as the commands of a site and of head office print it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

import typer

from printproxy.receipts.reports.finding import Finding, FindingKind
from printproxy.receipts.reports.wording import Wording
from printproxy.system.period import Calendar
from printproxy.system.terminal import say
from printproxyctl.books import amount_text

KindOption = Annotated[
    FindingKind | None,
    typer.Option("--kind", case_sensitive=False, metavar="KIND", help="Only this kind."),
]
Unexplained = Annotated[
    bool, typer.Option("--unexplained", help="Leave out those that have been explained.")
]
LAST_COLUMNS = ("receipts", "explained_by", "note")


def is_wanted(finding: Finding, kind: FindingKind | None, unexplained: bool) -> bool:
    return kind in (None, finding.kind) and not (unexplained and finding.explanation)


def fields_of(finding: Finding, calendar: Calendar) -> dict[str, Any]:
    copied = ("id", "kind", "at", "table", "operator", "receipts", "printers")
    return {
        **{name: getattr(finding, name) for name in copied},
        "amount": amount_text(finding.amount),
        "sentence": Wording("en", calendar).sentence(finding),
        "explanation": finding.explanation and asdict(finding.explanation),
    }


def cells_of(
    finding: Finding, calendar: Calendar, columns: Sequence[str], **more: object
) -> list[object]:
    """Those columns, and then LAST_COLUMNS."""
    fields, said = fields_of(finding, calendar) | more, finding.explanation
    fields["at"] = calendar.local(finding.at).isoformat(timespec="seconds")
    last = (" ".join(finding.receipts), said and said.operator, said and said.note)
    return [*(fields[name] for name in columns), *last]


def show(finding: Finding, calendar: Calendar, site: str = "") -> None:
    wording, time = Wording("en", calendar), calendar.to_the_minute
    say("  ".join(filter(None, [time(finding.at), site, wording.title(finding.kind), finding.id])))
    say(f"    {wording.sentence(finding)}")
    if finding.operator:
        say(f"    Operator: {finding.operator}")
    for receipt in finding.receipts:
        say(f"    {receipt}")
    if said := finding.explanation:
        say(f"    Explained by {said.operator}, {time(said.at)}: {said.note}")
    say()
