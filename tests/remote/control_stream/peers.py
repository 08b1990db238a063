"""Each end of the stream as a script, so that the other end is tested on its own."""

import asyncio
import contextlib

import grpc

from printproxy.remote.control_stream import control_pb2 as pb
from tests.remote.pdfs import pdf

PDF = pdf()
PATIENCE = 30


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found


class Stream:
    """One agent's stream, in the hands of the test."""

    def __init__(self, context):
        self.context = context
        self.heard = {kind: asyncio.Queue() for kind in ("hello", "result", "pong", "printers")}
        self.kinds = []
        self.ended = asyncio.Event()

    async def next(self, kind):
        return await asyncio.wait_for(self.heard[kind].get(), PATIENCE)

    async def send(self, request_id, document=PDF, **params):
        instruction = {"request_id": request_id, "pdf_data": document, "params": params}
        await self.context.write(pb.ServerMessage(print=instruction))

    async def print(self, request_id, document=PDF, **params):
        await self.send(request_id, document, **params)
        result = await self.next("result")
        assert result.request_id == request_id
        return result

    async def ping(self, nonce="n"):
        await self.context.write(pb.ServerMessage(ping={"nonce": nonce}))
        assert (await self.next("pong")).nonce == nonce

    async def listen(self):
        while message := await self.context.read():
            self.kinds.append(kind := message.WhichOneof("msg"))
            self.heard[kind].put_nowait(getattr(message, kind))


class ScriptedController:
    def __init__(self):
        self.port = 0
        self._streams = asyncio.Queue()

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    async def start(self):
        handler = grpc.stream_stream_rpc_method_handler(
            self._serve,
            pb.ClientMessage.FromString,
            lambda message: message if isinstance(message, bytes) else message.SerializeToString(),
        )
        service = grpc.method_handlers_generic_handler(
            "control.v1.Control", {"ControlStream": handler}
        )
        self._server = grpc.aio.server(handlers=[service])
        self.port = self._server.add_insecure_port(self.address)
        await self._server.start()

    async def stop(self):
        await self._server.stop(None)

    async def accept(self):
        stream = await asyncio.wait_for(self._streams.get(), PATIENCE)
        stream.hello = await stream.next("hello")
        assert stream.kinds[0] == "hello"
        return stream

    async def _serve(self, _, context):
        self._streams.put_nowait(stream := Stream(context))
        listening = asyncio.create_task(stream.listen())
        try:
            await stream.ended.wait()
        finally:
            listening.cancel()


@contextlib.asynccontextmanager
async def scripted_controller():
    controller = ScriptedController()
    await controller.start()
    try:
        yield controller
    finally:
        await controller.stop()


@contextlib.asynccontextmanager
async def scripted_agent(port, client_id="shop", token=None, credentials=None):
    """The call, after a Hello unless `client_id` is None."""
    address, options = f"127.0.0.1:{port}", [("grpc.use_local_subchannel_pool", 1)]
    if credentials:
        channel = grpc.aio.secure_channel(address, credentials, options)
    else:
        channel = grpc.aio.insecure_channel(address, options)
    async with channel:
        call = channel.stream_stream(
            "/control.v1.Control/ControlStream",
            pb.ClientMessage.SerializeToString,
            pb.ServerMessage.FromString,
        )(metadata=[("authorization", f"Bearer {token}")] if token else None)
        if client_id is not None:
            with contextlib.suppress(grpc.RpcError, asyncio.InvalidStateError):
                hello = {"client_id": client_id, "printers": [{"id": "p"}]}
                await call.write(pb.ClientMessage(hello=hello))
        yield call
