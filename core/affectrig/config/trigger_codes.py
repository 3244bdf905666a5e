"""Trigger codes, and the pattern of pulses by which a run is recognised in another system's file."""

import random
from typing import Annotated

from pydantic import Field

from affectrig.config.base import Settings
from affectrig.config.steps import RESPONSE_KINDS

Code = Annotated[int, Field(ge=1, le=255)]

PULSES = 12
PULSE_INTERVALS = (0.06, 0.34)


class CodeTable(Settings):
    """The trigger code of each event. The defaults differ in their three lowest bits, which is all some links carry."""

    stimulus_on: Code = 1
    """A stimulus's onset, also in cued recall."""
    stimulus_off: Code = 2
    """A stimulus's offset."""
    baseline_on: Code = 3
    """A baseline's onset."""
    fixation_on: Code = 4
    """A fixation's onset."""
    response_on: Code = 5
    """The onset of a question or a scale."""
    other_on: Code = 6
    """The onset of any other screen."""
    pulse: Code = 7
    """The pulses that identify the run, and the test marker."""

    def of(self, event: str) -> int:
        """Return the code for an event's name, such as stimulus_on."""
        if event.removesuffix("_on") in RESPONSE_KINDS:
            return self.response_on
        if event == "test_marker":
            return self.pulse
        return int(getattr(self, event)) if event in type(self).model_fields else self.other_on


def pulse_pattern(run: str, occasion: int, shortest: float = 0.0) -> list[float]:
    """Return the times of a pattern's pulses, in seconds from the first.

    The intervals are pseudo-random, seeded by the run's name and by `occasion`, which counts the run's patterns.
    `shortest` lengthens them for a trigger box with long pulses.
    """
    rng = random.Random(f"{run}/{occasion}")
    stretch = max(0.0, shortest - PULSE_INTERVALS[0])
    times = [0.0]
    while len(times) < PULSES:
        times.append(round(times[-1] + stretch + rng.uniform(*PULSE_INTERVALS), 3))
    return times
