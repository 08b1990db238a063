import asyncio
import threading
from contextlib import closing

import pytest

from printproxy.daemon.relay.flusher import Flusher


async def test_a_slow_call_holds_up_no_other():
    release = threading.Event()
    with closing(Flusher("test", most_threads=2)) as flusher:
        slow = flusher.run(release.wait)
        assert await flusher.run(lambda: threading.current_thread().name) == "test"
        assert not slow.done()
        release.set()
        assert await slow


async def test_with_one_thread_calls_run_in_order_and_errors_reach_their_callers():
    done = []
    with closing(Flusher("test", most_threads=1)) as flusher:
        failing = flusher.run(lambda: 1 / 0)
        await asyncio.gather(*(flusher.run(lambda n=n: done.append(n)) for n in range(200)))
        with pytest.raises(ZeroDivisionError):
            await failing
    assert done == list(range(200))
