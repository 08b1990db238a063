"""Each damage is reported, stops no printing, is never signed over, and can be repaired."""

import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from printproxy.archive.ledger.keys import create_key
from tests.archiving import archive_job
from tests.proof.shop import ctl
from tests.rig import eventually, receipt


def file_of(site, suffix, n=1):
    return site.entries()[n].path(suffix)


def edit(path, old=b"", new=b"x"):
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def rewrite_ledger(site, change):
    lines = site.layout().ledger.read_bytes().splitlines(keepends=True)
    site.layout().ledger.write_bytes(b"".join(change(lines)))


def replace_with_link(path):
    path.rename(copy := path.parents[5] / "copy")
    path.symlink_to(copy)


def roll_back_data_only(site):
    shutil.copytree(site.layout().data, old := site.home / "old")
    archive_job(site.store(), receipt("To be forgotten"))
    shutil.rmtree(site.layout().data)
    old.rename(site.layout().data)


SUFFIXES = [".raw", ".json", ".txt", ".PULITO.txt", ".pdf"]
FILE_DAMAGE = {
    **{f"edited {s}": (lambda site, s=s: edit(file_of(site, s)), "was altered") for s in SUFFIXES},
    **{
        f"deleted {s}": (lambda site, s=s: file_of(site, s).unlink(), "is missing")
        for s in SUFFIXES
    },
    "link": (lambda site: replace_with_link(file_of(site, ".raw")), "cannot be read"),
}
OTHER_DAMAGE = {
    "planted": (lambda s: file_of(s, ".raw").with_name("x.raw").write_text("x"), "x.raw is not in"),
    "planted odd name": (
        lambda s: (s.layout().data / os.fsdecode(b"\xff\x1b[2J")).touch(),
        "\\x1b[2J is not in",
    ),
    "planted fifo": (lambda s: os.mkfifo(s.layout().data / "pipe"), "pipe is not in"),
    "planted in staging": (lambda s: (s.layout().staging / "a.raw").touch(), "a.raw is not in"),
    "planted at the top": (lambda s: (s.settings.data_dir / "a").touch(), "a is not in any ledger"),
    "edited record": (lambda s: edit(s.layout().ledger, b"SENT_", b"LOST_"), "HMAC is wrong"),
    "edited last record": (
        lambda s: edit(s.layout().ledger, b'"stop"', b'"halt"'),
        "HMAC is wrong",
    ),
    "dropped record": (lambda s: rewrite_ledger(s, lambda x: x[:2] + x[3:]), "missing or out of"),
    "dropped first record": (lambda s: rewrite_ledger(s, lambda x: x[1:]), "missing or out of"),
    "reordered": (lambda s: rewrite_ledger(s, lambda x: [x[1], x[0], *x[2:]]), "out of order"),
    "repeated record": (lambda s: rewrite_ledger(s, lambda x: [*x, x[-1]]), "out of order"),
    "forged record": (lambda s: rewrite_ledger(s, lambda x: [*x, b'{"a":1}\n']), "not a record"),
    "truncated": (lambda s: rewrite_ledger(s, lambda x: x[:-1]), "cut short"),
    "truncated mid-line": (lambda s: rewrite_ledger(s, lambda x: [*x[:-1], x[-1][:99]]), "cut sh"),
    "no ledger": (lambda s: s.layout().ledger.unlink(), "emptied"),
    "no head": (lambda s: s.layout().head.unlink(), "the head is missing"),
    "edited head": (lambda s: edit(s.layout().head, b'"seq":8', b'"seq":7'), "not authentic"),
    "head of another key": (
        lambda s: edit(s.layout().head, b'"key_id":"', b'"key_id":"0'),
        "not authentic",
    ),
    "emptied": (lambda s: shutil.rmtree(s.settings.data_dir), "emptied"),
    "rolled back": (roll_back_data_only, "the spool knows of record 9"),
}
DAMAGE = FILE_DAMAGE | OTHER_DAMAGE


@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_named_outlives_new_jobs_and_can_be_acknowledged(site, kind):
    job_id, (damage, words) = site.entries()[1].job.job_id, DAMAGE[kind]
    damage(site)
    verdict = ctl("--config", site.config, "verify")
    assert verdict.returncode == 1 and words in verdict.stdout, verdict
    assert kind not in FILE_DAMAGE or f"job {job_id}" in verdict.stdout

    archive_job(site.store(), receipt("Today"))
    assert site.entries()[-1].raw() == receipt("Today")
    assert site.findings()

    assert ctl("--config", site.config, "repair", "--reason", "card replaced").returncode == 0
    assert all(found.acknowledged["reason"] == "card replaced" for found in site.findings())
    edit(file_of(site, ".raw", -1))
    assert [found.problem for found in site.findings() if not found.acknowledged] == ["was altered"]


def test_a_name_that_is_not_text_reaches_a_real_pipe_escaped(site):
    damage, words = DAMAGE["planted odd name"]
    damage(site)
    assert words in site.ctl("verify").stdout
    assert site.ctl("repair", "--reason", "card replaced").returncode == 0


@pytest.mark.parametrize(
    "kind",
    [
        "edited .raw",
        "planted",
        "edited last record",
        "reordered",
        "truncated",
        "no head",
        "emptied",
    ],
)
def test_the_daemon_prints_over_damage(site, printer, kind):
    DAMAGE[kind][0](site)
    site.start().send(receipt("Today"))
    eventually(lambda: site.entries() and site.entries()[-1].job.acknowledged_bytes)
    assert printer.jobs == [receipt("Today")]
    assert site.findings()


def test_an_archive_emptied_under_a_running_daemon_is_a_recorded_break(site, printer):
    site.start()
    site.layout().data.rename(site.home / "taken")  # at once, as the daemon may be writing
    site.send(receipt("Today"))
    assert site.sealed(1)[0].raw() == receipt("Today")
    assert "emptied" in site.records("break")[0]["faults"][-1]


def test_a_wrong_key_is_refused_clearly(site):
    create_key(site.settings.hmac_key_file)
    ledger = site.layout().ledger.read_bytes()
    verdict = site.ctl("verify")
    assert verdict.returncode == 1 and "wrong key" in verdict.stderr
    assert site.launch().wait(60) == 78
    assert "wrong key" in site.log and "Traceback" not in site.log
    assert site.layout().ledger.read_bytes() == ledger


def test_a_ledger_is_bound_to_its_printer(site):
    shutil.copytree(site.layout().data, site.settings.data_dir / "127.0.0.9")
    assert {finding.printer for finding in site.findings()} == {"127.0.0.9"}


@pytest.mark.parametrize("torn", [b'{"hmac":"12', bytes(700), b'\0\0\0"}}\n'])
def test_a_torn_last_line_is_not_tampering(site, torn):
    rewrite_ledger(site, lambda lines: [*lines, torn])
    assert not site.findings()
    archive_job(site.store(), receipt("Today"))
    assert not site.findings()
    assert site.records("recovered")[0]["torn_bytes"] == len(torn)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.booleans(), st.integers(0, 1 << 20), st.integers(1, 255))
def test_any_changed_byte_of_ledger_or_head_is_found(site, in_head, position, flip):
    path = site.layout().head if in_head else site.layout().ledger
    changed = bytearray(original := path.read_bytes())
    changed[position % len(changed)] ^= flip
    path.write_bytes(changed)
    try:
        assert site.findings()
    finally:
        path.write_bytes(original)


def test_repair_keeps_the_evidence_and_marks_the_job(site):
    edit(raw := file_of(site, ".raw"))
    evidence = raw.read_bytes()
    looked = site.ctl("repair")
    assert looked.returncode == 1 and "Nothing was changed" in looked.stdout and raw.exists()

    site.ctl("repair", "--reason", "bad card")
    [kept] = (site.layout().data / "quarantine").iterdir()
    assert kept.read_bytes() == evidence and not raw.exists()
    assert site.entries()[1].job.state == "QUARANTINED"
    verdict = site.ctl("verify")
    assert (
        verdict.returncode == 0
        and "acknowledged" in verdict.stdout
        and "bad card" in verdict.stdout
    )

    raw.write_bytes(b"a forgery in the empty place")
    assert site.ctl("verify").returncode == 1


def test_verify_stays_right_while_the_daemon_writes(make_proxy, printer):
    proxy = make_proxy(printer)
    for n in range(40):
        proxy.send(receipt(n))
    eventually(lambda: proxy.findings() or len(proxy.records("render")) == 40, 120)
    assert not proxy.findings()
