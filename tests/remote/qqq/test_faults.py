"""A real host, connector, daemon and printer, and one fault at each step of the job sequence."""

import asyncio
import json
import multiprocessing
import signal
from contextlib import suppress

import httpx
import pytest

from printproxy.remote.destinations.configured import state_folder
from printproxy.remote.qqq.connector import joining
from printproxy.remote.qqq.connector.enrollment import EnrollmentFile
from printproxy.remote.qqq.origin import HostAddress
from tests.remote.qqq import doomed
from tests.remote.qqq.peers import FINAL, PASSWORD, Admin
from tests.remote.qqq.schema import violations
from tests.remote.qqq.station import QUICK_RECONNECTS
from tests.rig import eventually, free_port

# "before" loses the request; "after" lets it take effect and loses the answer.
STEPS = [
    "after claim",
    "before RECEIVED",
    "after RECEIVED",
    "after content",
    "before SUBMITTING",
    "after SUBMITTING",
    "before printing",
    "after printing",
    "before SPOOLED",
    "after SPOOLED",
]
IN_DOUBT = STEPS[4:8]
FAULTS = ["kill the connector", "kill the host", "drop the connection"]
forks = multiprocessing.get_context("forkserver")
forks.set_forkserver_preload([doomed.__name__])


class Pair:
    def __init__(self, folder, proxy, transport):
        self.folder, port = folder, free_port()
        self.admin = Admin(f"http://127.0.0.1:{port}", doomed.TOKEN)
        self._programs = {
            "host": (doomed.run_host, (folder, port)),
            "connector": (doomed.run_connector, (folder, proxy.config)),
        }
        self.processes = {}
        self._proxy, self._transport = proxy, transport

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.kill()
            process.join()

    def start(self, name):
        target, arguments = self._programs[name]
        self.processes[name] = forks.Process(target=target, args=arguments)
        self.processes[name].start()

    def set_up(self):
        self.start("host")
        self.patiently(lambda: self.admin.settings(**QUICK_RECONNECTS))
        user = self._transport == "native" and self.admin.add_user()
        login = user and (lambda: (user, PASSWORD))
        application = joining.Application(
            HostAddress(self.admin.url), self.admin.code(), "pc", login
        )
        file = EnrollmentFile(state_folder(self._proxy.settings))
        self.device = asyncio.run(joining.enroll(file, application)).device_id
        self.start("connector")
        eventually(lambda: self.admin.printers(self.device))
        self.admin.approve(self.device, "proxy-001")

    def patiently(self, ask):
        def attempt():
            with suppress(httpx.TransportError):
                return ask()

        return eventually(attempt)

    def print_through(self, fault, step, label):
        name = "connector" if fault == "kill the connector" else "host"
        number = signal.SIGUSR1 if fault == "drop the connection" else signal.SIGKILL
        victim, trap = self.processes[name], self.folder / step
        trap.write_text(f"{victim.pid} {number:d}")

        def submit():
            return self.admin.submit(self.device, label, printerId="proxy-001", idempotencyKey=key)

        key = label.hex()
        with suppress(httpx.TransportError):  # the fault can catch this very answer
            submit()
        eventually(lambda: not trap.exists())
        if number == signal.SIGKILL:
            victim.join()
            self.start(name)
        return self.patiently(lambda: (status := submit()["status"]) in FINAL and status)


def survive(cases, transport, folder, printer, make_proxy):
    proxy = make_proxy(printer, rendering=False, PRINTER_PROFILE="zpl", REMOTE_PRINTERS="proxy-001")
    printed = []
    with Pair(folder, proxy, transport) as pair:
        pair.set_up()
        for fault, step in [*cases, ("drop the connection", "after SPOOLED")]:
            label = f"^XA^FD{len(printed)} {fault} {step}^FS^XZ".encode()
            in_doubt = fault == "kill the connector" and step in IN_DOUBT
            status = pair.print_through(fault, step, label)
            assert status == ("OUTCOME_UNKNOWN" if in_doubt else "SPOOLED"), (fault, step)
            if not in_doubt or step == "after printing":
                printed.append(label)
    assert printer.jobs == printed
    assert [entry.raw() for entry in proxy.sealed(len(printed))] == printed
    lines = (folder / "messages").read_text().splitlines()
    assert violations(map(json.loads, lines)) == []


@pytest.mark.parametrize(("transport", "shift"), [("native", 0), ("legacy", 1)])
def test_a_fault_at_each_step(transport, shift, tmp_path, printer, make_proxy):
    cases = [(FAULTS[(number + shift + 2) % 3], step) for number, step in enumerate(STEPS)]
    survive(cases, transport, tmp_path, printer, make_proxy)


@pytest.mark.campaign
@pytest.mark.parametrize("transport", ["native", "legacy"])
@pytest.mark.parametrize("fault", FAULTS)
def test_every_fault_at_every_step(fault, transport, tmp_path, printer, make_proxy):
    survive([(fault, step) for step in STEPS], transport, tmp_path, printer, make_proxy)
