"""The EEG pipeline's steps for single channels: spike repair, resampling and filtering."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from affectrig.data import timeline
from affectrig.data.channels import Channel
from affectrig.data.quality import WHOLE_CYCLES_SECONDS, window_length
from affectrig.data.recording import Recording, Samples
from affectrig_signals.filtering import Filter, interpolate_missing, resample, resampling_ratio
from affectrig_signals.windows import Window

COMMON_RATE = 128
"""Features are computed at this rate, so that zero crossings and differences mean the same on every amplifier."""
UNFILTERED_KEEP_HZ = 20
"""Only the search for blinks resamples without a filter of its own."""
SPIKE_SDS, SPIKE_SECONDS = 25.0, 0.025
SLOW_HIGH_PASS_HZ = 1
"""A high-pass filter below this cutoff would spread a dropout or an electrode pop as a drift that looks real."""
ARTIFACT_MICROVOLTS, ARTIFACT_RATIO = 500, 15
SETTLED_MICROVOLTS, SETTLED_RATIO = 30, 3
"""A large artifact exceeds both a peak-to-peak amplitude and a multiple of the channel's median in half a second.

It lasts until the signal is back under one of the two lower limits.
"""


@dataclass(frozen=True)
class ChannelSteps:
    """What is done to each EEG channel by itself, in this order. By default nothing is."""

    repair_spikes: bool = False
    remove_offset: bool = False
    resample_hz: float | None = None
    filter: Filter = field(default_factory=Filter)
    """After resampling, it needs an upper cutoff well below the new Nyquist frequency."""

    def limited_to(self, rate: float) -> "ChannelSteps":
        """These steps with the filter's upper cutoff lowered to what the sampling rate allows."""
        return replace(self, filter=self.filter.limited_to(rate))


BROADBAND = ChannelSteps(
    repair_spikes=True, remove_offset=True, filter=Filter(1, 45, transition_hz=4), resample_hz=COMMON_RATE
)
"""Suits ICA and the detection of bad channels."""


def filter_eeg(recording: Recording, columns: Sequence[int], steps: ChannelSteps) -> tuple[Recording, list[float]]:
    """Applies the steps to each segment of these columns.

    Returns a recording that is in µV where the unit is known, and the times of the repaired spikes. It works on one
    channel at a time, since the raw signal can fill gigabytes.
    """
    ratio, channels = resampling_ratio(recording.rate, steps.resample_hz), [recording.channels[n] for n in columns]
    rate, keep_hz = recording.rate * float(ratio), steps.filter.high or UNFILTERED_KEEP_HZ
    lengths = [int((segment.stop - segment.start - 1) * ratio) + 1 for segment in recording.segments]
    segments = timeline.slices(np.cumsum(lengths[:-1], dtype=np.intp), sum(lengths))
    times, spike_times = np.empty(sum(lengths)), []
    samples = np.empty((len(columns), len(times)), np.result_type(recording.samples, np.float32))
    for segment, part in zip(recording.segments, segments, strict=True):
        raw_times, is_spike = recording.times[segment], np.zeros(segment.stop - segment.start, bool)
        for row, (column, channel) in enumerate(zip(columns, channels, strict=True)):
            values = interpolate_missing(recording.samples[segment, column], samples.dtype)
            values *= channel.microvolts or 1
            if steps.repair_spikes:
                is_spike |= _repair_spikes(values, recording.rate)
            values = resample(values, recording.rate, ratio, keep_hz)
            if steps.remove_offset:
                values -= values.mean()
            samples[row, part] = _filter_channel(values, channel, rate, steps.filter)
        times[part] = np.interp(np.arange(part.stop - part.start) / float(ratio), np.arange(len(raw_times)), raw_times)
        spike_times += raw_times[np.diff(is_spike, prepend=False) & is_spike].tolist()
    described = [Channel(channel.name, channel.kind, "uV" if channel.microvolts else "") for channel in channels]
    filtered = Recording(recording.name, times, samples.T, described, rate, segments, bad_spans=recording.bad_spans)
    return filtered, spike_times


def one_second_indices(recording: Recording, windows: Sequence[Window]) -> Samples:
    """Seconds × samples: the indices of each whole second that overlaps a window and is not marked as bad."""
    length = round(recording.rate)
    starts = np.concatenate([np.arange(s.start, s.stop - length + 1, length) for s in recording.segments])
    onsets, wanted = recording.times[starts], np.zeros(len(starts), bool)
    for start, end in windows:
        wanted |= (onsets > start - 1) & (onsets < end)
    for span in recording.bad_spans:
        if not span.channels:
            wanted &= (onsets <= span.start - 1) | (onsets > span.end)
    return np.asarray(starts[wanted, None] + np.arange(length))


def _repair_spikes(values: Samples, rate: float) -> Samples:
    """Interpolates spikes in place, before a filter can spread them. Returns a mask of where they were."""
    differences = np.diff(values[:: max(round(rate / COMMON_RATE), 1)], prepend=values[0])
    threshold, is_spike = SPIKE_SDS * 1.4826 * np.median(np.abs(differences)), np.zeros(len(values), bool)
    # The running median is slow, so it is taken only around the blocks whose range could hold a spike.
    half = round(SPIKE_SECONDS * rate)
    starts = np.arange(0, len(values), block := 4 * half + 1)
    highs, lows = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    is_suspect = ndimage.maximum_filter1d(highs, 3) - ndimage.minimum_filter1d(lows, 3) > threshold
    if threshold > 0 and is_suspect.any():
        around = np.repeat(ndimage.maximum_filter1d(is_suspect, 3), block)[: len(values)]
        nearby = values[around]
        is_spike[around] = np.abs(nearby - ndimage.median_filter(nearby, 2 * half + 1, mode="mirror")) > threshold
        is_spike &= np.repeat(is_suspect, block)[: len(values)]
        if is_spike.any():
            values[is_spike] = np.interp(np.flatnonzero(is_spike), np.flatnonzero(~is_spike), values[~is_spike])
    return is_spike


def _filter_channel(values: Samples, channel: Channel, rate: float, band: Filter) -> Samples:
    """Dropouts and large artifacts are cut out before a slow high-pass filter and put back afterwards.

    So the filter does not spread them, and they can still be rejected where they occurred.
    """
    is_slow = band.low and band.low < SLOW_HIGH_PASS_HZ
    if not (is_slow and channel.microvolts and may_hold_artifacts(values, rate)):
        return band.apply(values, rate)
    remainder, artifacts = _separate_artifacts(values, rate)
    filtered = band.apply(remainder, rate)
    return filtered + replace(band, low=None).apply(artifacts, rate) if artifacts.any() else filtered


def may_hold_artifacts(values: Samples, rate: float, microvolts: float = 1) -> bool:
    """A quick test that finds any missing sample, and all that `_find_artifacts` would. Most channels pass it."""
    length = window_length(rate) // 4
    starts = np.arange(0, max(len(values) - length, 1), length)
    highs, lows = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    amplitudes = ndimage.maximum_filter1d(highs, 10) - ndimage.minimum_filter1d(lows, 10)
    return not (highs > lows).all() or bool(amplitudes.max() * microvolts > ARTIFACT_MICROVOLTS)


def _separate_artifacts(microvolts: Samples, rate: float) -> tuple[Samples, Samples]:
    """Returns the signal held level through each artifact and freed of any step that it leaves, and the artifacts."""
    smoothed = ndimage.uniform_filter1d(microvolts, max(round(WHOLE_CYCLES_SECONDS * rate), 1))
    steps, artifacts, second = np.zeros(len(smoothed)), np.zeros(len(smoothed)), round(rate)
    is_artifact = _find_artifacts(microvolts, smoothed, window_length(rate))

    def level(start: int, stop: int) -> float:
        clean = smoothed[max(start, 0) : stop][~is_artifact[max(start, 0) : stop]]
        return float(np.median(clean)) if len(clean) else np.nan

    if is_artifact.all():
        return microvolts, artifacts
    for (part,) in ndimage.find_objects(ndimage.label(is_artifact)[0]):
        before, after = level(part.start - second, part.start), level(part.stop, part.stop + second)
        artifacts[part] = microvolts[part] - (after if np.isnan(before) else before)
        steps[part.stop : part.stop + 1] = np.nan_to_num(after - before)
    return microvolts - artifacts - np.cumsum(steps), artifacts


def _find_artifacts(microvolts: Samples, smoothed: Samples, length: int) -> Samples:
    """Marks flat stretches and deflections far larger than a blink, each until the signal has settled again."""

    def peak_to_peak(values: Samples) -> Samples:
        return np.asarray(ndimage.maximum_filter1d(values, length) - ndimage.minimum_filter1d(values, length))

    amplitudes, flat = peak_to_peak(smoothed), ndimage.maximum_filter1d(peak_to_peak(microvolts) == 0, 2 * length)
    median = np.median(amplitudes)
    extreme = flat | (amplitudes > max(ARTIFACT_RATIO * median, ARTIFACT_MICROVOLTS))
    stretches = ndimage.label(extreme | (amplitudes > max(SETTLED_RATIO * median, SETTLED_MICROVOLTS)))[0]
    return np.isin(stretches, np.unique(stretches[extreme]))
