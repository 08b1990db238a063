"""Keep a second process out of state that only one may drive."""

import fcntl
from pathlib import Path
from typing import IO

from printproxy.errors import PrintProxyError


def hold_exclusively(path: Path, busy_message: str) -> IO[str]:
    """The lock lasts until the returned file is closed, or the process dies."""
    try:
        lock = path.open("w")
    except OSError as error:
        raise PrintProxyError(f"cannot open {path}: {error.strerror}") from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise PrintProxyError(busy_message) from None
    return lock
