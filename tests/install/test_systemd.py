"""What the installer makes of systemctl's answers. The words are those of systemd 252."""

import pytest

from printproxy.setup.install import systemd
from printproxy.setup.network.programs import ProgramError


def answer(monkeypatch, states, complaint):
    """Each start or stop fails with the complaint, and leaves the unit in its next state."""
    states, now = iter(states), ["active"]

    def systemctl(program, verb, *units):
        if verb == "show":
            return f"ActiveState={now[0]}\n"
        if verb in ("start", "stop"):
            now[0] = next(states)
        raise ProgramError(complaint)

    monkeypatch.setattr(systemd, "run", systemctl)
    monkeypatch.setattr(systemd, "SETTLE_SECONDS", 0)
    return systemd.Systemd()


@pytest.mark.parametrize(
    "states, complaint",
    [
        (["active", "inactive"], "Job for a.socket canceled."),
        (["activating", "deactivating", "failed"], "Job for a.socket canceled."),
        (["inactive"], "Unit a.socket not loaded."),
    ],
)
def test_a_stop_goes_on_until_the_unit_is_down(monkeypatch, states, complaint):
    manager = answer(monkeypatch, states, complaint)
    manager.stop(["a.socket"])
    assert manager.state("a.socket").stopped


def test_a_unit_that_will_not_stop_is_named(monkeypatch):
    manager = answer(monkeypatch, ["active"] * 10, "Job for a.socket canceled.")
    with pytest.raises(ProgramError, match=r"a\.socket would not stop"):
        manager.stop(["a.socket"])


@pytest.mark.parametrize("state", ["inactive", "failed", "activating"])
def test_a_unit_that_is_not_running_did_not_come_up(monkeypatch, state):
    manager = answer(monkeypatch, [state], "A dependency job for a.service failed.")
    assert manager.start(["a.service"]) == {"a.service"}
