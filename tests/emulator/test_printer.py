import multiprocessing
import socket
import subprocess
import time

import pytest
from escpos.printer import Network
from hypothesis import given, settings
from hypothesis import strategies as st

from emulator.personality import Personality
from emulator.printer import Printer
from emulator.status import Sensors, StatusResponder
from tests.programs import need
from tests.rig import eventually, read_all


def connect(printer):
    return socket.create_connection((printer.host, printer.port), timeout=10)


def ask(client, request):
    client.sendall(request)
    return client.recv(16)


def refuses(printer):
    try:
        connect(printer).close()
    except ConnectionRefusedError:
        return True
    return False


def test_jobs_are_kept_in_order_and_empty_connections_only_counted():
    with Printer() as printer:
        for payload in (b"one", b"", b"two"):
            with connect(printer) as client:
                client.sendall(payload)
        eventually(lambda: printer.jobs == [b"one", b"two"])
        assert (printer.connections, printer.most_at_once) == (3, 1)


def test_status_requests_alone_are_no_job_and_never_reach_the_paper():
    streams = [b"\x10\x04\x01\x1dr1\x1da\x00", b"so\x10\x04\x01up\x1dr1\n", b"ends in \x10"]
    handed_over = []
    with Printer() as printer, Printer(on_job=handed_over.append) as other:
        for stream in streams:
            for each in (printer, other):
                with connect(each) as client:
                    client.sendall(stream)
                    client.shutdown(socket.SHUT_WR)
                    read_all(client)
        assert (printer.streams, printer.jobs) == (streams, streams[1:])
        assert printer.paper == b"soup\nends in \x10"
    assert handed_over == streams[1:]


def test_a_second_connection_waits_its_turn():
    with Printer() as printer, connect(printer) as first, connect(printer) as second:
        second.sendall(b"second")
        first.sendall(b"first")
        eventually(lambda: printer.jobs == [b"first"] and printer.most_at_once == 2)
        first.close()
        eventually(lambda: printer.jobs == [b"first", b"second"])


def test_a_second_connection_is_refused():
    with Printer(Personality(second_connection="refuse")) as printer, connect(printer) as first:
        assert ask(first, b"\x10\x04\x01") == b"\x12"
        assert refuses(printer)
        first.shutdown(socket.SHUT_WR)
        assert first.recv(1) == b""
        assert not refuses(printer)


def test_no_fin_yet_the_next_client_is_served():
    with Printer(Personality(sends_fin=False)) as printer, connect(printer) as first:
        first.shutdown(socket.SHUT_WR)
        with connect(printer) as second:
            assert ask(second, b"\x10\x04\x01") == b"\x12"
        first.setblocking(False)
        with pytest.raises(BlockingIOError):
            first.recv(1)


def test_speaks_first_then_resets_when_idle():
    with Printer(Personality(greeting=b"hi", idle_reset=0.2)) as printer, connect(printer) as till:
        assert till.recv(2) == b"hi"
        with pytest.raises(ConnectionResetError):
            till.recv(1)


def test_closes_an_idle_connection_and_serves_the_next():
    with Printer(Personality(idle_close=0.2)) as printer, connect(printer) as idle:
        with connect(printer) as second:
            assert ask(second, b"\x10\x04\x01") == b"\x12"
        assert idle.recv(1) == b""


def test_refuses_just_after_a_close():
    with Printer(Personality(refuses_after_close=1)) as printer, connect(printer) as client:
        client.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b""
        assert refuses(printer)
        eventually(lambda: not refuses(printer))


def test_a_slow_printer_takes_its_time():
    with Printer(Personality(bytes_per_second=10_000)) as printer, connect(printer) as client:
        started = time.monotonic()
        client.sendall(bytes(2200))
        eventually(lambda: printer.jobs == [bytes(2200)])
        assert time.monotonic() - started >= 0.19


def test_power_cycle_and_reset():
    with Printer() as printer:
        for interrupt in (printer.reset_connection, printer.power_off):
            with connect(printer) as client:
                interrupt()
                with pytest.raises(ConnectionResetError):
                    client.recv(1)
        assert refuses(printer)
        printer.power_on()
        assert not refuses(printer)


def test_a_power_cycle_works_while_a_forked_child_holds_the_sockets():
    with Printer() as printer:
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(30,))
        child.start()
        try:
            printer.power_off()
            assert refuses(printer)
            printer.power_on()
            assert not refuses(printer)
        finally:
            child.kill()
            child.join()


def test_out_of_paper_it_answers_polls_but_holds_print_data():
    with Printer(Personality(buffer_bytes=2048)) as printer, connect(printer) as client:
        assert ask(client, b"\x1da\xff") == b"\x10\x00\x00\x00"
        printer.set_paper("out")
        assert client.recv(4) == b"\x18\x00\x0f\x00"
        assert ask(client, b"\x10\x04\x04") == b"\x7e"
        assert ask(client, b"soup\n\x10\x04\x02") == b"\x32"
        client.sendall(b"x" * 10_000)
        assert (printer.streams, printer.paper) == ([b"\x1da\xff\x10\x04\x04"], b"")
        printer.set_paper("ok")
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == b"\x10\x00\x00\x00"
        assert printer.jobs[0].endswith(b"soup\n\x10\x04\x02" + b"x" * 10_000)


def test_memory_takes_tickets_until_it_is_full_and_prints_them_later():
    with Printer(Personality(memory_bytes=10)) as printer:
        printer.set_cover(True)
        for ticket in (b"soup\n", b"fish and chips\n"):
            with connect(printer) as client:
                assert ask(client, ticket + b"\x10\x04\x02") == b"\x16"
        assert (printer.jobs, printer.paper) == ([b"soup\n\x10\x04\x02", b"fish "], b"")
        printer.set_cover(False)
        eventually(lambda: printer.paper == b"soup\nfish and chips\n")


def test_a_power_cycle_loses_the_memory():
    with Printer(Personality(memory_bytes=100)) as printer:
        printer.set_paper("out")
        with connect(printer) as client:
            assert ask(client, b"lost\n\x10\x04\x04") == b"\x7e"
        printer.power_off()
        printer.set_paper("ok")
        printer.power_on()
        with connect(printer) as client:
            assert ask(client, b"printed\n\x10\x04\x04") == b"\x12"
        eventually(lambda: printer.paper == b"printed\n")


def test_python_escpos_understands_the_answers():
    with Printer() as printer:
        till = Network(printer.host, printer.port)
        assert (till.is_online(), till.paper_status()) == (True, 2)
        printer.set_paper("low")
        assert (till.is_online(), till.paper_status()) == (True, 1)
        printer.set_cover(True)
        assert not till.is_online()
        printer.set_paper("out")
        assert till.paper_status() == 0
        till.close()


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 30))
def test_only_real_time_requests_count_inside_an_image(size):
    pixels = b"\x1dr\x01\x10\x04\x01"
    stream = b"\x1dv0\x00\x03\x00\x02\x00" + pixels + b"\x1d(L\x06\x00" + pixels + b"\x1dr1"
    chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
    responder, sensors = StatusResponder(), Sensors(paper="low")
    assert b"".join(responder.on_arrival(chunk, sensors) for chunk in chunks) == b"\x12\x12"
    assert b"".join(responder.on_turn(chunk, sensors) for chunk in chunks) == b"\x03"
    assert responder.take_print_data() == stream.removesuffix(b"\x1dr1")


def test_the_command_saves_jobs_and_obeys_typed_controls(tmp_path):
    command = [need("printproxy-emulator"), "--personality", "out-of-paper", "--save", tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([*command, "--port", "0"], **pipes) as process:
        try:
            port = process.stdout.readline().split(":")[1].strip()
            with socket.create_connection(("127.0.0.1", int(port)), timeout=10) as client:
                assert ask(client, b"soup\x10\x04\x04") == b"\x7e"
                for control in ("Unplug", "Paper OK", "plug  in"):
                    process.stdin.write(f"{control}\n")
                    now = " ".join(control.lower().split())
                    assert process.stdout.readline() == f"now: {now}\n"
            assert process.stdout.readline().startswith("job: 7 bytes")
            second = subprocess.run([*command, "--port", port], capture_output=True, text=True)
        finally:
            process.terminate()
        assert process.wait() == 0
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"soup\x10\x04\x04"]
    assert (second.returncode, "already in use" in second.stderr) == (1, True)
