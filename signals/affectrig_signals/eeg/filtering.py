"""The EEG pipeline's steps for single channels: spike repair, filtering, resampling and re-referencing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from affectrig.data import timeline
from affectrig.data.channels import Channel
from affectrig.data.quality import WHOLE_CYCLES_SECONDS, window_length
from affectrig.data.recording import Recording, Samples
from affectrig_signals.filtering import Filter, interpolate_missing
from affectrig_signals.windows import Window

COMMON_RATE = 128
"""Features are computed at this rate, so that zero crossings and differences mean the same on every amplifier."""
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
    filter: Filter = field(default_factory=Filter)
    resample_hz: float | None = None
    """The filter has to remove what lies above the new Nyquist frequency."""

    def limited_to(self, rate: float) -> "ChannelSteps":
        """These steps with the filter's upper cutoff lowered to what the sampling rate allows."""
        return replace(self, filter=self.filter.limited_to(rate))


BROADBAND = ChannelSteps(
    repair_spikes=True, remove_offset=True, filter=Filter(1, 45, transition_hz=4), resample_hz=COMMON_RATE
)
"""Suits ICA and the detection of bad channels."""


def filter_eeg(
    recording: Recording, columns: Sequence[int], steps: ChannelSteps, reference_columns: Sequence[int] = ()
) -> tuple[Recording, list[float]]:
    """Applies the steps to each segment of these columns, and subtracts the mean of the reference columns.

    Returns a recording that is in µV where the unit is known, and the times of the repaired spikes. It works on one
    channel at a time, since the raw signal can fill gigabytes.
    """
    step = recording.rate / (steps.resample_hz or recording.rate)
    step = step if abs(step - 1) > 0.02 else 1.0
    channels = [recording.channels[column] for column in columns]
    # An EOG channel is re-referenced only if the amplifier gave it no reference either.
    referenced = [row for row, channel in enumerate(channels) if channel.kind == "eeg" or channel.unreferenced]
    parts, times, spike_times = [], [], []
    for segment in recording.segments:
        raw_times = recording.times[segment]
        positions = np.arange(0, len(raw_times) - 0.999, step)
        part, reference = np.empty((len(columns), len(positions))), np.zeros(len(positions))
        is_spike = np.zeros(len(raw_times), bool)
        for column in dict.fromkeys([*columns, *reference_columns]):
            channel = recording.channels[column]
            values = interpolate_missing(recording.samples[segment, column]) * (channel.microvolts or 1)
            if steps.repair_spikes:
                is_spike |= _repair_spikes(values, recording.rate)
            if steps.remove_offset:
                values -= values.mean()
            values = _filter_channel(values, channel, recording.rate, steps.filter)
            if step != 1:
                values = ndimage.map_coordinates(values, [positions], order=5, mode="nearest")
            part[np.equal(columns, column)] = values
            if column in reference_columns:
                reference += values * (reference_columns.count(column) / len(reference_columns))
        for row in referenced:
            part[row] -= reference
        parts.append(part)
        times.append(np.interp(positions, np.arange(len(raw_times)), raw_times))
        spike_times += raw_times[np.diff(is_spike, prepend=False) & is_spike].tolist()
    bounds = np.cumsum([0, *map(len, times)])
    filtered = Recording(
        recording.name,
        np.concatenate(times),
        (np.hstack(parts) if len(parts) > 1 else parts[0]).T,
        [Channel(channel.name, channel.kind, "uV" if channel.microvolts else "") for channel in channels],
        recording.rate / step,
        timeline.slices(bounds[:-1], bounds[-1]),
        bad_spans=recording.bad_spans,
    )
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
    deviations = np.abs(values - ndimage.median_filter(values, 2 * round(SPIKE_SECONDS * rate) + 1, mode="mirror"))
    differences = np.diff(values[:: max(round(rate / COMMON_RATE), 1)], prepend=values[0])
    robust_sd = 1.4826 * np.median(np.abs(differences))
    is_spike = np.asarray((deviations > SPIKE_SDS * robust_sd) & (robust_sd > 0))
    values[is_spike] = np.interp(np.flatnonzero(is_spike), np.flatnonzero(~is_spike), values[~is_spike])
    return is_spike


def _filter_channel(values: Samples, channel: Channel, rate: float, band: Filter) -> Samples:
    """Dropouts and large artifacts are cut out before a slow high-pass filter and put back afterwards.

    So the filter does not spread them, and they can still be rejected where they occurred.
    """
    is_slow = band.low and band.low < SLOW_HIGH_PASS_HZ
    if not (is_slow and channel.microvolts and _may_hold_artifacts(values, rate)):
        return band.apply(values, rate)
    remainder, artifacts = _separate_artifacts(values, rate)
    filtered = band.apply(remainder, rate)
    return filtered + replace(band, low=None).apply(artifacts, rate) if artifacts.any() else filtered


def _may_hold_artifacts(microvolts: Samples, rate: float) -> bool:
    """A quick test that misses nothing that `_find_artifacts` would find. Most channels need no more than this."""
    length = window_length(rate) // 4
    starts = np.arange(0, max(len(microvolts) - length, 1), length)
    highs, lows = np.maximum.reduceat(microvolts, starts), np.minimum.reduceat(microvolts, starts)
    amplitudes = ndimage.maximum_filter1d(highs, 10) - ndimage.minimum_filter1d(lows, 10)
    return bool((highs == lows).any() or amplitudes.max() > ARTIFACT_MICROVOLTS)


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
