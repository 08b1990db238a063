import io
import itertools
import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from printproxy.archive.ledger import records
from printproxy.archive.ledger.keys import load_keyring
from printproxy.archive.ledger.layout import CLEAN_TEXT, PDF, RAW
from printproxy.archive.offsite import connection, progress
from printproxy.archive.offsite.bucket import Bucket
from printproxy.archive.offsite.connection import StoreError, client_for
from printproxy.archive.offsite.progress import offsite_problem
from printproxy.archive.offsite.replicate import replicate
from printproxy.archive.proof import inspection
from printproxy.archive.upkeep.retention import prune
from printproxy.system import disk
from printproxy.system.locks import locked
from tests.proof.shop import Shop, at, flip, garbling, said, without
from tests.rig import free_port, receipt


def packed(remote):
    """Every member of every pack, in order."""
    packs = (zipfile.ZipFile(io.BytesIO(remote.get(name))) for name in remote.objects("milano/pa"))
    return [(name, pack.read(name)) for pack in packs for name in pack.namelist()]


def raws(remote):
    return [data for name, data in packed(remote) if name.endswith(RAW)]


def newest(remote):
    return json.loads(remote.get(max(remote.objects("milano/checkpoints"))))["statement"]


def test_each_run_adds_what_is_new_and_touches_nothing_else(shop, remote, monkeypatch):
    first = shop.sell("one", rendered=False)
    for _ in range(30):
        shop.store().record("heartbeat", {})
    shop.sell("two", route=1)
    assert "Sent 2 receipts" in said(shop.ctl("replicate"))
    before = remote.copy()
    assert "Nothing new" in said(shop.ctl("replicate")) and remote.copy() == before

    shop.render(first, "draft"), shop.render(first, "final"), shop.sell("three")
    read, parse = set(), records.parse
    with monkeypatch.context() as patch:
        # It reads what `status` does, from caches that so short a ledger does not get.
        patch.setattr("printproxy.fleet.reporting.send_health", lambda *_: None)
        patch.setattr(records, "parse", lambda line, *at: read.add(line) or parse(line, *at))
        assert "Sent 1 receipt " in said(shop.ctl("replicate"))
    assert len(read) == 6  # four new records, and each ledger's last old one
    assert remote.copy().items() > before.items() and len(remote.copy()) == 4
    assert raws(remote) == [receipt("one"), receipt("two"), receipt("three")]
    texts = [data for name, data in packed(remote) if name.endswith(first.job_id + CLEAN_TEXT)]
    assert texts == [b"final\nin .PULITO.txt\n"]
    assert "intact up to checkpoint 2" in said(shop.ctl("verify", "--remote"))
    (shop.home / "stored.json").write_bytes(remote.get("milano/checkpoints/0000000002.json"))
    said(shop.ctl("verify", "--checkpoint", shop.home / "stored.json"))


@pytest.mark.parametrize("answer_lost", [False, True])
def test_an_outage_at_every_step_loses_and_doubles_nothing(
    shop, remote, small_packs, monkeypatch, answer_lost
):
    titles, put, tries = "abcd", Bucket._put, itertools.count()

    def flaky(self, *arguments, **headers):
        fails = next(tries) % 3 == 2
        if answer_lost or not fails:
            put(self, *arguments, **headers)
        if fails:
            raise StoreError("the line went down")

    for title in titles:
        shop.sell(title)
    monkeypatch.setattr(Bucket, "_put", flaky)
    seen, failures = {}, 0
    while shop.ctl("replicate").returncode:
        failures += 1
        assert remote.objects().items() >= seen.items() and failures < 9
        seen = remote.objects()
        if failures == 1:
            assert "unfinished" in said(shop.ctl("verify", "--remote"), 1)
            shutil.rmtree(progress.progress_folder(shop.settings))
    assert failures >= 2 and raws(remote) == list(map(receipt, titles))
    said(shop.ctl("verify", "--remote"))


@pytest.mark.parametrize("sold_since", [0, 3])
def test_a_rolled_back_archive_is_not_followed(shop, remote, sold_since):
    shop.sell("one")
    roll_back = shop.snapshot()
    shop.sell("to be hidden")
    said(shop.ctl("replicate"))
    before = remote.copy()
    roll_back()
    for _ in range(sold_since):
        shop.sell("innocent")
    assert "rolled back" in said(shop.ctl("replicate"), 1) and remote.copy() == before
    assert "rolled back" in offsite_problem(shop.settings)
    assert "lacks record 4" in said(shop.ctl("verify", "--remote", "--quick"), 1)
    shop.sell("another printer", route=1)
    assert "Sent 1 receipt" in said(shop.ctl("replicate"), 1)
    shop.configure(OFFSITE_SITE="milano-2")
    said(shop.ctl("replicate"))


# With "sent" as records 1 and 2, which are off site, and "hurt" and "spared" as 3 to 6.
DAMAGE = {
    "altered file": lambda shop, job: flip(shop.file(job, RAW)),
    "missing file": lambda shop, job: shop.file(job, PDF).unlink(),
    "edited record": lambda shop, job: shop.edit_ledger(garbling(3)),
    "edited record, the last sent": lambda shop, job: shop.edit_ledger(garbling(2)),
    "lost record": lambda shop, job: shop.edit_ledger(without(3)),
    "lost record, the last sent": lambda shop, job: shop.edit_ledger(without(2)),
    "lost record, shifting the rest": lambda shop, job: shop.edit_ledger(without(1)),
    "emptied": lambda shop, job: shop.edit_ledger(lambda lines: []),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_not_vouched_for_and_holds_no_receipt_back(shop, remote, new_box, damage):
    shop.sell("sent")
    said(shop.ctl("replicate"))
    hurt, _ = shop.sell("hurt"), shop.sell("spared")
    DAMAGE[damage](shop, hurt)
    for title in ("next", "and the next"):
        shop.sell(title)
        assert "the archive is damaged" in said(shop.ctl("replicate"), 1)
        assert raws(remote)[-1] == receipt(title)
        assert newest(remote)["ledgers"]["127.0.0.2"]["seq"] == 2
    assert "damaged" in offsite_problem(shop.settings)

    shop.repair()
    said(shop.ctl("replicate"))
    assert newest(remote)["ledgers"]["127.0.0.2"]["seq"] == shop.records()[-1]["seq"]
    assert len(raws(remote)) == len(set(raws(remote)))
    said(shop.ctl("verify", "--remote"))
    (box := new_box()).ctl("restore")
    titles = {receipt(title) for title in ("sent", "next", "and the next")}
    assert {path.read_bytes() for path in box.layout().data.rglob("*.raw")} >= titles


def test_a_file_that_is_put_back_is_sent_after_all(shop, remote):
    flip(raw := shop.file(shop.sell("one"), RAW))
    said(shop.ctl("replicate"), 1)
    before = remote.copy()
    said(shop.ctl("replicate"), 1)
    assert remote.copy() == before and not raws(remote) and not newest(remote)["ledgers"]
    flip(raw)
    said(shop.ctl("replicate"))
    assert raws(remote) == [receipt("one")] and newest(remote)["ledgers"]
    said(shop.ctl("verify", "--remote"))


def test_files_may_be_replaced_and_pruned_during_a_run(shop, remote, monkeypatch):
    shop.sell("pruned", "2025-01-01 12:00")
    job, copy, calls = shop.sell("draft"), inspection.checked_copy, itertools.count()

    def racing(*arguments):
        if (call := next(calls)) == 0:
            assert list(prune(shop.store(), 30, trust_clock=True))
        elif call in (2, 4):
            shop.render(job, f"version {call}")
        return copy(*arguments)

    monkeypatch.setattr(inspection, "checked_copy", racing)
    assert not replicate(shop.settings, load_keyring(shop.settings)).problems
    assert raws(remote) == [receipt("draft")] and "version 4" in repr(packed(remote))
    said(shop.ctl("verify", "--remote"))


def test_a_file_that_a_crash_left_staged_is_no_damage(shop, remote):
    job = shop.sell("one", rendered=False)
    shop.file(job, RAW).rename(shop.layout().staging / "0.raw.staged")
    said(shop.ctl("replicate"))
    assert raws(remote) == [receipt("one")]


def test_another_sites_copy_is_left_alone(shop, make_shop, remote):
    shop.sell("one"), said(shop.ctl("replicate"))
    (twin := make_shop("twin")).sell("two")
    before = remote.objects()
    assert "another site's copy" in said(twin.ctl("replicate"), 1) and remote.objects() == before


def test_what_the_store_lost_is_sent_again_and_rubbish_stops_nothing(shop, remote):
    for title in "ab":
        shop.sell(title), said(shop.ctl("replicate"))
    remote.delete("milano/checkpoints/0000000002.json")
    assert "checkpoint 2 was deleted" in said(shop.ctl("replicate"), 1)
    said(shop.ctl("verify", "--remote"))
    remote.put("milano/checkpoints/0000000003.json", b"rubbish")
    shop.sell("c")
    assert "is not a signed" in said(shop.ctl("replicate"), 1)
    assert newest(remote)["number"] == 4 and raws(remote)[-1] == receipt("c")
    said(shop.ctl("replicate"))


def test_no_object_is_overwritten_whatever_the_store_supports(shop, remote, monkeypatch):
    def refuses(name):
        with pytest.raises(StoreError, match="exists with other content"):
            store.create(name, io.BytesIO(b"second"))
        assert remote.get(name) == b"first"

    def without_conditions(self, name, file, **headers):
        if "IfNoneMatch" in headers:
            raise StoreError("", "NotImplemented")
        put(self, name, file, **headers)

    store, put = Bucket(shop.settings), Bucket._put
    store.create("raced", io.BytesIO(b"first"))
    with monkeypatch.context() as patch:
        patch.setattr(Bucket, "listing", lambda *_: [])
        refuses("raced")
    monkeypatch.setattr(Bucket, "_put", without_conditions)
    store.create("plain", io.BytesIO(b"first"))
    refuses("plain")


def test_mistakes_name_their_cure(make_shop, remote, monkeypatch):
    monkeypatch.setattr(connection, "client_for", client_for)  # new clients, not the shared ones
    monkeypatch.setattr(connection, "ATTEMPTS", 1)
    monkeypatch.setenv("AWS_PROFILE", "someone-elses")
    for n, (keys, cure) in enumerate([
        ({"OFFSITE_SECRET_KEY": "wrong"}, "check OFFSITE_SECRET_KEY"),
        ({"OFFSITE_ACCESS_KEY": "nobody"}, "check OFFSITE_ACCESS_KEY"),
        (remote.keys("office"), "must be allowed to list, get and put"),
        ({"OFFSITE_URL": f"{remote.endpoint}/no-such-bucket"}, "create the bucket"),
        ({"OFFSITE_URL": f"http://127.0.0.1:{free_port()}/b"}, "Connection refused"),
    ]):  # fmt: skip
        (shop := make_shop(str(n), **keys)).sell("one")
        assert cure in said(shop.ctl("replicate"), 1)
        assert cure in progress.read_progress(shop.settings).error


def test_two_runs_do_not_overlap(shop):
    disk.ensure_folder(folder := progress.progress_folder(shop.settings))
    with locked(folder):
        assert "let it finish" in said(shop.ctl("replicate"), 1)


def test_a_copy_goes_stale_but_not_just_after_a_boot(shop, monkeypatch):
    monkeypatch.setattr(progress, "AFTER_BOOT_SECONDS", 0)
    shop.sell("one")
    assert "not complete yet" in offsite_problem(shop.settings)
    said(shop.ctl("replicate"))
    assert offsite_problem(shop.settings) is None
    with at("2025-03-14 23:00"):
        said(shop.ctl("replicate"))
    assert "stale, from 2025-03-14 23:00" in said(shop.ctl("status"), 1)
    monkeypatch.setattr(progress, "AFTER_BOOT_SECONDS", float("inf"))
    assert offsite_problem(shop.settings) is None


def test_everything_else_works_without_boto3(tmp_path):
    (shop := Shop(tmp_path)).sell("one")
    script = f"""
import sys
sys.modules["boto3"] = None
from printproxy.system import commandline
from printproxyctl.main import app
for arguments in (["--help"], ["verify"], ["checkpoint"], ["replicate"]):
    try:
        commandline.run(lambda: app(["--config", "{shop.config}", *arguments]))
    except SystemExit as exit:
        print(exit.code, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr.startswith("0\n0\n0\nError: this command needs the offsite extra")
