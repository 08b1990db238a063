"""The disk as a whole: whether it can be trusted, who is using it, and the emergency reserve."""

import errno
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from printproxy.settings import Settings
from printproxy.system import disk
from printproxy.system.errors import ConfigError
from printproxy.system.locks import only_instance

MIB = 1 << 20
_UNSAFE = re.compile(r"nfs\d?|cifs|smb\w*|9p|fuse.*|virtiofs|overlay|tmpfs|ramfs")


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if place.exists())


def file_system_of(path: Path) -> str:
    """The type of the file system that holds the path, or would hold it."""
    return _mount_of(path)[0]


def read_only_folders(settings: Settings) -> list[Path]:
    """Those on a disk that was mounted read-only, or that the kernel made so after an error."""
    folders = (settings.data_dir, settings.spool_dir)
    return [folder for folder in folders if _mount_of(folder)[1] & {"ro", "emergency_ro"}]


def _mount_of(path: Path) -> tuple[str, set[str]]:
    """The file system's type and its own options, which a read-only bind mount does not change."""
    fd = os.open(nearest_existing(path), os.O_PATH)
    try:
        mount_id = re.findall(r"mnt_id:\s*(\d+)", Path(f"/proc/self/fdinfo/{fd}").read_text())[0]
    finally:
        os.close(fd)
    for row in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
        if row.startswith(f"{mount_id} "):
            kind, *_, options = row.partition(" - ")[2].split()
            return kind, set(options.split(","))
    return "unknown", set()  # a chroot does not list the mount that it is in


def check_storage(settings: Settings) -> None:
    for key, folder in (("DATA_DIR", settings.data_dir), ("SPOOL_DIR", settings.spool_dir)):
        if not (existing := nearest_existing(folder)).is_dir():
            raise ConfigError(f"{key}={folder}: {existing} is a file. Choose a folder.")
        kind = file_system_of(folder)
        if _UNSAFE.fullmatch(kind) and not settings.allow_unsafe_storage:
            raise ConfigError(
                f"{key}={folder} is on {kind}, which can lose jobs in a power cut: choose a "
                "folder on a local disk, or accept the risk with ALLOW_UNSAFE_STORAGE=yes"
            )


def free_megabytes(settings: Settings) -> int:
    folders = (settings.data_dir, settings.spool_dir)
    return min(shutil.disk_usage(nearest_existing(folder)).free for folder in folders) // MIB


@contextmanager
def exclusive_use(settings: Settings) -> Iterator[None]:
    """Held by the daemon for its whole life, and by whatever needs it stopped."""
    with ExitStack() as held:
        for key, folder in (("DATA_DIR", settings.data_dir), ("SPOOL_DIR", settings.spool_dir)):
            try:
                if not folder.is_dir():  # a disk that cannot flush is no reason not to start
                    disk.ensure_folder(folder)
                busy = f"another printproxy is already using {key}={folder}: stop it first"
                held.enter_context(only_instance(folder, busy))
            except PermissionError:
                raise ConfigError(
                    f"{key}={folder}: permission denied. Give the folder to this user, "
                    "or choose another."
                ) from None
        yield


def become_archive_owner(settings: Settings) -> None:
    """For root, once it has read the key: what it writes must stay usable by the service."""
    owner = nearest_existing(settings.data_dir).stat()
    if os.geteuid() == 0 and owner.st_uid:
        os.setgroups([])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)


class Reserve:
    """Space that is given up when the disk fills, so that the failure can be recorded."""

    def __init__(self, settings: Settings) -> None:
        self._path = settings.spool_dir / "emergency.reserve"
        self._size = settings.emergency_reserve_mb * MIB
        self._lock = threading.Lock()

    def release(self) -> bool:
        """False if there was nothing to give up."""
        with self._lock, suppress(OSError):
            if self._path.exists():
                disk.remove(self._path)
                return True
        return False

    def check_room(self, *, resuming: bool = False) -> None:
        """Raises unless there is room for it and a few jobs besides; for more, to resume."""
        with self._lock:
            free = shutil.disk_usage(self._path.parent).free + self._held()
        if free < self._size + (2 * MIB if resuming else MIB):
            raise no_space()

    def restore(self) -> None:
        with self._lock:
            if self._held() < self._size:
                with disk.writing(self._path) as fd:
                    disk.allocate(fd, self._size)

    def _held(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0


def no_space() -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
