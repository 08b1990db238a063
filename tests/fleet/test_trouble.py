"""A site that cannot be trusted or heard is named by every command."""

import io
import json
import tarfile
import time
from decimal import Decimal
from pathlib import Path

import pytest

from printproxy.archive.ledger.job import State
from printproxy.archive.ledger.keys import load_keyring
from printproxy.archive.ledger.layout import RAW
from printproxy.archive.offsite import health
from printproxy.archive.offsite.bucket import Bucket
from printproxy.archive.offsite.history import read_history
from printproxy.archive.offsite.shipment import Shipment
from printproxy.archive.proof import signing
from printproxy.fleet import notices, reporting
from tests.archiving import archive_job
from tests.fleet.office import EVER
from tests.fleet.test_sync import sale, sell
from tests.proof.shop import flip, said


def assert_shown(office, site, state, words):
    assert office.sites()[site]["state"] == state and office.sites()[site]["in_doubt"]
    for command in ("report", "findings"):
        assert words in said(office.ctl(command, *EVER))
        assert state in office.ctl(command, "--csv", *EVER).stdout
    assert [one["state"] for one in office.json("findings")["sites"] if one["site"] == site] == [
        state
    ]


def test_a_bad_pack_stops_its_site_at_the_last_good_one_and_no_other(office, milano, remote):
    roma = office.open("roma")
    for total in ("1,00", "2,00", "4,00"):
        sell(milano, sale(total)), milano.replicate()
    sell(roma, sale("8,00")), roma.replicate()
    name = sorted(remote.objects("milano/packs/"))[1]
    good = remote.get(name)
    remote.put(name, good[:-1])
    for _ in range(2):
        assert "was altered" in said(office.ctl("sync", office.keys), 1)
    assert_shown(office, "milano", "failed", "was altered")
    (total,) = office.json("report", *EVER)["totals"]
    assert (total["takings"], total["in_doubt"]) == ("9.00", ["milano"])
    remote.put(name, good)
    assert not office.sync()["milano"]["in_doubt"]
    assert office.sites()["milano"]["takings"] == "7.00"


def test_checkpoints_that_are_missing_forged_or_taken_back_fail(office, milano, remote):
    def fails(words):
        for _ in range(2):
            assert words in said(office.ctl("sync", office.keys), 1)

    for total in ("1,00", "2,00", "4,00"):
        sell(milano, sale(total)), milano.replicate()
    second, third = (f"milano/checkpoints/000000000{n}.json" for n in (2, 3))
    for name, words in (second, "is missing or replaced"), (third, "though the site stored it"):
        good = remote.get(name)
        remote.delete(name), fails(words), remote.put(name, good)
    office.sync()
    remote.delete(third), fails("which an earlier sync took"), remote.put(third, good)
    remote.put("milano/checkpoints/0000000004.json", b"{}")
    sell(milano, sale("8,00")), milano.ctl("replicate")
    fails("0000000004.json is not a signed")
    assert office.sites()["milano"]["takings"] == "15.00"


@pytest.mark.usefixtures("small_packs")
def test_a_copy_that_breaks_off_is_shown_as_unfinished(office, milano, remote):
    sell(milano, sale("1,00")), milano.replicate()
    for total in ("2,00", "4,00", "8,00"):
        sell(milano, sale(total))
    milano.replicate()
    last = max(remote.objects("milano/checkpoints/")), min(remote.objects("milano/health/"))
    unsent = {name: remote.get(name) for name in last}
    for name in unsent:
        remote.delete(name)
    assert office.sync()["milano"]["in_doubt"]
    assert "It has more to send" in said(office.ctl("report", *EVER))
    for name, content in unsent.items():
        remote.put(name, content)
    assert not office.sync()["milano"]["in_doubt"]
    assert office.sites()["milano"]["takings"] == "15.00"


def test_damage_on_the_site_and_a_swapped_receipt_fail_in_later_syncs_too(office, milano):
    first = sell(milano, sale("8,00"))
    milano.replicate(), office.sync()
    flip(milano.file(sell(milano, sale("1,00")), RAW))
    said(milano.ctl("replicate"), 1)
    assert "was altered on the site" in said(office.ctl("sync", office.keys), 1)
    milano.repair(), milano.replicate(), office.sync()

    last = sell(milano, sale("2,00"))
    milano.replicate(), office.sync()
    keyring, bucket = load_keyring(milano.settings), Bucket(milano.settings).of_site("milano")
    shipment = Shipment(
        bucket, keyring, read_history(bucket, signing.lineage(keyring)), lambda *_: 0
    )
    for job in (first, last):
        shipment.pack.add_file("127.0.0.2", job.stem + RAW, io.BytesIO(sale("0,50")))
    shipment.send(unfinished=False)
    for _ in range(2):
        assert ".raw is not in the copy" in said(office.ctl("sync", office.keys), 1)
    assert office.sites()["milano"]["takings"] == "10.00"


def test_sites_with_no_key_the_wrong_key_or_no_copy_have_no_figures(office, milano):
    roma, _ = office.open("roma"), office.open("torino")
    for site in (milano, roma):
        sell(site, sale("8,00")), site.replicate()
    (office.keys / "roma.pem").write_bytes((office.keys / "torino.pem").read_bytes())
    office.sync(code=1)
    (office.keys / "milano.pem").unlink()
    office.sync(code=1)
    assert_shown(office, "milano", "no_key", "milano.pem")
    assert_shown(office, "roma", "failed", "not the key that made it")
    assert_shown(office, "torino", "failed", "there is no off-site copy")
    assert {one["takings"] for one in office.sites().values()} == {None}
    assert not list(office.tables.rglob("*.parquet"))
    (office.keys / "torino.pem").unlink()
    milano.saved("public-key", office.keys / "Milano.pem")
    assert office.sync(code=1)["milano"]["packs"] == 0
    assert {name: one["takings"] for name, one in office.sites().items()} == {
        "milano": "8.00",
        "roma": None,
    }


@pytest.mark.parametrize("new", ["duomo", "navigli"], ids=["synced before it", "synced after it"])
def test_a_site_that_goes_on_under_a_new_name_counts_once(office, milano, new):
    def total():
        office.sync()
        (total,) = office.json("report", *EVER)["totals"]
        for table in ("receipts", "days"):
            assert office.query(table, "sum(takings)") == [(Decimal(total["takings"]),)]
        return total["takings"], total["sites"]

    def replicate_as(name):
        time.sleep(1.1)  # the store's times are in whole seconds
        milano.configure(OFFSITE_SITE=name), milano.replicate()

    sell(milano, sale("8,00")), milano.replicate(), office.sync(), sell(milano, sale("1,00"))
    milano.saved("public-key", office.keys / f"{new}.pem")
    replicate_as(new)
    assert total() == ("9.00", [new])
    apart = office.sync("--shard", "1/2")
    assert (list(apart), apart["milano"]["state"]) == (["milano"], "replaced")
    assert total() == ("9.00", [new])
    old = office.sites()["milano"]
    assert (old["state"], old["takings"]) == ("replaced", None)
    assert f"goes on as {new}" in said(office.ctl("report", *EVER))
    assert "same key" not in said(office.ctl("report", *EVER))

    replicate_as("milano")  # as two boxes from one image would
    assert total() == ("18.00", sorted([new, "milano"]))
    assert f"same key as {new}" in said(office.ctl("report", *EVER))


def test_silence_is_told_from_a_sync_that_has_stopped(office, milano, monkeypatch):
    sell(milano, sale("8,00")), milano.replicate(), office.sync()
    with monkeypatch.context() as patch:
        patch.setattr(notices, "SILENT_AFTER", -5)
        assert_shown(office, "milano", "silent", "Nothing has come since")
    with monkeypatch.context() as patch:
        patch.setattr(notices, "SYNC_IS_OLD_AFTER", 0)
        assert_shown(office, "milano", "not_synced", "No sync has read it since")
    (office.home / "mirrors/milano/mirror.sqlite").write_bytes(b"rubbish" * 999)
    office.sync(code=1)
    assert_shown(office, "milano", "not_synced", "to have it made again")


def test_a_report_names_alerts_and_quotes_no_ticket(office, milano, remote):
    order = b"\x1b@COMANDA CUCINA\nTavolo 77\n1 x Zebedeo\n\x1dV\x00"
    archive_job(milano.store(1), order, state=State.DUPLEX_ABORTED, alert=True)
    milano.replicate()
    (report,) = map(remote.get, remote.objects("milano/health/"))
    assert len(report) < 4000 and not any(word in report for word in (b"Zebedeo", b"table"))
    assert office.sync()["milano"]["state"] == "trouble"
    shown = said(office.ctl("report"))
    assert "printproxy is not running" in shown and "Kitchen did not print a ticket" in shown


def test_the_newest_report_is_in_the_first_page_and_only_the_sites_own_counts(
    office, milano, remote, monkeypatch
):
    monkeypatch.setattr(health, "MOST_LOOKED_AT", 3)
    sell(milano, sale("8,00"))
    for currency in ("AAA", "BBB", "CCC", "DDD", "EEE"):
        milano.configure(CURRENCY=currency), milano.replicate()
    assert len(health.recent(Bucket(milano.settings).of_site("milano"))) == 3
    assert office.sync()["milano"]["currency"] == "EEE"

    oldest = remote.get(max(remote.objects("milano/health/")))
    remote.put("milano/health/0000000000.json", oldest)
    assert "is not a report signed with the site's key" in said(office.ctl("sync", office.keys), 1)
    milano.configure(CURRENCY="FFF"), milano.replicate()
    assert office.sync(code=1)["milano"]["currency"] == "FFF"
    for name in remote.objects("milano/health/"):
        remote.delete(name)
    assert office.sync()["milano"]["currency"] == "FFF"

    milano.replicate(), said(milano.ctl("rotate-key")), milano.replicate()
    assert "It has changed to the key" in said(office.ctl("sync", office.keys))


def test_a_site_of_the_first_release_is_read_and_marked(office, remote):
    with tarfile.open(Path(__file__).parents[1] / "released/491d1b2.tar.xz") as released:
        for member in released:
            if member.isfile() and member.name.startswith("bucket/"):
                remote.put(member.name.removeprefix("bucket/"), released.extractfile(member).read())
        key = released.extractfile("accountant/key.pem").read()
    (office.keys / "trattoria.pem").write_bytes(key)
    synced = office.sync()["trattoria"]
    assert (synced["state"], synced["packs"], synced["currency"]) == ("old_release", 2, None)
    assert "as release 0.1.0 does not" in said(office.ctl("report", *EVER))
    assert office.query("receipts", "count(*)", "WHERE counted_as != 'unread'")[0][0] >= 5


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("report", "--site", "oslo"), "Choose from: milano"),
        (("report", "--since", "2026-03-14 19:30"), "whole days"),
        (("findings", "--since", "soon"), "cannot read the date"),
        (("report", "--json", "--csv"), "choose --json or --csv"),
    ],
)
def test_bad_usage_is_explained(office, arguments, words):
    assert "run `printproxyctl fleet sync`" in said(office.ctl("report"), 1)
    office.tables.mkdir()
    (office.tables / "sites.json").write_text(json.dumps({"v": 1, "sites": ["milano"]}))
    assert words in said(office.ctl(*arguments), 2)


@pytest.mark.parametrize(
    ("variable", "link", "zone"),
    [
        ("", "../usr/share/zoneinfo/Europe/Rome", "Europe/Rome"),
        (":Asia/Tokyo", "../usr/share/zoneinfo/Europe/Rome", "Asia/Tokyo"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", None, None),
        ("", None, "UTC"),
    ],
)
def test_a_site_with_no_timezone_names_its_machines(variable, link, zone, tmp_path, monkeypatch):
    (tmp_path / "etc").mkdir()
    monkeypatch.setattr(reporting, "LOCAL_TIME", local_time := tmp_path / "etc/localtime")
    monkeypatch.setenv("TZ", variable)
    if link:
        (target := tmp_path / "etc" / link).parent.mkdir(parents=True), target.touch()
        local_time.symlink_to(link)
    assert reporting.machine_zone() == zone
