import pytest

from printproxy.archive.offsite.connection import client_for
from tests.offsite.seaweed import seaweed
from tests.proof.shop import Shop


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    with seaweed(tmp_path_factory.mktemp("seaweed")) as make:
        yield make


@pytest.fixture(scope="session")
def clients():
    return {}


@pytest.fixture
def remote(new_folder, clients, monkeypatch):
    """Commands in this process share their S3 clients, which are slow to make."""

    def client(keys, *where):
        name = (keys.offsite_access_key, keys.offsite_secret_key, keys.offsite_ca_file, *where)
        if name not in clients:
            clients[name] = client_for(keys, *where)
        return clients[name]

    monkeypatch.setattr("printproxy.archive.offsite.connection.client_for", client)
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
