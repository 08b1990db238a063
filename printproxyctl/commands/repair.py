from typing import Annotated

import typer

from printproxy.actions.site import Site
from printproxy.actions.upkeep import acknowledge_damage, find_damage
from printproxy.archive.ledger.findings import Finding
from printproxy.system.terminal import counted, say
from printproxyctl.commands.verify import describe
from printproxyctl.output import progress_bar
from printproxyctl.site import open_site, operator


def command(
    ctx: typer.Context,
    reason: Annotated[
        str | None, typer.Option(help="What happened, for the ledger. Without it, only look.")
    ] = None,
) -> None:
    """Move damaged files to quarantine, and record that you have seen the damage.

    It restores nothing. `verify` goes on listing the damage, as acknowledged.
    """
    actor = operator(reason or "")
    site = open_site(ctx, writing=True)
    if not (found := _new_damage(site)):
        say("Nothing to repair.")
        return
    for finding in found:
        say(describe(finding))
    if not (reason and reason.strip()):
        say('Nothing was changed. To acknowledge all this, add --reason "what happened".')
        raise typer.Exit(1)
    acknowledge_damage(site, actor, found)
    _new_damage(site)  # so that `status` stops reporting what was acknowledged
    say(f"Acknowledged {counted(len(found), 'problem')}. Damaged files are now in quarantine/.")


def _new_damage(site: Site) -> list[Finding]:
    with progress_bar() as progress:
        return find_damage(site, progress)
