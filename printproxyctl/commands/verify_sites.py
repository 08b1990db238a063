from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from printproxy.archive.proof import signing
from printproxy.system import clock
from printproxy.system.commandline import AsJson
from printproxy.system.errors import UsageError
from printproxy.system.terminal import counted, say, say_json
from printproxyctl.commands.verify import say_findings, tally
from printproxyctl.output import progress_bar


def command(
    ctx: typer.Context,
    keys: Annotated[
        list[Path],
        typer.Argument(
            metavar="KEYS...", exists=True, help="Public keys named SITE.pem, or a folder of them."
        ),
    ],
    quick: Annotated[bool, typer.Option("--quick", help="Download only the checkpoints.")] = False,
    as_json: AsJson = False,
) -> None:
    """For head office: check every site's off-site copy, with public keys alone.

    The config, or the environment, needs only OFFSITE_URL and credentials that can read.
    """
    # These need boto3.
    from printproxy.archive.offsite.access import load_access
    from printproxy.archive.offsite.sites import audit_sites

    files = [file for path in keys for file in (path.glob("*.pem") if path.is_dir() else [path])]
    known = {file.stem.lower(): signing.read_public_key(file) for file in files}
    if not known or len(known) < len(files):
        raise UsageError("give one public key for each site, in a file named SITE.pem")
    everyone = any(path.is_dir() for path in keys)
    with progress_bar() as progress:
        sites = audit_sites(load_access(ctx.obj), known, progress, quick=quick, everyone=everyone)
    failed = [site for site in sites if site.report.new]
    if as_json:
        say_json([{"ok": not site.report.new, **asdict(site)} for site in sites])
    else:
        for site in sites:
            facts = [site.copied_at and f"copied {clock.local(site.copied_at)}"]
            facts += [tally(site.report)] if site.report.ledgers else []
            verdict = "FAILED" if site.report.new else "OK"
            say("; ".join([f"{site.name}: {verdict}", *filter(None, facts)]))
            say_findings(site.report.findings)
            if site.new_key:
                say(f"It has changed to key {site.new_key}: confirm that, and get the new one.")
        say(f"{len(sites) - len(failed)} of {counted(len(sites), 'site')} verified.")
    if failed:
        raise typer.Exit(1)
