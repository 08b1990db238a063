"""Certificates and tokens for either end of the stream."""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path

import grpc

from printproxy.system.errors import PrintProxyError, UsageError


@dataclass(frozen=True)
class Tls:
    """PEM files. `authority` vouches for the other end; the other two identify this one."""

    authority: Path | None = None
    certificate: Path | None = None
    key: Path | None = None

    def for_agent(self) -> grpc.ChannelCredentials:
        authority, key, certificate = self._read()
        return grpc.ssl_channel_credentials(authority, key, certificate)

    def for_controller(self) -> grpc.ServerCredentials:
        authority, key, certificate = self._read()
        if not key or not certificate:
            raise UsageError("give --tls-cert and --tls-key, or choose --plaintext")
        return grpc.ssl_server_credentials([(key, certificate)], authority, bool(authority))

    def _read(self) -> tuple[bytes | None, bytes | None, bytes | None]:
        if bool(self.certificate) != bool(self.key):
            raise UsageError("a certificate and its key must be given together")
        authority, key, certificate = (
            _read(path) if path else None for path in (self.authority, self.key, self.certificate)
        )
        # gRPC reports a bad file only as a failed handshake, much later.
        trial = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if self.authority:
                trial.load_verify_locations(self.authority)
        except ssl.SSLError as error:
            raise PrintProxyError(f"{self.authority} holds no PEM certificate") from error
        try:
            if self.certificate:
                trial.load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError as error:
            raise PrintProxyError(
                f"{self.certificate} and {self.key} are not a certificate and its key, in plain PEM"
            ) from error
        return authority, key, certificate


def read_token(path: Path) -> str:
    token = _read(path).decode("utf-8-sig", "replace").strip()
    if not re.fullmatch(r"[!-~]+", token):
        raise PrintProxyError(f"{path} must hold the token alone, on one line")
    return token


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PrintProxyError(f"cannot read {path}: {error.strerror}") from error
