from dataclasses import asdict

import typer

from printproxy import clock
from printproxy.archive.findings import Finding, Report
from printproxy.archive.verify import verify
from printproxyctl.output import AsJson, counted, progress_bar, say, say_json
from printproxyctl.site import open_site


def command(ctx: typer.Context, as_json: AsJson = False) -> None:
    """Check every ledger record and every file. The daemon may be running or stopped."""
    site = open_site(ctx)
    with progress_bar() as progress:
        report = verify(site.settings, site.keyring, progress)
    if as_json:
        say_json([asdict(finding) for finding in report.findings])
    else:
        say_report(report)
    if report.new:
        raise typer.Exit(1)


def say_report(report: Report) -> None:
    for finding in sorted(report.findings, key=lambda finding: not finding.acknowledged):
        if note := finding.acknowledged:
            by = f"{note['operator']}, {clock.local(note['at'])}: {note['reason']}"
            say(f"acknowledged  {describe(finding)} ({by})")
        else:
            say(f"DAMAGED       {describe(finding)}")
    checked = (
        f"{counted(report.jobs, 'job')}, {counted(report.files, 'file')} and "
        f"{counted(report.records, 'record')} in {counted(report.ledgers, 'ledger')}"
    )
    if report.new:
        say(f"FAILED: {counted(len(report.new), 'problem')} among {checked}.")
        say("Restore from a backup, or set the damage aside with `printproxyctl repair`.")
    elif report.findings:
        say(f"OK: no new damage among {checked}; {len(report.findings)} acknowledged.")
    elif report.ledgers:
        say(f"OK: {checked} are intact.")
    else:
        say("Nothing to verify: the archive has no ledger yet.")


def describe(finding: Finding) -> str:
    where = [finding.printer, finding.job_id and f"job {finding.job_id}"]
    what = f"{finding.path} {finding.problem}" if finding.path else finding.problem
    return ": ".join([*filter(None, where), what])
