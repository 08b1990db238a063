"""Locks between threads and processes. Each ends with its holder, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from printproxy.system import disk
from printproxy.system.errors import PrintProxyError


class BusyError(PrintProxyError):
    """Another process is already doing this."""


@contextmanager
def locked(folder: Path, *, shared: bool = False) -> Iterator[int]:
    """Waits for the lock. Gives the open folder."""
    with disk.opened_folder(folder) as fd:
        fcntl.flock(fd, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield fd


def only_instance(place: Path, if_busy: str) -> ExitStack:
    """Takes a folder, or a file that is made if need be, until the result is closed."""
    with ExitStack() as held:
        fd = os.open(place, os.O_RDONLY | (0 if place.is_dir() else os.O_CREAT), 0o600)
        held.callback(os.close, fd)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BusyError(if_busy) from None
        return held.pop_all()
