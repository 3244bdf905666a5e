"""One trial's EEG: which of it can be used, and its features."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from affectrig.data.recording import Recording, Samples
from affectrig_analysis.features.eeg.bands import SHORT_SECONDS, band_features, half_overlapping_seconds, log_band_power
from affectrig_analysis.features.eeg.blinks import EyeActivity
from affectrig_analysis.features.eeg.feature_sets import features_by

SWING = 5.0
"""A second is left out if it swings this many times as far as is usual for its channel."""
LEAST_SWING_UV = 150
"""Below this it may be alpha, which grows as much when the eyes close."""
MOST_CHANNELS_LOST = 0.25
TOO_SHORT = "band power needs a baseline and a stimulus of 1 s or more"


@dataclass(frozen=True)
class TrialEeg:
    tables: dict[str, dict[str, float]] = field(default_factory=dict)
    reason: str = ""
    """Why there are none."""
    lost_channels: tuple[str, ...] = ()
    windows: int = 0
    windows_dropped: int = 0


def is_long_enough(baseline: tuple[float, float], stimulus: tuple[float, float]) -> bool:
    return min(baseline[1] - baseline[0], stimulus[1] - stimulus[0]) > 0.94


def usual_swings(cleaned: Recording) -> Samples:
    parts = (cleaned.samples[segment].T for segment in cleaned.segments)
    swings = [
        np.ptp(half_overlapping_seconds(p, cleaned.rate), axis=2) for p in parts if p.shape[1] >= round(cleaned.rate)
    ]
    return np.asarray(np.median(np.hstack(swings), axis=1)) if swings else np.full(len(cleaned.channels), np.nan)


def trial_eeg(
    cleaned: Recording,
    usual: Samples,
    usable: Samples,
    windows: tuple[tuple[float, float], tuple[float, float]],
    recipe: str,
    further: tuple[str, ...],
    eyes: Sequence[EyeActivity] = (),
) -> TrialEeg:
    """`windows` are the baseline and the stimulus, and `usable` says of each channel whether it was sound in them."""
    rate, names = cleaned.rate, [channel.name for channel in cleaned.channels]
    segment = cleaned.segment_over(windows[0][0], windows[1][1])
    if not segment:
        return TrialEeg(reason="the recording has a gap")
    parts = [cleaned.between(*window, segment) for window in windows]
    # A screen of one second may be a frame short.
    parts = [
        slice(p.start, min(p.start + round(rate), segment.stop)) if 0.95 * rate < p.stop - p.start < rate else p
        for p in parts
    ]
    if min(part.stop - part.start for part in parts) < round(rate):
        return TrialEeg(reason=TOO_SHORT)
    rest, during = (cleaned.samples[part].T for part in parts)
    seconds = [half_overlapping_seconds(values, rate) for values in (rest, during)]
    limits = np.maximum(SWING * usual, [LEAST_SWING_UV * bool(channel.unit) for channel in cleaned.channels])
    wild = [np.ptp(own, axis=2) > limits[:, None] for own in seconds]
    # A channel that is wild for most of the trial goes, so that it does not take the others along.
    kept = usable & (wild[0].mean(axis=1) <= 0.5) & (wild[1].mean(axis=1) <= 0.5)
    calm = [~own[kept].any(axis=0) for own in wild]
    for part, is_calm in zip(parts, calm, strict=True):
        starts = cleaned.times[part][:: round(rate) // 2][: len(is_calm)]
        for activity in eyes:
            is_calm &= ~activity.has_blink(starts, starts + 1)
    counts = sum(map(len, calm)), sum(int((~own).sum()) for own in calm)
    too_many = (usable & ~kept).sum() > MOST_CHANNELS_LOST * usable.sum()
    if too_many or not kept.any() or min(own.mean() for own in calm) < 0.5:
        return TrialEeg({}, "over half of its baseline or stimulus is artefact", (), *counts)
    is_short = recipe != "paper" and min(rest.shape[1], during.shape[1]) < SHORT_SECONDS * rate
    at_a_time = min(int(own.sum()) for own in calm) if is_short else None
    before, power = (log_band_power(own[:, good], at_a_time) for own, good in zip(seconds, calm, strict=True))
    power = power if recipe == "paper" else power - before
    tables = {"eeg": band_features(np.where(kept[:, None], power, np.nan), names)}
    stretch = (during - rest.mean(axis=1, keepdims=True))[:, _longest_calm(calm[1], round(rate))]
    for name in further:
        each = {names[i]: features_by(name, stretch[i], rate) for i in np.flatnonzero(kept)}
        tables[f"eeg_{name}"] = {f"{ch}_{feature}": value for ch, own in each.items() for feature, value in own.items()}
    return TrialEeg(tables, "", tuple(names[i] for i in np.flatnonzero(usable & ~kept)), *counts)


def _longest_calm(calm: Samples, length: int) -> slice:
    if calm.all():
        return slice(None)
    (run,) = max(ndimage.find_objects(ndimage.label(calm)[0]), key=lambda run: run[0].stop - run[0].start)
    return slice(run.start * (length // 2), (run.stop - 1) * (length // 2) + length)
