"""The power goes at every step of a job's life, and again at every step of the recovery."""

import pytest

from printproxy.archive.ledger.job import DUPLEX, STORE_FORWARD
from tests.durability.bench import Moment
from tests.durability.medium import Fate
from tests.durability.scenarios import MODES, a_long_wait, a_shift, one_ticket, two_tills

TORN = Fate("start", "kept")


def outcomes(bench, life, fates_each=None):
    """Recovers from each cut, and returns the states that came of them."""
    states, count = set(), 0
    for cut in life.cuts(fates_each):
        bench.recover(cut)
        states |= {str(entry.job.state) for entry in bench.site.entries()}
        count += 1
    print(f"{len(life.steps)} steps, {count} cuts")
    return states


def test_duplex_jobs_survive_a_cut_at_every_step(make_bench):
    bench = make_bench(DUPLEX)
    states = outcomes(bench, bench.live(two_tills), 1)
    assert states >= {"SENT_UNCONFIRMED", "UNKNOWN_PRINT_STATE"}


@pytest.mark.parametrize("mode", MODES)
def test_a_job_in_the_ledgers_queue_survives_a_cut_at_every_step(make_bench, mode):
    bench = make_bench(mode)
    assert outcomes(bench, bench.live(a_long_wait), 1) >= {
        "SENT_UNCONFIRMED",
        "UNKNOWN_PRINT_STATE",
    }


def test_a_write_of_several_records_can_be_torn_anywhere(make_bench):
    bench = make_bench()

    def write():
        with bench.site.store().committing() as commit:
            for number in range(6):
                commit.add("heartbeat", {"padding": "x" * 300 * number})
            commit.write()

    flushing = bench.record(Moment(), write).before("flush", "manifest.jsonl", "Ledger.write")
    kept = set()
    for seed in range(40):
        bench.recover(flushing.cut(Fate("holed", "kept"), seed))
        kept.add(len(bench.site.records("heartbeat")))
    assert len(kept) > 2


def test_a_store_forward_job_survives_a_cut_at_every_step(make_bench):
    bench = make_bench(STORE_FORWARD)
    states = outcomes(bench, bench.live(one_ticket), 1)
    assert states == {"SENT_UNCONFIRMED", "UNKNOWN_PRINT_STATE", "PARTIAL"}


@pytest.mark.parametrize(("mode", "first"), [(DUPLEX, "cut"), (STORE_FORWARD, "kill")])
def test_recovery_survives_a_cut_at_every_step(make_bench, mode, first):
    bench = make_bench(mode)
    sealing = bench.live(one_ticket).before(
        "flush", "manifest.jsonl", "Archivist._record", "Slot.append"
    )
    recovery = bench.recover(sealing.cut(TORN) if first == "cut" else sealing.killed())
    assert outcomes(bench, recovery, 1) == {"SENT_UNCONFIRMED"}


@pytest.mark.parametrize("caller", ["Spool.refill", "Ledger.write"])
def test_a_name_whose_maker_was_killed_is_not_taken_for_durable(make_bench, caller):
    bench = make_bench()
    second = bench.recover(bench.live(None).before("flush", ".", caller).killed())
    for moment in second.moments():
        if moment.next_step and moment.next_step.target.endswith("manifest.jsonl"):
            bench.recover(moment.cut(Fate("kept", "newest")))
    bench.recover(second.end.cut(Fate("kept", "dropped")))


@pytest.mark.campaign
@pytest.mark.parametrize("mode", MODES)
def test_every_step_of_a_shift_with_every_fate(make_bench, mode):
    bench = make_bench(mode)
    assert "SENT_UNCONFIRMED" in outcomes(bench, bench.live(a_shift))


@pytest.mark.campaign
@pytest.mark.parametrize("mode", MODES)
def test_every_step_of_the_recovery_from_every_flush(make_bench, mode):
    bench, states = make_bench(mode), set()
    for moment in bench.live(one_ticket).moments():
        if moment.next_step and moment.next_step.call == "flush":
            for crashed in (moment.killed(), moment.cut(TORN)):
                states |= outcomes(bench, bench.recover(crashed), 1)
    assert "UNKNOWN_PRINT_STATE" in states
