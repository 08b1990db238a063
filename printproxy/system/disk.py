"""Every change to the archive and the spool goes through here, so crash tests have one seam.

Data is durable after `flush`; a name, whether created, renamed or removed, after `flush_folder`.
Neither implies the other, and `flush_all` does both for a whole file system. They trust the device
not to acknowledge what it has not kept, and not to harm flushed bytes when it loses power while
writing others next to them.
"""

import ctypes
import hashlib
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

BLOCK = 1 << 20
# NONBLOCK: a planted FIFO must not hang whoever opens it.
_SAFELY = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_CLOEXEC
_durable_folders: set[Path] = set()
_libc = ctypes.CDLL(None, use_errno=True)


def open_to_write(path: Path, flags: int = 0) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | _SAFELY | flags, 0o600)


@contextmanager
def writing(path: Path, flags: int = 0) -> Iterator[int]:
    fd = open_to_write(path, flags)
    try:
        yield fd
    finally:
        os.close(fd)


def write(fd: int, data: bytes, offset: int) -> None:
    written = os.pwrite(fd, data, offset)
    while written < len(data):
        written += os.pwrite(fd, data[written:], offset + written)


def truncate(fd: int, size: int) -> None:
    os.ftruncate(fd, size)


def allocate(fd: int, size: int) -> None:
    os.posix_fallocate(fd, 0, size)


def start_flush(fd: int, offset: int, size: int) -> None:
    """Sets the device to work on these bytes, and guarantees nothing."""
    os.posix_fadvise(fd, offset, size, os.POSIX_FADV_DONTNEED)


def flush(fd: int) -> None:
    """After a failure the kernel may have dropped the data: write it again, never just retry."""
    os.fdatasync(fd)


def flush_folder(folder: Path) -> None:
    with opened_folder(folder) as fd:
        os.fsync(fd)


def flush_all(fd: int) -> None:
    """Any number of files and names, for the price of one flush.

    Open `fd` before writing them: a write that failed earlier than that may go unreported.
    """
    if _libc.syncfs(fd):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def rename(source: Path, target: Path) -> None:
    os.replace(source, target)


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    folder.mkdir(0o700, exist_ok=True)


def make_folders(folder: Path) -> None:
    """With its parents. Their names are not durable yet."""
    if not folder.is_dir():
        make_folders(folder.parent)
        make_folder(folder)


def remove_folder(folder: Path) -> None:
    """Only an empty one."""
    _durable_folders.discard(folder)
    folder.rmdir()


def ensure_folder(folder: Path) -> None:
    """Durably create the folder and its parents.

    That one exists proves nothing the first time: its maker may have died before the flush.
    """
    exists, parent = folder.is_dir(), folder.parent
    if exists and folder in _durable_folders:
        return
    _durable_folders.discard(folder)
    not_our_making = (
        parent == folder or folder.is_mount() or not os.access(parent, os.R_OK | os.W_OK)
    )
    if not (exists and not_our_making):
        ensure_folder(parent)
        if not exists:
            make_folder(folder)
        flush_folder(parent)
    _durable_folders.add(folder)


def write_file(path: Path, chunks: Iterable[bytes], *, durable: bool = True) -> None:
    """Fill a new file. Its name is not durable yet, and a crash may leave any part of it."""
    remove(path)
    with writing(path, os.O_EXCL) as fd:
        offset = 0
        for chunk in chunks:
            write(fd, chunk, offset)
            offset += len(chunk)
        if durable:
            flush(fd)


def replace(
    path: Path,
    data: bytes,
    *,
    durable: bool = True,
    mode: int = 0o600,
    owner: tuple[int, int] | None = None,
) -> None:
    """Readers see the old content or the new. Unless it is `durable`, a crash may leave neither.

    Root gives the file to `owner`, a user and a group, or else to the owner of its folder.
    """
    draft = path.with_name(f".{path.name}.{threading.get_native_id()}.tmp")
    try:
        write_file(draft, [data], durable=durable)
        hand_over(draft, owner)
        if mode != 0o600:
            draft.chmod(mode)
        rename(draft, path)
    finally:
        remove(draft)
    if durable:
        flush_folder(path.parent)


def hand_over(path: Path, owner: tuple[int, int] | None = None) -> None:
    """What root makes in the service's folders must stay usable by the service."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, *(owner or (folder.st_uid, folder.st_gid)), follow_symlinks=False)


def open_to_read(path: Path | str) -> BufferedReader:
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | _SAFELY))


def read_file(path: Path) -> bytes:
    with open_to_read(path) as file:
        return file.read()


def read_chunks(path: Path) -> Iterator[bytes]:
    with open_to_read(path) as file:
        yield from iter(lambda: file.read(BLOCK), b"")


def sha256_of(path: Path | str) -> str:
    digest = hashlib.sha256()
    fd = os.open(path, os.O_RDONLY | _SAFELY)
    try:
        while chunk := os.read(fd, 1 << 16):
            digest.update(chunk)
    finally:
        os.close(fd)
    return digest.hexdigest()


def sha256_if_readable(path: Path | str) -> str | None:
    try:
        return sha256_of(path)
    except OSError:
        return None


@contextmanager
def opened_folder(folder: Path) -> Iterator[int]:
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield fd
    finally:
        os.close(fd)
