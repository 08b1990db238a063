"""Never worse than the cable: random schedules, played with and without the proxy.

`PARITY_SEED=17 pytest tests/parity -k replay` plays one schedule alone. A seed fixes what is done
and when, but not how races end, so a rare failure may take several replays.
"""

import os

import pytest

from tests.parity.batch import Batch
from tests.parity.report import REPLAY_VARIABLE, count_tickets, explain
from tests.parity.schedule import BATCH_SIZE, make_schedule

CAMPAIGN_SEEDS, SHORT_BATCH_SIZE = 1000, 25


def check(seeds, home):
    """Returns how many tickets the proxy was required to print."""
    with Batch([make_schedule(seed) for seed in seeds], home) as batch:
        faults = batch.play()
        counts = count_tickets(batch)
        print(f"tickets: {dict(counts)}")
        if faults:
            pytest.fail(explain(batch, faults), pytrace=False)
        if batch.proxy:
            batch.proxy.stop()
            assert batch.proxy.findings() == []
    return counts["required of the proxy"]


@pytest.mark.timeout(400)
@pytest.mark.parametrize("first", [0, BATCH_SIZE], ids=lambda seed: make_schedule(seed).mode)
def test_a_few_schedules(first, tmp_path):
    assert check(range(first, first + SHORT_BATCH_SIZE), tmp_path) > 0


@pytest.mark.campaign
@pytest.mark.parametrize("first", range(0, CAMPAIGN_SEEDS, BATCH_SIZE))
def test_a_thousand_schedules(first, tmp_path):
    assert check(range(first, first + BATCH_SIZE), tmp_path) > 0


@pytest.mark.campaign
def test_a_cable_is_no_worse_than_a_cable():
    """A fault here is the harness's own.

    Some printers are left out, as it is luck which till they refuse, hang up on or greet too late.
    """
    left_out = {"refuses-second", "refuses-after-close", "idle-reset", "idle-close", "speaks-first"}
    seeds = [seed for seed in range(100) if make_schedule(seed).printer not in left_out]
    assert check(seeds, home=None) > 0


if REPLAY_VARIABLE in os.environ:

    @pytest.mark.timeout(400)
    def test_replay(tmp_path):
        seed = int(os.environ[REPLAY_VARIABLE])
        print(make_schedule(seed))
        check([seed], tmp_path)
