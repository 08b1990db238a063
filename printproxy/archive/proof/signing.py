"""Statements signed with the site's Ed25519 key.

Each HMAC key yields its own signing key, so a retired HMAC key cannot sign for its successor. A
statement lists all the site's public keys so far, each endorsed by the one before, which is how a
public key handed out years ago still checks today's statements.
"""

import base64
import hashlib
import json
import re
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, TypeVar

import rfc8785
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import BaseModel, Field

from printproxy.archive.ledger.keys import Key, Keyring
from printproxy.system import clock
from printproxy.system.errors import PrintProxyError

FORMAT = 1
MAX_STATEMENT_BYTES = 16 << 20
_STATEMENT, _SUCCESSOR = b"printproxy statement\n", b"printproxy successor\n"
_PEM = re.compile(rb"-----BEGIN PUBLIC KEY-----([\w\s+/=]+)-----END PUBLIC KEY-----")

PublicKey = str  # its 32 bytes, in base64
Lineage = tuple[PublicKey, ...]  # oldest first


class ProofError(PrintProxyError):
    """What was offered as proof is not."""


class Statement(BaseModel):
    TYPE: ClassVar[str]
    at: str = Field(default_factory=clock.stamp)
    keys: Lineage = ()


S = TypeVar("S", bound=Statement)


def lineage(keyring: Keyring) -> Lineage:
    keys = (_signing_key(key).public_key() for key in keyring.by_id.values())
    return tuple(_text(key.public_bytes_raw()) for key in keys)


def sign(keyring: Keyring, statement: Statement) -> bytes:
    private, public = [_signing_key(key) for key in keyring.by_id.values()], lineage(keyring)
    endorsements = [
        _text(old.sign(_SUCCESSOR + new.encode()))
        for old, new in zip(private, public[1:], strict=False)
    ]
    fields = {"v": FORMAT, "type": statement.TYPE, **statement.model_dump(mode="json")}
    fields |= {"keys": public, "endorsements": endorsements}
    signature = private[-1].sign(_STATEMENT + rfc8785.dumps(fields))
    return (
        json.dumps({"statement": fields, "signature": _text(signature)}, indent=1).encode() + b"\n"
    )


def read_signed(content: bytes, kind: type[S], name: str) -> S:
    """Checks the statement against the keys that it names. Whose they are is the caller's task."""
    try:
        envelope = json.loads(content)
        fields = envelope["statement"]
        if fields["v"] > FORMAT:
            raise ProofError(f"{name} was made by a later release: upgrade printproxy")
        keys = fields["keys"]
        _check(keys[-1], envelope["signature"], _STATEMENT + rfc8785.dumps(fields))
        for (old, new), endorsement in zip(pairwise(keys), fields["endorsements"], strict=True):
            _check(old, endorsement, _SUCCESSOR + str(new).encode())
        if fields["type"] == kind.TYPE:
            return kind.model_validate(fields)
    except InvalidSignature:
        raise ProofError(f"{name} was altered: its signature does not match") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise ProofError(f"{name} is not a signed printproxy {kind.TYPE}")


def fingerprint(key: PublicKey) -> str:
    """Short enough to read out on the phone."""
    return hashlib.sha256(base64.b64decode(key)).digest()[:16].hex("-", 2)


def pem(key: PublicKey) -> str:
    public = Ed25519PublicKey.from_public_bytes(base64.b64decode(key))
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return public.public_bytes(serialization.Encoding.PEM, form).decode()


def read_public_key(path: Path) -> PublicKey:
    # Without NULs, so that the UTF-16 of a Windows shell's `>` reads too.
    found = _PEM.search(read_small_file(path).replace(b"\0", b""))
    try:
        key = found and serialization.load_der_public_key(base64.b64decode(found[1]))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise ProofError(f"{path} is not a site's public key, as `printproxyctl public-key` prints")
    return _text(key.public_bytes_raw())


def read_small_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_STATEMENT_BYTES)
    except OSError as error:
        raise PrintProxyError(f"cannot read {path}: {error.strerror}") from None


def _signing_key(key: Key) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(key.mac(b"printproxy signing key"))


def _check(key: PublicKey, signature: str, signed: bytes) -> None:
    public = Ed25519PublicKey.from_public_bytes(base64.b64decode(key, validate=True))
    public.verify(base64.b64decode(signature), signed)


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()
