from typing import Annotated

import typer

from printproxy.archive.proof import signing
from printproxy.archive.proof.rotation import rotate_key
from printproxy.daemon.control.client import daemon_status
from printproxy.system.errors import PrintProxyError
from printproxy.system.terminal import say
from printproxyctl.site import open_site, operator


def command(
    ctx: typer.Context, reason: Annotated[str, typer.Option(help="Why, for the ledger.")] = ""
) -> None:
    """Replace the key. Old records stay verifiable; the old key can add no more.

    printproxy must be stopped meanwhile, which takes a few seconds.
    """
    settings = open_site(ctx).settings
    if daemon_status(settings):
        raise PrintProxyError(
            "printproxy is running, and would go on signing with the old key. At a quiet moment, "
            "run `sudo systemctl stop printproxy`, then this again."
        )
    keyring = rotate_key(settings, operator(reason))
    say(f"{settings.hmac_key_file} now holds the new key and all the retired ones. Next:")
    say("1. Start printing again, and give the other services the new key:")
    say("   sudo systemctl try-restart 'printproxy-*.service'; sudo systemctl start printproxy")
    say("2. Replace your copy of the key file. The old copy cannot check new records.")
    say("3. Hand out the new public key: printproxyctl public-key > site.pem")
    say(f"   Its fingerprint is {signing.fingerprint(signing.lineage(keyring)[-1])}.")
    say("   The old one still checks exports, but would accept the old key's holder too.")
