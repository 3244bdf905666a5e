"""Estimates the time and the disk space that trials need."""

from collections.abc import Sequence

from affectrig.config.measures import Measure
from affectrig.config.rig_file import Device, Rig
from affectrig.config.scoring import FNIRS_LAG_SECONDS
from affectrig.config.steps import (
    AffectGridStep,
    AnyStep,
    KeyStep,
    QuestionStep,
    SpeakStep,
    TextStep,
    answer_scales,
    is_speeded,
)
from affectrig.store.plan import Trial

ASSUMED_BYTES_A_SECOND = 140_000
"""The data rate of 32 channels at 1000 Hz. The real rate of an LSL stream is unknown until it runs."""
VGA_VIDEO_BYTES_A_SECOND = 600_000
SPARE_SECONDS = 1


def expected_seconds(trial: Trial) -> float:
    """Estimate a trial's duration, with typical times for reading and answering."""

    def guess(step: AnyStep) -> float:
        if isinstance(step, QuestionStep):
            return 2.5 if step.choices else 8
        if isinstance(step, KeyStep) and step.keys:
            return 1
        return 6 if isinstance(step, AffectGridStep | TextStep | SpeakStep) else 3.5

    def seconds(step: AnyStep) -> float:
        if not step.duration:
            return guess(step)
        return (
            min(step.duration, guess(step))
            if is_speeded(step) and getattr(step, "ends_on_key", False)
            else step.duration
        )

    # A step that depends on an answer is mostly feedback on an error, and so is rare.
    usual = (step for step in trial.steps if not step.when.keys() & set(trial.deciding_answers))
    return sum(map(seconds, usual)) + (15 if trial.preface else 0)


def expected_bytes(trials: Sequence[Trial], rig: Rig) -> float:
    """Estimate the bytes that recording these trials will take."""

    def bytes_a_second(device: Device) -> float:
        if device.is_camera:
            return VGA_VIDEO_BYTES_A_SECOND * device.size[0] * device.size[1] * device.fps / (640 * 480 * 30)
        return 0 if device.file else 20_000 if device.simulated else ASSUMED_BYTES_A_SECOND

    return sum(map(expected_seconds, trials)) * (5000 + sum(map(bytes_a_second, rig.devices.values())))


def response_lag(trial: Trial, index: int, rig: Rig, measures: Sequence[Measure]) -> float:
    """Return the seconds that the recording must go on after a step, to cover every scoring window locked to it."""
    step, lags = trial.steps[index], []
    for measure in (measure for measure in measures if measure.applies_to(trial.block)):
        seconds = step.duration or 0
        onsets = [event.delay(seconds, 0) for event in step.during if event.title.casefold() == measure.at.casefold()]
        onsets += [0] if index in trial.steps_called(measure.at) else []
        if measure.last_second is not None:
            lags += [onset + measure.last_second - (0 if answer_scales(step) else seconds) for onset in onsets]
    if rig.has_fnirs and index == trial.stimulus_index:
        lags.append(FNIRS_LAG_SECONDS)
    return max(lags) + SPARE_SECONDS if lags and not (trial.recall or trial.practice) else 0


def duration_text(seconds: float) -> str:
    """Write a duration in seconds, or in minutes from 90 s on."""
    return f"{round(seconds)} s" if seconds < 90 else f"{round(seconds / 60)} min"
