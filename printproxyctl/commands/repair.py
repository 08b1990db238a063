from typing import Annotated

import typer

from printproxy.archive.changes import signature
from printproxy.archive.findings import Finding
from printproxy.archive.layout import Layout
from printproxy.archive.repair import quarantine_stray, repair
from printproxy.archive.verify import verify
from printproxy.monitor import verdict
from printproxyctl.commands.verify import describe
from printproxyctl.output import counted, progress_bar, say
from printproxyctl.site import Site, open_site


def command(
    ctx: typer.Context,
    reason: Annotated[
        str | None, typer.Option(help="What happened, for the ledger. Without it, only look.")
    ] = None,
) -> None:
    """Move damaged files to quarantine, and record that you have seen the damage.

    It restores nothing. `verify` goes on listing the damage, as acknowledged.
    """
    signed = signature(reason or "")
    site = open_site(ctx, writing=True)
    if not (found := _new_damage(site)):
        say("Nothing to repair.")
        return
    for finding in found:
        say(describe(finding))
    if not (reason and reason.strip()):
        say('Nothing was changed. To acknowledge all this, add --reason "what happened".')
        raise typer.Exit(1)
    first = Layout.of(site.settings, site.settings.proxy_configs[0].archive_name)
    for stray in [finding.path for finding in found if not finding.printer and finding.path]:
        quarantine_stray(site.store(first), site.settings.data_dir / stray, signed)
    for name in sorted({finding.printer for finding in found} - {""}):
        repair(site.store(Layout.of(site.settings, name)), signed)
    _new_damage(site)  # so that `status` stops reporting what was acknowledged
    say(f"Acknowledged {counted(len(found), 'problem')}. Damaged files are now in quarantine/.")


def _new_damage(site: Site) -> list[Finding]:
    with progress_bar() as progress:
        report = verify(site.settings, site.keyring, progress)
    verdict.record(site.settings, report)
    return report.new
