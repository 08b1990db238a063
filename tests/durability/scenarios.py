"""What the tills do while the steps are recorded."""

import pytest

from printproxy.archive.ledger.job import DUPLEX, STORE_FORWARD
from printproxy.archive.ledger.queue import backlog
from tests.rig import POLL, receipt

MODES = [DUPLEX, STORE_FORWARD]
FIRST, SECOND, THIRD = receipt("First", 20), receipt("Second", 2), receipt("Third", 2)
LONG = receipt("Longer than a prepared slot", 2200)


async def one_ticket(bench):
    till = bench.till(FIRST, 100)
    await _until_stored(bench, FIRST[:100])
    try:
        till.sendall(FIRST[100:])
    except ConnectionError:
        till.close()  # it has been told
        return
    await bench.hang_up(till, FIRST)


async def one_after_another(bench):
    """The last goes into a slot that the first has used."""
    await one_ticket(bench)
    for ticket in (SECOND, THIRD):
        await bench.settled()
        await bench.hang_up(bench.till(ticket), ticket)


async def two_tills(bench):
    """The second sends and hangs up while the first is at the printer."""
    first = bench.till(FIRST, 100)
    await _until_stored(bench, FIRST[:100])
    second = bench.till(SECOND)
    second.close()
    await _until_stored(bench, SECOND)
    first.sendall(FIRST[100:])
    await bench.hang_up(first, FIRST)


async def a_long_wait(bench, ticket=SECOND):
    """It waits for long enough to be queued in the ledger, and is sent from there."""
    async with bench.service.borrow():
        await _queued_in_ledger(bench, ticket)


async def _queued_in_ledger(bench, ticket):
    def is_queued(_):
        has_failed = bench.service.report()["counters"].get("reset_storage_error")
        return has_failed or backlog(bench.site.store())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("printproxy.daemon.relay.rules.LONG_WAIT", 0)
        bench.till(ticket).close()
        await bench.until(is_queued)


async def a_shift(bench):
    await two_tills(bench)
    await bench.settled()
    await a_long_wait(bench, THIRD)
    await bench.settled()
    await bench.hang_up(bench.till(LONG), LONG)  # in a slot that has been used before
    for _ in range(3):  # the last two share a record
        await bench.settled()
        await bench.hang_up(bench.till(POLL), b"")


async def _until_stored(bench, data):
    def is_stored(_):
        refused = bench.service.report()["counters"].get("reset_storage_error")
        return refused or data in b"".join(bench.recorder.facts.stored)

    await bench.until(is_stored)
