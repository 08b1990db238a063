"""Loading a program's modules, which is most of the time that a command or a restart takes."""

import gc
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@contextmanager
def loading() -> Iterator[None]:
    """What is made meanwhile lasts as long as the process, so the collector need never search it.

    That spares a quarter of a command's time, and the relay a long pause at each full collection.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@cache
def load(name: str) -> Any:
    """A module, or `module:attribute`."""
    with loading():
        return pkgutil.resolve_name(name)
