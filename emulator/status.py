"""ESC/POS status requests and their answers, with no I/O.

DLE EOT is a real-time command: a printer answers it on arrival, wherever the three bytes stand,
even inside an image. GS r, GS a and GS I wait their turn, so in an image they are only pixels.
"""

import re
from dataclasses import dataclass
from typing import Literal

Paper = Literal["ok", "low", "out"]

_REAL_TIME = re.compile(rb"\x10\x04([\x01-\x04])")
_ONLY_REQUESTS = re.compile(rb"(?:\x10\x04[\x01-\x04]|\x1d[raI].)*", re.DOTALL)
_IN_TURN = re.compile(
    rb"\x10\x04(?P<real_time>[\x01-\x04])|\x1dr(?P<transmit>.)|\x1da(?P<automatic>.)"
    rb"|\x1dI(?P<identity>.)"
    rb"|\x1dv0.(?P<width>..)(?P<height>..)|\x1b\*(?P<mode>.)(?P<columns>..)"
    rb"|\x1d\(.(?P<length>..)|\x1d8L(?P<long_length>....)",
    re.DOTALL,
)
_UNFINISHED = re.compile(
    rb"(?:\x10\x04?|\x1b(?:\*.{0,2})?|\x1d(?:[raI8v]|v0.{0,4}|\(.{0,2}|8L.{0,3})?)\Z", re.DOTALL
)
_REQUESTS = ("real_time", "transmit", "automatic", "identity")
_LONGEST_HEADER = 8
_REPORT_ONLINE, _REPORT_PAPER = 0x02, 0x08


@dataclass(frozen=True)
class Sensors:
    paper: Paper = "ok"
    cover_open: bool = False

    @property
    def offline(self) -> bool:
        return self.paper == "out" or self.cover_open

    @property
    def paper_bits(self) -> int:
        return {"ok": 0x00, "low": 0x03, "out": 0x0F}[self.paper]

    def real_time_status(self, kind: int) -> int:
        bits = {
            1: 0x08 * self.offline,
            2: 0x04 * self.cover_open | 0x20 * (self.paper == "out"),
            3: 0x00,
            4: {"ok": 0x00, "low": 0x0C, "out": 0x6C}[self.paper],
        }
        return 0x12 | bits[kind]

    def automatic_status(self) -> bytes:
        return bytes([0x10 | 0x08 * self.offline | 0x20 * self.cover_open, 0, self.paper_bits, 0])


def _payload_length(header: re.Match[bytes]) -> int:
    def number(name: str) -> int:
        return int.from_bytes(header[name] or b"", "little")

    columns = number("columns") * (3 if number("mode") >= 32 else 1)
    return number("width") * number("height") + columns + number("length") + number("long_length")


class StatusResponder:
    """Follows one connection's bytes, however they are chunked, and sets print data aside."""

    def __init__(self, model: str = "") -> None:
        self._name = b"_%s\0" % model.encode() if model else b""
        self._arrived_tail = b""
        self._unparsed = b""
        self._payload_left = 0
        self._reported = 0
        self._print_data = bytearray()

    @staticmethod
    def leading_requests(data: bytes) -> int:
        """How many bytes at the start of `data` are status requests, which need no paper."""
        match = _ONLY_REQUESTS.match(data)
        return match.end() if match else 0

    def on_connect(self, sensors: Sensors) -> bytes:
        return b""

    def on_arrival(self, data: bytes, sensors: Sensors) -> bytes:
        data = self._arrived_tail + data
        self._arrived_tail = data[-2:]
        return bytes(sensors.real_time_status(kind[0]) for kind in _REAL_TIME.findall(data))

    def on_turn(self, data: bytes, sensors: Sensors) -> bytes:
        data = self._unparsed + data
        position, reply, print_data_from = self._payload_left, b"", 0
        while command := _IN_TURN.search(data, position):
            position = command.end() + _payload_length(command)
            if command.lastgroup in _REQUESTS:
                self._print_data += data[print_data_from : command.start()]
                print_data_from = position
            if command["transmit"] in (b"\x01", b"\x02", b"1", b"2"):
                reply += bytes([sensors.paper_bits if command["transmit"] in b"\x011" else 0])
            elif command["identity"] == b"C":
                reply += self._name
            elif command["automatic"]:
                self._reported = command["automatic"][0]
                reply += sensors.automatic_status() if self._reported else b""
        self._payload_left = max(0, position - len(data))
        unfinished = _UNFINISHED.search(data, max(position, len(data) - _LONGEST_HEADER + 1))
        self._unparsed = unfinished[0] if unfinished else b""
        self._print_data += data[print_data_from : len(data) - len(self._unparsed)]
        return reply

    def take_print_data(self, *, ended: bool = False) -> bytes:
        """What has had its turn since the last call, less the requests.

        The first bytes of what may prove to be a request are kept back until the stream has ended.
        """
        if ended:
            self._print_data += self._unparsed
            self._unparsed = b""
        taken = bytes(self._print_data)
        self._print_data.clear()
        return taken

    def on_change(self, before: Sensors, after: Sensors) -> bytes:
        online = (before.offline, before.cover_open) != (after.offline, after.cover_open)
        changed = _REPORT_ONLINE * online | _REPORT_PAPER * (before.paper != after.paper)
        return after.automatic_status() if changed & self._reported else b""
