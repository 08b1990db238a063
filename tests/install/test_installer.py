"""The installer's decisions, on real files and a private network, with systemd stood in for.

scripts/check-systemd.sh does the same under a real one.
"""

import errno
import io
import os
import re
import shutil
import socket
from functools import partial

import pytest

from emulator.personality import Personality
from emulator.printer import Printer
from printproxy.settings import load_settings
from printproxy.settings.template import spell
from printproxy.setup.install import preflight, provisions
from printproxy.setup.install.__main__ import run
from printproxy.setup.install.places import Places
from printproxy.setup.install.systemd import UnitState
from printproxy.setup.install.units import (
    GATEWAY_UNIT,
    NETWORK_UNIT,
    PROXY_UNIT,
    SERVING_TILLS,
    WORKER_SOCKET,
)
from printproxy.setup.network import arp
from printproxy.system import disk
from printproxy.system.errors import PrintProxyError
from tests.network.lan import Lan
from tests.programs import ROOT, need
from tests.rig import Proxy, eventually, receipt


class PretendSystemd:
    def __init__(self):
        self.enabled, self.running, self.stops = set(), set(), 0
        self.fails = lambda unit: False
        self.started, self.stopped = [], []

    def state(self, unit):
        return UnitState(enabled=unit in self.enabled, running=unit in self.running)

    def stop(self, units):
        self.running -= set(units)
        self.stops += bool(units)
        self.stopped += units

    def disable(self, units):
        self.enabled -= set(units)

    def enable(self, units):
        self.enabled |= units

    def start(self, units):
        self.started += units
        self.running |= {unit for unit in units if not self.fails(unit)}
        return set(units) - self.running

    def last_words(self, unit, since):
        return "it crashed"


class Box:
    def __init__(self, root, lan, printer):
        self.root, self.lan, self.printer, self.systemd = root, lan, printer, PretendSystemd()
        self.places = Places(
            root / "opt", root / "etc/printproxy.conf", root / "units", root / "bin"
        )
        self.places.units.mkdir()
        self.places.commands.mkdir()
        self.keys = {
            "LISTEN_IP": "192.0.2.31",
            "PRINTER_IP": "192.0.2.21",
            "ALLOWED_NETWORKS": "192.0.2.0/24",
            "DELIVERY_MODE": "transparent_duplex",
            "DATA_DIR": root / "jobs",
            "SPOOL_DIR": root / "spool",
            "HMAC_KEY_FILE": root / "etc/integrity.key",
            "ALLOW_UNSAFE_STORAGE": True,
            "MIN_FREE_DISK_MB": 1,
        }

    def release(self, name):
        if not (folder := self.places.releases / name).exists():
            shutil.copytree(ROOT / "systemd", folder / "systemd")
        return folder

    def run(self, *options, release="one"):
        run(["--release", str(self.release(release)), *options], self.places, self.systemd)

    def install(self, *options, release="one", **keys):
        config = self.root.parent / "offered.conf"
        config.write_text("".join(f"{k}={spell(v)}\n" for k, v in (self.keys | keys).items()))
        self.run("--config", str(config), *options, release=release)

    def files(self):
        busy = (self.places.releases, self.keys["DATA_DIR"], self.keys["SPOOL_DIR"])
        paths = (path for path in self.root.rglob("*") if not set(path.parents) & set(busy))
        return {
            path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
            for path in paths
        }

    def daemon(self, **keys):
        """A real one on the installed folders, reached over loopback."""
        own = {"LISTEN_IP": "127.0.0.1", "ALLOWED_NETWORKS": "127.0.0.0/8"}
        return Proxy(self.root.parent / "daemon", self.printer, **self.keys | own | keys)


@pytest.fixture
def box(tmp_path, monkeypatch, cleanup):
    monkeypatch.setattr(provisions, "SERVICE_USER", "root")
    monkeypatch.setattr(provisions, "PACKAGES", ())
    monkeypatch.setattr(provisions, "FONT_PACKAGES", ())
    monkeypatch.setattr(provisions, "_install", lambda packages: None)
    monkeypatch.setattr(preflight, "HIDDEN_FROM_SERVICE", ("/home",))
    for check in ("check_printers", "check_quiet"):
        monkeypatch.setattr(preflight, check, partial(getattr(preflight, check), patience=0.3))
    monkeypatch.setattr(arp, "PROBE_SECONDS", 0.02)
    lan = cleanup.enter_context(Lan())
    with lan.host("printer", "192.0.2.21").inside():
        printer = cleanup.enter_context(Printer(Personality(buffer_bytes=2048), "192.0.2.21", 9100))
    (tmp_path / "root").mkdir()
    with lan.host("box", "192.0.2.10").inside():
        box = Box(tmp_path / "root", lan, printer)
        box.release("one")
        yield box


@pytest.fixture
def refused(box, capsys):
    """Returns all that the installer said, having checked that it changed nothing."""

    def attempt(*options, **keys):
        before, stops = box.files(), box.systemd.stops
        capsys.readouterr()
        with pytest.raises(PrintProxyError) as refusal:
            box.install(*options, **keys)
        assert (box.files(), box.systemd.stops) == (before, stops)
        return capsys.readouterr().out + str(refusal.value)

    return attempt


def test_dry_run_install_again_upgrade_and_uninstall(box, capsys):
    bare = box.files()
    box.install("--dry-run")
    assert box.files() == bare and "Would create the key" in capsys.readouterr().out

    box.install()
    key = box.keys["HMAC_KEY_FILE"]
    assert (key.stat().st_mode & 0o777, box.places.config.stat().st_mode & 0o777) == (0o600, 0o640)
    assert {PROXY_UNIT, NETWORK_UNIT, GATEWAY_UNIT} <= box.systemd.running
    assert (box.keys["SPOOL_DIR"] / "gateway").is_dir()
    installed, connections = box.files(), box.printer.connections
    box.run()
    assert (box.files(), box.systemd.stops) == (installed, 0)

    for release in ("two", "three"):
        box.run(release=release)
    assert box.places.current.readlink().name == "three"
    assert sorted(os.listdir(box.places.releases)) == ["three", "two"]
    assert box.printer.connections == connections

    (theirs := box.places.units / "printproxy-backup.service").write_text("[Unit]\n")
    capsys.readouterr()
    box.run("--uninstall")
    assert "192.0.2.21:9100 (in place of 192.0.2.31:9100)" in capsys.readouterr().out
    assert list(box.places.units.iterdir()) == [theirs] and not os.listdir(box.places.commands)
    assert not (box.places.prefix.exists() or box.systemd.enabled or box.systemd.running)
    assert key.read_bytes() == installed[key] and box.keys["DATA_DIR"].exists()


def test_a_failed_upgrade_brings_back_release_units_and_config(box):
    box.install()
    before, running = box.files(), set(box.systemd.running)
    (box.release("two") / "systemd/printproxy-new.service").write_text("[Install]\n")
    box.systemd.fails = lambda unit: box.places.current.readlink().name == "two"
    with pytest.raises(PrintProxyError, match="tills print as before"):
        box.install(release="two", MANAGE_VIRTUAL_IPS=False, LISTEN_IP="192.0.2.10")
    assert "MANAGE_VIRTUAL_IPS=no" in box.places.rejected_config.read_text()
    box.places.rejected_config.unlink()
    assert (box.files(), box.systemd.running, box.systemd.enabled) == (before, running, running)


def test_no_unit_is_left_without_one_that_it_comes_after(box):
    box.install(ENABLE_CONSOLE=True)
    started = list(box.systemd.started)
    box.run(release="two")
    stopped = box.systemd.stopped
    pairs = [
        (earlier, unit)
        for unit in started
        for line in re.findall(r"(?m)^After=(.*)", (box.places.units / unit).read_text())
        for earlier in line.split()
        if earlier in SERVING_TILLS
    ]
    assert {(NETWORK_UNIT, PROXY_UNIT), (WORKER_SOCKET, PROXY_UNIT)} <= set(pairs)
    for earlier, unit in pairs:
        assert started.index(earlier) < started.index(unit)
        assert stopped.index(unit) < stopped.index(earlier)


@pytest.mark.parametrize("starts, said", [(True, "tills print"), (False, "NOTHING PRINTS")])
def test_a_disk_that_fills_in_an_upgrade_does_not_leave_all_stopped(box, monkeypatch, starts, said):
    box.install()
    before, running = box.files(), set(box.systemd.running)

    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(disk, "write_file", full)
    box.systemd.fails = lambda unit: not starts
    with pytest.raises(PrintProxyError, match=f"No space left on device. For now {said}"):
        box.run(release="two")
    assert (box.files(), box.systemd.running) == (before, running if starts else set())


def test_a_failed_first_install_leaves_no_unit(box):
    box.systemd.fails = lambda unit: unit == PROXY_UNIT
    with pytest.raises(PrintProxyError, match="taken out again"):
        box.install()
    assert not (os.listdir(box.places.units) or box.systemd.running or box.systemd.enabled)


def test_a_new_optional_unit_that_fails_does_not_undo_printing(box):
    (box.release("one") / "systemd/printproxy-new.service").write_text("[Install]\n")
    box.systemd.fails = lambda unit: unit == "printproxy-new.service"
    with pytest.raises(PrintProxyError, match="printing works"):
        box.install()
    assert PROXY_UNIT in box.systemd.running


def test_bad_configs_are_refused_before_anything_changes(box, refused):
    box.install()
    (box.root / "short.key").write_text("short")
    (box.root / "short.key").chmod(0o600)
    for keys, said in [
        ({"DELIVERY_MODE": ""}, "DELIVERY_MODE is not written out"),
        ({"IDLE_TIMEOUT": "soon"}, "IDLE_TIMEOUT=soon"),
        ({"SPOOL_DIR": "/dev/shm/spool", "ALLOW_UNSAFE_STORAGE": False}, "can lose jobs"),
        ({"DATA_DIR": "/home/jobs"}, "the service cannot see"),
        ({"DATA_DIR": box.root / "my jobs"}, "use only letters"),
        ({"HMAC_KEY_FILE": box.root / "short.key"}, "holds 5 bytes"),
        ({"LISTEN_PORT": 515}, "needs a privilege"),
        ({"LISTEN_IP": "192.0.2.21", "LISTEN_PORT": 9101}, "is a printer's address"),
        ({"LISTEN_IP": "192.0.2.255"}, "not on a network"),
        ({"MANAGE_VIRTUAL_IPS": False}, "MANAGE_VIRTUAL_IPS=yes"),
    ]:
        assert said in refused(**keys)


def test_a_folder_with_other_peoples_files_is_not_taken_over(box, refused):
    (shared := box.root / "photos").mkdir()
    (shared / "cat.jpg").touch()
    os.chown(shared, 1234, 1234)
    assert "already holds other files" in refused(DATA_DIR=shared)


def test_collisions_and_a_printer_without_raw(box, refused, capsys):
    other = box.lan.host("other", "192.0.2.40")
    assert f"in use by the device {other.mac}" in refused(LISTEN_IP="192.0.2.40")
    with socket.create_server(("0.0.0.0", 9100)):
        assert "192.0.2.31:9100 is taken by" in refused()
    with other.inside():
        lpr = socket.create_server(("192.0.2.40", 515))
    with lpr:
        assert "answers only LPR" in refused(PRINTER_IP="192.0.2.40")
    box.install(PRINTER_IP="192.0.2.40")
    assert "is it switched on?" in capsys.readouterr().out


def test_a_gateway_port_that_another_program_holds_is_only_a_warning(box, capsys):
    with socket.socket(type=socket.SOCK_DGRAM) as snmpd, socket.create_server(("0.0.0.0", 80)):
        snmpd.bind(("0.0.0.0", 161))
        box.install(ENABLE_EPOS=True)
    warnings = [line for line in capsys.readouterr().out.splitlines() if "not be served" in line]
    assert [line.split()[1:4:2] for line in warnings] == [
        ["SNMP", "192.0.2.31:161"],
        ["ePOS", "192.0.2.31:80"],
    ]
    assert {PROXY_UNIT, GATEWAY_UNIT} <= box.systemd.running


def test_ocr_languages_are_installed_and_an_unknown_one_stops_nothing(box, monkeypatch, capsys):
    need("tesseract")
    asked = []

    def apt(packages):
        asked.extend(packages)
        raise PrintProxyError("unable to locate it")

    monkeypatch.setattr(provisions, "_install", apt)
    for _ in range(2):
        box.install(OCR_LANG="eng+xyz_Old")
    assert asked == ["tesseract-ocr-xyz-old"] * 2 and box.systemd.stops == 0
    assert "Warning: could not install tesseract-ocr-xyz-old" in capsys.readouterr().out


def test_a_backlog_or_a_lost_key_stops_the_change(box, refused):
    box.keys["DELIVERY_MODE"] = "store_forward"
    box.install()
    box.printer.power_off()
    with box.daemon() as daemon:
        daemon.send(receipt("waiting"))
        daemon.sealed(1)
        daemon.stop()
    assert "would strand 1 store_forward" in refused(DELIVERY_MODE="transparent_duplex")
    assert "1 queued ticket for" in refused(PRINTER_PORT=9101)
    assert "1 queued ticket for" in refused("--uninstall")
    box.keys["HMAC_KEY_FILE"].write_text("another" * 8)
    assert "wrong key" in refused()
    box.keys["HMAC_KEY_FILE"].unlink()
    assert "restore the key" in refused()


def test_nothing_is_restarted_under_a_printer_that_is_out_of_paper(box, refused):
    box.install()
    with box.daemon() as daemon:
        box.printer.set_paper("out")
        daemon.send(ticket := receipt("long", rows=900))
        eventually(lambda: daemon.live()["delivering"])
        assert "has not finished a ticket" in refused(IDLE_TIMEOUT=4)
        box.printer.set_paper("ok")
        eventually(lambda: box.printer.jobs == [ticket] and not daemon.live()["delivering"])
        box.install(IDLE_TIMEOUT=4)


def test_a_first_config_from_questions_or_options(box, monkeypatch):
    offered = []
    monkeypatch.setattr(
        "printproxy.setup.install.installer.Installer.install", lambda *a: offered.append(a)
    )
    with pytest.raises(PrintProxyError, match="give both --printers and --listen"):
        box.run()
    typed = io.StringIO(
        "kitchen\n 192.0.2.21\n192.0.2.31\nCucina #1\ny\n192.0.2.22\n192.0.2.32\n\nn\n"
    )
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    box.run()
    box.places.config.parent.mkdir()
    box.places.config.write_bytes(edited := offered[0][2] + b"IDLE_TIMEOUT=7\n")
    settings = load_settings(box.places.config)
    assert [(route.name, route.listen.ip) for route in settings.proxy_configs] == [
        ("Cucina #1", "192.0.2.31"),
        ("Printer 2", "192.0.2.32"),
    ]
    assert spell(settings.allowed_networks) == "192.0.2.0/24"
    assert settings.day_starts_at == "04:00"
    box.run("--printers", "192.0.2.21, 192.0.2.22", "--listen", "192.0.2.31,192.0.2.32")
    assert offered[1][2] == edited
    with pytest.raises(PrintProxyError, match="already has other addresses"):
        box.run("--printers", "192.0.2.23", "--listen", "192.0.2.33")
