"""Measures a screen's refresh, and predicts its flips."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable
from itertools import pairwise

from affectrig_hardware.lsl import now

PACED_HZ = 60


class Refresh:
    """Where a flip does not wait for the screen, as on a virtual one, this paces flips by the clock."""

    def __init__(self, flip: Callable[[], float]):
        self._flip = flip
        free = self._intervals(40, 0)
        period = statistics.median(free)
        # A slow flip can look like a refresh. Only a real one keeps its period when we dawdle before it.
        self.vsync = period > 0.002 and abs(statistics.median(self._intervals(15, 0.4 * period)) / period - 1) < 0.15
        steady = [interval for interval in free if abs(interval / period - 1) < 0.25]
        self.period = statistics.mean(steady or free) if self.vsync else 1 / PACED_HZ
        self.jitter = statistics.pstdev(free) if self.vsync else None
        self._costs = deque([0.0 if self.vsync else period], maxlen=5)
        self._tick = now()
        self.last_cost = 0.0
        """How long the last flip held the thread, unless it was waiting for the screen."""

    def next_flip(self) -> float:
        """When the next flip will show, if it is drawn now."""
        return self._next_tick() + statistics.median(self._costs)

    def flip(self) -> float:
        if self.vsync:
            self._tick = self._flip()
            return self._tick
        self.wait()
        started = now()
        shown = self._flip()
        self.last_cost = shown - started
        self._costs.append(self.last_cost)
        return shown

    def wait(self) -> float:
        """Without vsync, let a period pass with the screen as it is. Returns when its flip would have shown."""
        self._tick, self.last_cost = self._next_tick(), 0.0
        time.sleep(max(0.0, self._tick - now()))
        return now() + statistics.median(self._costs)

    def _next_tick(self) -> float:
        elapsed = (now() - self._tick) / self.period
        # Without vsync, a flip that is a little late can still go out at once.
        return self._tick + self.period * max(math.ceil(elapsed if self.vsync else elapsed - 0.5), 1)

    def _intervals(self, count: int, pause: float) -> list[float]:
        times = []
        for _ in range(count + 5):
            time.sleep(pause)
            times.append(self._flip())
        return [after - before for before, after in pairwise(times[4:])]
