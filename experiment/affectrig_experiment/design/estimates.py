"""x"""

from collections.abc import Sequence

from affectrig.config.measures import Measure
from affectrig.config.rig_file import Device, Rig
from affectrig.config.scoring import FNIRS_LAG_SECONDS
from affectrig.config.steps import (
    AffectGridStep,
    AnyStep,
    QuestionStep,
    TextStep,
)
from affectrig.store.plan import Trial


def expected_seconds(trial: Trial) -> float:
    """With a guess at how long people take to read and answer."""

    def guess(step: AnyStep) -> float:
        if isinstance(step, QuestionStep):
            return 2.5 if step.choices else 8
        return 6 if isinstance(step, AffectGridStep | TextStep) else 3.5

    return sum(step.duration or guess(step) for step in trial.steps) + (15 if trial.preface else 0)


ASSUMED_BYTES_A_SECOND = 140_000
"""An LSL stream's size is unknown until it runs; this is 32 channels at 1000 Hz."""
VGA_VIDEO_BYTES_A_SECOND = 600_000
SPARE_SECONDS = 1


def disk_need(trials: Sequence[Trial], rig: Rig) -> float:
    """Bytes, roughly."""

    def bytes_a_second(device: Device) -> float:
        if device.is_camera:
            return VGA_VIDEO_BYTES_A_SECOND * device.size[0] * device.size[1] * device.fps / (640 * 480 * 30)
        return 0 if device.file else 20_000 if device.simulated else ASSUMED_BYTES_A_SECOND

    return sum(map(expected_seconds, trials)) * (5000 + sum(map(bytes_a_second, rig.devices.values())))


def response_lag(trial: Trial, index: int, rig: Rig, measures: Sequence[Measure]) -> float:
    """How long the recording must outlast this step, so that what is scored of it is on disk."""
    lags = [
        max(measure.window[1], measure.reject.window[1] if measure.reject and measure.reject.window else 0)
        - (trial.steps[index].duration or 0)
        for measure in measures
        if measure.window and measure.applies_to(trial.block) and trial.step_called(measure.at) == index
    ]
    lags += [FNIRS_LAG_SECONDS] * (rig.has_fnirs and index == trial.stimulus_index)
    return max(lags) + SPARE_SECONDS if lags and not (trial.recall or trial.practice) else 0


def clock_text(seconds: float) -> str:
    return f"{round(seconds)} s" if seconds < 90 else f"{round(seconds / 60)} min"
