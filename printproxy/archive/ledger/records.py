"""One signed line: `{"hmac":"…","record":{…}}`, as found in ledgers, heads and witnesses.

The line is canonical JSON, so the signed bytes sit at a fixed place in it and a reader checks them
as they are, without serialising anything again.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import rfc8785

from printproxy.archive.ledger.keys import Key, Keyring
from printproxy.system.errors import PrintProxyError

FORMAT = 1
GENESIS = "0" * 64
_OPEN, _MIDDLE, _CLOSE = b'{"hmac":"', b'","record":', b"}\n"
_MAC_END = len(_OPEN) + 64
_BODY = _MAC_END + len(_MIDDLE)

Fields = dict[str, Any]


class NewerFormatError(PrintProxyError):
    """Written by a later release."""


@dataclass(frozen=True, slots=True)
class Record:
    """A line that is well formed. Only `is_authentic` says whether to believe it."""

    fields: Fields
    line: bytes
    offset: int = 0

    @property
    def type(self) -> str:
        return str(self.fields["type"])

    @property
    def seq(self) -> int:
        return int(self.fields["seq"])

    @property
    def prev(self) -> str:
        return str(self.fields.get("prev"))

    @property
    def end(self) -> int:
        return self.offset + len(self.line)

    @property
    def hash(self) -> str:
        return line_hash(self.line)

    @property
    def files(self) -> dict[str, str | None]:
        """The SHA-256 of each file that it publishes, by path; None for one that it deletes."""
        stem = self.fields.get("stem")
        return {f"{stem}{end}": sha256 for end, sha256 in self.fields.get("files", {}).items()}

    def is_authentic(self, keyring: Keyring) -> bool:
        mac = self.line[len(_OPEN) : _MAC_END].decode("latin-1")
        if not keyring.vouches(self.fields.get("key_id"), self.line[_BODY : -len(_CLOSE)], mac):
            return False
        if self.fields["v"] > FORMAT:
            raise NewerFormatError(
                f"the archive is in format {self.fields['v']}, and this release reads up to "
                f"{FORMAT}: upgrade printproxy"
            )
        return keyring.valid_at(self.fields)


def line_hash(line: bytes) -> str:
    """The hash of the signed bytes; of whatever stands in their place, if the line is damaged."""
    return hashlib.sha256(line[_BODY : -len(_CLOSE)]).hexdigest()


def marker(name: str, value: str | int) -> bytes:
    """Bytes that every line with this field has, for passing over the others without parsing."""
    return rfc8785.dumps({name: value})[1:-1]


def skim(line: bytes, name: str) -> str | None:
    """A text field that needs no escapes, unchecked, and ten times sooner than by `parse`."""
    _, found, rest = line.partition(f'"{name}":"'.encode())
    return rest[: rest.find(b'"')].decode(errors="replace") if found else None


def sign(key: Key, fields: Mapping[str, Any], offset: int = 0) -> Record:
    whole = {**fields, "v": FORMAT, "key_id": key.id}
    body = rfc8785.dumps(whole)
    return Record(whole, _OPEN + key.mac(body).hex().encode() + _MIDDLE + body + _CLOSE, offset)


def parse(line: bytes, offset: int = 0) -> Record | None:
    if not (line.startswith(_OPEN) and line[_MAC_END:_BODY] == _MIDDLE and line.endswith(_CLOSE)):
        return None
    try:
        fields = json.loads(line[_BODY : -len(_CLOSE)].decode())
    except (ValueError, RecursionError):
        return None
    if isinstance(fields, dict) and "type" in fields and isinstance(fields.get("seq"), int):
        return Record(fields, line, offset)
    return None
