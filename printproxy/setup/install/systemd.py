"""Asks systemd about units and tells it what to do with them."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from printproxy.setup.network.programs import ProgramError, run

SETTLE_SECONDS = 4


@dataclass(frozen=True)
class UnitState:
    enabled: bool = False
    running: bool = False
    failing: bool = False
    pid: int = 0
    invocation: str = ""


class Systemd:
    def state(self, unit: str) -> UnitState:
        shown = dict(line.split("=", 1) for line in run("systemctl", "show", unit).splitlines())
        return UnitState(
            enabled=shown.get("UnitFileState") == "enabled",
            running=shown["ActiveState"] == "active",
            failing=shown["ActiveState"] in ("failed", "activating", "deactivating"),
            pid=int(shown.get("MainPID", 0)),
            invocation=shown.get("InvocationID", ""),
        )

    def stop(self, units: Collection[str]) -> None:
        if units:
            run("systemctl", "stop", *units)
            with suppress(ProgramError):  # it objects to those that are no longer loaded
                run("systemctl", "reset-failed", *units)

    def disable(self, units: Collection[str]) -> None:
        if units:
            run("systemctl", "disable", *units)

    def enable(self, units: Collection[str]) -> None:
        run("systemctl", "daemon-reload")
        if units:
            run("systemctl", "enable", *units)

    def start(self, units: Collection[str]) -> set[str]:
        """Returns those that did not come up and stay up."""
        if not units:
            return set()
        with suppress(ProgramError):  # the states say which
            run("systemctl", "start", *units)
        first = {unit: self.state(unit) for unit in units}
        time.sleep(SETTLE_SECONDS)
        return {unit for unit, state in first.items() if state.failing or self.state(unit) != state}

    def last_words(self, unit: str, since: float) -> str:
        options = ("--quiet", "--output=cat", "--lines=12", f"--since=@{int(since)}")
        return run("journalctl", f"--unit={unit}", *options).rstrip()
