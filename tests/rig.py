"""A real daemon in its own folder, and the till's side of the wire."""

import json
import os
import signal
import socket
import struct
import subprocess
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from printproxy.archive.ledger import reader
from printproxy.archive.ledger.keys import create_key, load_keyring
from printproxy.archive.ledger.layout import Layout
from printproxy.archive.ledger.listing import newest_first
from printproxy.archive.ledger.store import Store
from printproxy.archive.printers import load_site_settings
from printproxy.archive.upkeep.verify import verify
from printproxy.daemon.control.client import daemon_status
from printproxy.monitor.status import site_status
from printproxy.settings.template import spell
from tests.programs import SCRIPTS

POLL, READY = b"\x10\x04\x01", b"\x12"
PATIENCE = 30


def receipt(title, rows=10):
    items = "".join(f"1 x Piatto {n:<20}{n:>5},00\n" for n in range(rows))
    return b"\x1b@" + f"{title}\n{items}".encode() + b"\x1bd\x04\x1dV\x00"


def half_of(ticket):
    """Its start and its rest: a till that has sent the start is in the middle of it."""
    return ticket[: len(ticket) // 2], ticket[len(ticket) // 2 :]


def eventually(condition, timeout=PATIENCE):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s"
        time.sleep(0.02)
    return value


def free_port():
    """Below the kernel's ephemeral range, and from a block that other test processes do not use."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    while True:
        port = 12000 + worker % 16 * 1200 + int.from_bytes(os.urandom(2)) % 1200
        with suppress(OSError), socket.socket() as trial:
            trial.bind(("127.0.0.1", port))
            if port not in _given:
                _given.add(port)
                return port


_given = set()


def running_first(code, folder):
    """The environment of a Python that runs `code` before its program."""
    (folder / "sitecustomize.py").write_text(code)
    return os.environ | {"PYTHONPATH": str(folder)}


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(65536), b""))


def close_with_reset(sock):
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sock.close()


class Proxy:
    """One route for each printer (anything with `host` and `port`). Keywords are config keys."""

    def __init__(self, home, *printers, **keys):
        self.home, self.process = Path(home), None
        self.home.mkdir(parents=True, exist_ok=True)
        self.config = self.home / "printproxy.conf"
        self.keys = {
            "LISTEN_IP": ["127.0.0.1"] * len(printers),
            "LISTEN_PORT": [free_port() for _ in printers],
            "PRINTER_IP": [printer.host for printer in printers],
            "PRINTER_PORT": [printer.port for printer in printers],
            "ALLOWED_NETWORKS": "127.0.0.0/8",
            "DATA_DIR": self.home / "jobs",
            "SPOOL_DIR": self.home / "spool",
            "HMAC_KEY_FILE": self.home / "integrity.key",
            "ALLOW_UNSAFE_STORAGE": True,
            "MIN_FREE_DISK_MB": 1,
            "EMERGENCY_RESERVE_MB": 1,
        }
        self.configure(**keys)
        if not self.settings.hmac_key_file.exists():
            create_key(self.settings.hmac_key_file)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def configure(self, **keys):
        self.keys |= keys
        self.config.write_text("".join(f"{k}={spell(v)}\n" for k, v in self.keys.items()))
        self.__dict__.pop("settings", None)

    @cached_property
    def settings(self):
        return load_site_settings(self.config)

    @property
    def log(self):
        return (self.home / "daemon.log").read_text()

    def launch(self, program=(SCRIPTS / "printproxy",), **popen):
        with (self.home / "daemon.log").open("ab") as out:
            argv = [*program, "--config", self.config]
            self.process = subprocess.Popen(
                argv, stdout=out, stderr=out, start_new_session=True, **popen
            )
        return self.process

    def start(self, **popen):
        """Returns once every route listens, or knows why it cannot."""
        self.launch(**popen)

        def is_up():
            assert self.process.poll() is None, self.log
            routes = (daemon_status(self.settings) or {}).get("routes", {}).values()
            return routes and all(
                route["listening"]
                or route["storage_fault"]
                or (route["refusal"] and (route["reachable"] is False or route["redirect"]))
                for route in routes
            )

        eventually(is_up, 60)
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log

    def kill(self):
        if self.process and self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def address(self, route=0):
        return self.settings.proxy_configs[route].listen

    def connect(self, route=0, timeout=PATIENCE):
        return socket.create_connection(self.address(route), timeout)

    def send(self, data, route=0):
        """As most tills do: connect, write, close, never read."""
        with self.connect(route) as till:
            till.sendall(data)

    def live(self, route=0):
        """The daemon's own report on a route."""
        return daemon_status(self.settings)["routes"][self.settings.proxy_configs[route].id]

    def layout(self, route=0):
        return Layout.of(self.settings, self.settings.proxy_configs[route].archive_name)

    def store(self, route=0):
        return Store(self.layout(route), load_keyring(self.settings))

    def records(self, kind=None, route=0):
        found = reader.records(self.layout(route).ledger)
        return [record.fields for record in found if kind in (None, record.type)]

    def entries(self, route=0):
        with self.store(route).still():
            return list(newest_first(self.layout(route)))[::-1]

    def sealed(self, count, route=0):
        """The entries, oldest first, once there are that many."""
        eventually(lambda: len(self.entries(route)) >= count)
        return self.entries(route)

    def rendered(self, count, route=0):
        """Likewise, of those that have been rendered."""

        def done():
            return [entry for entry in self.entries(route) if entry.rendering]

        eventually(lambda: len(done()) >= count, 120)
        return done()

    def problems(self):
        return site_status(self.settings, load_keyring(self.settings)).problems

    def alerts(self):
        """The kinds of problem, but for low disk space, with which tests pause rendering."""
        return sorted(each.kind for each in self.problems() if each.kind != "low_disk")

    def findings(self):
        return verify(self.settings, load_keyring(self.settings)).findings

    def ctl(self, *arguments, **options):
        argv = [SCRIPTS / "printproxyctl", "--config", self.config, *map(str, arguments)]
        return subprocess.run(argv, capture_output=True, text=True, timeout=150, **options)

    def ctl_json(self, *arguments):
        return json.loads(self.ctl(*arguments, "--json").stdout)
