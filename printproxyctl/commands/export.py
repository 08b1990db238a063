import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated

import typer

from printproxy.actions.export import export
from printproxy.receipts.export.writer import export_name
from printproxy.system import disk
from printproxy.system.errors import UsageError
from printproxy.system.period import Period
from printproxy.system.terminal import counted, say
from printproxyctl.output import PrinterOption, Since, Until, progress_bar
from printproxyctl.site import open_site


def command(
    ctx: typer.Context,
    since: Since = None,
    until: Until = None,
    printer: PrinterOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE.zip", help="Unset: named for the period."),
    ] = None,
) -> None:
    """Write a period's receipts as a signed zip, which anyone can check with `verify-export`."""
    site, period = open_site(ctx), Period.parse(since, until)
    output = output or Path()
    if output.is_dir():
        output /= export_name(period)
    if not output.parent.is_dir():
        raise UsageError(f"the folder {output.parent} does not exist")
    if output.resolve().is_relative_to(site.settings.data_dir.resolve()):
        raise UsageError(f"{output} is inside DATA_DIR, which holds the archive alone")
    if os.path.lexists(output):
        raise UsageError(f"{output} already exists: remove it, or choose another name with -o")
    layouts = site.layouts(printer)
    with NamedTemporaryFile(dir=output.parent, suffix=".part", delete=False) as draft:
        try:
            with progress_bar() as progress:
                count = export(site, layouts, period, draft, progress)
            draft.flush()
            disk.flush(draft.fileno())
            _hand_to_sudo_user(draft.fileno())
            disk.rename(Path(draft.name), output)
        finally:
            disk.remove(Path(draft.name))
    say(f"Wrote {counted(count, 'receipt')} to {output}.")
    say("Whoever gets it needs your public key, once: printproxyctl public-key > site.pem")
    say(f"They check it with: printproxyctl verify-export {output.name} --public-key site.pem")


def _hand_to_sudo_user(fd: int) -> None:
    """The file is private, and whoever asked for it must be able to send it."""
    with suppress(KeyError, PermissionError):
        os.fchown(fd, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))
