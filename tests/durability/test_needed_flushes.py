"""The crash test can fail: without any one of the needed flushes, it does.

A flush changes nothing that the running code can see. So leaving it out of the model's disk is the
same as taking it out of the source.
"""

import re
from itertools import islice
from typing import NamedTuple

import pytest

from printproxy.archive.job import DUPLEX, STORE_FORWARD
from tests.durability.medium import FATES, Fate
from tests.durability.scenarios import a_shift, one_after_another


class Flushes(NamedTuple):
    caller: str
    target: str

    def __call__(self, step):
        is_mine = step.call == "flush" and self.caller in step.callers
        return is_mine and re.search(f"({self.target})$", step.target) is not None


def first_life(bench):
    return bench.live(one_after_another)


def after_a_kill(bench):
    return bench.recover(first_life(bench).before("flush", "manifest.jsonl", "seal").killed())


def after_a_torn_record(bench):
    sealing = first_life(bench).before("flush", "manifest.jsonl", "seal")
    return bench.recover(sealing.cut(Fate("start", "kept")))


class Case(NamedTuple):
    flushes: Flushes
    harm: str
    fate: Fate
    life: object = first_life
    mode: str = DUPLEX


DATA, NAMES, ORDER = Fate("dropped", "kept"), Fate("kept", "dropped"), Fate("kept", "newest")
LOST, TAMPERED = "not archived|lost", "looks like tampering"
PRINTER = r"jobs/[^/]+"
NEEDED = {
    "a client's bytes": Case(Flushes("Slot.append", "tmp"), LOST, DATA),
    "a new slot's name": Case(Flushes("Slot.create", "receiving"), LOST, NAMES),
    "a reused slot's name": Case(Flushes("Slot.recycled", "receiving"), LOST, NAMES),
    "the spool's folders": Case(Flushes("ensure_folder", r"spool.*|\."), LOST, NAMES),
    "the archive's folders": Case(Flushes("ensure_folder", "jobs.*"), f"{LOST}|{TAMPERED}", NAMES),
    "a staged RAW": Case(Flushes("Commit.stage", "raw.staged"), TAMPERED, DATA),
    "staged metadata": Case(Flushes("Commit.stage", "json.staged"), TAMPERED, DATA),
    "the staged names": Case(Flushes("Commit.record", "staging"), TAMPERED, NAMES),
    "a record": Case(Flushes("Ledger.append", "jsonl"), f"{LOST}|{TAMPERED}", DATA),
    "the ledger's name": Case(Flushes("Ledger._write", PRINTER), f"{LOST}|{TAMPERED}", NAMES),
    "the head": Case(Flushes("Ledger._write_head", "head"), TAMPERED, DATA),
    "the first head's name": Case(Flushes("Ledger._mend", PRINTER), TAMPERED, ORDER),
    "a dead writer's record": Case(
        Flushes("Ledger._write_again", "jsonl"), TAMPERED, DATA, after_a_kill
    ),
    "removing a torn record": Case(
        Flushes("Ledger._drop_torn_bytes", "jsonl"),
        TAMPERED,
        Fate("end", "kept"),
        after_a_torn_record,
    ),
    "a step of the queue": Case(
        Flushes("Queue.move", "jsonl"),
        "printed twice|a record was lost",
        FATES[0],
        mode=STORE_FORWARD,
    ),
}
# No promise rests on these, as long as a rename is atomic.
SPARE = [
    Flushes("Slot.create", "tmp"),  # takes the allocation out of a ticket's first flush
    Flushes("Slot.recycled", "tmp"),  # old frames under a new name would raise a false alert
    Flushes("Commit.record", r"\d\d"),  # the rename into place, which recovery would do again
    Flushes("Store._settle_staging", r"\d\d"),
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
