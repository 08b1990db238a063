"""The console's addresses, and the server that listens for them."""

import socket
import ssl
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from printproxy.console import export, feed, job
from printproxy.console.access import public_url, uses_tls
from printproxy.console.certificate import certificate_file
from printproxy.console.guard import Guard
from printproxy.console.pages import STATIC, page
from printproxy.receipts.store.store import ReceiptStore
from printproxy.settings import Settings
from printproxy.system.errors import ConfigError, PrintProxyError


class _Static(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["cache-control"] = "max-age=31536000, immutable"
        return response


def make_app(settings: Settings) -> Starlette:
    # Any other name may be someone's own, pointed at this machine to read it through a browser.
    hosts = ["localhost", "127.0.0.1", str(settings.console_ip)]
    hosts.append(urlsplit(public_url(settings)).hostname or "")
    compressed = [Middleware(GZipMiddleware, compresslevel=5)]
    app = Starlette(
        routes=[
            Route("/", feed.front_page, middleware=compressed),
            Route("/receipts/{id}", job.job_page, middleware=compressed),
            Route("/receipts/{id}/paper/{strip:int}.png", job.receipt_picture),
            Route("/receipts/{id}/download/{kind}", job.job_file),
            Route("/jobs/{id}", job.job_page, middleware=compressed),
            Route("/jobs/{id}/download/{kind}", job.job_file),
            Route("/export", export.export_page),
            Route("/export.zip", export.export_file),
            Route("/site.pem", export.public_key),
            Mount("/static", _Static(directory=STATIC), middleware=compressed),
        ],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
            Middleware(Guard, settings),
        ],
        exception_handlers=dict.fromkeys((HTTPException, PrintProxyError, OSError), _error_page),
    )
    app.router.redirect_slashes = False
    app.state.settings, app.state.receipts = settings, ReceiptStore(settings)
    return app


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return page("error", error.status_code, message=error.detail)
    return page("error", 503, message=str(error))


def make_server(settings: Settings) -> uvicorn.Server:
    certificate = certificate_file(settings) if uses_tls(settings) else None
    config = uvicorn.Config(
        make_app(settings),
        ssl_certfile=certificate,
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,  # addresses hold sign-in codes and searches
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=2,
    )
    try:
        config.load()
    except OSError as error:
        why = "it needs a certificate and its key" if isinstance(error, ssl.SSLError) else error
        raise ConfigError(f"CONSOLE_CERT_FILE={certificate} cannot be used: {why}") from None
    return uvicorn.Server(config)


def listen(settings: Settings) -> socket.socket:
    ip, port = str(settings.console_ip), settings.console_port
    try:
        listener = socket.create_server((ip, port))
    except OSError as error:
        raise PrintProxyError(
            f"cannot listen on CONSOLE_IP={ip}, CONSOLE_PORT={port} ({error.strerror}): "
            "the address must be one of this machine's, and the port free"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
