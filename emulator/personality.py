"""The ways in which network printers differ on the wire."""

from dataclasses import dataclass
from typing import Literal

from emulator.star_status import StarResponder
from emulator.status import StatusResponder


@dataclass(frozen=True)
class Personality:
    second_connection: Literal["queue", "refuse"] = "queue"
    sends_fin: bool = True
    idle_reset: float | None = None
    """Seconds of silence after which it resets the connection."""
    idle_close: float | None = None
    """Seconds of silence after which it closes the connection with FIN."""
    greeting: bytes = b""
    buffer_bytes: int | None = None
    """The receive buffer asked of the kernel, which doubles it and has a floor near 2 KiB."""
    bytes_per_second: float | None = None
    refuses_after_close: float = 0.0
    """Seconds after each connection during which connect() is refused."""
    answers_status: bool = True
    memory_bytes: int = 0
    """How much print data it still takes in while it cannot print. A power cut loses that."""
    command_set: Literal["escpos", "star"] = "escpos"
    escpos_model: str = "TM-T20II"
    """The name that an ESC/POS printer gives when asked. Empty for one that does not say."""
    star_model: str = "TSP654II"
    """What a Star answers when it is asked its version. Empty for one that does not say."""

    @property
    def responder(self) -> type[StatusResponder | StarResponder]:
        return StarResponder if self.command_set == "star" else StatusResponder

    def new_responder(self) -> StatusResponder | StarResponder:
        return self.responder(self.star_model if self.command_set == "star" else self.escpos_model)

    def is_job(self, stream: bytes) -> bool:
        """Whether a connection carried anything besides status requests."""
        return self.responder.leading_requests(stream) < len(stream)


PERSONALITIES = {
    "plain": Personality(),
    "refuses-second": Personality(second_connection="refuse"),
    "no-fin": Personality(sends_fin=False),
    "idle-reset": Personality(idle_reset=90),
    "idle-close": Personality(idle_close=30),
    "speaks-first": Personality(greeting=b"\x10\x00\x00\x00"),
    "small-buffer": Personality(buffer_bytes=2048),
    "slow": Personality(buffer_bytes=4096, bytes_per_second=4000),
    "refuses-after-close": Personality(refuses_after_close=0.3),
    "mute": Personality(answers_status=False),
    "large-memory": Personality(memory_bytes=65536),
    "star": Personality(command_set="star"),
}
