import asyncio
import logging
from typing import Annotated

import structlog
import typer

from printproxy.archive.printers import load_site_settings
from printproxy.archive.storage import become_archive_owner
from printproxy.remote.destinations.configured import exposed_printers, state_folder
from printproxy.remote.qqq.connector.enrollment import EnrollmentFile
from printproxy.remote.qqq.connector.service import Setup, run_connector
from printproxy.remote.qqq.wire.printers import DeviceProfile
from printproxy.remote.signals import stop_requested
from printproxy.settings import Settings
from printproxy.system.logs import configure_logs


def command(
    ctx: typer.Context,
    # The enrollment remembers it, but people repeat it here.
    plaintext: Annotated[bool, typer.Option("--plaintext", hidden=True)] = False,
) -> None:
    """Print the jobs of the QQQ host that this site is enrolled at, on REMOTE_PRINTERS."""
    settings = load_site_settings(ctx.obj)
    configure_logs()
    logging.getLogger("httpx").setLevel(logging.WARNING)  # or each request is a line
    if not settings.remote_printers:
        structlog.get_logger().warning("REMOTE_PRINTERS is empty, so the host sees no printer")
    asyncio.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    stop = stop_requested()
    site = exposed_printers(settings)
    become_archive_owner(settings)
    setup = Setup(
        site=site,
        file=EnrollmentFile(state_folder(settings)),
        labels=DeviceProfile(
            name=settings.qqq_name,
            description=settings.qqq_description,
            location=settings.qqq_location,
        ),
        journal_days=settings.remote_journal_days,
        grace_seconds=settings.shutdown_grace_seconds,
    )
    await run_connector(setup, stop)
