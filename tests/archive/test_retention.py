from datetime import UTC, datetime, timedelta

import pytest

from printproxy.archive.upkeep import retention
from printproxy.system import clock
from tests.archiving import archive_job
from tests.rig import eventually, receipt


@pytest.fixture
def aged(make_proxy, printer, monkeypatch):
    """Makes a site with a job for each age in days, which is also its title."""

    def make(*ages, alert_at=None, **keys):
        keys = {"ENABLE_RETENTION": True, "RETENTION_DAYS": 30} | keys
        proxy, real = make_proxy(printer, rendering=False, start=False, **keys), clock.stamp
        with monkeypatch.context() as past:
            for age in ages:
                then = datetime.now(UTC) - timedelta(days=age)
                past.setattr(clock, "stamp", lambda moment=None, then=then: real(moment or then))
                job = archive_job(proxy.store(), receipt(age), alert=age == alert_at)
                rendered = {"job_id": job.job_id, "rendering": {"status": "complete", "errors": []}}
                proxy.store().record("render", rendered, job.stem, {".pdf": [b"%PDF"]})
        return proxy

    return make


def kept(proxy):
    return [
        int(path.read_bytes()[2:].split()[0]) for path in sorted(proxy.layout().data.rglob("*.raw"))
    ]


def test_old_jobs_go_after_a_tombstone_and_verify_still_catches_others(aged, monkeypatch):
    proxy = aged(60, 45, 40, 31, 29, 0)
    assert "Would delete the files of 4 jobs" in proxy.ctl("prune", "--dry-run").stdout
    monkeypatch.setattr(retention, "BATCH", 3)
    assert len(list(retention.prune(proxy.store(), 30, trust_clock=True))) == 4
    assert kept(proxy) == [29, 0] and len(proxy.records("tombstone")) == 4
    assert "0 jobs" in proxy.ctl("prune").stdout
    assert not proxy.findings()
    assert [job["deleted"] for job in proxy.ctl_json("jobs")] == [True] * 4 + [False] * 2
    proxy.entries()[-1].path(".raw").unlink()
    assert proxy.findings()


def test_unresolved_and_damaged_jobs_are_kept(aged):
    proxy = aged(60, 50, 40, 20, alert_at=60)
    proxy.entries()[1].path(".pdf").unlink()
    proxy.ctl("prune")
    assert kept(proxy) == [60, 50, 20] and len(proxy.findings()) == 1
    proxy.ctl("ack", "--all")
    proxy.ctl("prune")
    assert kept(proxy) == [50, 20]


def test_a_clock_years_ahead_cannot_empty_the_archive(aged):
    proxy = aged(*range(4010, 3999, -1))
    list(retention.prune(proxy.store(), 7))
    assert kept(proxy) == [4004, 4003, 4002, 4001, 4000]


def test_a_job_stamped_by_a_clock_in_the_past_is_kept(aged):
    proxy = aged(20, 20000, 10, 0, RETENTION_DAYS=90)
    proxy.ctl("prune")
    assert sorted(kept(proxy)) == [0, 10, 20, 20000]


def test_it_is_off_by_default_and_the_daemon_does_it_when_on(aged):
    proxy = aged(6, 4, 2, ENABLE_RETENTION=None, RETENTION_DAYS=3)
    assert "retention is off" in proxy.ctl("prune").stderr
    proxy.configure(ENABLE_RETENTION=True)
    proxy.start()
    eventually(lambda: len(proxy.records("tombstone")) == 2)
    proxy.stop()
    assert kept(proxy) == [2]
