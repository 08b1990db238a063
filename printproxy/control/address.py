"""Where the control socket is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from printproxy.settings import Settings

NAME = "control.sock"
# The longest that a borrower waits for a printer, and the longest that it keeps it.
LOAN_SECONDS = 30


@contextmanager
def socket_path(settings: Settings) -> Iterator[str]:
    """A path to it that fits the 107-byte limit, however deep SPOOL_DIR is."""
    folder = os.open(settings.spool_dir, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{NAME}"
    finally:
        os.close(folder)
