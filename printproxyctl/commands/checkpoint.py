import typer

from printproxy.archive.proof.checkpoint import make_checkpoint
from printproxyctl.output import progress_bar
from printproxyctl.site import open_site


def command(ctx: typer.Context) -> None:
    """Verify the archive, then print a signed statement of every ledger's length and head.

    Keep it away from this machine: printproxyctl checkpoint > checkpoint.json

    Later, `verify --checkpoint checkpoint.json` exposes a rollback or a rewrite.
    """
    site = open_site(ctx)
    with progress_bar() as progress:
        signed = make_checkpoint(site.settings, site.keyring, progress)
    print(signed.decode(), end="")
