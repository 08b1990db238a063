"""Where print data goes once it is read: onto paper, or into memory until it can."""

from emulator.status import Sensors


class Mechanism:
    def __init__(self, memory_bytes: int, *, keeps_paper: bool) -> None:
        self.sensors = Sensors()
        self.paper = bytearray()
        self._memory = bytearray()
        self._memory_bytes = memory_bytes
        self._keeps_paper = keeps_paper

    @property
    def free_memory(self) -> int:
        return max(0, self._memory_bytes - len(self._memory))

    def print(self, data: bytes) -> None:
        self._memory += data
        self._print_from_memory()

    def sense(self, sensors: Sensors) -> None:
        self.sensors = sensors
        self._print_from_memory()

    def lose_memory(self) -> None:
        self._memory.clear()

    def _print_from_memory(self) -> None:
        if not self.sensors.offline:
            if self._keeps_paper:
                self.paper += self._memory
            self._memory.clear()
