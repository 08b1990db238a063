import pytest

from tests.durability.bench import open_bench


@pytest.fixture
def make_bench(cleanup):
    return lambda *mode, **keys: cleanup.enter_context(open_bench(*mode, **keys))
