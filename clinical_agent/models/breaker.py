"""Stops calls to a server that keeps failing, so that runs do not each wait for it."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Breaker:
    """Opens after `threshold` failures in a row. While open, it lets one call through every `pause_s`."""

    threshold: int = 5
    pause_s: float = 15
    clock: Callable[[], float] = time.monotonic
    _failures: int = 0
    _next_trial: float = 0

    def allows(self) -> bool:
        if self._failures < self.threshold:
            return True
        if self.clock() < self._next_trial:
            return False
        self._next_trial = self.clock() + self.pause_s
        return True

    def record(self, *, failed: bool) -> None:
        self._failures = self._failures + 1 if failed else 0
        self._next_trial = self.clock() + self.pause_s
