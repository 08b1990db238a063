import itertools
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from printproxy.archive.ledger import records
from printproxy.archive.ledger.chain import Chain
from printproxy.archive.ledger.events import Actor
from printproxy.archive.ledger.job import State
from printproxy.archive.ledger.keys import load_keyring
from printproxy.archive.proof.rotation import rotate_key
from printproxy.archive.spool.slot import Slot
from printproxy.archive.spool.spool import Spool
from printproxy.archive.storage import exclusive_use
from printproxy.system import disk
from printproxy.system.errors import WrongKeyError
from tests.programs import need_root
from tests.proof.shop import Shop, ctl, said
from tests.rig import eventually, receipt


def forged_after(line, key, **fields):
    before = records.parse(line)
    chain = {"seq": before.seq + 1, "prev": before.hash, "printer": before.fields["printer"]}
    return records.sign(
        key, {"type": "heartbeat", "at": before.fields["at"], **chain, **fields}
    ).line


def forge_head(shop, key):
    ledger = shop.layout().ledger.read_bytes()
    last = records.parse(ledger.splitlines(keepends=True)[-1])
    head = {"type": "head", "printer": "127.0.0.2", "seq": last.seq, "hash": last.hash}
    for path in (shop.layout().head, shop.layout().witness):
        path.write_bytes(records.sign(key, {**head, "size": len(ledger)}).line)


def test_the_one_key_file_checks_every_generation(shop, monkeypatch):
    first = shop.sell("one")
    checkpoint = shop.saved("checkpoint")
    for title in ("two", "three"):
        said(shop.ctl("rotate-key", "--reason", "a manager left"))
        shop.sell(title), shop.sell(title, route=1)
    shop.render(first, "again")
    assert len({record["key_id"] for record in shop.records()}) == 3
    assert shop.records("rotate")[0]["reason"] == "a manager left"
    (credentials := shop.home / "credentials").mkdir()
    shop.settings.hmac_key_file.rename(credentials / "integrity.key")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(credentials))
    assert "OK: 5 jobs" in said(shop.ctl("verify", "--checkpoint", checkpoint))


def test_an_old_public_key_checks_new_exports_but_a_new_one_refuses_the_retired_key(shop):
    def check(export, key):
        return ctl("verify-export", shop.home / export, "--public-key", key)

    shop.sell("one")
    old = shop.saved("public-key", "old.pem")
    said(shop.ctl("export", "-o", shop.home / "old.zip"))
    said(shop.ctl("rotate-key")), said(shop.ctl("rotate-key"))
    new = shop.saved("public-key", "new.pem")
    said(shop.ctl("export", "-o", shop.home / "new.zip"))
    assert "has changed its key" in said(check("new.zip", old))
    assert "has changed its key" not in said(check("new.zip", new)) + said(check("old.zip", old))
    assert "older than that key" in said(check("old.zip", new), 1)


FORGERIES = {
    "append": lambda lines, key: [*lines, forged_after(lines[-1], key)],
    "replace the rotation": lambda lines, key: [*lines[:-1], forged_after(lines[-2], key)],
    "rewrite the last": lambda lines, key: [*lines[:-2], forged_after(lines[-3], key)],
    "end earlier": lambda lines, key: lines[:2],
    "rewrite the middle": lambda lines, key: [lines[0], forged_after(lines[0], key), *lines[2:]],
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_retired_key_can_add_and_rewrite_nothing(shop, forgery):
    shop.sell("one"), shop.sell("two")
    retired = load_keyring(shop.settings).current
    said(shop.ctl("rotate-key"))
    shop.edit_ledger(lambda lines: FORGERIES[forgery](lines, retired))
    if forgery != "rewrite the middle":
        forge_head(shop, retired)
    assert [found for found in shop.findings() if not found.path]


def test_a_retired_key_cannot_acknowledge_its_own_splice(shop):
    for _ in range(6):
        shop.store().record("heartbeat", {})
    retired, junk = load_keyring(shop.settings).current, b"junk\n"
    said(shop.ctl("rotate-key"))
    seam = Chain("127.0.0.2", None).check(junk)[1].fingerprint
    excuse = {"type": "repair", "findings": [seam], "operator": "root", "reason": "nothing"}
    shop.edit_ledger(lambda old: [old[0], forged_after(old[0], retired, **excuse), junk, *old[3:]])
    assert "line 3 is not a record" in said(shop.ctl("verify"), 1)


def test_a_retired_key_starts_no_ledger_and_plants_no_job_in_the_spool(shop):
    job, stale = shop.sell("one"), [shop.store(0), shop.store(1)]
    said(shop.ctl("rotate-key"))
    with pytest.raises(WrongKeyError):
        stale[0].record("heartbeat", {})
    assert not shop.findings()
    stale[1].record("heartbeat", {})
    assert {found.printer for found in shop.findings()} == {"127.0.0.3"}

    disk.ensure_folder(shop.layout().receiving)
    slot = Slot.create(shop.layout().receiving, stale[0].keyring.current)
    planted = replace(job, state=State.DUPLEX_ACTIVE).to_fields()
    slot.append(b"forged", {"job": planted, "ledger_size": 0})
    slot.close()
    (left,) = Spool(shop.layout(), load_keyring(shop.settings)).leftovers()
    assert not b"".join(left.chunks())
    left.slot.close()


def test_a_crash_at_any_step_loses_no_key(shop, monkeypatch):
    class Crash(BaseException):
        pass

    def failing(real):
        def step(*arguments):
            if next(steps) >= crash_at:
                raise Crash
            return real(*arguments)

        return step

    shop.sell("one"), shop.sell("two", route=1)
    key_file, roll_back, generations = shop.settings.hmac_key_file, shop.snapshot(), set()
    original = key_file.read_bytes()
    for crash_at in itertools.count():  # noqa: B007
        steps, finished = itertools.count(), False
        with monkeypatch.context() as patch, suppress(Crash):
            for name in ("write", "flush", "rename", "truncate"):
                patch.setattr(disk, name, failing(getattr(disk, name)))
            finished = rotate_key(shop.settings, Actor("anna"))
        generations.add(load_keyring(shop.settings).current.generation)
        assert not shop.findings()
        rotate_key(shop.settings, Actor("anna"))
        assert not shop.findings()
        if finished:
            break
        roll_back(), key_file.write_bytes(original)
    assert generations == {0, 1} and crash_at > 10


def test_a_running_daemon_is_refused_and_a_killed_ones_ticket_is_kept(make_proxy, printer):
    proxy = make_proxy(printer, rendering=False, IDLE_TIMEOUT=60)
    with proxy.connect() as till:
        till.sendall(receipt("open"))
        assert "systemctl stop" in said(ctl("--config", proxy.config, "rotate-key"), 1)
        eventually(
            lambda: any(b"open" in f.read_bytes() for f in proxy.layout().receiving.iterdir())
        )
        proxy.kill()
    said(ctl("--config", proxy.config, "rotate-key"))
    proxy.start().send(receipt("next"))
    assert [entry.raw() for entry in proxy.sealed(2)] == [receipt("open"), receipt("next")]
    assert not proxy.findings()


def test_whoever_holds_the_archive_keeps_a_rotation_out(shop):
    before = shop.settings.hmac_key_file.read_bytes()
    with exclusive_use(shop.settings):
        assert "stop it first" in said(shop.ctl("rotate-key"), 1)
    assert shop.settings.hmac_key_file.read_bytes() == before


def test_under_sudo_the_key_stays_roots_and_the_archive_the_services(cleanup):
    need_root()
    (home := Path(cleanup.enter_context(tempfile.TemporaryDirectory()))).chmod(0o755)
    (shop := Shop(home)).sell("one")
    files = lambda: [path for top in ("jobs", "spool") for path in home.glob(f"{top}/**/*")]  # noqa: E731
    for path in (home / "jobs", home / "spool", *files()):
        shutil.chown(path, 65534, 65534)
    said(shop.ctl("rotate-key"))
    key = shop.settings.hmac_key_file.stat()
    assert (key.st_uid, key.st_mode & 0o777, os.geteuid()) == (0, 0o600, 0)
    assert {path.stat().st_uid for path in files()} == {65534}
    assert shop.records("rotate") and not shop.findings()


def test_an_old_or_garbled_copy_of_the_key_is_named_as_such(shop):
    shop.sell("one")
    key_file = shop.settings.hmac_key_file
    old = key_file.read_bytes()
    said(shop.ctl("rotate-key"))
    for content, complaint in [(key_file.read_bytes()[:-9], "cut short"), (old, "wrong key")]:
        key_file.write_bytes(content)
        assert complaint in said(shop.ctl("verify"), 1)
