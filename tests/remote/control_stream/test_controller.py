import asyncio

import pytest
from grpc import StatusCode

from printproxy.remote.control_stream import control_pb2 as pb
from printproxy.remote.control_stream.controller import Controller
from printproxy.remote.control_stream.records import State
from printproxy.remote.control_stream.security import Tls
from printproxy.system.errors import PrintProxyError
from tests.remote.certificates import Authority
from tests.remote.control_stream.peers import PDF, scripted_agent, until

ANY_PORT = "127.0.0.1:0"


@pytest.fixture
async def controller(tmp_path):
    async with Controller(tmp_path, ANY_PORT, tls=None, anonymous=True) as controller:
        yield controller


async def instruct(controller, call, request_id="r", **options):
    """Start a print, and return it once the agent has the instruction."""
    await until(lambda: "shop" in controller.agents)
    printing = asyncio.create_task(controller.print("shop", PDF, request_id=request_id, **options))
    assert (await call.read()).print == pb.PrintInstruction(request_id=request_id, pdf_data=PDF)
    return printing


async def answer(call, request_id="r", **fields):
    await call.write(pb.ClientMessage(result={"request_id": request_id, **fields}))


async def next_is_a_ping(controller, call, client_id="shop"):
    """Also shows that the controller has read all that the agent wrote before."""
    await until(lambda: client_id in controller.agents)
    pinging = asyncio.create_task(controller.ping(client_id))
    message = await call.read()
    assert message.WhichOneof("msg") == "ping"
    await call.write(pb.ClientMessage(pong={"nonce": message.ping.nonce}))
    await pinging


async def test_results_come_in_any_order_and_the_first_stands(controller):
    async with scripted_agent(controller.port) as call:
        prints = [await instruct(controller, call, name) for name in "abc"]
        await answer(call, "c", message="OUTCOME_UNKNOWN: timeout")
        await answer(call, "b", message="no paper", retries_used=2)
        await answer(call, "b", ok=True)
        await answer(call, "never asked", ok=True)
        await answer(call, "a", ok=True, printer="p")
        a, b, c = await asyncio.gather(*prints)
    assert (a.state, a.printer, c.state) == (State.OK, "p", State.UNKNOWN)
    assert (b.state, b.message, b.retries_used) == (State.FAILED, "no paper", 2)


async def test_printer_updates_replace_the_list(controller):
    async with scripted_agent(controller.port) as call:
        await next_is_a_ping(controller, call)
        assert [printer.id for printer in controller.agent("shop").printers] == ["p"]
        await call.write(pb.ClientMessage(printers={}))
        await next_is_a_ping(controller, call)
        assert controller.agent("shop").printers == []


async def test_a_result_may_come_on_a_later_stream(controller):
    async with scripted_agent(controller.port) as call:
        printing = await instruct(controller, call)
    await until(lambda: not controller.agents)
    async with scripted_agent(controller.port) as call:
        await next_is_a_ping(controller, call)
        await answer(call, ok=True)
        assert (await printing).state is State.OK


async def test_a_lost_result_is_unknown_and_never_resent_but_a_late_one_counts(controller):
    async with scripted_agent(controller.port) as call:
        assert (await (await instruct(controller, call, timeout=0.05))).state is State.UNKNOWN
        assert (await controller.print("shop", PDF, request_id="r")).state is State.UNKNOWN
        with pytest.raises(PrintProxyError, match="different job"):
            await controller.print("shop", PDF + b"\n", request_id="r")
        await answer(call, ok=True)
        await next_is_a_ping(controller, call)
    assert (await controller.print("shop", PDF, request_id="r")).state is State.OK


async def test_a_restart_leaves_no_request_pending(tmp_path):
    async with (
        Controller(tmp_path, ANY_PORT, tls=None, anonymous=True) as first,
        scripted_agent(first.port) as call,
    ):
        (await instruct(first, call)).cancel()
        assert (await first.records.request("r")).state is State.PENDING
    async with Controller(tmp_path, ANY_PORT, tls=None) as second:
        assert (await second.records.request("r")).state is State.UNKNOWN


async def test_stopping_ends_a_wait(tmp_path):
    async with (
        Controller(tmp_path, ANY_PORT, tls=None, anonymous=True) as controller,
        scripted_agent(controller.port) as call,
    ):
        printing = await instruct(controller, call)
    assert (await asyncio.wait_for(printing, 30)).state is State.UNKNOWN


async def test_one_agent_cannot_answer_for_another(controller):
    async with scripted_agent(controller.port) as shop, scripted_agent(controller.port, "b") as b:
        printing = await instruct(controller, shop)
        await answer(b, ok=True)
        await next_is_a_ping(controller, b, "b")
        await answer(shop, message="jam")
        assert (await printing).state is State.FAILED


async def test_what_cannot_be_sent_is_refused_and_not_recorded(controller):
    with pytest.raises(PrintProxyError, match="not connected"):
        await controller.print("shop", PDF, request_id="r")
    controller.max_document_bytes = 10
    with pytest.raises(PrintProxyError, match="the limit is 10"):
        await controller.print("shop", PDF, request_id="r")
    assert await controller.records.request("r") is None


async def test_a_second_stream_replaces_the_first(controller):
    async with scripted_agent(controller.port) as first:
        await next_is_a_ping(controller, first)
        async with scripted_agent(controller.port) as second:
            assert await first.code() is StatusCode.ABORTED
            await next_is_a_ping(controller, second)


async def test_a_stream_must_start_with_hello(controller):
    async with scripted_agent(controller.port, None) as call:
        await call.write(pb.ClientMessage(pong={}))
        assert await call.code() is StatusCode.INVALID_ARGUMENT


async def test_a_silent_agent_is_pinged_and_dropped(tmp_path):
    async with (
        Controller(tmp_path, ANY_PORT, tls=None, anonymous=True, ping_interval=0.1) as controller,
        scripted_agent(controller.port) as call,
    ):
        with pytest.raises(Exception, match="stopped answering"):
            while True:
                assert (await call.read()).ping.nonce
        assert not controller.agents


async def test_a_token_is_good_for_one_id_until_withdrawn(tmp_path):
    async with Controller(tmp_path, ANY_PORT, tls=None) as controller:
        replaced, token = [await controller.records.add_agent("shop") for _ in range(2)]
        for client_id, offered, code in [
            ("shop", None, StatusCode.UNAUTHENTICATED),
            ("shop", replaced, StatusCode.UNAUTHENTICATED),
            ("other", token, StatusCode.PERMISSION_DENIED),
        ]:
            async with scripted_agent(controller.port, client_id, offered) as call:
                assert await call.code() is code
        async with scripted_agent(controller.port, token=token) as call:
            await next_is_a_ping(controller, call)
            await controller.records.remove_agent("shop")
            with pytest.raises(PrintProxyError, match="withdrawn"):
                await controller.print("shop", PDF)
            assert await call.code() is StatusCode.UNAUTHENTICATED
    assert token.encode() not in (tmp_path / "controller.sqlite3").read_bytes()


async def test_a_client_certificate_is_good_for_its_name(tmp_path):
    ours, theirs = Authority(tmp_path), Authority(tmp_path, "stranger")
    tls = Tls(ours.certificate, *ours.issue("controller", "127.0.0.1"))
    unsigned = Tls(ours.certificate, *theirs.issue("shop")).for_agent()
    signed = Tls(ours.certificate, *ours.issue("shop")).for_agent()
    async with Controller(tmp_path, ANY_PORT, tls=tls) as controller:
        for client_id, credentials, code in [
            ("shop", None, StatusCode.UNAVAILABLE),
            ("shop", Tls(ours.certificate).for_agent(), StatusCode.UNAVAILABLE),
            ("shop", unsigned, StatusCode.UNAVAILABLE),
            ("other", signed, StatusCode.PERMISSION_DENIED),
        ]:
            async with scripted_agent(controller.port, client_id, None, credentials) as call:
                assert await call.code() is code
        async with scripted_agent(controller.port, credentials=signed) as call:
            await next_is_a_ping(controller, call)


async def test_a_folder_or_a_port_serves_one_controller(controller, tmp_path):
    for state, listen, reason in [
        (tmp_path, ANY_PORT, "another controller"),
        (tmp_path / "other", f"127.0.0.1:{controller.port}", "cannot listen"),
    ]:
        with pytest.raises(PrintProxyError, match=reason):
            async with Controller(state, listen, tls=None):
                pass
