from dataclasses import asdict
from typing import Annotated

import typer

from printproxy.archive.printers import load_site_settings
from printproxy.setup.sitecheck.survey import survey
from printproxy.setup.sitecheck.wire import Patience
from printproxy.system.commandline import AsJson
from printproxy.system.terminal import counted, say, say_json
from printproxyctl.output import PrinterOption


def command(
    ctx: typer.Context,
    printer: PrinterOption = None,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Also print two tickets on each printer.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure the real printers, disk and clock, and recommend timeouts.

    Tills wait a few seconds meanwhile. It prints no paper without --confirm.
    """
    settings = load_site_settings(ctx.obj)
    routes = [settings.route(printer)] if printer else settings.proxy_configs
    findings, subject = [], None
    for finding in survey(settings, routes, Patience(), with_paper=confirm):
        findings.append(finding)
        if not as_json:
            if finding.subject != subject:
                say(subject := finding.subject)
            say(f"  {finding.verdict:<8} {finding.check}: {finding.detail}")
    verdicts = [finding.verdict for finding in findings]
    if as_json:
        say_json([asdict(finding) for finding in findings])
    else:
        problems, warnings = verdicts.count("problem"), verdicts.count("warning")
        say(f"\n{counted(problems, 'problem')}, {counted(warnings, 'warning')}.")
    if "problem" in verdicts:
        raise typer.Exit(1)
