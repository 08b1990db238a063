from typing import Annotated

import typer

from printproxy.actions.join import former_archives, join
from printproxy.system.errors import UsageError
from printproxy.system.terminal import say, say_table
from printproxyctl.site import open_site, operator


def command(
    ctx: typer.Context,
    archive: Annotated[
        str | None, typer.Argument(metavar="[ARCHIVE]", help="The printer's former address.")
    ] = None,
    into: Annotated[str | None, typer.Option(metavar="PRINTER", help="Its name today.")] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Make it a printer of its own again.")
    ] = False,
    reason: Annotated[str, typer.Option(help="Why, for the ledger.")] = "",
) -> None:
    """Count an old archive as part of a printer's history. Alone, list the old archives."""
    if bool(archive) != (bool(into) != undo) or (into and undo):
        raise UsageError("write it as: join 192.0.2.11 --into Kitchen, or join 192.0.2.11 --undo")
    actor = operator(reason)
    site = open_site(ctx, writing=True)
    label = site.settings.printer_label
    if archive:
        old = join(site, actor, archive, into)
        if into:
            say(f"{old.name} is now part of the history of {label(site.layouts(into)[0].name)}.")
        else:
            say(f"{old.name} is a printer of its own again.")
    elif former := former_archives(site):
        say_table(["Archive", "Counts as"], ([one.name, label(one.name)] for one in former))
    else:
        say("Every archive belongs to a configured printer.")
