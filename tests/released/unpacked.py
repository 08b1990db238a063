"""A site from the stored archive, run under its own config file wherever it was unpacked."""

import json
import os
import signal
import socket
import subprocess
from unittest.mock import patch

from tests.programs import SCRIPTS
from tests.proof.shop import ctl, said
from tests.rig import eventually, free_port


def ticket(text):
    return b"\x1b@" + text.encode("cp858") + b"\n\x1bd\x04\x1dV\x00"


def is_listening(address):
    host, port = address.split(":")
    with socket.socket() as trial:
        return trial.connect_ex((host, int(port))) == 0


class UnpackedSite:
    """`overrides` go into the environment, which comes before the config file."""

    def __init__(self, home, routes, cleanup):
        self.home, self.config, self._cleanup = home, home / "printproxy.conf", cleanup
        self._ports = [free_port() for _ in range(routes)]
        self.overrides = {
            "DATA_DIR": str(home / "jobs"),
            "SPOOL_DIR": str(home / "spool"),
            "HMAC_KEY_FILE": str(home / "integrity.key"),
            "CONTROL_TOKEN_FILE": str(home / "control.token"),
            "LISTEN_IP": ",".join(["127.0.0.1"] * routes),
            "LISTEN_PORT": ",".join(map(str, self._ports)),
            # A probe's bytes would be counted among what the printer was sent.
            "PROBE_INTERVAL": "0",
            # The journal would forget its jobs as the stored archive grows older.
            "REMOTE_JOURNAL_DAYS": "36500",
        }

    def ctl(self, *arguments):
        with patch.dict(os.environ, self.overrides):
            return ctl("--config", self.config, *arguments)

    def ctl_json(self, *arguments):
        done = self.ctl(*arguments, "--json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def verify(self, *options):
        """Fails the test on any finding, even an acknowledged one."""
        assert json.loads(said(self.ctl("verify", "--json", *options))) == []

    def states(self):
        return {job["job_id"]: job["state"] for job in self.ctl_json("jobs", "--all")}

    def ticket_alerts(self):
        problems = [each for route in self.ctl_json("status") for each in route["problems"]]
        return {each["job_id"]: each["kind"] for each in problems if each["job_id"]}

    def launch(self, program, *arguments):
        process = subprocess.Popen(
            [SCRIPTS / program, "--config", self.config, *arguments],
            env=os.environ | self.overrides,
            start_new_session=True,
        )
        self._cleanup.callback(_kill, process)
        return process

    def start(self):
        daemon = self.launch("printproxy")

        def is_ready():
            assert daemon.poll() is None, "the daemon did not start"
            return all(route["state"] == "ready" for route in self.ctl_json("status"))

        eventually(is_ready, 60)
        return daemon

    def send(self, data, route=0):
        with socket.create_connection(("127.0.0.1", self._ports[route])) as till:
            till.sendall(data)


def stop(process):
    process.terminate()
    assert process.wait(60) == 0


def _kill(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
