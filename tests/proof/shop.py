"""An archive filled without a daemon, and printproxyctl run in this process, for speed."""

import io
import secrets
import shutil
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from datetime import datetime
from subprocess import CompletedProcess
from types import SimpleNamespace
from unittest.mock import patch

from printproxy.archive.ledger.job import DUPLEX, Job, State
from printproxy.archive.ledger.layout import CLEAN_TEXT, DUMP, PDF
from printproxy.archive.spool.sealing import Finished, seal
from printproxy.system import clock, commandline
from printproxyctl.main import app
from tests.rig import Proxy, receipt

PRINTERS = [SimpleNamespace(host=f"127.0.0.{n}", port=9100) for n in (2, 3)]


def ctl(*arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with redirect_stdout(out), redirect_stderr(err):
        try:
            commandline.run(lambda: app(list(map(str, arguments)), prog_name="printproxyctl"))
        except SystemExit as exit:
            code = exit.code
    return CompletedProcess(arguments, code, out.getvalue(), err.getvalue())


def said(done, code=0):
    """All that a command printed, once its exit code is as expected."""
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextmanager
def at(local_time):
    """Records made meanwhile bear this time."""
    stamp, then = clock.stamp, datetime.fromisoformat(local_time)
    with patch.object(clock, "stamp", lambda moment=None: stamp(moment or then)):
        yield


class Shop(Proxy):
    def __init__(self, home, **keys):
        super().__init__(home, *PRINTERS, **{"PRINTER_NAME": ["Bar", "Cucina"]} | keys)

    def ctl(self, *arguments):
        return ctl("--config", self.config, *arguments)

    def sell(self, title, when=None, route=0, rendered=True, codepage="cp858", **facts):
        with at(when) if when else nullcontext():
            job_id, ends = secrets.token_hex(8), ("client", "listener", "printer_endpoint")
            facts = {"state": State.SENT_UNCONFIRMED, "delivery_mode": DUPLEX} | facts
            facts |= dict.fromkeys(ends, "127.0.0.1:1")
            job = Job(job_id=job_id, session_id=job_id, started_at=clock.stamp(), **facts)
            job = seal(
                self.store(route),
                Finished(job, None, 0, unstored=receipt(title).decode().encode(codepage)),
            )
            if rendered:
                self.render(job, title, route)
        return job

    def render(self, job, text, route=0):
        rendering = {"rendering": {"status": "ok", "errors": [], "words": text}}
        with self.store(route).committing() as commit:
            for suffix in (CLEAN_TEXT, DUMP, PDF):
                commit.stage(suffix, [f"{text}\nin {suffix}\n".encode()])
            commit.stage_metadata(job.stem, rendering)
            commit.record("render", {"job_id": job.job_id, **rendering}, job.stem)

    def file(self, job, suffix, route=0):
        return self.layout(route).file(job.stem, suffix)

    def edit_ledger(self, change, route=0):
        """`change` takes the list of lines, and returns another."""
        ledger = self.layout(route).ledger
        ledger.write_bytes(b"".join(change(ledger.read_bytes().splitlines(keepends=True))))

    def saved(self, command, name=None):
        """A file with the command's output, as `>` would make it."""
        done = self.ctl(command)
        said(done)
        (path := self.home / (name or command)).write_text(done.stdout)
        return path

    def snapshot(self, folders=("jobs", "spool")):
        """Returns a function that rolls those folders back to now."""
        kept = self.home / f"snapshot-{secrets.token_hex(4)}"
        for folder in folders:
            shutil.copytree(self.home / folder, kept / folder)

        def roll_back():
            for folder in folders:
                shutil.rmtree(self.home / folder)
                shutil.copytree(kept / folder, self.home / folder)

        return roll_back

    def repair(self):
        said(self.ctl("repair", "--reason", "a bad SD card"))


def flip(path, offset=20):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def without(number):
    return lambda lines: lines[: number - 1] + lines[number:]


def garbling(number):
    return lambda lines: [
        line.replace(b'"v":1', b'"v":0') if n == number else line for n, line in enumerate(lines, 1)
    ]
