"""The power goes at every step of rendering, retention and repair."""

from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.job import State
from printproxy.archive.ledger.layout import CLEAN_TEXT, DUMP, METADATA, RAW
from printproxy.archive.upkeep.repair import QUARANTINE, repair
from printproxy.archive.upkeep.retention import prune
from printproxy.receipts.rendering.backlog import Backlog
from printproxy.receipts.rendering.in_worker import render_job
from printproxy.receipts.rendering.renderer import Renderer
from printproxy.system import clock, disk
from printproxy.system.rpc import Message
from tests.archiving import archive_job
from tests.durability.bench import Moment, explained
from tests.durability.medium import KEPT
from tests.durability.promises import assert_verifies
from tests.rig import receipt

DEPTHS = pytest.mark.parametrize("fates_each", [1, pytest.param(None, marks=pytest.mark.campaign)])


def interrupt(bench, prepare, work, check, fates_each):
    """`check` runs on what each cut of `work` leaves."""
    life = bench.record(bench.record(Moment(), prepare).end.cut(KEPT), work)
    bench.assert_nothing_missed(life)
    cuts = list(life.cuts(fates_each))
    for cut in cuts:
        with explained(cut):
            bench.record(cut, check)
    print(f"{len(life.steps)} steps, {len(cuts)} cuts")
    assert len(cuts) > 10


class WorkerInThisProcess:
    def ask(self, request, attached):
        contents = [one if isinstance(one, bytes) else one.read() for one in attached]
        return render_job(Message(request, contents))


def render_all(site):
    backlog = Backlog(site.store(), site.settings.proxy_configs[0].render_options)
    renderer = Renderer(site.settings)
    renderer.worker = WorkerInThisProcess()
    while backlog.step(renderer):
        pass
    backlog.save()


@DEPTHS
def test_an_interrupted_rendering_is_finished_once(make_bench, fates_each):
    bench = make_bench(SAVE_PDF=False)
    site = bench.site

    def check():
        assert_verifies(site)
        render_all(site)
        site.store().settle()
        assert_verifies(site)
        (entry,) = site.entries()
        assert [record.type for record in entry.history] == ["job", "render"]
        assert set(entry.files) == {RAW, METADATA, CLEAN_TEXT, DUMP} and not entry.damaged()
        assert "Tavolo 4" in entry.path(CLEAN_TEXT).read_text()

    def prepare():
        archive_job(site.store(), receipt("Tavolo 4", 2))

    interrupt(bench, prepare, partial(render_all, site), check, fates_each)


def test_a_job_whose_files_a_crash_left_in_staging_is_rendered(make_bench):
    bench = make_bench(SAVE_PDF=False)
    life = bench.record(Moment(), lambda: archive_job(bench.site.store(), receipt("Tavolo 4")))
    bench.record(life.before("rename", RAW, "seal").cut(KEPT), partial(render_all, bench.site))
    assert bench.site.entries()[0].rendering.status == "complete"


@DEPTHS
def test_an_interrupted_pruning_deletes_nothing_without_a_tombstone(make_bench, fates_each):
    bench = make_bench()
    site, stamp = bench.site, clock.stamp

    def prepare():
        with pytest.MonkeyPatch.context() as patch:
            for age in range(6, -1, -1):
                then = datetime.now(UTC) - timedelta(days=age)
                patch.setattr(clock, "stamp", partial(stamp, then))
                site.store().record("heartbeat", {})
                if age in (6, 5, 0):
                    archive_job(site.store(), receipt(f"{age} days old"))
                if age == 5:
                    facts = {"state": State.UNKNOWN_PRINT_STATE, "alert": True}
                    archive_job(site.store(), receipt("Unresolved"), **facts)

    def work():
        list(prune(site.store(), 3))

    def check():
        assert_verifies(site)
        assert all(entry.deleted or not entry.damaged() for entry in site.entries())
        work()
        assert_verifies(site)
        assert [entry.deleted for entry in site.entries()] == [True, True, False, False]
        assert len(site.records("tombstone")) == 2
        assert len(list(site.layout().data.glob("*/*/*/*"))) == 4

    interrupt(bench, prepare, work, check, fates_each)


@DEPTHS
def test_an_interrupted_repair_hides_no_damage_and_loses_no_evidence(make_bench, fates_each):
    bench = make_bench()
    site, data = bench.site, bench.site.layout().data

    def prepare():
        for title in ("Altered", "Intact"):
            archive_job(site.store(), receipt(title))
        disk.write_file(site.entries()[0].path(RAW), [b"altered"])
        disk.write_file(data / "planted", [b"planted"])

    def work():
        repair(site.store(), Actor("anna", "card replaced"))

    def check():
        altered = site.entries()[0].job.stem + RAW
        assert {finding.path for finding in site.findings()} - {"planted"} == {altered}
        work()
        (finding,) = site.findings()
        assert finding.path == altered and finding.acknowledged["operator"] == "anna"
        kept = {path.read_bytes() for path in (data / QUARANTINE).iterdir()}
        assert kept == {b"altered", b"planted"}
        states = [entry.job.state for entry in site.entries()]
        assert states == [State.QUARANTINED, State.SENT_UNCONFIRMED]

    interrupt(bench, prepare, work, check, fates_each)
