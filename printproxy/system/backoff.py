"""How long to wait before trying again."""

import random
from dataclasses import dataclass


@dataclass(frozen=True)
class Backoff:
    """Seconds that double with each failure. Jitter is a share of them, and stays in the range."""

    first: float
    longest: float
    jitter: float = 0

    def after(self, failures: int) -> float:
        """`failures` in a row, from 1."""
        delay = min(self.first * 2.0 ** min(failures - 1, 30), self.longest)
        spread = delay * self.jitter
        return random.uniform(max(delay - spread, self.first), min(delay + spread, self.longest))
