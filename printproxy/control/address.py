"""Where the control socket is."""

from pathlib import Path

from printproxy.settings import Settings

# The longest that a borrower waits for a printer, and the longest that it keeps it.
LOAN_SECONDS = 30


def socket_path(settings: Settings) -> Path:
    return settings.spool_dir / "control.sock"
