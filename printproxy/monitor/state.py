"""Small files in the spool that must survive a power cut and stay usable by the service."""

import json
import os
import secrets
import threading
from pathlib import Path

from printproxy.archive import disk
from printproxy.archive.records import Fields
from printproxy.errors import PrintProxyError

FORMAT = 1


def load(path: Path) -> Fields:
    """Empty if the file is missing or garbled."""
    try:
        stored = json.loads(disk.read_file(path))
        newer = stored["v"] > FORMAT
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
    if newer:
        raise PrintProxyError(
            f"{path} has format {stored['v']}, and this release reads up to {FORMAT}: "
            "upgrade printproxy"
        )
    return dict(stored)


def save(path: Path, fields: Fields) -> None:
    replace(path, json.dumps({**fields, "v": FORMAT}).encode())


def replace(path: Path, content: bytes) -> None:
    disk.ensure_folder(path.parent)
    draft = path.with_name(f"{path.name}.{threading.get_native_id()}.tmp")
    try:
        disk.write_file(draft, [content])
        if not os.geteuid():
            folder = path.parent.stat()
            os.chown(draft, folder.st_uid, folder.st_gid, follow_symlinks=False)
        disk.rename(draft, path)
    finally:
        disk.remove(draft)
    disk.flush_folder(path.parent)


def secret(path: Path) -> bytes:
    """32 random bytes, made on first use. Delete the file to get new ones."""
    if not path.exists():
        disk.ensure_folder(path.parent)
        with disk.locked(path.parent):
            if not path.exists():
                replace(path, secrets.token_bytes(32))
    if len(content := disk.read_file(path)) < 32:
        raise PrintProxyError(f"{path} is damaged: delete it to have a new secret made")
    return content
