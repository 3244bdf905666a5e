"""Detects blinks as brief, slow deflections in the EOG and at the frontal electrodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from affectrig.data.electrodes import near_the_eyes
from affectrig.data.quality import WHOLE_CYCLES_SECONDS
from affectrig.data.recording import Recording, Samples, Times
from affectrig_signals.filtering import interpolate_missing
from affectrig_signals.windows import Window, count_in_windows, window_slice

BLINK_SDS = 5.0
THRESHOLD_MICROVOLTS = (50.0, 100.0)
"""The threshold is BLINK_SDS robust SDs of a channel's deflections, but stays within these limits."""
SURROUNDING_SECONDS = 1.0
MARGIN_SECONDS = 0.2
"""A blink is taken to begin this long before it passes the threshold, and to end this long after."""
_DETECTION_RATE = 50
_FEW_ELECTRODES, _MANY_ELECTRODES = 4, 12


@dataclass(frozen=True)
class EyeActivity:
    """The slow activity of the channels that show the eyes, and the blinks in it."""

    names: list[str]
    times: Times
    smoothed: Samples
    """Samples × channels, in µV where the unit is known."""
    blink_times: Times
    """The times of the samples that pass the threshold."""
    channels_needed: int
    """How many channels must show a deflection."""

    def peak_to_peak(self, window: Window) -> float:
        """The peak-to-peak amplitude in the window, which also shows saccades and closed eyes."""
        inside = self.smoothed[window_slice(self.times, window)]
        return float(np.sort(np.ptp(inside, axis=0))[-self.channels_needed]) if inside.size else 0.0


def has_blink(eyes: Sequence[EyeActivity], starts: Times | float, ends: Times | float) -> Samples:
    """For each window, whether a blink in any of `eyes` reaches into it."""
    found = np.zeros(np.shape(starts), bool)
    for activity in eyes:
        found |= count_in_windows(activity.blink_times, starts - MARGIN_SECONDS, ends + MARGIN_SECONDS) > 0
    return found


def blink_columns(recording: Recording, electrodes: Sequence[int]) -> list[int]:
    """The frontal ones of these columns, or all of them if none is known to be frontal or there are only a few.

    A headband has its reference on the forehead, and so shows a blink best at the electrodes far from the eyes.
    """
    frontal = near_the_eyes([recording.channels[column].name for column in electrodes])
    chosen = [column for column, is_frontal in zip(electrodes, frontal, strict=True) if is_frontal]
    return chosen if chosen and len(electrodes) > _FEW_ELECTRODES else list(electrodes)


def eye_activity(
    recording: Recording, columns: Sequence[int], reference_columns: Sequence[int] = (), is_corrected: bool = False
) -> EyeActivity:
    """Finds the blinks in these columns, against the mean of the reference columns.

    Among many channels, or after ocular correction, a deflection in a single one is taken to be an electrode's noise.
    """
    step = max(int(recording.rate // _DETECTION_RATE), 1)
    reference = sum(_smoothed(recording, column, step) for column in reference_columns) / max(len(reference_columns), 1)
    smoothed = np.column_stack([_smoothed(recording, column, step) - reference for column in columns])
    segment_times = [recording.times[segment][::step] for segment in recording.segments]
    width = 2 * round(SURROUNDING_SECONDS * recording.rate / step / 2) + 1
    bounds, deflected = np.cumsum([len(part) for part in segment_times])[:-1], np.zeros(len(smoothed), int)
    for column, values in zip(columns, smoothed.T, strict=True):
        parts = np.split(values, bounds)
        deflections = np.abs(np.concatenate([p - ndimage.median_filter(p, width, mode="mirror") for p in parts]))
        threshold = BLINK_SDS * 1.4826 * np.median(deflections)
        # Without a unit the limits in µV cannot apply, so the threshold is doubled instead.
        has_unit = recording.channels[column].microvolts
        deflected += deflections > (np.clip(threshold, *THRESHOLD_MICROVOLTS) if has_unit else 2 * threshold)
    order = np.argsort(times := np.concatenate(segment_times), kind="stable")
    needed = min(2 if is_corrected or len(columns) > _MANY_ELECTRODES else 1, len(columns))
    names = [recording.channels[column].name for column in columns]
    return EyeActivity(names, times[order], smoothed[order], times[order][deflected[order] >= needed], needed)


def _smoothed(recording: Recording, column: int, step: int) -> Samples:
    """Every `step`th sample of a 0.1 s moving average, which cancels line noise and most alpha, but not a blink."""
    width = max(round(WHOLE_CYCLES_SECONDS * recording.rate), 1)
    parts = [
        ndimage.uniform_filter1d(interpolate_missing(recording.samples[segment, column]), width)[::step]
        for segment in recording.segments
    ]
    return np.asarray(np.concatenate(parts) * (recording.channels[column].microvolts or 1))
