"""Measuring the screen's refresh rate, with a simulated clock and simulated flips."""

import random
import time

import numpy as np
import pytest

from affectrig_experiment.presentation.display.refresh import Refresh


class FakeClock:
    def __init__(self, monkeypatch):
        self.time = 0.0
        monkeypatch.setattr("affectrig_experiment.presentation.display.refresh.now", lambda: self.time)
        monkeypatch.setattr(time, "sleep", self.advance)

    def advance(self, seconds):
        self.time += seconds
        return self.time


@pytest.mark.parametrize("hz", [59.94, 144])
def test_refresh_is_that_of_the_screen_that_flips(monkeypatch, hz):
    """A virtual screen has no refresh, so this one is a model."""
    clock = FakeClock(monkeypatch)
    refresh = Refresh(lambda: clock.advance((np.floor(clock.time * hz + 1e-6) + 1) / hz - clock.time))
    assert refresh.vsync and 1 / refresh.period == pytest.approx(hz)
    clock.advance(1.3 / hz)
    assert refresh.next_flip() == pytest.approx(refresh.flip())


def busy_flip(clock, seed, hz, cost):
    """Drawing takes `cost`, and a third of the flips return late. Without `hz`, none waits for the screen."""
    rng = random.Random(seed)

    def flip():
        clock.advance(cost * rng.uniform(0.8, 1.2))
        if hz:
            clock.advance(-clock.time % (1 / hz))
        return clock.advance(rng.expovariate(1 / 0.004) if rng.random() < 1 / 3 else 0)

    return flip


@pytest.mark.parametrize(("hz", "cost"), [(60, 0.002), (144, 0.002), (144, 0.006), (144, 0.009), (60, 0.022)])
def test_refresh_is_found_in_spite_of_slow_drawing_and_a_busy_machine(monkeypatch, hz, cost):
    for seed in range(20):
        refresh = Refresh(busy_flip(FakeClock(monkeypatch), seed, hz, cost))
        assert refresh.vsync and 1 / refresh.period == pytest.approx(hz, rel=0.005)


@pytest.mark.parametrize("cost", [0.001, 0.003, 1 / 144, 1 / 60, 0.04])
def test_a_busy_machine_is_not_taken_for_a_refresh(monkeypatch, cost):
    assert not any(Refresh(busy_flip(FakeClock(monkeypatch), seed, None, cost)).vsync for seed in range(20))


def test_a_slow_flip_is_not_taken_for_a_refresh(monkeypatch):
    clock = FakeClock(monkeypatch)
    refresh = Refresh(lambda: clock.advance(1 / 144))
    assert not refresh.vsync
    assert np.diff([refresh.flip() for _ in range(5)]) == pytest.approx(1 / 60)
