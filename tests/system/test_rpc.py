import asyncio
import socket

import pytest

from printproxy.system import rpc
from printproxy.system.rpc import Channel, RefusalError


def reverse(caller, request):
    total = request.fields["a"] + 1
    caller.send({}, [data[::-1] for data in request.attached])
    return {"sum": total}


async def reverse_on_loop(caller, request):
    return {"sum": request["a"] + len(await caller.read(request["attached"][0]))}


def ask(path, request, attached=()):
    with Channel.to(path, 30) as channel:
        return channel.ask(request, attached)


def check_refusals(path):
    with pytest.raises(RefusalError, match="unknown command 'status'"):
        ask(path, {"command": "status"})
    with pytest.raises(RefusalError, match="bad request"):
        ask(path, {"command": "reverse"})
    with Channel.to(path, 30) as channel, pytest.raises(ConnectionError):
        channel.sock.sendall(b"[1]\n")
        channel.receive()


def test_threads_answer_in_a_folder_of_any_depth(tmp_path):
    (folder := tmp_path / ("deep" * 40)).mkdir()
    (file := tmp_path / "file").write_bytes(b"ab" * 500_000)
    with rpc.serving(path := folder / "socket", {"reverse": reverse}, patience=30):
        check_refusals(path)
        with Channel.to(path, 30) as channel, file.open("rb") as opened:
            answer = channel.ask({"command": "reverse", "a": 1}, [b"", opened, b"x\ny"])
            assert answer.attached == [b"", b"ba" * 500_000, b"y\nx"]
            assert channel.receive().fields == {"sum": 2}
        assert path.stat().st_mode & 0o777 == 0o600


async def test_an_event_loop_answers_the_same_way(tmp_path):
    with rpc.listening(path := tmp_path / "socket") as listener:
        serving = asyncio.create_task(rpc.serve_on_loop(listener, {"reverse": reverse_on_loop}))
        await asyncio.to_thread(check_refusals, path)
        answer = await asyncio.to_thread(
            ask, path, {"command": "reverse", "a": 1}, [bytes(3 << 20)]
        )
        serving.cancel()
    assert answer.fields == {"sum": (3 << 20) + 1}


@pytest.mark.parametrize(
    "sent",
    [b'{"a": 1}', b'{"attached": [5]}\nab', b'{"attached": [-1]}\n', b'{"attached": [1e99]}\n'],
)
def test_half_a_message_is_never_taken_for_one(sent):
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.sendall(sent)
    with Channel(ours) as channel, pytest.raises(ConnectionError):
        channel.receive()
