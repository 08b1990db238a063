"""Stands in front of the host's application, to record its traffic and to tamper with it."""

import json
from dataclasses import dataclass, field

from starlette.datastructures import Headers

from tests.remote.qqq.schema import types_of

RECORDED_BYTES = 1 << 20


@dataclass
class Exchange:
    method: str
    path: str
    headers: Headers
    body: bytes = b""
    status: int = 0

    @property
    def name(self):
        return self.path.rpartition("/")[2]


@dataclass
class Wiretap:
    app: object
    messages: list = field(default_factory=list)  # (schema type, text) of what our own code sent
    exchanges: list = field(default_factory=list)
    heard: list = field(default_factory=list)  # the connector's frames
    # Each may be replaced. `instead` gives a response, or None to let the host answer. The next
    # two give the frames to pass on. `passing` sees each step, and stops it by returning True.
    instead = staticmethod(lambda exchange: None)
    inbound = outbound = staticmethod(lambda frame: [frame])
    passing = staticmethod(lambda step: False)

    def reset(self):
        vars(self).update(vars(Wiretap(self.app)))
        for hook in ("instead", "inbound", "outbound", "passing"):
            vars(self).pop(hook, None)

    def answer_next(self, name, *responses):
        """The next calls of that route get these instead of the host's answer."""
        waiting = list(responses)
        self.instead = lambda call: waiting.pop(0) if waiting and call.name == name else None

    def answer_always(self, **responses):
        self.instead = lambda call: responses.get(call.name)

    def calls(self, name):
        return [exchange for exchange in self.exchanges if exchange.name == name]

    def frames(self, kind):
        return [frame for frame in self.heard if frame["type"] == kind]

    def note(self, kind, text):
        if kind and len(text) < RECORDED_BYTES:
            self.messages.append((kind, text if isinstance(text, str) else text.decode()))

    async def __call__(self, scope, receive, send):
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        exchange = Exchange(scope.get("method", "GET"), scope["path"], Headers(scope=scope))
        self.exchanges.append(exchange)
        if response := self.instead(exchange):
            return await response(scope, receive, send)
        tap = self._http if scope["type"] == "http" else self._socket
        return await tap(exchange, scope, receive, send)

    async def _http(self, exchange, scope, receive, send):
        request_type, answer_type = types_of(exchange.method, exchange.path)
        step = exchange.name

        async def listen():
            nonlocal step
            message = await receive()
            if message["type"] == "http.request" and len(exchange.body) < RECORDED_BYTES:
                exchange.body += message["body"]
                if not message.get("more_body") and "X-Hand-Written" not in exchange.headers:
                    self.note(request_type, exchange.body)
                    step = json.loads(exchange.body)["status"] if step == "events" else step
                    if self.passing(f"before {step}"):
                        return {"type": "http.disconnect"}
            return message

        async def speak(message):
            if message["type"] == "http.response.start":
                exchange.status = message["status"]
            elif b'"job":null' not in message["body"] and self.passing(f"after {step}"):
                return
            else:
                self.note("Error" if exchange.status >= 400 else answer_type, message["body"])
            await send(message)

        await self.app(scope, listen, speak)

    async def _socket(self, exchange, scope, receive, send):
        steps = {}

        async def listen():
            while True:
                message = await receive()
                if not message.get("text") or "X-Hand-Written" in exchange.headers:
                    return message
                self.note("RealtimeClientMessage", message["text"])
                self.heard.append(frame := json.loads(message["text"]))
                step = frame["payload"].get("event", {}).get("status", frame["type"])
                steps[frame["messageId"]] = step
                if not self.passing(f"before {step}"):
                    for passed in self.inbound(frame):
                        return message | {"text": json.dumps(passed)}

        async def speak(message):
            if message["type"] != "websocket.send":
                return await send(message)
            self.note("RealtimeServerMessage", message["text"])
            frame = json.loads(message["text"])
            step = steps.get(frame["payload"].get("acknowledgedMessageId"), frame["type"])
            if not self.passing(f"after {step}"):
                for passed in self.outbound(frame):
                    await send(message | {"text": json.dumps(passed)})
            return None

        await self.app(scope, listen, speak)
