"""Installs, upgrades or removes printproxy, in an order that leaves a working site working."""

import shutil
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from printproxy.archive.printers import load_site_settings
from printproxy.settings import Settings
from printproxy.setup.install import preflight
from printproxy.setup.install.deployment import Deployment
from printproxy.setup.install.places import Places
from printproxy.setup.install.provisions import Step, remaining_steps, service_account
from printproxy.setup.install.systemd import Systemd
from printproxy.setup.install.units import GATEWAY_UNIT, PRINTING_UNITS, PROXY_UNIT
from printproxy.setup.network import keeper
from printproxy.system import disk, terminal
from printproxy.system.errors import ConfigError, PrintProxyError


def say(text: str) -> None:
    with suppress(OSError):  # a login that has dropped must not stop a rollback
        terminal.say(text)


@dataclass(frozen=True)
class Installer:
    places: Places
    systemd: Systemd
    dry_run: bool = False

    def install(self, release: Path, config: bytes, settings: Settings) -> None:
        before = Deployment.found(self.places, self.systemd)
        wanted = Deployment.of(release, config, settings)
        running = {unit for unit in before.enabled if self.systemd.state(unit).running}
        steps = list(remaining_steps(settings, self.places))
        in_place = wanted == before and wanted.is_in_place(self.places, self.systemd)
        switching = not (in_place and all(step.is_optional for step in steps))
        self._check(settings, proxy_is_running=PROXY_UNIT in running, switching=switching)

        for step in steps:
            say(f"{'Would' if self.dry_run else 'Going to'} {step.description}")
            if not self.dry_run:
                _take(step)
        if not switching:
            say("printproxy is up to date and running. Nothing to do.")
            return
        verb = "restart" if running else "start"
        say(f"{'Would' if self.dry_run else 'Going to'} {verb} {', '.join(sorted(wanted.enabled))}")
        if self.dry_run:
            say("All checks passed. Nothing was changed.")
            return
        with _uninterrupted():
            self._switch(before, wanted, essential=running | PRINTING_UNITS)
        say("\nprintproxy is running. Point each till at the new address of its printer:")
        for route in settings.proxy_configs:
            say(f"  {route.name}: {route.listen} (in place of {route.printer})")
        say(f"Keep a copy of {settings.hmac_key_file} somewhere safe: it proves the archive.")
        say("Next: sudo printproxyctl site-check")

    def uninstall(self) -> None:
        settings = self._working_settings()
        if settings:
            _refuse_if_any(
                [*preflight.check_queues(settings, None), *preflight.check_quiet(settings)]
            )
        if self.dry_run:
            say(f"Would stop and remove the units, the virtual addresses and {self.places.prefix}.")
        else:
            with _uninterrupted():
                Deployment().activate(self.places, self.systemd, group=-1)
                keeper.release()  # the unit does this as it stops, unless it had crashed
                shutil.rmtree(self.places.prefix)
            say("printproxy is removed.")
        if not settings:
            say(f"Set the tills back to the addresses in PRINTER_IP of {self.places.config}.")
            return
        say(f"Kept: {settings.data_dir}, {settings.spool_dir}, {settings.hmac_key_file}")
        say(f"and {self.places.config}. Put the printers' own addresses back in the tills:")
        for route in settings.proxy_configs:
            say(f"  {route.name}: {route.printer} (in place of {route.listen})")

    def _check(self, settings: Settings, *, proxy_is_running: bool, switching: bool) -> None:
        earlier = self._working_settings()
        served = earlier if proxy_is_running else None
        pid = self.systemd.state(PROXY_UNIT).pid
        obstacles = list(preflight.check_all(settings, served, pid))
        obstacles += preflight.check_gateway_ports(settings, self.systemd.state(GATEWAY_UNIT).pid)
        if earlier and switching and not any(obstacle.fatal for obstacle in obstacles):
            obstacles += preflight.check_queues(earlier, settings)
            obstacles += preflight.check_quiet(earlier)
        _refuse_if_any(obstacles)

    def _switch(self, before: Deployment, wanted: Deployment, essential: set[str]) -> None:
        account = service_account()
        assert account and wanted.config
        group, began = account.pw_gid, time.time()
        try:
            failed = wanted.activate(self.places, self.systemd, group)
            reasons = {unit: self.systemd.last_words(unit, began) for unit in sorted(failed)}
            report = "\n".join(f"{unit} did not come up:\n{why}" for unit, why in reasons.items())
            broken = bool(failed & essential)
        except (PrintProxyError, OSError) as error:
            report, broken = str(error), True
        if broken:
            say(report)
            raise PrintProxyError(self._roll_back(before, wanted, group))
        disk.replace(self.places.working_config, wanted.config)
        if wanted.release != before.release:
            for old in set(self.places.releases.iterdir()) - {wanted.release, before.release}:
                shutil.rmtree(old)
        if report:
            say(report)
            raise PrintProxyError("printing works, but not everything came up: see above")

    def _roll_back(self, before: Deployment, wanted: Deployment, group: int) -> str:
        try:
            failed = before.activate(self.places, self.systemd, group)
        except (PrintProxyError, OSError) as error:
            # What stopped the change, such as a full disk, may stop its undoing too. The services
            # are down by then, and whatever is in place may well print.
            started = before.enabled - before.start(self.systemd)
            printing = "tills print" if PROXY_UNIT in started else "NOTHING PRINTS"
            return (
                f"the change failed, and so did undoing it: {error}. For now {printing}. "
                "Put that right and run this again."
            )
        if not before.release:
            return "printproxy did not come up and was taken out again; its config is kept"
        outcome = "the change did not come up, so the earlier version and config are back"
        if wanted.config and wanted.config != before.config:
            disk.replace(self.places.rejected_config, wanted.config)
            outcome += f" (the new config is kept as {self.places.rejected_config})"
        if PROXY_UNIT in failed:
            return f"{outcome}, but NOTHING PRINTS: see journalctl -u printproxy"
        return f"{outcome}; tills print as before"

    def _working_settings(self) -> Settings | None:
        for path in (self.places.working_config, self.places.config):
            with suppress(ConfigError):
                return load_site_settings(path)
        return None


def _take(step: Step) -> None:
    try:
        step.do()
    except PrintProxyError as error:
        if not step.is_optional:
            raise
        say(f"Warning: could not {step.description}, and going on without it: {error}")


def _refuse_if_any(obstacles: list[preflight.Obstacle]) -> None:
    for obstacle in obstacles:
        say(f"{'Problem' if obstacle.fatal else 'Warning'}: {obstacle.text}")
    if any(obstacle.fatal for obstacle in obstacles):
        raise PrintProxyError("nothing was changed. Put that right and run this again.")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Half a switch is a site that cannot print."""
    numbers = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda *_: None) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
