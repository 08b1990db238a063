"""The crash test can fail: without any one of the needed flushes, it does.

A flush changes nothing that the running code can see. So leaving it out of the model's disk is the
same as taking it out of the source.
"""

import re
from itertools import islice
from typing import NamedTuple

import pytest

from printproxy.archive.ledger.job import DUPLEX, STORE_FORWARD
from tests.durability.medium import FATES, Fate
from tests.durability.scenarios import a_long_wait, a_shift, one_after_another


class Flushes(NamedTuple):
    caller: str
    target: str

    def __call__(self, step):
        is_mine = step.call == "flush" and self.caller in step.callers
        return is_mine and re.search(f"({self.target})$", step.target) is not None


def first_life(bench):
    return bench.live(one_after_another)


def after_a_kill(bench):
    """A command comes first, and flushes nothing but the ledger."""
    sealing = first_life(bench).before(
        "flush", "manifest.jsonl", "Archivist._record", "Slot.append"
    )
    return bench.record(sealing.killed(), bench.site.store().settle)


def before_any_record(bench):
    """Or the flush that goes with the record of the start would do the work of the spool's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("printproxy.archive.spool.archivist.Archivist.note", lambda *_, **__: None)
        return first_life(bench)


def with_no_slot_ready(bench):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("printproxy.archive.spool.spool.FEWEST_READY", 0)
        patch.setattr("printproxy.archive.spool.spool.READY", 0)
        return first_life(bench)


def queued(bench):
    return bench.live(a_long_wait)


class Case(NamedTuple):
    flushes: Flushes
    harm: str
    fate: Fate
    life: object = first_life
    mode: str = DUPLEX


DATA, NAMES = Fate("dropped", "kept"), Fate("kept", "dropped")
LOST, TAMPERED = "not archived|lost", "looks like tampering"
PRINTER, ALL = r"jobs/[^/]+", r"^\."
NEEDED = {
    "a client's bytes": Case(Flushes("Slot.append", "tmp"), LOST, DATA),
    "new slots' names": Case(Flushes("Spool.refill", ALL), LOST, NAMES, before_any_record),
    "a late slot's name": Case(
        Flushes("Slot.append", "receiving"), LOST, NAMES, with_no_slot_ready
    ),
    "staged files": Case(Flushes("Ledger.write", ALL), TAMPERED, DATA),
    "staged names": Case(Flushes("Ledger.write", ALL), f"{LOST}|{TAMPERED}", NAMES),
    "a record": Case(Flushes("Ledger.write", "jsonl"), f"{LOST}|{TAMPERED}", DATA),
    "the ledger's name": Case(Flushes("Ledger._write", PRINTER), f"{LOST}|{TAMPERED}", NAMES),
    "the first head": Case(Flushes("Ledger._mend", "head"), TAMPERED, DATA),
    "a dead writer's record": Case(
        Flushes("Ledger._write_again", "jsonl"), TAMPERED, DATA, after_a_kill
    ),
    "a step of the queue": Case(
        Flushes("Ledger.write", "jsonl"),
        f"printed twice|a record was lost|{TAMPERED}",
        FATES[0],
        queued,
        STORE_FORWARD,
    ),
}
# No promise rests on these.
SPARE = [
    Flushes("ensure_folder", ".*"),  # DATA_DIR and SPOOL_DIR, which later flushes cover as well
    Flushes("Capture.flush_note", "tmp"),  # spares a delivered ticket a false alert
]


@pytest.mark.parametrize("name", NEEDED)
def test_a_cut_does_harm_without_the_flush_of(make_bench, name):
    case = NEEDED[name]
    bench = make_bench(case.mode)
    life = case.life(bench)
    first = next(number for number, step in enumerate(life.steps) if case.flushes(step))
    pairs = zip(life.moments(), life.moments(without=case.flushes), strict=True)
    tried = set()
    for whole, lacking in islice(pairs, first + 1, None):
        cut = lacking.cut(case.fate)
        if (left := (tuple(cut.medium.tree()), cut.facts)) in tried:
            continue
        tried.add(left)
        try:
            bench.recover(cut)
        except AssertionError as harm:
            assert re.search(case.harm, str(harm))
            bench.recover(whole.cut(case.fate))  # with the flush, that very cut does none
            return
    pytest.fail("no cut did any harm")


def test_every_flush_is_accounted_for(make_bench):
    steps = make_bench(STORE_FORWARD).live(a_shift).steps
    known = [case.flushes for case in NEEDED.values()] + SPARE
    flushes = [step for step in steps if step.call == "flush"]
    assert [str(step) for step in flushes if not any(kind(step) for kind in known)] == []
