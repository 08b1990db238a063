import asyncio
import threading
from types import SimpleNamespace

import pytest

from printproxy.relay.flusher import QUICK_STREAK, Flusher


@pytest.fixture
async def disk(monkeypatch):
    """`write(seconds)` takes that long by the flusher's clock, and says if the loop made it."""
    state = SimpleNamespace(now=0, flusher=Flusher("test"))
    monkeypatch.setattr(
        "printproxy.relay.flusher.time", SimpleNamespace(monotonic=lambda: state.now)
    )

    def write(seconds, slight=True):
        def call():
            state.now += seconds
            return threading.current_thread().name != "test"

        return state.flusher.run(call, slight=slight)

    state.write = write
    yield state
    state.flusher.close()


async def test_the_loop_waits_only_for_slight_writes_to_a_disk_that_has_been_quick(disk):
    assert not any([await disk.write(0.01) for _ in range(10)])
    assert not any([await disk.write(0.0005) for _ in range(QUICK_STREAK)])
    assert not await disk.write(0.0005, slight=False)
    assert await disk.write(1)
    assert not await disk.write(0.0005)


async def test_a_slight_write_overtakes_nothing_and_lets_other_tasks_run(disk):
    for _ in range(QUICK_STREAK):
        await disk.write(0)
    assert not (on_the_spot := disk.write(0)).done() and await on_the_spot
    release = threading.Event()
    earlier, later = disk.flusher.run(release.wait), disk.write(0)
    release.set()
    assert await asyncio.gather(earlier, later) == [True, False]
