"""Raw EEG to filtered EEG at one common rate, with single spikes bridged first."""

import mne
import numpy as np
from scipy import ndimage

from affectrig.data import timeline
from affectrig.data.recording import Recording, Samples

RATE = 128
"""All EEG is brought to this, so that counts and differences mean the same on every amplifier."""
WIDE_BAND_HZ = (1.0, 45.0)
SPIKE_SDS, SPIKE_SECONDS = 25.0, 0.025


def wide_band(recording: Recording) -> tuple[float, float]:
    return WIDE_BAND_HZ[0], min(WIDE_BAND_HZ[1], 0.45 * recording.rate)


def filtered_eeg(
    recording: Recording, columns: list[int], low: float | None, high: float
) -> tuple[Recording, list[float]]:
    """A channel at a time, since the raw signal can be gigabytes."""
    down = recording.rate / RATE if abs(recording.rate / RATE - 1) > 0.02 else 1.0
    parts, times, spikes = [], [], []
    for segment in recording.segments:
        own, struck = [], np.zeros(segment.stop - segment.start, bool)
        for column in columns:
            values = recording.samples[segment, column].astype(float) * (recording.channels[column].microvolts or 1)
            struck |= _mend(values, recording.rate)
            own.append(_resampled(band_passed(values - values.mean(), recording.rate, low, high), down))
        parts.append(np.array(own))
        times.append(np.interp(np.arange(len(own[0])) * down, np.arange(len(struck)), recording.times[segment]))
        spikes += recording.times[segment][np.diff(struck, prepend=False) & struck].tolist()
    ends = np.cumsum([0, *map(len, times)])
    segments, samples = timeline.slices(ends[:-1], ends[-1]), np.hstack(parts).T
    rate, bad_spans = recording.rate / down, recording.bad_spans
    return Recording(recording.name, np.concatenate(times), samples, [], rate, segments, bad_spans=bad_spans), spikes


def _resampled(values: Samples, down: float) -> Samples:
    """What was above the new Nyquist frequency is already gone."""
    if down == 1:
        return values
    return np.asarray(
        ndimage.map_coordinates(values, [np.arange(0, len(values) - 0.999, down)], order=5, mode="nearest")
    )


def _mend(values: Samples, rate: float) -> Samples:
    """Bridges spikes and missing values in place, before a filter can spread them. Returns where the spikes were."""
    known, places = np.isfinite(values), np.arange(len(values))
    values[~known] = np.interp(places[~known], places[known], values[known]) if known.any() else 0
    jumps = np.abs(values - ndimage.median_filter(values, 2 * round(SPIKE_SECONDS * rate) + 1, mode="mirror"))
    usual = 1.4826 * np.median(np.abs(np.diff(values[:: max(round(rate / RATE), 1)], prepend=values[0])))
    spikes = np.asarray((jumps > SPIKE_SDS * usual) & (usual > 0))
    values[spikes] = np.interp(places[spikes], places[~spikes], values[~spikes])
    return spikes


def band_passed(values: Samples, rate: float, low: float | None, high: float) -> Samples:
    width = min(4.0, rate / 2 - high)
    return np.asarray(mne.filter.filter_data(values, rate, low, high, h_trans_bandwidth=width, verbose="error"))


def whole_seconds(recording: Recording, spans: list[tuple[float, float]]) -> Samples:
    """Seconds × samples: the indices of each second that touches a span, and that the file does not mark as bad."""
    length = round(recording.rate)
    starts = np.concatenate([np.arange(s.start, s.stop - length + 1, length) for s in recording.segments])
    wanted = np.zeros(len(starts), bool)
    for start, end in spans:
        wanted |= (recording.times[starts] > start - 1) & (recording.times[starts] < end)
    for span in recording.bad_spans:
        if not span.channels:
            wanted &= (recording.times[starts] <= span.start - 1) | (recording.times[starts] > span.end)
    return np.asarray(starts[wanted, None] + np.arange(length))
