"""Asks systemd about units and tells it what to do with them.

systemctl queues one job at a time, and `After=` holds only between jobs that are queued already.
Units to start or stop are therefore given in the order in which they should.
"""

import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from printproxy.setup.network.programs import ProgramError, run

SETTLE_SECONDS = 4
STOP_TRIES = 3


@dataclass(frozen=True)
class UnitState:
    enabled: bool = False
    running: bool = False
    stopped: bool = True
    pid: int = 0
    invocation: str = ""


class Systemd:
    def state(self, unit: str) -> UnitState:
        shown = dict(line.split("=", 1) for line in run("systemctl", "show", unit).splitlines())
        return UnitState(
            enabled=shown.get("UnitFileState") == "enabled",
            running=shown["ActiveState"] == "active",
            stopped=shown["ActiveState"] in ("inactive", "failed"),
            pid=int(shown.get("MainPID", 0)),
            invocation=shown.get("InvocationID", ""),
        )

    def stop(self, units: Sequence[str]) -> None:
        """Goes by the units' states, since systemctl fails for one that it could not even load.

        A crashed service that is being restarted cancels the stop of each unit that it wants, so
        one try may not do.
        """
        if not units:
            return
        for _ in range(STOP_TRIES):
            for verb in ("stop", "reset-failed"):
                with suppress(ProgramError):
                    run("systemctl", verb, *units)
            if not (left := [unit for unit in units if not self.state(unit).stopped]):
                return
        raise ProgramError(f"{', '.join(left)} would not stop")

    def disable(self, units: Collection[str]) -> None:
        if units:
            run("systemctl", "disable", *units)

    def enable(self, units: Collection[str]) -> None:
        run("systemctl", "daemon-reload")
        if units:
            run("systemctl", "enable", *units)

    def start(self, units: Sequence[str]) -> set[str]:
        """Returns those that did not come up and stay up."""
        if not units:
            return set()
        with suppress(ProgramError):  # the states say which
            run("systemctl", "start", *units)
        first = {unit: self.state(unit) for unit in units}
        time.sleep(SETTLE_SECONDS)
        return {unit for unit, was in first.items() if not was.running or self.state(unit) != was}

    def last_words(self, unit: str, since: float) -> str:
        options = ("--quiet", "--output=cat", "--lines=12", f"--since=@{int(since)}")
        return run("journalctl", f"--unit={unit}", *options).rstrip()
