import pytest

from printproxy.archive.ledger.events import JobSealed
from printproxy.archive.ledger.follower import Follower
from tests.archiving import archive_job


@pytest.fixture
def store(make_proxy, printer):
    return make_proxy(printer, start=False).store()


def job_ids(follower):
    return [event.job.job_id for event in follower.read() if isinstance(event, JobSealed)]


def add(store, count):
    return [archive_job(store, b"ticket\n").job_id for _ in range(count)]


def test_each_record_is_given_once_and_only_when_it_is_whole(store):
    first, second = add(store, 2)
    whole = store.layout.ledger.read_bytes()
    store.layout.ledger.write_bytes(whole[:-9])
    follower = Follower(store.layout, store.keyring)
    assert job_ids(follower) == [first]
    store.layout.ledger.write_bytes(whole)
    resumed = Follower(store.layout, store.keyring, follower.cursor)
    assert not resumed.start_over_if_cut()
    assert (job_ids(resumed), job_ids(resumed)) == ([second], [])


def test_a_forged_record_is_passed_over_and_leaves_a_gap(store):
    _, second, third = add(store, 3)
    store.layout.ledger.write_bytes(
        store.layout.ledger.read_bytes().replace(b":40000", b":40001", 1)
    )
    follower = Follower(store.layout, store.keyring)
    found = [(event.job_id, follower.follows_a_gap) for event in follower.read()]
    assert found == [(second, True), (third, False)]


@pytest.mark.parametrize("by_time", [False, True])
def test_a_ledger_that_was_cut_is_read_again_or_from_a_time(store, by_time):
    kept = add(store, 2)
    size = store.layout.ledger.stat().st_size
    add(store, 1)
    follower = Follower(store.layout, store.keyring)
    *_, last = follower.read()
    with store.layout.ledger.open("r+b") as ledger:
        ledger.truncate(size)
    later = add(store, 2)
    assert follower.start_over_if_cut(after_time=last.at if by_time else "")
    assert job_ids(follower) == (later if by_time else kept + later)
