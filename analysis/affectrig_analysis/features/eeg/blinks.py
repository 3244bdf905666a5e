"""Finds blinks, as brief slow deflections at the EOG and the frontal electrodes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from affectrig.data.electrodes import near_the_eyes
from affectrig.data.quality import WHOLE_CYCLES_SECONDS
from affectrig.data.recording import Recording, Samples, Times

BLINK_SDS = 5.0
THRESHOLD_MICROVOLTS = (50.0, 100.0)
"""The threshold is so many robust SDs of a channel's deflections, but stays within these."""
SURROUNDING_SECONDS = 1.0
MARGIN_SECONDS = 0.2
"""A blink begins and ends this long before and after it passes the threshold."""
_RATE = 50
_FEW_ELECTRODES, _MANY_ELECTRODES = 4, 12


@dataclass(frozen=True)
class EyeActivity:
    names: list[str]
    times: Times
    smoothed: Samples
    """Samples × channels, in µV where the unit is known."""
    blink_times: Times
    """The samples that pass the threshold."""

    def has_blink(self, starts: Times | float, ends: Times | float) -> Samples:
        """For each window, whether a blink reaches into it."""
        first = np.searchsorted(self.blink_times, np.subtract(starts, MARGIN_SECONDS))
        return np.asarray(np.searchsorted(self.blink_times, np.add(ends, MARGIN_SECONDS)) > first)

    def peak_to_peak(self, start: float, end: float) -> float:
        """This also shows a glance or closed eyes."""
        inside = self.smoothed[slice(*np.searchsorted(self.times, (start, end)))]
        return float(np.sort(np.ptp(inside, axis=0))[-_least_channels(len(self.names))]) if inside.size else 0.0


def blink_columns(recording: Recording, electrodes: Sequence[int]) -> list[int]:
    """Of these electrodes, the frontal ones. Where none is known to be, all.

    A headband has its reference on the forehead, and so shows a blink best at the electrodes far from the eyes.
    """
    frontal = near_the_eyes([recording.channels[column].name for column in electrodes])
    chosen = [column for column, is_frontal in zip(electrodes, frontal, strict=True) if is_frontal]
    return chosen if chosen and len(electrodes) > _FEW_ELECTRODES else list(electrodes)


def eye_activity(recording: Recording, columns: Sequence[int], reference: Sequence[int] = ()) -> EyeActivity:
    step = max(int(recording.rate // _RATE), 1)
    level = sum(_smoothed(recording, column, step) for column in reference) / max(len(reference), 1)
    smoothed = np.column_stack([_smoothed(recording, column, step) - level for column in columns])
    times = [recording.times[segment][::step] for segment in recording.segments]
    width = 2 * round(SURROUNDING_SECONDS * recording.rate / step / 2) + 1
    bounds, deflected = np.cumsum([len(part) for part in times])[:-1], np.zeros(len(smoothed), int)
    for column, values in zip(columns, smoothed.T, strict=True):
        parts = np.split(values, bounds)
        deflections = np.abs(np.concatenate([p - ndimage.median_filter(p, width, mode="mirror") for p in parts]))
        threshold = BLINK_SDS * 1.4826 * np.median(deflections)
        # With no unit to set a floor, only what stands out twice as far counts.
        is_in_microvolts = recording.channels[column].microvolts
        deflected += deflections > (np.clip(threshold, *THRESHOLD_MICROVOLTS) if is_in_microvolts else 2 * threshold)
    order = np.argsort(joined := np.concatenate(times), kind="stable")
    names = [recording.channels[column].name for column in columns]
    return EyeActivity(
        names, joined[order], smoothed[order], joined[order][deflected[order] >= _least_channels(len(names))]
    )


def _least_channels(count: int) -> int:
    """Among many electrodes, a blink shows at several, and a single one that pops is no blink."""
    return 2 if count > _MANY_ELECTRODES else 1


def _smoothed(recording: Recording, column: int, step: int) -> Samples:
    """A moving average of 0.1 s cancels the hum of either mains and most of alpha, and leaves a blink."""
    parts, width = [], max(round(WHOLE_CYCLES_SECONDS * recording.rate), 1)
    for segment in recording.segments:
        values = recording.samples[segment, column].astype(float)
        if not (known := np.isfinite(values)).all():
            values = (
                np.interp(np.arange(len(values)), np.flatnonzero(known), values[known]) if known.any() else 0 * known
            )
        parts.append(ndimage.uniform_filter1d(values, width, output=float)[::step])
    return np.asarray(np.concatenate(parts) * (recording.channels[column].microvolts or 1))


def rule_in_words(names: Sequence[str]) -> str:
    low, high = THRESHOLD_MICROVOLTS
    where = ", ".join(names) if len(names) <= 8 else f"the {len(names)} electrodes"
    return (
        f"a blink being a deflection at {where} from the median of the surrounding second of over {BLINK_SDS:g} "
        f"robust SDs (at least {low:g} and at most {high:g} µV)"
    )
