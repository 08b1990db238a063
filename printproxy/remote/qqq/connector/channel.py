"""One WebSocket to the host: opening it, and matching frames with their acknowledgments."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.typing import Subprotocol

from printproxy.remote.qqq.client import UnreachableError, refusal
from printproxy.remote.qqq.connector.device import DeviceClient
from printproxy.remote.qqq.connector.host_state import HostState
from printproxy.remote.qqq.connector.session import CLIENT_HEADER, MismatchError
from printproxy.remote.qqq.wire import realtime as frames
from printproxy.remote.qqq.wire.conventions import MalformedError, RefusedError, Wire
from printproxy.remote.qqq.wire.realtime import Frame


class _ConnectWithoutRedirects(connect):
    def process_redirect(self, exc: Exception) -> Exception | str:
        return exc


class Channel:
    """Each sender waits for its answer, so only a handful of frames are ever queued."""

    def __init__(
        self, socket: ClientConnection, client: DeviceClient, host_state: HostState
    ) -> None:
        self._socket, self._client, self._host_state = socket, client, host_state
        self._waiting: dict[str, asyncio.Future[Exception | None]] = {}

    async def post(self, frame: Frame) -> None:
        """Send a frame that gets no ACK."""
        try:
            await self._socket.send(frame.text())
        except WebSocketException as error:
            raise UnreachableError(f"the socket closed: {error}") from None

    async def send(self, kind: str, payload: Wire, message_id: str | None = None) -> None:
        frame, settings = Frame.of(kind, payload, message_id), self._host_state.settings
        if len(frame.text().encode()) > settings.max_frame_bytes:
            return await self._client.send(kind, payload)
        answer = self._waiting[frame.message_id] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(settings.ack_timeout_millis / 1000):
                await self.post(frame)
                if error := await answer:
                    raise error
        except TimeoutError:
            self._socket.transport.abort()
            raise UnreachableError(f"the host did not acknowledge {kind} in time") from None
        finally:
            del self._waiting[frame.message_id]
        return None

    async def receive(self, timeout: float) -> Frame:
        """The next frame. One that answers another is passed on to the sender of that."""
        try:
            async with asyncio.timeout(timeout):
                text = await self._socket.recv()
        except TimeoutError:
            raise UnreachableError("the host has gone silent") from None
        except WebSocketException as error:
            raise UnreachableError(f"the socket closed: {error}") from None
        if (
            isinstance(text, bytes)
            or len(text.encode()) > self._host_state.settings.max_frame_bytes
        ):
            raise MalformedError("the host sent a binary or oversized frame")
        frame = Frame.parse(text)
        if frame.type == "ACK":
            self._answer(frames.Ack.parse(frame.payload).acknowledged_message_id, None)
        elif frame.type == "ERROR":
            refused = _refusal(frames.ErrorPayload.parse(frame.payload))
            if refused.denied or not self._answer(frame.message_id, refused):
                raise refused
        return frame

    def abandon(self) -> None:
        for message_id in self._waiting:
            self._answer(message_id, UnreachableError("the socket closed"))

    def _answer(self, message_id: str, error: Exception | None) -> bool:
        if (answer := self._waiting.get(message_id)) and not answer.done():
            answer.set_result(error)
        return answer is not None


@asynccontextmanager
async def open_channel(client: DeviceClient, host_state: HostState) -> AsyncIterator[Channel]:
    origin, path = client.origin, client.path("realtime")
    headers = CLIENT_HEADER | client.credentials("GET", path) | {"Origin": origin.url}
    try:
        socket = await _ConnectWithoutRedirects(
            origin.url.replace("http", "ws", 1) + path,
            additional_headers=headers,
            subprotocols=[Subprotocol(frames.SUBPROTOCOL)],
            ssl=origin.tls if origin.secure else None,
            proxy=origin.may_use_proxy or None,
            compression=None,
            max_size=frames.LARGEST_FRAME,
            max_queue=4,
            open_timeout=host_state.settings.web_socket_handshake_timeout_millis / 1000,
            ping_interval=None,  # the protocol has its own heartbeat
            close_timeout=1,
        )
    except InvalidStatus as error:
        client.heard(headers, error.response.headers.get_all("Set-Cookie"))
        raise refusal(error.response.status_code, bytes(error.response.body)) from None
    except (OSError, WebSocketException) as error:
        raise UnreachableError(f"no socket to {origin.url}: {error!r}") from None
    channel = Channel(socket, client, host_state)
    try:
        if socket.response:
            client.heard(headers, socket.response.headers.get_all("Set-Cookie"))
        if socket.subprotocol != frames.SUBPROTOCOL:
            raise MismatchError(f"the host did not agree to {frames.SUBPROTOCOL}")
        yield channel
    finally:
        channel.abandon()
        await socket.close()


def _refusal(error: frames.ErrorPayload) -> RefusedError:
    """Only a code that is known to be final may ever cost a report."""
    text = f"the host answered {error.code[:128]}: {error.message[:500]}"
    if error.code == frames.CONFIGURATION_REQUIRED:
        raise MismatchError(text)
    status = next((each for each, code in frames.ERROR_CODES.items() if code == error.code), 503)
    return RefusedError(503 if error.retryable and status != 401 else status, text)
