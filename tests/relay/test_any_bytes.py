"""For any bytes, chunking and order of closing, the printer gets a prefix of what is archived."""

import select
import socket
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rig import Proxy, close_with_reset, eventually

chunks = st.binary(min_size=1, max_size=64) | st.builds(
    lambda unit, times: unit * times, st.binary(min_size=1, max_size=9), st.integers(1, 2000)
)
moves = st.lists(st.tuples(st.sampled_from(["till", "printer"]), chunks, st.booleans()), max_size=8)
endings = st.sampled_from(["half-close", "close", "reset"])


@pytest.fixture(scope="module")
def wire(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        place = SimpleNamespace(host="127.0.0.1", port=server.getsockname()[1])
        keys = {"PROBE_INTERVAL": 0, "MIN_FREE_DISK_MB": 2**40, "IDLE_TIMEOUT": 0.02}
        with Proxy(tmp_path_factory.mktemp("site"), place, **keys) as proxy:
            yield proxy, server
            assert not proxy.findings()
            assert "session_failed" not in proxy.log


def drain(sock, flags=0):
    data = b""
    with suppress(OSError):
        while chunk := sock.recv(1 << 16, flags):
            data += chunk
    return data


@settings(max_examples=120)
@given(moves, st.permutations(["till", "printer"]), endings, endings)
def test_what_the_printer_got_is_archived(wire, moves, order, first_ending, second_ending):
    proxy, server = wire
    ends = {"till": proxy.connect(), "printer": server.accept()[0]}
    client = "{}:{}".format(*ends["till"].getsockname())
    known = len(proxy.entries())
    sent, got = {"till": b"job ", "printer": b""}, {"till": b"", "printer": b""}
    ends["till"].sendall(sent["till"])
    ends["printer"].recv(1, socket.MSG_PEEK)
    for side, data, pause in moves:
        ends[side].sendall(data)
        sent[side] += data
        time.sleep(0.02 * pause)

    for side, ending in zip(order, (first_ending, second_ending), strict=True):
        if ending == "half-close":
            with suppress(OSError):
                ends[side].shutdown(socket.SHUT_WR)
        else:
            ends[side].setblocking(False)
            got[side] = drain(ends[side])
            (close_with_reset if ending == "reset" else socket.socket.close)(ends[side])
    for side, sock in ends.items():
        with sock:
            got[side] += drain(sock)

    later_turns = []

    def is_over():
        """A job that follows the printer's close, and of which nothing left, gets a new turn."""
        while select.select([server], [], [], 0)[0]:
            with server.accept()[0] as printer:
                later_turns.append(drain(printer))
        return not any(proxy.live()[busy] for busy in ("clients", "waiting", "unsealed"))

    eventually(is_over)
    entries = proxy.entries()[known:]
    archived = b"".join(entry.raw() for entry in entries)
    assert {entry.job.client for entry in entries} <= {client}
    assert archived.startswith(got["printer"]) and sent["till"].startswith(archived)
    assert archived[len(got["printer"]) :].endswith(b"".join(later_turns))
    assert sent["printer"].startswith(got["till"])
    if first_ending == second_ending == "half-close":
        assert got["printer"] == archived == sent["till"]
        assert got["till"] == sent["printer"]
        assert {entry.job.state for entry in entries} == {"SENT_UNCONFIRMED"}
