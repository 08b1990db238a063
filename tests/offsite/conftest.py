import pytest

from tests.offsite.seaweed import seaweed
from tests.proof.shop import Shop


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    with seaweed(tmp_path_factory.mktemp("seaweed")) as make:
        yield make


@pytest.fixture
def remote(new_folder):
    return new_folder()


@pytest.fixture
def make_shop(remote, tmp_path):
    def make(folder, site="milano", **keys):
        return Shop(tmp_path / folder, **remote.keys() | {"OFFSITE_SITE": site} | keys)

    return make


@pytest.fixture
def shop(make_shop):
    return make_shop("shop")


@pytest.fixture
def new_box(make_shop, shop):
    """Returns a function that sets up another machine with the shop's key."""

    def make(folder="new"):
        box = make_shop(folder)
        box.settings.hmac_key_file.write_bytes(shop.settings.hmac_key_file.read_bytes())
        return box

    return make


@pytest.fixture
def small_packs(monkeypatch):
    monkeypatch.setattr("printproxy.archive.offsite.shipment.PACK_BYTES", 2000)
