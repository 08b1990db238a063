"""A model of a disk: what is safe on it, what is only in memory, and what a power cut leaves.

File data and folder entries are separate. Flushing a file says nothing of its name, and flushing a
folder nothing of its files' data or of its own name. Two things are granted: a rename is atomic,
and bytes that a write does not change are not harmed by it.
"""

import os
import random
import shutil
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

ROOT, SECTOR = 0, 512
new_node = count(1).__next__


class Write(NamedTuple):
    node: int
    offset: int
    data: bytes
    is_watched: bool = False  # its file's own flush comes next, and would report any failure


class Resize(NamedTuple):
    node: int
    size: int


class Entry(NamedTuple):
    folder: int
    name: str
    node: int | None  # None removes the name


class Naming(NamedTuple):
    """One entry, or the two of a rename."""

    entries: tuple[Entry, ...]
    makes_folder: bool = False


class Flush(NamedTuple):
    node: int | None  # None is the whole file system
    failed: bool = False


class Fate(NamedTuple):
    """What becomes of all that was not flushed."""

    data: str  # kept, dropped, garbled, holed, start, end
    names: str  # kept, dropped, newest, some

    def __str__(self):
        return f"data {self.data}, names {self.names}"


KEPT, DROPPED = Fate("kept", "kept"), Fate("dropped", "dropped")
FATES = [
    DROPPED,
    Fate("garbled", "kept"),
    Fate("kept", "dropped"),
    Fate("start", "newest"),
    Fate("dropped", "kept"),
    Fate("holed", "some"),
    Fate("end", "some"),
    KEPT,
]


@dataclass
class Medium:
    files: dict[int, bytes] = field(default_factory=dict)
    folders: dict[int, dict[str, int]] = field(default_factory=lambda: {ROOT: {}})
    unflushed: list[Write | Resize | Naming] = field(default_factory=list)

    def copy(self):
        folders = {node: dict(names) for node, names in self.folders.items()}
        return Medium(dict(self.files), folders, list(self.unflushed))

    def do(self, change):
        if not isinstance(change, Flush):
            self.unflushed.append(change)
            if isinstance(change, Naming) and change.makes_folder:
                self.folders[change.entries[0].node] = {}
        elif change.node is None:
            self._flush_all(change)
        elif change.node not in self.folders:
            self._flush_file(change)
        elif not change.failed:
            self._flush_folder(change.node)

    def after_cut(self, fate, seed=0):
        chance, left = random.Random(seed), replace(self.copy(), unflushed=[])
        namings = [change for change in self.unflushed if isinstance(change, Naming)]
        for naming in {
            "kept": namings,
            "dropped": [],
            "newest": namings[-1:],
            "some": [naming for naming in namings if chance.random() < 0.5],
        }[fate.names]:
            left._name(naming)
        for change in self.unflushed:
            if isinstance(change, Naming) or fate.data == "dropped":
                continue
            if fate.data == "kept" or (isinstance(change, Resize) and fate.data == "start"):
                left._change(change)
            elif isinstance(change, Write):
                left._change(_spoil(change, left.files.get(change.node, b""), fate.data, chance))
        return left

    def tree(self, folder=ROOT, prefix=""):
        """(path, node, content) of all that has a flushed name. A folder's content is None."""
        for name, node in sorted(self.folders[folder].items()):
            if node in self.folders:
                yield prefix + name, node, None
                yield from self.tree(node, f"{prefix}{name}/")
            else:
                yield prefix + name, node, self.files.get(node, b"")

    def as_seen(self):
        """What a program finds there, flushed or not."""
        return {path: content for path, _, content in self.after_cut(KEPT).tree()}

    def lay_out(self, root):
        """Make real files of it. Returns the node of each inode."""
        shutil.rmtree(root, ignore_errors=True)
        os.mkdir(root)
        nodes = {os.stat(root).st_ino: ROOT}
        for path, node, content in self.after_cut(KEPT).tree():
            if content is None:
                os.mkdir(f"{root}/{path}")
            else:
                with open(f"{root}/{path}", "wb") as file:
                    file.write(content)
            nodes[os.stat(f"{root}/{path}").st_ino] = node
        return nodes

    def _flush_all(self, flush):
        waiting, self.unflushed = self.unflushed, []
        for change in waiting:
            if not flush.failed:
                (self._name if isinstance(change, Naming) else self._change)(change)
            elif not isinstance(change, Write) or change.is_watched:
                self.unflushed.append(change)

    def _flush_file(self, flush):
        waiting, self.unflushed = self.unflushed, []
        for change in waiting:
            if isinstance(change, Naming) or change.node != flush.node:
                self.unflushed.append(change)
            elif not flush.failed:
                self._change(change)
            # Linux calls the pages clean after a failed flush, so no later one writes them.

    def _flush_folder(self, folder):
        settled, waiting, due = set(), [], []
        for change in reversed(self.unflushed):
            if not isinstance(change, Naming):
                waiting.append(change)
            elif any(entry.folder == folder for entry in change.entries):
                due.append(change)
                settled.update(entry[:2] for entry in change.entries)
            elif rest := tuple(entry for entry in change.entries if entry[:2] not in settled):
                waiting.append(Naming(rest))
        self.unflushed = waiting[::-1]
        for naming in reversed(due):
            self._name(naming)

    def _name(self, naming):
        for folder, name, node in naming.entries:
            self.folders[folder].pop(name, None)
            if node is not None:
                self.folders[folder][name] = node

    def _change(self, change):
        old = self.files.get(change.node, b"")
        if isinstance(change, Resize):
            self.files[change.node] = old[: change.size].ljust(change.size, b"\0")
        else:
            before = old[: change.offset].ljust(change.offset, b"\0")
            self.files[change.node] = before + change.data + old[len(before) + len(change.data) :]


def _spoil(write, content, how, chance):
    new = write.data
    old = content[write.offset : write.offset + len(new)]
    if old == new:
        return write
    old = old.ljust(len(new), b"\0")
    if how == "garbled":
        data = chance.randbytes(len(new))
    elif how == "start":
        data = new[: chance.randint(len(new) // 2, len(new) - 1)]
    elif how == "end":  # a sector can begin anywhere in a write
        data = old[:40] + new[40:]
    else:
        sectors = range(0, len(new), SECTOR)
        data = b"".join(chance.choice([old, new])[at : at + SECTOR] for at in sectors)
    return write._replace(data=data)
