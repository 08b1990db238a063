"""Never worse than the cable: random schedules, played with and without the proxy.

`PARITY_SEED=17 pytest tests/parity -k replay` plays one schedule alone. A seed fixes what is done
and when, but not how races end, so a rare failure may take several replays.
"""

import os

import pytest

from tests.parity.batch import Batch
from tests.parity.report import REPLAY_VARIABLE, count_tickets, explain
from tests.parity.schedule import BATCH_SIZE, FIRST_WITH_BACKUP, make_schedule

CAMPAIGN_SEEDS, SHORT_BATCH_SIZE = 1000, 25


def check(seeds, home):
    """Returns how many tickets met each fate."""
    with Batch([make_schedule(seed) for seed in seeds], home) as batch:
        faults = batch.play()
        counts = count_tickets(batch)
        print(f"tickets: {dict(counts)}")
        if faults:
            pytest.fail(explain(batch, faults), pytrace=False)
        if batch.proxy:
            batch.proxy.stop()
            assert batch.proxy.findings() == []
    assert counts["required of the proxy"] > 0
    return counts


@pytest.mark.timeout(400)
@pytest.mark.parametrize(
    "first",
    [0, pytest.param(BATCH_SIZE, marks=pytest.mark.long)],
    ids=lambda seed: make_schedule(seed).mode,
)
def test_a_few_schedules(first, tmp_path):
    check(range(first, first + SHORT_BATCH_SIZE), tmp_path)


@pytest.mark.campaign
@pytest.mark.parametrize("first", range(0, CAMPAIGN_SEEDS, BATCH_SIZE))
def test_a_thousand_schedules(first, tmp_path):
    check(range(first, first + BATCH_SIZE), tmp_path)


@pytest.mark.timeout(400)
@pytest.mark.long
def test_a_few_schedules_with_backups(tmp_path):
    seeds = range(FIRST_WITH_BACKUP, FIRST_WITH_BACKUP + SHORT_BATCH_SIZE - 1)
    assert check(seeds, tmp_path)["whole on a backup"] > 0


@pytest.mark.campaign
@pytest.mark.parametrize(
    "first", range(FIRST_WITH_BACKUP, FIRST_WITH_BACKUP + CAMPAIGN_SEEDS // 2, BATCH_SIZE)
)
def test_five_hundred_schedules_with_backups(first, tmp_path):
    assert check(range(first, first + BATCH_SIZE), tmp_path)["whole on a backup"] > 0


@pytest.mark.campaign
def test_a_cable_is_no_worse_than_a_cable():
    """A fault here is the harness's own.

    Some printers are left out, as it is luck which till they refuse, hang up on or greet too late.
    """
    left_out = {"refuses-second", "refuses-after-close", "idle-reset", "idle-close", "speaks-first"}
    seeds = [seed for seed in range(100) if make_schedule(seed).printer not in left_out]
    check(seeds, home=None)


if REPLAY_VARIABLE in os.environ:

    @pytest.mark.timeout(400)
    def test_replay(tmp_path):
        seed = int(os.environ[REPLAY_VARIABLE])
        seeds = [seed] if seed < FIRST_WITH_BACKUP else [seed // 2 * 2, seed // 2 * 2 + 1]
        print(*map(make_schedule, seeds), sep="\n")
        check(seeds, tmp_path)
