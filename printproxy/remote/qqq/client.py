"""HTTP calls to a host. Nothing is repeated here, and no redirect is followed."""

import asyncio
import json
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Self, TypeVar
from urllib.parse import quote

import httpx

from printproxy.remote.qqq.origin import HostAddress
from printproxy.remote.qqq.wire.conventions import (
    Acknowledgment,
    MalformedError,
    RefusedError,
    Wire,
)
from printproxy.system.errors import PrintProxyError

W = TypeVar("W", bound=Wire)
Body = Wire | AsyncIterable[bytes] | None
LARGEST_ANSWER = 16 << 20


class UnreachableError(PrintProxyError):
    """No whole answer came. The request may have taken effect."""


class HostClient:
    def __init__(self, origin: HostAddress, headers: dict[str, str] | None = None) -> None:
        self.origin = origin
        self.timeout = 30.0
        self._http = httpx.AsyncClient(
            base_url=origin.url,
            headers={"Accept-Encoding": "identity", **(headers or {})},
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),  # each is sent by hand
            verify=origin.tls,
            trust_env=origin.may_use_proxy,
            # Under the five seconds after which many servers close an idle connection.
            limits=httpx.Limits(keepalive_expiry=3),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        path: str,
        body: Body = None,
        headers: dict[str, str] | None = None,
        timeout: httpx.Timeout | None = None,
    ) -> AsyncIterator[httpx.Response]:
        """A successful answer whose body is still to be read."""
        content = body.text().encode() if isinstance(body, Wire) else body
        sent = self.credentials(method, path) | (headers or {})
        if content is not None:
            sent["Content-Type"] = "application/json"
        try:
            async with self._http.stream(
                method, path, content=content, headers=sent, timeout=timeout or self.timeout
            ) as response:
                self.heard(sent, response.headers.get_list("Set-Cookie"))
                if not response.is_success:
                    raise refusal(response.status_code, await read_answer(response))
                yield response
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            raise UnreachableError(f"no answer from {self.origin.url}: {cause}") from error

    @asynccontextmanager
    async def deadline(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.timeout):
                yield
        except TimeoutError:
            raise UnreachableError(f"{self.origin.url} took too long to answer") from None

    async def call(self, method: str, path: str, answer: type[W], body: Body = None) -> W:
        # An upload takes as long as it takes; only a stall ends it.
        deadline = nullcontext() if isinstance(body, AsyncIterable) else self.deadline()
        try:
            async with deadline, self.stream(method, path, body) as response:
                return answer.parse(await read_answer(response))
        except MalformedError as error:
            raise MalformedError(f"the host's answer to {path} is not valid: {error}") from None

    async def tell(self, method: str, path: str, body: Wire | None = None) -> None:
        if not (await self.call(method, path, Acknowledgment, body)).accepted:
            raise MalformedError(f"the host did not accept {path}")

    def credentials(self, method: str, path: str) -> dict[str, str]:
        """The headers that depend on the route."""
        return {}

    def heard(self, sent: dict[str, str], set_cookies: list[str]) -> None:
        """Sees the headers of every request, and the cookies of its answer."""


def segment(name: str) -> str:
    """A name as one step of a path. Even an Id can be ".."."""
    return quote(name, safe="") if name.strip(".") else "%2E" * len(name)


async def read_answer(response: httpx.Response) -> bytes:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > LARGEST_ANSWER:
            raise MalformedError("it is too large")
    return bytes(content)


def refusal(status: int, content: bytes) -> RefusedError:
    """Hosts word a refusal as {code, message}, as {error}, or not in JSON at all."""
    reason = "a redirect, which is never followed" if 300 <= status < 400 else "no reason given"
    try:
        body = json.loads(content)
        reason = str(body.get("message") or body["error"])[:500]
    except (ValueError, AttributeError, KeyError, RecursionError):
        pass
    return RefusedError(status, f"the host answered {status}: {reason}")
