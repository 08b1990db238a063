"""Where an installation keeps its files."""

from dataclasses import dataclass
from pathlib import Path

from printproxy.settings import DEFAULT_CONFIG

SERVICE_USER = "printproxy"
COMMANDS = {
    "printproxy": "bin/printproxy",
    "printproxyctl": "bin/printproxyctl",
    "printproxy-remote": "bin/printproxy-remote",
    "printproxy-emulator": "bin/printproxy-emulator",
    "printproxy-install": "install.sh",
}


@dataclass(frozen=True)
class Places:
    prefix: Path = Path("/opt/printproxy")
    config: Path = DEFAULT_CONFIG
    units: Path = Path("/etc/systemd/system")
    commands: Path = Path("/usr/local/bin")

    @property
    def current(self) -> Path:
        """A link to the release that the units run."""
        return self.prefix / "current"

    @property
    def releases(self) -> Path:
        return self.prefix / "releases"

    @property
    def working_config(self) -> Path:
        """A copy of the config that last came up, to go back to."""
        return self.config.with_name(f"{self.config.name}.last-good")

    @property
    def unit_configs(self) -> Path:
        return self.config.with_name("units")

    @property
    def rejected_config(self) -> Path:
        return self.config.with_name(f"{self.config.name}.rejected")
