import secrets
import socket
from typing import Annotated

import typer

from printproxy.system import clock, extras
from printproxy.system.errors import PrintProxyError
from printproxy.system.terminal import say
from printproxyctl.site import open_site


def command(
    ctx: typer.Context,
    test: Annotated[bool, typer.Option("--test", help="Post a test event to each URL.")] = False,
) -> None:
    """Print the secret that webhooks are signed with, or send a test event."""
    extras.require("console")
    from printproxy.monitor.webhook import Sender, signing_secret

    settings = open_site(ctx, writing=True).settings
    if not test:
        say(signing_secret(settings))
        return
    keys = ("ALERT_WEBHOOK_URL", "RECEIPT_WEBHOOK_URL")
    urls = {key: url for key in keys if (url := getattr(settings, key.lower()))}
    if not urls:
        raise PrintProxyError(f"there is nothing to test: set {' or '.join(keys)} in {ctx.obj}")
    site, failed = socket.gethostname(), False
    event = {"type": "test", "timestamp": clock.stamp(), "site": site, "text": f"Test from {site}"}
    for key, url in urls.items():
        sender = Sender(key, url, signing_secret(settings))
        error = sender.post(f"test_{secrets.token_hex(12)}", {**event, "data": {}})
        say(f"{key}: {error or 'accepted'}")
        failed |= bool(error)
    if failed:
        raise typer.Exit(1)
