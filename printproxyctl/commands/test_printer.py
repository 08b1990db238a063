import socket
import time
from typing import Annotated

import typer

from printproxy.control.client import borrowed_printer
from printproxy.errors import PrintProxyError
from printproxy.settings import ProxyConfig, Settings, load_settings
from printproxy.settings.proxy import ZPL_PROFILE
from printproxyctl.output import Printer, say

STATUS_REQUEST, ANSWER_SECONDS, OFFLINE_BIT = b"\x10\x04\x01", 2, 0x08


def command(
    ctx: typer.Context,
    which: Annotated[str | None, typer.Argument(metavar="[PRINTER]")] = None,
    printer: Printer = None,
) -> None:
    """Connect to each printer directly and ask for its status. Prints no paper.

    A running proxy makes its tills wait meanwhile.
    """
    settings, wanted = load_settings(ctx.obj), which or printer
    all_well = True
    for route in [settings.route(wanted)] if wanted else settings.proxy_configs:
        try:
            verdict = _ask(settings, route)
        except OSError as error:
            verdict, all_well = f"UNREACHABLE ({error.strerror or error})", False
        except PrintProxyError as error:
            verdict, all_well = str(error), False
        say(f"{route.name} at {route.printer}: {verdict}")
    if not all_well:
        raise typer.Exit(1)


def _ask(settings: Settings, route: ProxyConfig) -> str:
    with (
        borrowed_printer(settings, route.id),
        socket.create_connection(route.printer, settings.connect_timeout) as sock,
    ):
        if route.profile == ZPL_PROFILE:
            return "reachable"
        began = time.monotonic()
        sock.settimeout(ANSWER_SECONDS)
        sock.sendall(STATUS_REQUEST)
        while time.monotonic() - began < ANSWER_SECONDS:
            try:
                if not (reply := sock.recv(1)):
                    break
            except TimeoutError:
                break
            if reply[0] & 0x93 != 0x12:
                continue  # a greeting or an automatic status, not our answer
            if reply[0] & OFFLINE_BIT:
                raise PrintProxyError("OFFLINE: check its paper and its cover")
            return f"reachable and online (answered in {(time.monotonic() - began) * 1000:.0f} ms)"
    return "reachable, but it does not answer status requests"
