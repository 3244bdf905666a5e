"""Measures a screen's refresh rate, and predicts the times of its flips."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable
from itertools import pairwise

from affectrig_hardware.lsl import now

PACED_HZ = 60
SHORTEST_PERIOD = 0.0018
SHORTEST_DIVIDED_PERIOD = 0.005
"""No shorter period is inferred from slow flips, since a busy computer's time slices could pass for refreshes."""
FLIPS_IN_A_ROUND = 40
MOST_ROUNDS = 5
LEAST_FIT = 0.25
POLL_SECONDS = 0.0004


class Refresh:
    """Flips a window, and predicts when the next flip will show.

    If flips do not wait for the screen (no vsync), as on a virtual display, they are paced by the clock.
    """

    def __init__(self, flip: Callable[[], float]):
        self._flip = flip
        period, free = self._measure()
        self.vsync = period is not None
        self.period = period or 1 / PACED_HZ
        self.jitter = statistics.pstdev(free) if self.vsync else None
        self._costs = deque([0.0 if self.vsync else statistics.median(free)], maxlen=5)
        self._tick = now()
        self.last_cost = 0.0
        """How long the last flip blocked the thread. It is 0 with vsync, where that time is spent waiting."""

    def next_flip(self) -> float:
        """Predict when a frame that is drawn now will show."""
        return self._next_tick() + statistics.median(self._costs)

    def nearest_flip(self, time: float) -> float:
        """Predict the flip that is nearest to a time in the near future."""
        upcoming = self.next_flip()
        return upcoming + round((time - upcoming) / self.period) * self.period

    def flip(self, poll: Callable[[], None] | None = None) -> float:
        """Flip at the next refresh, and return the time of the flip. Without vsync, `poll` is as in `wait`."""
        if self.vsync:
            self._tick = self._flip()
            return self._tick
        self.wait(poll)
        started = now()
        shown = self._flip()
        self.last_cost = shown - started
        self._costs.append(self.last_cost)
        return shown

    def wait(self, poll: Callable[[], None] | None = None) -> float:
        """Let one period pass without flipping, and return the time at which a flip would have shown.

        `poll` is called every POLL_SECONDS meanwhile.
        """
        self._tick, self.last_cost = self._next_tick(), 0.0
        while poll and self._tick - now() > 2 * POLL_SECONDS:
            poll()
            time.sleep(POLL_SECONDS)
        time.sleep(max(0.0, self._tick - now()))
        if poll:
            poll()
        return now() + statistics.median(self._costs)

    def _next_tick(self) -> float:
        elapsed = (now() - self._tick) / self.period
        # Without vsync, a flip that is a little late can still go out at once.
        return self._tick + self.period * max(math.ceil(elapsed if self.vsync else elapsed - 0.5), 1)

    def _measure(self) -> tuple[float | None, list[float]]:
        """Return the refresh period (None without vsync), and the intervals between back-to-back flips.

        A slow flip can look like a refresh. Only with vsync, however, do the intervals remain whole periods when a
        varying pause precedes each flip. More flips are measured while the result is in doubt, as on a busy computer.
        """
        free: list[float] = []
        paused: list[float] = []
        for _ in range(MOST_ROUNDS):
            free += self._intervals([0.0] * FLIPS_IN_A_ROUND)
            usual = _commonest(free)
            if usual < SHORTEST_PERIOD:
                return None, free
            paused += self._intervals([usual * number / FLIPS_IN_A_ROUND for number in range(FLIPS_IN_A_ROUND)])
            period = _likeliest_period(paused, usual)
            fit, standard_error = _fit(paused, period), math.sqrt(0.5 / len(paused))
            if abs(fit - LEAST_FIT) > 2 * standard_error:
                break
        return _exact_period(free, period) if fit > LEAST_FIT else None, free

    def _intervals(self, pauses: list[float]) -> list[float]:
        """Flip after each of these pauses, and return the intervals between the flips."""
        for _ in range(4):  # a driver may queue the first few without waiting
            self._flip()
        times = [self._flip()]
        for pause in pauses:
            time.sleep(pause)
            times.append(self._flip())
        return [after - before for before, after in pairwise(times)]


def _commonest(intervals: list[float]) -> float:
    """Return the centre of the densest cluster of intervals, which missed refreshes affect less than the median."""
    clusters = ([other for other in intervals if abs(other - centre) <= 0.05 * centre] for centre in sorted(intervals))
    densest: list[float] = max(clusters, key=len)
    return statistics.median(densest)


def _likeliest_period(intervals: list[float], usual: float) -> float:
    """Choose the refresh period, given that with slow drawing the usual interval is two or three refreshes."""
    periods = [usual, *(usual / count for count in (2, 3) if usual / count > SHORTEST_DIVIDED_PERIOD)]
    best = max(_fit(intervals, period) for period in periods)
    # Half of the true period fits about as well as the period itself, and twice the period not at all.
    return next((period for period in periods if _fit(intervals, period) > best / 2), usual)


def _fit(intervals: list[float], period: float) -> float:
    """Return 1 if every interval is a whole number of periods, and about 0 if the intervals are unrelated to it."""
    return statistics.mean(math.cos(math.tau * interval / period) for interval in intervals)


def _exact_period(intervals: list[float], rough: float) -> float:
    """Refine the period over spans of ten flips, which divides the error of a late timestamp by ten."""
    spans = [sum(intervals[start : start + 10]) for start in range(len(intervals) - 9)]
    return statistics.median(span / max(round(span / rough), 1) for span in spans)
