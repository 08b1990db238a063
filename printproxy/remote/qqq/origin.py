"""The one place that secrets are sent to."""

import ssl
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import httpx

from printproxy.remote.addresses import is_loopback
from printproxy.system.errors import UsageError


@dataclass(frozen=True)
class HostAddress:
    url: str  # scheme, host and port
    authority_pem: str | None = None  # trusted instead of the public authorities

    @classmethod
    def checked(cls, text: str, plaintext: bool, authority_pem: str | None = None) -> Self:
        try:
            url = httpx.URL(text.strip())
        except httpx.InvalidURL:
            url = httpx.URL()
        if (
            url.scheme not in ("http", "https")
            or not url.host
            or not 0 < (url.port or 443) < 65536
            or url.userinfo
            or url.fragment
            or url.raw_path != b"/"
        ):
            raise UsageError("write the host as https://NAME[:PORT], with no path and no password")
        if url.scheme == "http" and not (plaintext and _on_loopback(url)):
            raise UsageError("HTTPS is required; --plaintext allows http:// for loopback only")
        usual_port = ":443" if url.scheme == "https" else ":80"
        return cls(f"{url.scheme}://{url.netloc.decode().removesuffix(usual_port)}", authority_pem)

    @property
    def secure(self) -> bool:
        return self.url.startswith("https:")

    @property
    def may_use_proxy(self) -> bool:
        return not _on_loopback(httpx.URL(self.url))

    @cached_property
    def tls(self) -> ssl.SSLContext:
        if not self.secure:
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused, so it loads no authorities
        try:
            if self.authority_pem is None:
                return ssl.create_default_context()
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(cadata=self.authority_pem)
            return context
        except (ssl.SSLError, ValueError):
            raise UsageError("the CA file holds no certificate in PEM form") from None


def _on_loopback(url: httpx.URL) -> bool:
    return is_loopback(url.copy_with(port=1).netloc.decode())
