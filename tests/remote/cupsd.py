"""A real cupsd of the test's own, on loopback, whose queues end at emulated printers.

def test_it(cupsd):
    office = cupsd.add_queue("Office")  # CUPS_SERVER=cupsd.address, REMOTE_PRINTERS=cups:Office
    ...
    assert cupsd.jobs("Office")[0]["copies"] == 2 and office.jobs == [pdf]
"""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import ippx
import pytest
from ippx import Attribute, Tag

from emulator.printer import Printer
from tests.programs import need

# The stock rules for who may see and cancel a job, with administration open to the tests.
SERVER_CONFIG = """\
Listen {address}
Listen {folder}/cups.sock
Browsing No
WebInterface No
DirtyCleanInterval 0
<Policy default>
  JobPrivateAccess default
  JobPrivateValues default
  SubscriptionPrivateAccess default
  SubscriptionPrivateValues default
  <Limit Cancel-Job>
    Require user @OWNER @SYSTEM
    Order deny,allow
  </Limit>
  <Limit All>
    Order deny,allow
  </Limit>
</Policy>
"""
FILES_CONFIG = """\
ServerRoot {folder}
StateDir {folder}/state
CacheDir {folder}/cache
RequestRoot {folder}/spool
TempDir {folder}/spool/tmp
ErrorLog {folder}/error.log
AccessLog {folder}/access.log
PageLog {folder}/page.log
Printcap {folder}/printcap
"""
# A printer that takes PDF as it is.
PPD = """\
*PPD-Adobe: "4.3"
*FormatVersion: "4.3"
*FileVersion: "1"
*LanguageVersion: English
*LanguageEncoding: ISOLatin1
*PCFileName: "TEST.PPD"
*Manufacturer: "Test"
*Product: "(PDF)"
*ModelName: "Test PDF"
*ShortNickName: "Test PDF"
*NickName: "Test PDF"
*PSVersion: "(3010.000) 0"
*ColorDevice: {color}
*Throughput: "20"
*DefaultResolution: 600dpi
*cupsSNMPSupplies: False
*cupsFilter2: "application/pdf application/vnd.test 0 -"
*OpenUI *PageSize: PickOne
*DefaultPageSize: A4
*PageSize A4: ""
*PageSize Letter: ""
*CloseUI: *PageSize
*DefaultImageableArea: A4
*ImageableArea A4: "0 0 595 842"
*ImageableArea Letter: "0 0 612 792"
*DefaultPaperDimension: A4
*PaperDimension A4: "595 842"
*PaperDimension Letter: "612 792"
"""


class Cupsd:
    def __init__(self, folder, stack):
        self.folder, self._stack = folder, stack
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self.socket = str(folder / "cups.sock")
        for name in ("state", "cache", "spool", "spool/tmp"):
            (folder / name).mkdir()
        (folder / "cupsd.conf").write_text(SERVER_CONFIG.format(**vars(self)))
        (folder / "cups-files.conf").write_text(FILES_CONFIG.format(**vars(self)))

    def start(self):
        configs = ["-c", self.folder / "cupsd.conf", "-s", self.folder / "cups-files.conf"]
        self.process = subprocess.Popen([need("cupsd"), "-f", *configs])
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline and self.process.poll() is None:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as trial:
                trial.connect(self.socket)
                return
            time.sleep(0.01)
        pytest.fail(f"cupsd did not start: {(self.folder / 'error.log').read_text()}")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def run(self, program, *arguments):
        """A CUPS command, such as `cupsdisable`, aimed at this server."""
        command = [need(program), "-h", self.address, *map(str, arguments)]
        environment = os.environ | {"CUPS_SERVER": self.address}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def add_queue(self, name, color=False, raw=False, stopped=False):
        """Returns the emulated printer behind it."""
        printer = self._stack.enter_context(Printer())
        (ppd := self.folder / "test.ppd").write_text(PPD.format(color=color))
        uri = f"socket://{printer.host}:{printer.port}/?snmp=false"
        self.run("lpadmin", "-p", name, "-E", "-v", uri, *([] if raw else ["-P", ppd]))
        if stopped:
            self.run("cupsdisable", name)
        return printer

    def jobs(self, queue):
        """The attributes of each job that the queue ever took, oldest first."""
        listed = self._ask(ippx.Operation.GET_JOBS, queue, ("which-jobs", Tag.KEYWORD, "all"))
        return [
            self._ask(ippx.Operation.GET_JOB_ATTRIBUTES, queue, ("job-id", Tag.INTEGER, number))[0]
            for number in sorted(job["job-id"] for job in listed)
        ]

    def _ask(self, operation, queue, extra):
        attributes = [
            ("attributes-charset", Tag.CHARSET, "utf-8"),
            ("attributes-natural-language", Tag.NATURAL_LANGUAGE, "en"),
            ("printer-uri", Tag.URI, f"ipp://localhost/printers/{queue}"),
            ("requesting-user-name", Tag.NAME, "printproxy"),
            extra,
        ]
        group = (Tag.OPERATION_ATTRS, [Attribute(n, tag, [value]) for n, tag, value in attributes])
        request = httpx.Request(
            "POST",
            f"http://{self.address}/",
            content=ippx.encode(ippx.IppMessage((2, 0), operation, 1, [group])),
            headers={"Content-Type": "application/ipp"},
        )
        with httpx.HTTPTransport(verify=False) as plain_http:  # spares loading certificates
            answer = ippx.decode(plain_http.handle_request(request).read())
        assert answer.code < 0x400, answer
        groups = [found for tag, found in answer.groups if tag == Tag.JOB_ATTRS]
        return [{each.name: each.value for each in found} for found in groups]


@contextlib.contextmanager
def running_cupsd():
    # Not under tmp_path: backends run as `lp`, and a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="cupsd-") as folder, contextlib.ExitStack() as stack:
        os.chmod(folder, 0o755)
        server = Cupsd(Path(folder), stack)
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture
def cupsd():
    with running_cupsd() as server:
        yield server
