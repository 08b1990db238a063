"""A real daemon in front of emulated printers, all on loopback, for the demo and the self-test."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from emulator.printer import Printer
from printproxy.actions.site import Site
from printproxy.archive.ledger.keys import CREDENTIAL, create_key, load_keyring
from printproxy.archive.ledger.layout import all_layouts
from printproxy.archive.ledger.listing import Entry, newest_of_all
from printproxy.daemon.control.client import daemon_status
from printproxy.settings import Settings, load_settings
from printproxy.settings.template import config_text
from printproxy.system.errors import PrintProxyError

LOOPBACK, PATIENCE = "127.0.0.1", 90
OWNER = "Owner"


@dataclass(frozen=True)
class Sandbox:
    config: Path
    site: Site
    printers: list[Printer]
    daemon: subprocess.Popen[bytes]

    def wait_for(self, what: str, holds: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds():
            if self.daemon.poll() is not None or time.monotonic() > deadline:
                last_words = (self.config.parent / "daemon.log").read_text()[-600:]
                raise PrintProxyError(f"gave up waiting for {what}. The daemon said:\n{last_words}")
            time.sleep(0.05)

    def rendered_jobs(self, count: int) -> list[Entry]:
        """Oldest first."""

        def rendered() -> list[Entry]:
            entries = newest_of_all(all_layouts(self.site.settings), self.site.keyring)
            return [entry for entry in entries if entry.rendering and entry.prints][::-1]

        self.wait_for("text and PDF copies", lambda: len(rendered()) >= count)
        return rendered()

    @contextmanager
    def console(self) -> Iterator[None]:
        """The web console, with the monitor that it starts for itself."""
        settings, log = self.site.settings, self.config.parent / "console.log"
        command = "console", "--name", OWNER, "--role", "manager"
        with background("printproxyctl", self.config, *command, log=log) as console:
            self.wait_for(
                "the console", lambda: console.poll() is not None or _answers(settings.console_port)
            )
            if console.poll() is not None:
                raise PrintProxyError(f"the console did not start:\n{log.read_text()[-600:]}")
            yield


@contextmanager
def sandbox(
    folder: Path, names: list[str], first_port: int = 0, more: Mapping[str, object] = {}
) -> Iterator[Sandbox]:
    """Routes listen from `first_port` on, or on any free port where that one is taken."""
    for key in Settings.model_fields:
        os.environ.pop(key.upper(), None)  # they would point it at the real site
    os.environ.pop("CREDENTIALS_DIRECTORY", None)
    with ExitStack() as running:
        printers = [running.enter_context(Printer()) for _ in names]
        config, key_file = folder / "printproxy.conf", folder / CREDENTIAL
        create_key(key_file)
        values = {
            "listen_ip": [LOOPBACK] * len(names),
            "listen_port": [free_port(first_port and first_port + n) for n in range(len(names))],
            "printer_ip": [printer.host for printer in printers],
            "printer_port": [printer.port for printer in printers],
            "printer_name": names,
            "allowed_networks": "127.0.0.0/8",
            "data_dir": folder / "jobs",
            "spool_dir": folder / "spool",
            "hmac_key_file": key_file,
            "allow_unsafe_storage": True,
            "min_free_disk_mb": 1,
            "emergency_reserve_mb": 0,
            "console_port": free_port(first_port and Settings.model_fields["console_port"].default),
        }
        config.write_text(config_text({**values, **more}), encoding="utf-8")
        settings = load_settings(config)
        daemon = running.enter_context(background("printproxy", config, log=folder / "daemon.log"))
        box = Sandbox(config, Site(settings, load_keyring(settings)), printers, daemon)
        box.wait_for("the proxy to listen", lambda: _is_listening(settings))
        yield box


@contextmanager
def background(
    module: str, config: Path, *arguments: str, log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    argv = [sys.executable, "-P", "-m", module, "--config", str(config), *arguments]
    with log.open("ab") as out:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server((LOOPBACK, preferred)) as trial:
            return int(trial.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()


def _answers(port: int) -> bool:
    with socket.socket() as trial:
        return trial.connect_ex((LOOPBACK, port)) == 0


def _is_listening(settings: Settings) -> bool:
    status = daemon_status(settings)
    return status is not None and all(route.get("listening") for route in status["routes"].values())
