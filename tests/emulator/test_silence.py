import select
import socket

import pytest

from tests.rig import POLL, READY, eventually


def connect(printer, timeout=10):
    return socket.create_connection((printer.host, printer.port), timeout)


def served(printer):
    client = connect(printer)
    client.sendall(POLL)
    assert client.recv(1) == READY
    return client


def hears_nothing(client):
    return not select.select([client], [], [], 0.4)[0]


@pytest.mark.parametrize("second_connection", ["queue", "refuse"])
def test_unplugged_it_answers_nothing_and_then_goes_on(make_printer, second_connection):
    printer = make_printer(second_connection=second_connection)
    with served(printer) as client:
        printer.unplug()
        client.sendall(b"soup\n" + POLL)
        with pytest.raises(TimeoutError):
            connect(printer, timeout=0.2)
        assert hears_nothing(client) and printer.paper == b""
        printer.plug_in()
        assert client.recv(1) == READY
        eventually(lambda: printer.paper == b"soup\n")


def test_a_status_change_and_an_idle_close_wait_for_the_cable(make_printer):
    printer = make_printer(idle_close=1)
    with connect(printer) as client:
        client.sendall(b"\x1da\xff")
        assert client.recv(4) == b"\x10\x00\x00\x00"
        printer.unplug()
        printer.set_cover(True)
        assert all(hears_nothing(client) for _ in range(3))
        printer.plug_in()
        assert client.makefile("rb").read() == b"\x38\x00\x00\x00"


@pytest.mark.parametrize("second_connection", ["queue", "refuse"])
def test_silently_off_it_answers_nothing(make_printer, second_connection):
    printer = make_printer(second_connection=second_connection)
    with served(printer) as client:
        printer.power_off(silent=True)
        client.sendall(b"soup\n")
        with pytest.raises(TimeoutError):
            connect(printer, timeout=0.2)
        assert hears_nothing(client)
        printer.power_on()
        with pytest.raises(ConnectionResetError):
            client.recv(1)
    served(printer).close()
    assert printer.paper == b""


def test_a_forgotten_connection_is_reset_only_when_its_client_sends(printer):
    with served(printer) as current, connect(printer) as waiting:
        printer.power_off(silent=True)
        printer.power_on()
        for client in (current, waiting):
            assert hears_nothing(client)
            client.sendall(b"soup\n")
            with pytest.raises(ConnectionResetError):
                client.recv(1)
    assert printer.paper == b""


def test_switched_off_while_unplugged_it_refuses_once_plugged_in(printer):
    with served(printer) as client:
        printer.unplug()
        printer.power_off()
        assert hears_nothing(client)
    printer.plug_in()
    with pytest.raises(ConnectionRefusedError):
        connect(printer)
