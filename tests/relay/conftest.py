from functools import partial

import pytest


@pytest.fixture
def relay(make_proxy):
    return partial(make_proxy, rendering=False)
