"""The agent, with a real cupsd and a scripted controller."""

import asyncio
import contextlib
import signal
from collections import Counter

import pytest

from printproxy.remote.control_stream.agent import Agent, ControllerAccess, Timing
from printproxy.remote.control_stream.dispatcher import Limits
from printproxy.remote.destinations.configured import exposed_printers, state_folder
from printproxy.remote.jobs.journal import Journal
from printproxy.system.backoff import Backoff
from tests.remote.control_stream.peers import PDF, scripted_controller, until
from tests.remote.pdfs import large_pdf
from tests.remote.sites import cups_entries

QUICK = {"redial": Backoff(0.05, 0.05), "shutdown_grace": 5}


@pytest.fixture
async def controller():
    async with scripted_controller() as controller:
        yield controller


@pytest.fixture
def queues(cupsd):
    return {
        "Colour": cupsd.add_queue("Colour", color=True),
        "Mono": cupsd.add_queue("Mono"),
        "Stopped": cupsd.add_queue("Stopped", color=True, stopped=True),
    }


@pytest.fixture
def proxy(make_proxy, printer, cupsd, queues):
    exposed = [f"cups:{name}" for name in queues]
    return make_proxy(printer, start=False, CUPS_SERVER=cupsd.socket, REMOTE_PRINTERS=exposed)


@pytest.fixture
def agent(proxy, controller):
    @contextlib.asynccontextmanager
    async def running(refresh=10, **limits):
        with Journal(state_folder(proxy.settings), "control/test") as journal:
            link, stop = ControllerAccess(controller.address, "shop", None), asyncio.Event()
            limits, timing = Limits(**{"retry_delay": 0.01} | limits), Timing(refresh, **QUICK)
            agent = Agent(link, exposed_printers(proxy.settings), journal, limits, timing)
            task = asyncio.create_task(agent.run(stop))
            try:
                yield await controller.accept()
            finally:
                stop.set()
                await task

    return running


@contextlib.contextmanager
def frozen(cupsd):
    cupsd.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        cupsd.process.send_signal(signal.SIGCONT)


def test_redialling_backs_off():
    assert [Timing().redial.after(n) for n in range(1, 7)] == [1, 2, 4, 8, 10, 10]


async def test_hello_then_updates_only_on_change(agent, cupsd):
    async with agent(refresh=0.03) as stream:
        assert (stream.hello.client_id, stream.hello.version[:11]) == ("shop", "printproxy ")
        assert [
            (p.id, p.state, p.color_supported, p.host, p.ppm) for p in stream.hello.printers
        ] == [
            ("Colour", "Idle", True, "127.0.0.1", 20),
            ("Mono", "Idle", False, "127.0.0.1", 20),
            ("Stopped", "Stopped", True, "127.0.0.1", 20),
        ]
        await asyncio.sleep(0.15)
        assert stream.kinds == ["hello"]
        cupsd.run("cupsreject", "Mono")
        update = await stream.next("printers")
        assert [printer.accepting_jobs for printer in update.printers] == [True, False, True]
        cupsd.stop()
        assert len((await stream.next("printers")).printers) == 3  # not an empty list


async def test_a_burst_spreads_evenly_and_keeps_its_order(agent, cupsd, queues):
    async with agent() as stream:
        for n in range(30):
            await stream.send(f"job-{n:02}")
        results = [await stream.next("result") for _ in range(30)]
    assert all(result.ok for result in results)
    assert Counter(result.printer for result in results) == {"Colour": 15, "Mono": 15}
    for name in queues:
        titles = [job["job-name"] for job in cupsd.jobs(name)]
        assert titles == sorted(each.request_id for each in results if each.printer == name)


async def test_colour_jobs_go_to_the_colour_queue_with_their_options(agent, cupsd):
    options = {"duplex": "short_edge", "media": "Letter", "quality": "high", "copies": 3}
    async with agent() as stream:
        for n in range(3):
            result = await stream.print(
                f"c{n}", color="color", orientation="landscape", job_name="Menù\x1b1", **options
            )
            assert (result.ok, result.printer, result.retries_used) == (True, "Colour", 0)
        assert result.message.endswith("Colour-3")
        await stream.print("m", color="monochrome", duplex="long_edge", quality="draft")
        await stream.print("d", color="auto", printer="Mono")
    wanted = {
        "copies": 3,
        "sides": "two-sided-short-edge",
        "print-color-mode": "color",
        "media": "Letter",
        "print-quality": 5,
        "orientation-requested": 4,
        "job-name": "Menù 1",
    }
    assert [{key: job[key] for key in wanted} for job in cupsd.jobs("Colour")] == [wanted] * 3
    mono, plain = cupsd.jobs("Mono")
    assert (mono["sides"], mono["print-color-mode"]) == ("two-sided-long-edge", "monochrome")
    assert (mono["print-quality"], plain["copies"]) == (3, 1)
    assert not {"sides", "media", "print-quality", "orientation-requested"} & plain.keys()


async def test_a_20_mib_pdf_prints(agent, queues):
    document = large_pdf(20 << 20)
    async with agent() as stream:
        assert (await stream.print("large", document, printer="Mono")).ok
    await until(lambda: queues["Mono"].jobs == [document])


async def test_bad_instructions_get_a_reason_and_the_stream_stays_up(agent, cupsd, queues):
    cases = [
        ({"document": b"<html>"}, "not a PDF"),
        ({"document": b""}, "empty"),
        ({"document": PDF * 10}, "the limit is 10000"),
        ({"printer": "Attic"}, "unknown printer 'Attic'"),
        ({"printer": "Stopped"}, "Stopped reports paused"),
        ({"printer": "Mono", "color": "color"}, "does not print in colour"),
        ({"copies": 101}, "allows 100"),
        ({"media": "A4 sides=one-sided"}, "media must be"),
        *(
            ({key: "odd"}, f"{key} is 'odd'")
            for key in ("duplex", "color", "quality", "orientation")
        ),
    ]
    async with agent(document_bytes=10_000) as stream:
        for n, (instruction, reason) in enumerate(cases):
            result = await stream.print(f"bad-{n}", **instruction)
            assert (result.ok, result.retries_used) == (False, 0) and reason in result.message
        assert "request_id" in (await stream.print("")).message
        await stream.context.write(b"\x4a\x00")  # a message kind from the future
        await stream.context.write(b"\xff\xff")
        await stream.ping()
        assert not any(cupsd.jobs(name) for name in queues)
        assert (await stream.print("good")).ok


async def test_a_repeated_id_gets_the_stored_result(agent, cupsd, proxy):
    async with agent() as stream:
        first = await stream.print("r", printer="Mono")
        assert await stream.print("r", printer="Mono") == first
        assert "already used" in (await stream.print("r", printer="Mono", copies=2)).message
        assert "already used" in (await stream.print("r", PDF + b"\n", printer="Mono")).message
    async with agent() as stream:
        assert await stream.print("r", printer="Mono") == first
    assert first.ok and len(cupsd.jobs("Mono")) == len(cups_entries(proxy)) == 1
    assert not list(state_folder(proxy.settings).glob("staging/*/*"))


async def test_a_job_delays_no_pong_and_its_result_outlives_the_stream(agent, controller, cupsd):
    async with agent() as stream:
        with frozen(cupsd):
            await stream.send("r", printer="Mono")
            await stream.send("r", printer="Mono")
            await stream.ping()
            stream.ended.set()
            later = await controller.accept()
        assert (await later.next("result")).ok
        assert "result" not in stream.kinds
    assert len(cupsd.jobs("Mono")) == 1


async def test_a_result_outlives_the_agent(agent, controller, cupsd):
    async with agent() as stream:
        with frozen(cupsd):
            await stream.send("r", printer="Mono")
            await stream.ping()
            await controller.stop()
    await controller.start()
    async with agent() as stream:
        assert (await stream.next("result")).ok


async def test_a_result_written_just_before_a_break_is_written_again(agent, controller):
    async with agent() as stream:
        first = await stream.print("r")
        await controller.stop()
        await controller.start()
        assert await (await controller.accept()).next("result") == first


async def test_a_refusal_is_retried_elsewhere_unless_the_printer_was_named(agent, cupsd):
    cupsd.run("lpadmin", "-p", "Colour", "-o", "job-quota-period=60", "-o", "job-k-limit=1")
    (used_up := cupsd.folder / "quota.pdf").write_bytes(PDF)
    cupsd.run("lp", "-U", "printproxy", "-d", "Colour", used_up)
    await until(lambda: cupsd.jobs("Colour")[0]["job-state"] > 5)
    async with agent() as stream:
        moved, named = await stream.print("a"), await stream.print("b", printer="Colour")
    assert (moved.ok, moved.printer, moved.retries_used) == (True, "Mono", 1)
    assert (named.ok, named.printer, named.retries_used) == (False, "Colour", 2)
    assert (len(cupsd.jobs("Colour")), len(cupsd.jobs("Mono"))) == (1, 1)


async def test_a_job_waits_out_a_restart_of_cups(agent, cupsd):
    async with agent(retries=100, retry_delay=0.1) as stream:
        cupsd.stop()
        await stream.send("r", printer="Mono")
        await asyncio.sleep(0.3)
        cupsd.start()
        assert (await stream.next("result")).ok
    assert len(cupsd.jobs("Mono")) == 1


async def test_a_full_agent_says_so(agent, cupsd):
    async with agent(waiting_jobs=2) as stream:
        with frozen(cupsd):
            await stream.send("a")
            await stream.send("b")
            assert "is full" in (await stream.print("c")).message
        assert [(await stream.next("result")).ok for _ in "ab"] == [True, True]
