"""Stands before every page, so that a new one cannot forget the login or the headers."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from printproxy.console.access import SESSION_SECONDS, Access, public_url
from printproxy.console.pages import page
from printproxy.settings import Settings

HEADERS = {
    "content-security-policy": (
        "default-src 'none'; img-src 'self'; style-src 'self'; script-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._access = app, Access(settings)
        self._is_https = public_url(settings).startswith("https:")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._answer(Request(scope))(scope, receive, send_with_headers)

    def _answer(self, request: Request) -> ASGIApp:
        access, path = self._access, request.scope["path"]
        is_signed_in = access.accepts("session", request.cookies.get(access.cookie, ""))
        if path.startswith("/static/"):
            return self._app
        if path == "/login":
            # Pasting the whole link works as well as pasting its code.
            code = request.query_params.get("code", "").rpartition("code=")[2].strip()
            if is_signed_in or access.accepts("link", code):
                return self._going_home(access.issue("session", SESSION_SECONDS), SESSION_SECONDS)
            return page("login", 401, refused=bool(code))
        if not is_signed_in:
            return page("login", 401, refused=False)
        if (request.method, path) == ("POST", "/logout"):
            return self._going_home("", 0)
        return self._app

    def _going_home(self, session: str, seconds: int) -> Response:
        response = RedirectResponse("/", 303)
        response.set_cookie(
            self._access.cookie, session, seconds, secure=self._is_https, httponly=True
        )
        return response
