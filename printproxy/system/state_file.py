"""Small files in the spool that must survive a power cut and stay usable by the service."""

import json
import secrets
from pathlib import Path
from typing import Any

from printproxy.system import disk
from printproxy.system.errors import PrintProxyError
from printproxy.system.locks import locked

FORMAT = 1


def load(path: Path) -> dict[str, Any]:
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


def save(path: Path, fields: dict[str, Any]) -> None:
    disk.ensure_folder(path.parent)
    disk.replace(path, json.dumps({**fields, "v": FORMAT}).encode())


def secret(path: Path) -> bytes:
    """32 random bytes, made on first use. Delete the file to get new ones."""
    if not path.exists():
        disk.ensure_folder(path.parent)
        with locked(path.parent):
            if not path.exists():
                disk.replace(path, secrets.token_bytes(32))
    if len(content := disk.read_file(path)) < 32:
        raise PrintProxyError(f"{path} is damaged: delete it to have a new secret made")
    return content
