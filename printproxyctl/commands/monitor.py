import logging
import signal
from contextlib import suppress

import typer

from printproxy.archive.storage import become_archive_owner
from printproxy.system import extras
from printproxy.system.logs import configure_logs
from printproxyctl.site import open_site


def command(ctx: typer.Context) -> None:
    """Watch the site: send webhooks, serve metrics, verify the archive and feed the console.

    Once installed, printproxy-monitor.service runs this.
    """
    extras.require("console")
    from printproxy.monitor.service import Monitor

    site = open_site(ctx)
    become_archive_owner(site.settings)
    configure_logs()
    logging.getLogger("httpx").setLevel(logging.WARNING)  # it would log the webhooks' URLs
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        Monitor(site.settings, site.keyring).run()
