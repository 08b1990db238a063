"""Fits the shipped systemd units to a config, and decides which of them it calls for.

Units are written with the default paths. One with an [Install] section is enabled, unless its
[X-PrintProxy] section, which systemd ignores, has a condition that does not hold:
`EnableWhen=KEY ...` (any of these settings is set) or `EnableWhenExists=PATH`.
"""

import math
import re
from collections.abc import Mapping
from pathlib import Path

from printproxy.settings import Settings
from printproxy.setup.install.secrets import unit_config

PROXY_UNIT, NETWORK_UNIT = "printproxy.service", "printproxy-network.service"
GATEWAY_UNIT, WORKER_SOCKET = "printproxy-gateway.service", "printproxy-worker.socket"
PRINTING_UNITS = frozenset({PROXY_UNIT, NETWORK_UNIT})
# In the order in which they start. Each may need those before it until it has stopped.
SERVING_TILLS = (WORKER_SOCKET, NETWORK_UNIT, PROXY_UNIT, GATEWAY_UNIT)
HEADER = "# Written by printproxy-install, which replaces it. Change it with `systemctl edit`.\n"
_PATH_KEYS = ("data_dir", "spool_dir", "hmac_key_file")
_STOP_MARGIN_SECONDS = 30


def fitted_units(folder: Path, settings: Settings) -> dict[str, str]:
    """Each unit's text, by its name."""
    paths = {str(Settings.model_fields[key].default): getattr(settings, key) for key in _PATH_KEYS}
    default_path = re.compile("|".join(map(re.escape, paths)))
    units = {
        file.name: HEADER + default_path.sub(lambda found: str(paths[found[0]]), file.read_text())
        for file in sorted(folder.glob("printproxy*"))
        if file.suffix in (".service", ".socket", ".timer")
    }
    units = {name: _with_files(text, settings) for name, text in units.items()}
    patience = math.ceil(settings.shutdown_grace_seconds) + _STOP_MARGIN_SECONDS
    proxy = re.sub(r"(?m)^(TimeoutStopSec=).*", rf"\g<1>{patience}", units[PROXY_UNIT])
    if settings.log_dir:
        proxy = re.sub(r"(?m)^ReadWritePaths=.*", rf"\g<0> {settings.log_dir}", proxy)
    return units | {PROXY_UNIT: proxy}


def unit_configs(units: Mapping[str, str], config: bytes) -> dict[str, str]:
    """The text of each copy of the config that these units load, by its file's name."""
    configs = {}
    for name, unit in units.items():
        if found := re.search(r"(?m)^LoadCredential=printproxy\.conf:.*/(.+)", unit):
            files = {key: f"/run/credentials/{name}/{key}" for key in _keys(unit, "Files")}
            configs[found[1]] = unit_config(config, _keys(unit, "Secrets"), files)
    return configs


def is_called_for(unit: str, settings: Settings) -> bool:
    keys, files = _words(unit, "EnableWhen"), _words(unit, "EnableWhenExists")
    return (
        "[Install]" in unit.splitlines()
        and (not keys or any(getattr(settings, key.lower()) for key in keys))
        and all(Path(file).exists() for file in files)
    )


def installed_units(folder: Path) -> dict[str, str]:
    """Those that we wrote, and not an administrator's own with a similar name."""
    files = (file for file in sorted(folder.glob("printproxy*")) if file.is_file())
    texts = {file.name: file.read_text(errors="replace") for file in files}
    return {name: text for name, text in texts.items() if text.startswith(HEADER)}


def _with_files(unit: str, settings: Settings) -> str:
    paths = {key: getattr(settings, key) for key in _keys(unit, "Files")}
    lines = (f"LoadCredential={key}:{path}\n" for key, path in paths.items() if path)
    return unit.replace("[Service]\n", "[Service]\n" + "".join(lines).replace("%", "%%"))


def _keys(unit: str, directive: str) -> list[str]:
    return [word.lower() for word in _words(unit, directive)]


def _words(unit: str, directive: str) -> list[str]:
    return " ".join(re.findall(rf"(?m)^{directive}=(.*)", unit)).split()
