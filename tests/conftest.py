from contextlib import ExitStack

import pytest
from hypothesis import settings

from emulator.personality import Personality
from emulator.printer import Printer
from printproxy.system.startup import loading
from tests.rig import Proxy

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with loading():
        return (yield)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_printer(cleanup):
    """An emulated printer; keywords are its personality."""
    return lambda **habits: cleanup.enter_context(Printer(Personality(**habits)))


@pytest.fixture
def printer(make_printer):
    return make_printer()


@pytest.fixture
def make_proxy(cleanup, tmp_path):
    """A running daemon, killed afterwards. `rendering=False` saves the workers' CPU time."""

    def make(*printers, rendering=True, start=True, **keys):
        paused = {} if rendering else {"MIN_FREE_DISK_MB": 2**40}
        proxy = Proxy(tmp_path / "site", *printers, **paused | keys)
        cleanup.callback(proxy.kill)
        return proxy.start() if start else proxy

    return make
