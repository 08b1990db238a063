from typing import Annotated

import typer

from printproxy.archive.changes import signature
from printproxy.archive.layout import Layout
from printproxy.archive.repair import quarantine_stray, repair
from printproxy.archive.verify import verify
from printproxyctl.commands.verify import describe
from printproxyctl.output import counted, progress_bar, say
from printproxyctl.site import open_site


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
    with progress_bar() as progress:
        found = verify(site.settings, site.keyring, progress).new
    if not found:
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
    say(f"Acknowledged {counted(len(found), 'problem')}. Damaged files are now in quarantine/.")
