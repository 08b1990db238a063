import typer
from rich.filesize import decimal

from printproxy.system.terminal import counted, say
from printproxyctl.output import progress_bar
from printproxyctl.site import open_site


def command(ctx: typer.Context) -> None:
    """Send what is new to the off-site copy. A timer does this every five minutes."""
    from printproxy.archive.offsite.replicate import replicate  # needs boto3

    site = open_site(ctx, writing=True)
    with progress_bar() as progress:
        outcome = replicate(site.settings, site.keyring, progress)
    if outcome.bytes_sent:
        say(
            f"Sent {counted(outcome.receipts, 'receipt')} ({decimal(outcome.bytes_sent)}) to "
            f"{outcome.url}, now at checkpoint {outcome.checkpoint:,}."
        )
    elif not outcome.problems:
        say(f"Nothing new for {outcome.url}.")
    for problem in outcome.problems:
        say(f"PROBLEM: {problem}")
    if outcome.problems:
        raise typer.Exit(1)
