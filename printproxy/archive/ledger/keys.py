"""The secret that signs the archive, and those that signed it before.

A key is the whole content of its file. A rotation appends one word to that file, with new random
bytes and the place where each ledger stood. So every retired key is a prefix of the current one:
the one file checks all of history, and replacing it is a single atomic step that loses nothing.
"""

import base64
import hashlib
import hmac
import json
import os
import re
import secrets
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from printproxy.settings import Settings
from printproxy.system import disk
from printproxy.system.errors import ConfigError

CREDENTIAL = "integrity.key"
MIN_KEY_BYTES = 32
ROTATION_FORMAT = 1
_MARK = b" printproxy-rotation:"
_ROTATION = re.compile(re.escape(_MARK) + rb"([\w=-]*)")

# The number and hash of each ledger's last record, by printer.
Ends = Mapping[str, tuple[int, str]]


class Key:
    def __init__(self, secret: bytes, generation: int = 0) -> None:
        self.secret, self.generation = secret, generation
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

    def __init__(self, key: Key) -> None:
        rotations = list(_ROTATION.finditer(key.secret))
        retired = [Key(key.secret[: found.start()], n) for n, found in enumerate(rotations)]
        self.current = Key(key.secret, len(retired))
        self.by_id = {known.id: known for known in (*retired, self.current)}  # oldest first
        self._retired_at = {
            old.id: _ends_in(found[1]) for old, found in zip(retired, rotations, strict=True)
        }

    def vouches(self, key_id: object, signed: bytes, mac_hex: str) -> bool:
        key = self.by_id.get(str(key_id))
        return key is not None and hmac.compare_digest(
            key.mac(signed).hex().encode(), mac_hex.encode()
        )

    def valid_at(self, fields: Mapping[str, Any]) -> bool:
        """False for a record that a retired key could only have signed after its retirement."""
        if (ends := self._retired_at.get(str(fields["key_id"]))) is None:
            return True
        seq, last_hash = ends.get(str(fields.get("printer")), (-1, ""))
        if fields["type"] == "head":
            # Any other head would let the key's holder rewrite the records before it.
            return bool(fields["seq"] == seq and fields.get("hash") == last_hash)
        return bool(fields["seq"] <= seq)

    def rotated(self, ends: Ends) -> "Keyring":
        rotation = {"v": ROTATION_FORMAT, "secret": secrets.token_hex(MIN_KEY_BYTES), "ends": ends}
        word = _MARK + base64.urlsafe_b64encode(json.dumps(rotation).encode())
        return Keyring(Key(self.current.secret + word))


def load_keyring(settings: Settings) -> Keyring:
    return Keyring(Key(_read_secret(settings.hmac_key_file)))


def create_key(path: Path) -> None:
    disk.ensure_folder(path.parent)
    disk.write_file(path, [secrets.token_hex(MIN_KEY_BYTES).encode()])
    disk.flush_folder(path.parent)


def replace_key(path: Path, key: Key) -> None:
    before = path.stat()
    disk.replace(path.resolve(), key.secret, owner=(before.st_uid, before.st_gid))


def _ends_in(word: bytes) -> Ends:
    try:
        rotation = json.loads(base64.urlsafe_b64decode(word))
        if rotation["v"] > ROTATION_FORMAT:
            raise ConfigError("HMAC_KEY_FILE was rotated by a later release: upgrade printproxy")
        return {name: (seq, last_hash) for name, (seq, last_hash) in rotation["ends"].items()}
    except (ValueError, KeyError, TypeError):
        raise ConfigError(
            "HMAC_KEY_FILE is cut short or garbled: put an exact copy of the key back"
        ) from None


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
