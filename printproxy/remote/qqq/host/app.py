"""The routes of both bases, as an ASGI application."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import structlog
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute

from printproxy.remote.qqq.host import admin_routes as admin
from printproxy.remote.qqq.host import device_routes as device
from printproxy.remote.qqq.host import session_routes as session
from printproxy.remote.qqq.host import submission_routes as submission
from printproxy.remote.qqq.host.calls import Call, answer
from printproxy.remote.qqq.host.realtime import serve_socket
from printproxy.remote.qqq.host.state import Host
from printproxy.remote.qqq.wire.conventions import (
    CORE_BASE,
    LEGACY_BASE,
    NATIVE_BASE,
    RefusedError,
    Wire,
)
from printproxy.system.database import DatabaseError

Handler = Callable[[Call], Awaitable[Wire | Response]]
TIDY_SECONDS = 3600
CORE, LEGACY, NATIVE = (CORE_BASE,), (LEGACY_BASE,), (NATIVE_BASE,)
BOTH = LEGACY + NATIVE

ROUTES: list[tuple[tuple[str, ...], str, str, Handler]] = [
    (CORE, "GET", "/version", session.core_version),
    (CORE, "GET", "/metaData/authentication", session.authentication),
    (CORE, "POST", "/manageSession", session.manage_session),
    (CORE, "POST", "/logout", session.logout),
    (LEGACY, "GET", "/version", session.legacy_version),
    (LEGACY, "POST", "/enroll", session.enroll),
    (NATIVE, "POST", "/devices/enroll", session.enroll),
    (NATIVE, "GET", "/session", session.identity),
    (NATIVE, "POST", "/device/bind", session.bind),
    (BOTH, "POST", "/device/heartbeat", device.heartbeat),
    (BOTH, "PUT", "/device/printers", device.inventory),
    (BOTH, "POST", "/device/jobs/claim", device.claim),
    (BOTH, "GET", "/device/jobs/queued", device.queued),
    (BOTH, "GET", "/device/jobs/{job}/content", device.content),
    (BOTH, "POST", "/device/jobs/{job}/events", device.event),
    (BOTH, "POST", "/device/jobs/{job}/retry", device.retry),
    (BOTH, "POST", "/device/jobs/{job}/cancel", device.cancel),
    (BOTH, "POST", "/device/test-print", device.test_print),
    (BOTH, "POST", "/device/control/poll", device.poll),
    (BOTH, "POST", "/device/control/commands/{command}/receipt", device.receipt),
    (LEGACY, "POST", "/admin/enrollments", admin.issue_code),
    (LEGACY, "GET", "/admin/devices", admin.list_devices),
    (LEGACY, "GET", "/admin/devices/{device}/printers", admin.list_printers),
    (LEGACY, "PUT", "/admin/devices/{device}/printers/{printer}", admin.approve),
    (LEGACY, "POST", "/admin/jobs", submission.admin_submit),
    (LEGACY, "GET", "/admin/jobs", admin.list_jobs),
    (LEGACY, "GET", "/admin/jobs/{job}", admin.show_job),
    (BOTH, "POST", "/admin/devices/{device}/actions", admin.act),
    (BOTH, "GET", "/admin/devices/{device}/commands", admin.list_commands),
    (BOTH, "GET", "/admin/devices/{device}/commands/{command}", admin.show_command),
    (NATIVE, "GET", "/operator/printers", submission.operator_printers),
    (NATIVE, "POST", "/operator/jobs", submission.operator_submit),
    (NATIVE, "GET", "/operator/requests/{request}", submission.operator_request),
    # Not part of the protocol.
    (LEGACY, "POST", "/admin/users", admin.put_user),
    (LEGACY, "DELETE", "/admin/users/{user:path}", admin.remove_user),
    (LEGACY, "GET", "/admin/settings", admin.show_settings),
    (LEGACY, "PATCH", "/admin/settings", admin.change_settings),
]


def build_app(host: Host) -> Starlette:
    routes: list[BaseRoute] = [
        Route(base + path, _endpoint(path, handler), methods=[method])
        for bases, method, path, handler in ROUTES
        for base in bases
    ]
    routes.append(WebSocketRoute(f"{NATIVE_BASE}/device/realtime", serve_socket))
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route}, lifespan=_upkeep)
    app.router.redirect_slashes = False
    app.state.host = host
    return app


def _endpoint(path: str, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        call = Call(request)
        try:
            # A stranger is turned away before the body is read.
            if path.startswith("/admin/"):
                await call.transact(call.admin)
            elif path.startswith("/device/") and handler is not session.bind:
                await call.transact(call.device)
            result = await handler(call)
        except (ClientDisconnect, TimeoutError):
            return call.refusal(RefusedError(503, "the request's body did not arrive whole"))
        except Exception as error:
            return call.refusal(error)
        return answer(result) if isinstance(result, Wire) else result

    return endpoint


async def _no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return Call(request).refusal(RefusedError(error.status_code, error.detail))


@asynccontextmanager
async def _upkeep(app: Starlette) -> AsyncIterator[None]:
    host: Host = app.state.host

    async def keep_tidy() -> None:
        while True:
            try:
                await host.tidy()
            except (DatabaseError, OSError) as error:
                structlog.get_logger().error("cannot purge old documents", error=str(error))
            await asyncio.sleep(TIDY_SECONDS)

    await host.remove_orphans()
    tidying = asyncio.create_task(keep_tidy())
    try:
        yield
    finally:
        tidying.cancel()
