"""Sits in `archive.disk` and notes each change that the code makes, and what was so by then."""

import errno
import os
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from printproxy.archive.ledger.writer import Ledger
from printproxy.daemon.relay.capture import Capture
from printproxy.system import disk
from tests.durability.medium import Entry, Flush, Naming, Resize, Write, new_node


class Facts(NamedTuple):
    """What no crash can take back."""

    printed: tuple[bytes, ...] = ()  # by connection, as read from the printer's socket
    stored: tuple[bytes, ...] = ()  # what the spool has said is safe
    recorded: tuple[bytes, ...] = ()  # the lines that the ledger has said are safe
    accepted: tuple[bytes, ...] = ()  # tickets whose till saw an orderly close


class Step(NamedTuple):
    change: Write | Resize | Naming | Flush
    call: str
    target: str
    callers: tuple[str, ...]
    facts: Facts  # just before it

    def __str__(self):
        return f"{self.call} of {self.target} in {' < '.join(self.callers[:3])}"


class Recorder:
    """One process's life. The step numbered `failing`, if any, meets an I/O error."""

    def __init__(self, root, nodes, facts, look_at_printer, failing=None):
        self.steps, self.failed = [], None
        self._root, self._nodes, self._facts = root, nodes, facts
        self._look, self._earlier, self._failing = look_at_printer, facts.printed, failing
        self._lock = threading.RLock()

    @property
    def facts(self):
        with self._lock:
            return self._facts._replace(printed=self._earlier + self._look())

    def learn(self, kind, fact):
        with self._lock:
            self._facts = self._facts._replace(**{kind: (*getattr(self._facts, kind), fact)})

    @contextmanager
    def installed(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(disk, "_durable_folders", set())  # a new process knows nothing
            for name in (
                *("open_to_write", "write", "truncate", "allocate", "flush", "flush_folder"),
                *("flush_all", "rename", "remove", "make_folder", "remove_folder"),
            ):
                patch.setattr(disk, name, self._in_turn(getattr(self, f"_{name}"), name))
            write, append = Capture.write, Ledger.write

            def store(capture, data, state):
                if extent := write(capture, data, state):
                    self.learn("stored", data)
                return extent

            def record(ledger):
                appended = append(ledger)
                for each in appended:
                    self.learn("recorded", each.line)
                return appended

            patch.setattr(Capture, "write", store)
            patch.setattr(Ledger, "write", record)
            yield self

    def _in_turn(self, noted, name):
        real = getattr(disk, name)

        def call(*arguments):
            with self._lock:
                return noted(real, *arguments)

        return call

    def _open_to_write(self, real, path, flags=0):
        if path.exists():
            return real(path, flags)
        self._may_fail()
        fd = real(path, flags)
        self._note(Naming((self._entry(path, self._adopt(path)),)), "create", path)
        return fd

    def _write(self, real, fd, data, offset):
        done = data[: len(data) // 2] if self._is_failing else data
        real(fd, done, offset)
        write = Write(self._node(fd), offset, bytes(done), "Slot.append" in _callers())
        self._note(write, "write", fd, then_fail=True)

    def _truncate(self, real, fd, size):
        self._may_fail()
        real(fd, size)
        self._note(Resize(self._node(fd), size), "truncate", fd)

    _allocate = _truncate

    def _flush(self, _, fd):
        self._note(Flush(self._node(fd), self._is_failing), "flush", fd, then_fail=True)

    def _flush_all(self, _, fd):
        self._note(Flush(None, self._is_failing), "flush", self._root, then_fail=True)

    def _flush_folder(self, _, folder):
        if folder.is_relative_to(self._root):
            flush = Flush(self._node(folder), self._is_failing)
            self._note(flush, "flush", folder, then_fail=True)

    def _rename(self, real, source, target):
        self._may_fail()
        real(source, target)
        entries = self._entry(source, None), self._entry(target, self._node(target))
        self._note(Naming(entries), "rename", target)

    def _remove(self, real, path):
        if not os.path.lexists(path):
            return
        self._may_fail()
        real(path)
        self._note(Naming((self._entry(path, None),)), "remove", path)

    _remove_folder = _remove

    def _make_folder(self, real, folder):
        if not folder.is_dir():
            self._may_fail()
            real(folder)
            self._note(Naming((self._entry(folder, self._adopt(folder)),), True), "mkdir", folder)

    @property
    def _is_failing(self):
        return len(self.steps) == self._failing and not self.failed

    def _may_fail(self):
        if self._is_failing:
            self.failed = " < ".join(_callers())
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    def _note(self, change, call, where, then_fail=False):
        path = Path(os.readlink(f"/proc/self/fd/{where}")) if isinstance(where, int) else where
        step = Step(change, call, str(path.relative_to(self._root)), _callers(), self.facts)
        try:
            if then_fail:
                self._may_fail()
        finally:
            self.steps.append(step)

    def _node(self, where):
        return self._nodes[os.stat(where).st_ino]

    def _adopt(self, path):
        node = self._nodes[os.stat(path).st_ino] = new_node()
        return node

    def _entry(self, path, node):
        return Entry(self._node(path.parent), path.name, node)


def _callers():
    frame, names = sys._getframe(), []
    while frame := frame.f_back:
        if frame.f_globals["__name__"].startswith("printproxy."):
            names.append(frame.f_code.co_qualname)
    return tuple(names)
