from types import SimpleNamespace

import pytest

from printproxy.system.period import Calendar, use_calendar
from printproxy.system.workers import Worker
from tests.fleet.office import Office
from tests.offsite.conftest import clients, new_folder, remote, small_packs  # noqa: F401


@pytest.fixture
def office(remote, tmp_path):  # noqa: F811
    return Office(tmp_path / "office", remote)


@pytest.fixture
def milano(office):
    return office.open("milano")


@pytest.fixture(scope="package")
def shared_worker():
    with Worker() as worker:
        yield SimpleNamespace(ask=worker.ask, close=lambda: None)


@pytest.fixture(autouse=True)
def _one_worker(shared_worker, monkeypatch):
    """Starting workers would be most of these tests' time."""
    monkeypatch.setattr("printproxy.receipts.store.store.Worker", lambda: shared_worker)


@pytest.fixture(autouse=True)
def _zone_is_put_back():
    yield
    use_calendar(Calendar())
