import base64
import json
import shutil
import subprocess

import pytest

from printproxy.archive.ledger.layout import RAW
from tests.programs import need
from tests.proof.shop import Shop, flip, garbling, said, without


def test_a_checkpoint_holds_while_the_archive_grows(shop):
    shop.sell("one"), shop.sell("two", route=1)
    checkpoint = shop.saved("checkpoint")
    ledgers = json.loads(checkpoint.read_text())["statement"]["ledgers"]
    assert ledgers["127.0.0.2"]["seq"] == 2
    assert ledgers["127.0.0.3"]["size"] == shop.layout(1).ledger.stat().st_size
    shop.sell("three")
    assert "It contains the history signed on" in said(
        shop.ctl("verify", "--checkpoint", checkpoint)
    )


@pytest.mark.parametrize(
    ("sold_since", "lack"),
    [(0, "had 4 records then, and has 2 now"), (2, "record 4 is not the one")],
)
def test_only_a_checkpoint_exposes_a_rollback(shop, sold_since, lack):
    shop.sell("one")
    roll_back = shop.snapshot()
    shop.sell("to be hidden")
    checkpoint = shop.saved("checkpoint")
    roll_back()
    for _ in range(sold_since):
        shop.sell("innocent")
    said(shop.ctl("verify"))
    assert lack in said(shop.ctl("verify", "--checkpoint", checkpoint), 1)
    assert lack in shop.ctl_json("verify", "--checkpoint", checkpoint)[0]["problem"]


def test_a_ledger_that_vanished_whole_is_missed(shop):
    shop.sell("one"), shop.sell("two", route=1)
    checkpoint = shop.saved("checkpoint")
    shutil.rmtree(shop.layout(1).data), shutil.rmtree(shop.layout(1).spool)
    assert "127.0.0.3: the history" in said(shop.ctl("verify", "--checkpoint", checkpoint), 1)


@pytest.mark.parametrize("damage", [without(3), garbling(3)])
def test_repair_excuses_lost_records_only_to_later_checkpoints(shop, damage):
    for title in "abc":
        shop.sell(title)
    before = shop.saved("checkpoint", "before")
    shop.edit_ledger(damage)
    refused = shop.ctl("checkpoint")
    assert "nothing was signed" in said(refused, 1) and not refused.stdout
    shop.repair()
    said(shop.ctl("verify", "--checkpoint", shop.saved("checkpoint")))
    assert "is not there" in said(shop.ctl("verify", "--checkpoint", before), 1)


def test_nothing_is_signed_over_a_damaged_file_or_for_no_archive(shop):
    assert "no ledger yet" in said(shop.ctl("checkpoint"), 1)
    flip(shop.file(shop.sell("one"), RAW))
    assert ".raw was altered" in said(shop.ctl("checkpoint"), 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_checkpoint_survives_windows(shop, encoding):
    shop.sell("one")
    checkpoint = shop.saved("checkpoint")
    checkpoint.write_text(checkpoint.read_text(), encoding, newline="\r\n")
    said(shop.ctl("verify", "--checkpoint", checkpoint))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda text: text.replace('"seq": 2', '"seq": 1'), "was altered"),
        (lambda text: text.replace('"v": 1', '"v": 2'), "later release"),
        (lambda text: text[:100], "is not a signed"),
        (lambda text: "", "is not a signed"),
        (lambda text: "[" * 100_000, "is not a signed"),
        (lambda text: '{"statement": {"v": 1, "keys": [7]}, "signature": 7}', "is not a signed"),
    ],
)
def test_a_bad_checkpoint_is_named_as_such(shop, change, complaint):
    shop.sell("one")
    checkpoint = shop.saved("checkpoint")
    checkpoint.write_text(change(checkpoint.read_text()))
    assert complaint in said(shop.ctl("verify", "--checkpoint", checkpoint), 1)


def test_another_sites_checkpoint_is_refused(shop, tmp_path):
    shop.sell("one")
    (other := Shop(tmp_path / "other")).sell("one")
    assert "not this site's" in said(
        shop.ctl("verify", "--checkpoint", other.saved("checkpoint")), 1
    )


def test_openssl_checks_a_signature_as_the_manual_describes(shop):
    shop.sell("one")
    envelope = json.loads(shop.saved("checkpoint").read_text())
    canonical = json.dumps(envelope["statement"], sort_keys=True, separators=(",", ":"))
    (shop.home / "signed").write_text(f"printproxy statement\n{canonical}")
    (shop.home / "signature").write_bytes(base64.b64decode(envelope["signature"]))
    check = [
        "pkeyutl",
        "-verify",
        "-rawin",
        "-in",
        "signed",
        "-sigfile",
        "signature",
        "-pubin",
        "-inkey",
    ]
    subprocess.run([need("openssl"), *check, shop.saved("public-key")], cwd=shop.home, check=True)
