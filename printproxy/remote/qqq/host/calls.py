"""One request: who is calling, what they sent, and how a refusal is worded."""

import asyncio
from collections.abc import AsyncIterator, Callable
from sqlite3 import Connection, Row
from typing import TypeVar
from urllib.parse import urlsplit

import structlog
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from printproxy.remote.qqq.host import accounts, devices
from printproxy.remote.qqq.host.accounts import Principal
from printproxy.remote.qqq.host.paging import Page
from printproxy.remote.qqq.host.state import Host
from printproxy.remote.qqq.wire.administration import Role
from printproxy.remote.qqq.wire.conventions import (
    CORE_BASE,
    DEVICE_ID_HEADER,
    DEVICE_TOKEN_HEADER,
    SESSION_COOKIES,
    Acknowledgment,
    Error,
    MalformedError,
    RefusedError,
    Wire,
)

T = TypeVar("T")
W = TypeVar("W", bound=Wire)

ACCEPTED = Acknowledgment(accepted=True)
SMALL_BODY, CONTROL_BODY, LARGE_BODY = 32 << 10, 8 << 10, 2 << 20
BODY_IDLE_SECONDS = 30
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
log = structlog.get_logger()


class Caller:
    """Authority comes from the host's records, in the transaction that acts on it."""

    def __init__(self, connection: HTTPConnection) -> None:
        self.connection = connection
        self.host: Host = connection.app.state.host
        self.native = connection.scope["path"].startswith(CORE_BASE)

    def credential(self, scheme: str) -> str:
        given, _, value = self.connection.headers.get("Authorization", "").partition(" ")
        return value.strip() if given.lower() == scheme else ""

    @property
    def secure(self) -> bool:
        return self.connection.scope["scheme"] in ("https", "wss")

    @property
    def session_token(self) -> str:
        self.refuse_other_origins()
        cookies = self.connection.cookies
        tokens = {cookies[name] for name in SESSION_COOKIES if name in cookies}
        return tokens.pop() if len(tokens) == 1 else ""

    @property
    def proof(self) -> tuple[str, str]:
        headers = self.connection.headers
        return headers.get(DEVICE_ID_HEADER, ""), headers.get(DEVICE_TOKEN_HEADER, "")

    def refuse_other_origins(self) -> None:
        headers = self.connection.headers
        own = f"{'https' if self.secure else 'http'}://{headers.get('Host')}"
        try:
            same = "Origin" not in headers or _origin(headers["Origin"]) == _origin(own)
        except ValueError:
            same = False
        if not same:
            raise RefusedError(403, "the Origin header is not this host's own")

    def user(self, db: Connection, role: Role) -> Principal:
        return accounts.session_user(db, self.session_token).require(role)

    def admin(self, db: Connection) -> Principal:
        if tenant := self.host.tenants.get(accounts.digest(self.credential("bearer"))):
            return Principal(tenant, Role.ADMIN)
        if self.native:
            return self.user(db, Role.ADMIN)
        raise RefusedError(401, "this needs the admin token")

    def device(self, db: Connection) -> Row:
        if self.native:
            return devices.by_proof(db, self.user(db, Role.DEVICE), *self.proof)
        return devices.by_token(db, self.credential("bearer"))

    async def transact(self, work: Callable[[Connection], T]) -> T:
        return await self.host.database.transact(work)

    async def as_device(self, work: Callable[[Connection, Row], T]) -> T:
        return await self.transact(lambda db: work(db, self.device(db)))

    def refusal(self, error: Exception) -> Response:
        refused = as_refusal(error)
        body = Error(
            code=refused.code or f"PRINTING_{refused.status}",
            message=str(refused),
            error=str(refused) if self.native else None,
        )
        return answer(body, refused.status)


class Call(Caller):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.request = request
        self.path: dict[str, str] = request.path_params

    def page(self, of: str, parameter: str, default_limit: int) -> Page:
        return Page.asked(self.request.query_params, of, parameter, default_limit)

    async def chunks(self, limit: int) -> AsyncIterator[bytes]:
        too_large = RefusedError(413, f"this request can have up to {limit} bytes")
        if int(self.request.headers.get("Content-Length", 0)) > limit:
            raise too_large
        stream = self.request.stream()
        while True:
            async with asyncio.timeout(BODY_IDLE_SECONDS):
                chunk = await anext(stream)
            if not chunk:
                return
            if (limit := limit - len(chunk)) < 0:
                raise too_large
            yield chunk

    async def content(self, limit: int | None = None) -> bytes:
        limit = limit or (SMALL_BODY if self.native else LARGE_BODY)
        return b"".join([chunk async for chunk in self.chunks(limit)]) or b"{}"

    async def body(self, kind: type[W], limit: int | None = None) -> W:
        return kind.parse(await self.content(limit))

    async def control_body(self, kind: type[W]) -> W:
        return await self.body(kind, SMALL_BODY if self.native else CONTROL_BODY)


def answer(body: Wire, status: int = 200) -> Response:
    return Response(body.text(), status, HEADERS, "application/json")


def as_refusal(error: Exception) -> RefusedError:
    if isinstance(error, RefusedError):
        return error
    if isinstance(error, MalformedError):
        return RefusedError(400, str(error))
    log.error("request failed", exc_info=error)
    return RefusedError(503, "the host could not finish this: repeat the same request later")


def _origin(url: str) -> tuple[object, ...]:
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return parts.scheme, parts.hostname, port, parts.path, parts.username
