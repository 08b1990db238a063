"""SIGKILL at each step."""

import asyncio
import contextlib
import signal

import pytest

from printproxy.remote.control_stream import admin
from printproxy.remote.control_stream.agent import Agent, ControllerAccess, Timing
from printproxy.remote.control_stream.dispatcher import Limits
from printproxy.remote.destinations.configured import exposed_printers, state_folder
from printproxy.remote.jobs.journal import Journal
from printproxy.system.backoff import Backoff
from printproxy.system.errors import PrintProxyError
from tests.remote.control_stream.peers import PDF, scripted_controller, until
from tests.remote.sites import cups_entries
from tests.rig import free_port

# Where the agent dies, how often the job prints in the end, and what the controller is told.
CUPS_STEPS = [
    ("after jobs.journal:Journal.admit", 0, "a restart came before"),
    ("after jobs.journal:Journal.begin_submission", 0, "OUTCOME_UNKNOWN:"),
    ("before destinations.cups.queue:CupsQueue._print", 0, "OUTCOME_UNKNOWN:"),
    ("after destinations.cups.queue:CupsQueue._print", 1, "OUTCOME_UNKNOWN:"),
    ("after destinations.cups.queue:CupsQueue.submit", 1, "CUPS accepted"),
]
ROUTE_STEPS = [
    ("after destinations.route:RouteDestination.prepare", 0, "a restart came before"),
    ("before destinations.route:RouteDestination.submit", 0, "OUTCOME_UNKNOWN:"),
    ("after destinations.route:RouteDestination.submit", 1, "the printer took"),
]
CONTROLLER_STEPS = [
    ("after control_stream.records:Records.add_request", 0, "UNKNOWN"),
    ("before control_stream.records:Records.add_result", 1, "OK"),  # the agent says it again
    pytest.param(
        "after control_stream.records:Records.add_result", 1, "OK", marks=pytest.mark.campaign
    ),
]


async def result_for(stream, request_id):
    while (result := await stream.next("result")).request_id != request_id:
        pass
    return result


@pytest.mark.parametrize(
    ("destination", "steps"),
    [
        ("cups:Office", CUPS_STEPS),
        pytest.param("proxy-001", ROUTE_STEPS, marks=pytest.mark.campaign),
    ],
)
async def test_killing_the_agent(make_proxy, printer, cupsd, launch_remote, destination, steps):
    """Each process clears up after the one before it, and dies a step later."""
    cupsd.add_queue("Office")
    on_route = destination == "proxy-001"
    keys = {"CUPS_SERVER": cupsd.socket, "REMOTE_PRINTERS": destination}
    proxy = make_proxy(printer, start=on_route, rendering=False, **keys)
    async with scripted_controller() as controller:
        command = ["--config", proxy.config, "control-agent", controller.address, "--plaintext"]
        for step, _, _ in steps:
            agent = launch_remote(*command, dying=step)
            await (await controller.accept()).send(step)
            assert await until(agent.poll) == -signal.SIGKILL
        launch_remote(*command)
        stream = await controller.accept()
        for step, _, told in steps:
            await stream.send(step)
            assert (await result_for(stream, step)).message.startswith(told), step
    expected = [step for step, prints, _ in steps if prints]
    if on_route:
        assert len(printer.jobs) == len(expected)
    else:
        assert [job["job-name"] for job in cupsd.jobs("Office")] == expected
        assert [entry.job.alert for entry in cups_entries(proxy)] == [True, True, False]
    assert proxy.findings() == []


@pytest.mark.parametrize(("step", "prints", "told"), CONTROLLER_STEPS)
async def test_killing_the_controller(
    make_proxy, printer, cupsd, launch_remote, tmp_path, step, prints, told
):
    cupsd.add_queue("Office")
    proxy = make_proxy(
        printer, start=False, CUPS_SERVER=cupsd.socket, REMOTE_PRINTERS="cups:Office"
    )
    state, address, document = tmp_path / "c", f"127.0.0.1:{free_port()}", tmp_path / "a.pdf"
    command = ["control-controller", "--state", state, "--listen", address]
    command += ["--plaintext", "--anonymous"]
    document.write_bytes(PDF)

    async def submit(request_id):
        """As `control-print` does, again and again until the agent is there."""
        asked = {"agent": "shop", "params": {}, "request_id": request_id, "timeout": 30}
        while True:
            with contextlib.suppress(PrintProxyError):
                return await asyncio.to_thread(
                    admin.ask, state, asked | {"command": "print"}, document
                )
            await asyncio.sleep(0.05)

    with Journal(state_folder(proxy.settings), "control/test") as journal:
        stop, timing = asyncio.Event(), Timing(redial=Backoff(0.05, 0.05))
        agent = Agent(
            ControllerAccess(address, "shop", None),
            exposed_printers(proxy.settings),
            journal,
            Limits(),
            timing,
        )
        running = asyncio.create_task(agent.run(stop))
        controller = launch_remote(*command, dying=step)
        assert await submit("interrupted") is None
        assert await until(controller.poll) == -signal.SIGKILL
        launch_remote(*command)
        assert (await submit("next"))["state"] == "OK"
        assert (await submit("interrupted"))["state"] == told
        stop.set()
        await running
    assert [job["job-name"] for job in cupsd.jobs("Office")] == ["interrupted"] * prints + ["next"]
