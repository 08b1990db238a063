import signal

import typer

from printproxy.settings import load_settings
from printproxy.setup.network.keeper import Keeper, release
from printproxy.system.logs import configure_logs
from printproxy.system.systemd_notify import notify

PASS_SECONDS = 1


def command(ctx: typer.Context) -> None:
    """Hold the virtual addresses and firewall table until stopped.

    This is what printproxy-network.service runs.
    """
    keeper = Keeper(load_settings(ctx.obj))
    stop_signals = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    configure_logs()
    keeper.start()
    while True:
        keeper.mend()
        # Ready even with troubles: the printers whose addresses are in place can be served.
        notify(f"READY=1\nWATCHDOG=1\nSTATUS={'; '.join(keeper.troubles) or 'All in place'}")
        if signal.sigtimedwait(stop_signals, PASS_SECONDS):
            break
    release()
