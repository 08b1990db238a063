import sys

import typer

from printproxy.archive.proof import signing
from printproxyctl.site import open_site


def command(ctx: typer.Context) -> None:
    """Print the site's public key, which checks its exports and off-site copy. It is no secret.

    Save it for your accountant: printproxyctl public-key > site.pem
    """
    key = signing.lineage(open_site(ctx).keyring)[-1]
    print(signing.pem(key), end="", flush=True)
    print(f"Fingerprint: {signing.fingerprint(key)}", file=sys.stderr)
