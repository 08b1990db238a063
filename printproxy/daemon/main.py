"""`printproxy`, the daemon's command line."""

import argparse
import sys
from pathlib import Path

from printproxy import VERSION
from printproxy.system.errors import ConfigError, PrintProxyError, WrongKeyError
from printproxy.system.startup import loading

EX_CONFIG = 78  # systemd does not restart on this: the same file would fail again


def main() -> None:
    with loading():
        from printproxy.archive.printers import load_site_settings
        from printproxy.daemon import service
        from printproxy.settings import DEFAULT_CONFIG

    parser = argparse.ArgumentParser(description="Relay and archive receipt printer traffic.")
    parser.add_argument("--config", type=Path, default=DEFAULT_CONFIG, metavar="FILE")
    parser.add_argument(
        "--check-config", action="store_true", help="check settings, key and storage, and exit"
    )
    parser.add_argument("--version", action="version", version=f"printproxy {VERSION}")
    arguments = parser.parse_args()
    try:
        settings = load_site_settings(arguments.config)
        if not arguments.check_config:
            service.serve(settings)
            return
        service.check(settings)
    except (PrintProxyError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        lasting = isinstance(error, ConfigError | WrongKeyError) and not arguments.check_config
        sys.exit(EX_CONFIG if lasting else 1)
    print(f"{arguments.config} is valid ({settings.delivery_mode}).")
    for route in settings.proxy_configs:
        print(f"  {route.id}: {route.listen} -> {route.printer}")
