"""The host and the connector as processes that a trap can strike. Forked, so they start fast."""

import json
import os
import signal
import socket
import sys
from contextlib import suppress

from printproxy.remote import cli
from printproxy.remote.commands import qqq_connector  # noqa: F401
from printproxy.remote.destinations.route import RouteDestination
from printproxy.remote.qqq.host import accounts
from printproxy.remote.qqq.host.app import build_app
from printproxy.remote.qqq.host.server import Server
from printproxy.remote.qqq.host.state import Host
from printproxy.remote.qqq.wire.conventions import Wire
from tests.remote.qqq.station import Station
from tests.remote.qqq.wiretap import Wiretap

TOKEN = "admin-token"


def build_ahead(kind=Wire):
    for each in kind.__subclasses__():
        each.model_rebuild()
        build_ahead(each)


def spring(folder, step):
    """The trap is a file, named after its step, that holds a process id and a signal."""
    try:
        victim, number = map(int, (folder / step).read_text().split())
    except FileNotFoundError:
        return False
    (folder / step).unlink()
    os.kill(victim, number)
    return True


def run_host(folder, port):
    accounts.SCRYPT_COST = "16,1,1"
    host = Host(folder / "host", {TOKEN: "default"})
    tap = Wiretap(build_app(host))
    server = Server(host, tap)
    recording = (folder / "messages").open("a", buffering=1)

    def drop_connections(*_):
        for connection in list(server.server_state.connections):
            with suppress(OSError):
                connection.transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)

    signal.signal(signal.SIGUSR1, drop_connections)
    tap.passing = lambda step: spring(folder, step)
    tap.note = lambda kind, text: kind and print(json.dumps([kind, _text(text)]), file=recording)
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server.run([listener])


def run_connector(folder, config):
    Station.hurry(setattr)
    submit = RouteDestination.submit

    async def trapped(*arguments):
        spring(folder, "before printing")
        outcome = await submit(*arguments)
        spring(folder, "after printing")
        return outcome

    RouteDestination.submit = trapped
    sys.argv = ["printproxy-remote", "--config", str(config), "qqq-connector"]
    cli.main()


def _text(text):
    return text if isinstance(text, str) else text.decode()


build_ahead()
