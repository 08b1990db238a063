"""One step fails with EIO, as Linux fails it, and the route has to carry on by itself."""

import os

import pytest

from tests.durability.bench import explained
from tests.durability.medium import DROPPED
from tests.durability.scenarios import MODES, SECOND, a_long_wait, one_ticket


async def two_tickets(bench):
    await one_ticket(bench)
    await bench.settled()
    await bench.hang_up(bench.till(SECOND), SECOND)


def kinds_of_step(life):
    """The number of the first step of each kind, on each path through the code."""
    first = {}
    for number, step in enumerate(life.steps):
        is_writing_head = {"Ledger._draft_head", "Ledger._publish_head"} & set(step.callers)
        path = step.callers[:2] if is_writing_head or step.call != "flush" else step.callers
        first.setdefault((step.call, path), number)
    return list(first.values())


def survive_errors(bench, scenario, choose):
    life, failures = bench.live(scenario), 0
    for number in choose(life):
        if "exclusive_use" in life.steps[number].callers:
            continue  # without its folders the daemon exits, and systemd tries again
        bench.sent.clear()
        descriptors = len(os.listdir("/proc/self/fd"))
        faulty = bench.live(scenario, failing=number)
        failures += bool(faulty.failed)
        end = faulty.end
        end.story = f"EIO at step {number}, in {faulty.failed}"
        with explained(end):
            assert len(os.listdir("/proc/self/fd")) <= descriptors, "a descriptor leaked"
            kinds = [record["type"] for record in bench.site.records()]
            assert kinds.count("start") == kinds.count("stop") == 1
            assert kinds.count("storage_fault") == kinds.count("storage_recovered") <= 1
            if "Capture.write" not in (faulty.failed or ""):
                assert list(faulty.facts.printed) == bench.sent, "it cost a ticket"
            assert len(bench.site.entries()) == len(bench.sent), "a ticket vanished"
        bench.recover(end.cut(DROPPED))
    print(f"{failures} errors")
    assert failures > 20


@pytest.mark.parametrize("mode", MODES)
def test_an_error_at_each_kind_of_step(make_bench, mode):
    survive_errors(make_bench(mode), one_ticket, kinds_of_step)


@pytest.mark.parametrize("mode", MODES)
def test_an_error_at_each_kind_of_step_of_a_long_wait(make_bench, mode):
    survive_errors(make_bench(mode), a_long_wait, kinds_of_step)


@pytest.mark.campaign
@pytest.mark.parametrize("mode", MODES)
def test_an_error_at_every_step(make_bench, mode):
    survive_errors(make_bench(mode), two_tickets, lambda life: range(len(life.steps)))
