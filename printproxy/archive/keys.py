"""The secret that signs the archive."""

import hashlib
import hmac
import os
import secrets
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from printproxy.archive import disk
from printproxy.errors import ConfigError
from printproxy.settings import Settings

CREDENTIAL = "integrity.key"
MIN_KEY_BYTES = 32


class Key:
    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self._primed = hmac.new(secret, digestmod=hashlib.sha256)

    @cached_property
    def id(self) -> str:
        return self.mac(b"printproxy key id").hex()[:16]

    def mac(self, *parts: bytes) -> bytes:
        mac = self._primed.copy()
        for part in parts:
            mac.update(part)
        return mac.digest()


class Keyring:
    """The key that signs, and the retired ones that only check."""

    def __init__(self, current: Key, retired: Iterable[Key] = ()) -> None:
        self.current = current
        self.by_id = {key.id: key for key in (current, *retired)}

    def vouches(self, key_id: object, signed: bytes, mac_hex: str) -> bool:
        key = self.by_id.get(str(key_id))
        return key is not None and hmac.compare_digest(
            key.mac(signed).hex().encode(), mac_hex.encode()
        )


def load_keyring(settings: Settings) -> Keyring:
    return Keyring(Key(_read_secret(settings.hmac_key_file)))


def create_key(path: Path) -> None:
    disk.ensure_folder(path.parent)
    disk.write_file(path, [secrets.token_hex(MIN_KEY_BYTES).encode()])
    disk.flush_folder(path.parent)


def _read_secret(configured: Path) -> bytes:
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    from_systemd = credentials and (Path(credentials) / CREDENTIAL).exists()
    path = Path(str(credentials)) / CREDENTIAL if from_systemd else configured
    try:
        secret, mode = path.read_bytes(), path.stat().st_mode & 0o777
    except FileNotFoundError:
        raise ConfigError(
            f"HMAC_KEY_FILE={path} does not exist: restore the archive's key, "
            "or run `printproxyctl init` for a new archive"
        ) from None
    except OSError as error:
        raise ConfigError(
            f"HMAC_KEY_FILE={path} cannot be read ({error.strerror}): run this with sudo"
        ) from None
    if mode & 0o077 and not from_systemd:
        raise ConfigError(
            f"HMAC_KEY_FILE={path} has mode {mode:04o}, open to other users: run chmod 600 {path}"
        )
    if len(secret) < MIN_KEY_BYTES:
        raise ConfigError(
            f"HMAC_KEY_FILE={path} holds {len(secret)} bytes: a key needs {MIN_KEY_BYTES} or more"
        )
    return secret
