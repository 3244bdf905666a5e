"""EEG band power in a time window, after the rejection of those of Welch's windows that hold artifacts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage, signal

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.data.recording import Recording, Samples, Times
from affectrig_signals.eeg.band_power import SHORT_SECONDS, STANDARD_BINS, Band, log_band_power
from affectrig_signals.eeg.blinks import EyeActivity, has_blink
from affectrig_signals.faults import GAP
from affectrig_signals.windows import Window, half_overlapping, samples_in_window

REJECT_RATIO, REJECT_MICROVOLTS = 5.0, 150
"""A second is rejected if its peak-to-peak amplitude exceeds both this multiple of the channel's median and these µV.

The multiple alone would reject alpha, which grows as much when the eyes close.
"""
MAX_SHARE_OF_CHANNELS_LOST = 0.25
TOO_SHORT = "band power needs a baseline and a stimulus of 1 s or more"
UNFILTERED_WINDOW_SECONDS = 2
ENOUGH_WINDOWS = 10
"""Someone who blinks often loses over half of a resting block, and still has enough windows left."""


@dataclass(frozen=True)
class EegResponse:
    """The EEG in one window. If `rejection` gives a reason, only the counts of seconds are filled in."""

    rejection: str | None = None
    seconds: int = 0
    """How many overlapping one-second windows the baseline and the window hold."""
    seconds_rejected: int = 0
    kept: Samples = field(default_factory=lambda: np.zeros(0, bool))
    """For each channel, whether it has values."""
    power: Samples = field(default_factory=lambda: np.zeros(0))
    """Channels × standard bands: the log power, which is NaN for a channel that was not kept."""
    clean_stretch: Samples = field(default_factory=lambda: np.zeros(0))
    """Channels × samples: the longest stretch without a rejected second, minus the baseline's mean voltage."""


def is_long_enough(window: Window) -> bool:
    """Whether the window lasts a second. A screen of one second may be a frame short."""
    return window[1] - window[0] > 0.94


def amplitude_limits(cleaned: Recording) -> Samples:
    """For each channel, the peak-to-peak amplitude above which a second is rejected."""
    length = round(cleaned.rate)
    parts = [cleaned.samples[segment].T for segment in cleaned.segments if segment.stop - segment.start >= length]
    amplitudes = [np.ptp(half_overlapping(part, length), axis=2) for part in parts]
    medians = np.median(np.hstack(amplitudes), axis=1) if amplitudes else np.nan
    floors = [REJECT_MICROVOLTS if channel.unit else 0 for channel in cleaned.channels]
    return np.asarray(np.maximum(REJECT_RATIO * medians, floors))


def eeg_response(
    cleaned: Recording,
    baseline: Window,
    window: Window,
    usable: Samples,
    limits: Samples,
    eyes: Sequence[EyeActivity] = (),
    subtract_baseline: bool = True,
) -> EegResponse:
    """Measures the channels that the mask `usable` selects, in a window that follows its baseline.

    Seconds are rejected if they exceed a channel's limit, or if any of `eyes` shows a blink in them.
    """
    rate, length = cleaned.rate, round(cleaned.rate)
    if not (segment := cleaned.segment_over(baseline[0], window[1])):
        return EegResponse(GAP)
    parts = [_rows(cleaned, segment, baseline), _rows(cleaned, segment, window)]
    if (shortest := min(part.stop - part.start for part in parts)) < length:
        return EegResponse(TOO_SHORT)
    before, during = (cleaned.samples[part].T for part in parts)
    seconds = [half_overlapping(before, length), half_overlapping(during, length)]
    too_large = [np.ptp(windows, axis=2) > limits[:, None] for windows in seconds]
    # A channel that is mostly artifact is dropped, so that it does not cost the other channels their seconds.
    kept = usable & (too_large[0].mean(axis=1) <= 0.5) & (too_large[1].mean(axis=1) <= 0.5)
    accepted = []
    for part, exceeds in zip(parts, too_large, strict=True):
        starts = cleaned.times[part][:: length // 2][: exceeds.shape[1]]
        accepted.append(~exceeds[kept].any(axis=0) & ~has_blink(eyes, starts, starts + 1))
    total, rejected = sum(map(len, accepted)), sum(int((~mask).sum()) for mask in accepted)
    has_lost_too_many = (usable & ~kept).sum() > MAX_SHARE_OF_CHANNELS_LOST * usable.sum()
    if has_lost_too_many or not kept.any() or min(mask.mean() for mask in accepted) < 0.5:
        return EegResponse("over half of its baseline or stimulus is artifact", total, rejected)
    is_short = subtract_baseline and shortest < SHORT_SECONDS * rate
    group_size = min(int(mask.sum()) for mask in accepted) if is_short else None
    power = log_band_power(seconds[1][:, accepted[1]], rate, STANDARD_BINS, group_size)
    if subtract_baseline:
        power -= log_band_power(seconds[0][:, accepted[0]], rate, STANDARD_BINS, group_size)
    stretch = (during - before.mean(axis=1, keepdims=True))[:, _longest_stretch(accepted[1], length)]
    return EegResponse(None, total, rejected, kept, np.where(kept[:, None], power, np.nan), stretch)


def unfiltered_band_power(
    times: Times,
    values: Samples,
    rate: float,
    band: Band,
    limit: float,
    eyes: Sequence[EyeActivity],
    match_length: int | None = None,
) -> Samples:
    """Each channel's log power in any band, from channels × samples that may still drift.

    Welch's windows are detrended, and rejected if they hold a blink or their peak-to-peak amplitude exceeds `limit`.
    `match_length` is the number of samples of a short signal that the result will be compared with. No window is then
    longer than that, and each one's logarithm is taken by itself. Raises UnmeasurableError if too little is left.
    """
    length = min(round(UNFILTERED_WINDOW_SECONDS * rate), len(times), match_length or len(times))
    if length < 2 * rate / max(band[0], 1):
        raise UnmeasurableError("the window holds under two cycles of the band")
    windows = signal.detrend(half_overlapping(values, length))
    accepted = np.ptp(windows, axis=2).max(axis=0) <= limit
    if accepted.mean() < 0.5:
        raise UnmeasurableError(f"its peak-to-peak amplitude is over {limit:g} µV for most of the window")
    starts = times[:: length // 2][: len(accepted)]
    accepted &= ~has_blink(eyes, starts, starts + length / rate)
    if accepted.mean() < 0.5 and accepted.sum() < ENOUGH_WINDOWS:
        raise UnmeasurableError("blinks leave too little of the window")
    return log_band_power(windows[:, accepted], rate, [band], 1 if match_length else None)[:, 0]


def _rows(cleaned: Recording, segment: slice, window: Window) -> slice:
    """The window's samples. One that falls a frame short of a second is extended to a second."""
    part = samples_in_window(cleaned, segment, window)
    if 0.95 * cleaned.rate < part.stop - part.start < cleaned.rate:
        return slice(part.start, min(part.start + round(cleaned.rate), segment.stop))
    return part


def _longest_stretch(accepted: Samples, length: int) -> slice:
    """The samples of the longest run of accepted windows, which are `length` long and overlap by half."""
    if accepted.all():
        return slice(None)
    (run,) = max(ndimage.find_objects(ndimage.label(accepted)[0]), key=lambda run: run[0].stop - run[0].start)
    return slice(run.start * (length // 2), (run.stop - 1) * (length // 2) + length)
