"""Each muscle's response in a trial, against that trial's baseline."""

import math
from collections import Counter
from dataclasses import dataclass

from affectrig.attempts import Attempt
from affectrig.recording import Recording
from affectrig_analysis.emg.envelope import LOWEST_RATE, rectified
from affectrig_analysis.trials import unscorable
from affectrig_analysis.usability import channel_faults

MARGIN_SECONDS = 1.5
"""Signal on either side of a trial, in which the filters settle."""


@dataclass(frozen=True)
class Muscle:
    name: str
    recording: Recording
    column: int


@dataclass(frozen=True)
class Response:
    log_ratio: float | None = None
    change_uv: float | None = None
    """None also if the channel's unit is unknown."""
    reason: str = ""
    """Why there is no value."""


def muscles(recordings: list[Recording]) -> list[Muscle]:
    found = [
        Muscle(channel.name, recording, column)
        for recording in recordings
        for column, channel in enumerate(recording.channels)
        if channel.kind in ("emg", "emg-envelope")
    ]
    # Two devices may name the same muscle.
    uses = Counter(name for name, _ in {(muscle.name, muscle.recording.device) for muscle in found})
    return [m if uses[m.name] == 1 else Muscle(f"{m.recording.device}_{m.name}", m.recording, m.column) for m in found]


def response(muscle: Muscle, attempt: Attempt, baseline_seconds: float | None, mains_hz: float) -> Response:
    recording, channel = muscle.recording, muscle.recording.channels[muscle.column]
    if unscorable(attempt) or not attempt.span:
        return Response(reason=unscorable(attempt))
    baseline, (onset, offset) = attempt.baseline(baseline_seconds), attempt.span
    if not baseline:
        return Response(reason="the trial has no baseline screen, and scoring.baseline is not set")
    if channel.kind == "emg" and recording.rate < LOWEST_RATE:
        return Response(reason=f"{recording.rate:.0f} Hz is too slow for raw EMG; is its kind emg-envelope?")

    def fault(start: float, end: float) -> str:
        return channel_faults(recording, [muscle.column], start, end)[muscle.column]

    segment = recording.segment_over(baseline[0], offset)
    if not segment or fault(baseline[0], offset):
        return Response(reason=fault(baseline[0], offset))
    # A saturated neighbourhood would ring into the trial, so then the filter does without it.
    before, after = baseline[0] - MARGIN_SECONDS, offset + MARGIN_SECONDS
    start = baseline[0] if "signal" in fault(before, offset) else before
    end = offset if "signal" in fault(baseline[0], after) else after
    part = recording.between(start, end, segment)
    values = recording.samples[part, muscle.column].astype(float)
    amplitude = rectified(values, recording.rate, mains_hz) if channel.kind == "emg" and len(values) > 1 else values
    means = []
    for window in (baseline, (onset, offset)):
        inside = recording.between(*window, part)
        if inside.start == inside.stop:
            return Response(reason="the baseline or the stimulus is shorter than a sample")
        means.append(float(amplitude[inside.start - part.start : inside.stop - part.start].mean()))
    rest, during = means
    if not (rest > 0 and during > 0):
        return Response(reason="the mean amplitude is not above zero")
    factor = channel.microvolts
    return Response(math.log(during / rest), (during - rest) * factor if factor else None)
