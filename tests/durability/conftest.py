import pytest

from tests.durability.bench import open_bench
from tests.durability.ext4 import mounted_ext4


@pytest.fixture
def make_bench(cleanup):
    return lambda *mode, **keys: cleanup.enter_context(open_bench(*mode, **keys))


@pytest.fixture
def on_ext4(cleanup, tmp_path, make_proxy, printer):
    """A disk of its own, and a daemon, not yet started, that keeps the named folders on it."""

    def make(megabytes=32, folders=("DATA_DIR", "SPOOL_DIR"), **keys):
        disk = cleanup.enter_context(mounted_ext4(tmp_path, megabytes))
        places = {key: disk.root / key.lower() for key in folders}
        return disk, make_proxy(printer, start=False, **places | keys)

    return make
