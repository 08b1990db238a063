"""Serves the host with uvicorn."""

import asyncio
import socket
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from printproxy.remote.qqq.host.state import Host
from printproxy.remote.qqq.wire.realtime import LARGEST_FRAME
from printproxy.system.errors import ConfigError


class Server(uvicorn.Server):
    def __init__(
        self, host: Host, app: ASGIApp, certificate: Path | None = None, key: Path | None = None
    ) -> None:
        config = uvicorn.Config(
            app,
            lifespan="on",
            log_config=None,
            log_level="warning",
            server_header=False,
            ssl_certfile=certificate,
            ssl_keyfile=key,
            # Longer than clients keep an idle connection, so none is closed under a request.
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
            ws="websockets-sansio",
            ws_max_size=LARGEST_FRAME,
            ws_per_message_deflate=False,
            ws_ping_interval=None,  # the protocol has its own heartbeat
        )
        try:
            config.load()
        except OSError as error:
            raise ConfigError(f"cannot use {certificate} and its key for TLS: {error}") from None
        super().__init__(config)
        self._host = host

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Let each socket close with the protocol's code before uvicorn uses its own."""
        for device_id in list(self._host.present):
            self._host.evict(device_id)
        await asyncio.sleep(0.01)
        await super().shutdown(sockets)
