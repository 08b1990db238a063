"""Everything that an upgrade swaps, as one value, so that going back is the same act."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from printproxy.settings import Settings
from printproxy.setup.install.places import COMMANDS, Places
from printproxy.setup.install.systemd import Systemd
from printproxy.setup.install.units import (
    SERVING_TILLS,
    fitted_units,
    installed_units,
    is_called_for,
    unit_configs,
)
from printproxy.system import disk


@dataclass(frozen=True)
class Deployment:
    """The default value is a machine without printproxy."""

    release: Path | None = None
    config: bytes | None = None
    units: dict[str, str] = field(default_factory=dict)
    enabled: frozenset[str] = frozenset()

    @classmethod
    def of(cls, release: Path, config: bytes, settings: Settings) -> "Deployment":
        units = fitted_units(release / "systemd", settings)
        enabled = frozenset(name for name, text in units.items() if is_called_for(text, settings))
        return cls(release, config, units, enabled)

    @classmethod
    def found(cls, places: Places, systemd: Systemd) -> "Deployment":
        units = installed_units(places.units)
        return cls(
            places.current.readlink() if places.current.is_symlink() else None,
            places.working_config.read_bytes() if places.working_config.exists() else None,
            units,
            frozenset(name for name in _startable(units) if systemd.state(name).enabled),
        )

    @property
    def unit_configs(self) -> dict[str, str]:
        return unit_configs(self.units, self.config) if self.config else {}

    def is_in_place(self, places: Places, systemd: Systemd) -> bool:
        """Whether the rest agrees too: the config that a restart would read, and the services."""
        return (
            places.config.exists()
            and places.config.read_bytes() == self.config
            and all((places.unit_configs / name).exists() for name in self.unit_configs)
            and all((places.commands / name).is_symlink() for name in COMMANDS)
            and all(systemd.state(unit).running for unit in self.enabled)
        )

    def activate(self, places: Places, systemd: Systemd, group: int) -> set[str]:
        """Replace whatever is there with this. Returns the units that did not come up."""
        present = installed_units(places.units)
        # Tills go on printing while the others take their time to stop.
        systemd.stop(_others(present))
        systemd.stop(_serving_tills(present)[::-1])
        # Those still wanted stay enabled, so a power cut from here on still ends in printing.
        systemd.disable(_startable(present) - self.enabled)
        for name in present.keys() - self.units.keys():
            disk.remove(places.units / name)
        for name, text in self.units.items():
            disk.replace(places.units / name, text.encode(), mode=0o644)
        if self.config is not None:
            disk.replace(places.config, self.config, mode=0o640, owner=(-1, group))
        self._put_unit_configs(places.unit_configs)
        _point(places.current, self.release)
        for name, target in COMMANDS.items():
            _point(places.commands / name, self.release and places.current / target)
        systemd.enable(self.enabled)
        return self.start(systemd)

    def start(self, systemd: Systemd) -> set[str]:
        """Returns the units that did not come up."""
        return systemd.start(_serving_tills(self.enabled) + _others(self.enabled))

    def _put_unit_configs(self, folder: Path) -> None:
        """For root alone, which is who systemd reads them as."""
        if configs := self.unit_configs:
            disk.ensure_folder(folder)
        for name, text in configs.items():
            disk.replace(folder / name, text.encode())
        for file in folder.glob("*"):
            if file.name not in configs:
                disk.remove(file)


def _startable(units: Iterable[str]) -> set[str]:
    """A template is not, and its instances end with their callers."""
    return {name for name in units if "@" not in name}


def _serving_tills(units: Collection[str]) -> list[str]:
    return [name for name in SERVING_TILLS if name in units]


def _others(units: Iterable[str]) -> list[str]:
    return sorted(_startable(units).difference(SERVING_TILLS))


def _point(link: Path, target: Path | None) -> None:
    if target:
        draft = link.with_name(f".{link.name}.new")
        disk.remove(draft)
        draft.symlink_to(target)
        disk.rename(draft, link)
        disk.flush_folder(link.parent)
    elif link.is_symlink():
        disk.remove(link)
