import pytest

from tests.proof.shop import Shop


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "shop")
