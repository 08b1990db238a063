"""Who may use the console. There is no password to guess: only passes signed with its own key.

Whoever can read that key can already read the archive, and can make a sign-in link. A browser
trades the link for a cookie. Replacing the key ends every link and cookie at once.
"""

import base64
import hmac
import time
from typing import Literal

from printproxy.monitor.client import FOLDER
from printproxy.settings import Settings
from printproxy.system import disk, state_file

LINK_SECONDS, SESSION_SECONDS = 3600, 90 * 86400
Purpose = Literal["link", "session"]


class Access:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._key_file = settings, settings.spool_dir / FOLDER / "sign-in.key"
        # Browsers share cookies between the ports of a host.
        self.cookie = f"printproxy-{settings.console_port}"

    def link(self, seconds: int = LINK_SECONDS) -> str:
        return f"{public_url(self._settings)}/login?code={self.issue('link', seconds)}"

    def issue(self, purpose: Purpose, seconds: int) -> str:
        return self._signed(purpose, str(int(time.time()) + seconds))

    def accepts(self, purpose: Purpose, offered: str) -> bool:
        expiry = offered.partition(".")[0]
        return (
            offered.isascii()
            and hmac.compare_digest(offered, self._signed(purpose, expiry))
            and time.time() < int(expiry)
        )

    def sign_everyone_out(self) -> None:
        disk.remove(self._key_file)
        state_file.secret(self._key_file)

    def _signed(self, purpose: Purpose, expiry: str) -> str:
        mac = hmac.digest(
            state_file.secret(self._key_file), f"{purpose} {expiry}".encode(), "sha256"
        )
        return f"{expiry}.{base64.b32encode(mac[:20]).decode().lower()}"


def uses_tls(settings: Settings) -> bool:
    return bool(settings.console_cert_file) or not settings.console_ip.is_loopback


def public_url(settings: Settings) -> str:
    scheme = "https" if uses_tls(settings) else "http"
    return settings.console_url or f"{scheme}://{settings.console_ip}:{settings.console_port}"
