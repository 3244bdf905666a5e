"""Builds Recordings from the samples, times and channels that a reader has parsed."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from affectrig.data import packet_counter, timeline
from affectrig.data.channels import Channel, bookkeeping_kind
from affectrig.data.electrodes import has_biosemi_labels, is_site, other_sensor, with_standard_names
from affectrig.data.optodes import with_optode_names
from affectrig.data.recording import Recording, Samples, Times

NO_BREAKS = np.zeros(0, np.intp)
_INTERPOLATED_GAP_SECONDS = 0.1
_MICROSIEMENS = re.compile(r"[uµμ]S|(?i:(micro|[uµμ])(siemens?|mho))")


def named(channels: Sequence[Channel]) -> list[Channel]:
    """Give each channel a unique name, and a kind if its name or unit leaves no doubt."""
    channels = with_optode_names(channels)
    names = [channel.name for channel in channels if not channel.auxiliary and not bookkeeping_kind(channel.name)]
    sites = sum(map(is_site, names))
    is_biosemi = has_biosemi_labels(names)
    is_montage = sites >= 3 and 2 * sites >= len(names) and not is_biosemi
    uses: Counter[str] = Counter()
    result = []
    for number, channel in enumerate(channels, 1):
        name, is_unknown = channel.name or f"ch{number}", channel.kind == "other" and not channel.auxiliary
        if kind := bookkeeping_kind(name):
            channel = replace(channel, kind=kind, auxiliary=True, is_counter=name.lower() == "counter")
        elif is_unknown and _is_skin_conductance(channel):
            channel = replace(channel, kind="eda")
        elif is_unknown and is_montage and is_site(name) and (channel.microvolts or not channel.unit):
            channel = replace(channel, kind="eeg")
        elif (channel.kind == "eeg" or (is_unknown and is_montage)) and (kind := other_sensor(name)):
            channel = replace(channel, kind=kind)
        uses[name] += 1
        name = name if uses[name] == 1 else f"{name} {uses[name]}"
        result.append(replace(channel, name=name, unreferenced=channel.unreferenced or is_biosemi))
    return with_standard_names(result)


def _is_skin_conductance(channel: Channel) -> bool:
    """Whether the unit is microsiemens. A lower-case 'us' could be microseconds, so then the name must agree."""
    is_named_so = re.search(r"eda|gsr|skin", channel.name, re.IGNORECASE)
    return bool(_MICROSIEMENS.fullmatch(channel.unit) or (is_named_so and channel.microsiemens == 1))


def sampled(name: str, values: Samples, channels: Sequence[Channel], rate: float) -> Recording:
    """Build a Recording from samples without timestamps. They are taken to be evenly spaced, with no gaps."""
    segments = timeline.slices(NO_BREAKS, len(values))
    return Recording(name, np.arange(len(values)) / rate, values, named(channels), rate, segments)


def stamped(
    name: str,
    times: Times,
    values: Samples,
    channels: Sequence[Channel],
    nominal_rate: float,
    notes: list[str],
    breaks: timeline.Indices = NO_BREAKS,
) -> Recording:
    """Build a Recording from samples that each have a timestamp.

    With a nominal rate, the times are dejittered and gaps are detected. With a rate of 0 they are kept as they are.
    `breaks` are the indices at which a new segment is known to begin. Remarks are appended to `notes`.
    """
    counter = next((index for index, channel in enumerate(channels) if channel.is_counter), None)
    signals = [index for index, c in enumerate(channels) if c.is_signal]
    signals = signals or [index for index, channel in enumerate(channels) if not channel.auxiliary]
    if counter is not None and signals:
        keep, losses = packet_counter.check_counter(values[:, counter], values[:, signals])
        if not keep.all():
            notes.append(f"{name}: {np.sum(~keep):,} repeated samples were left out.")
            times, values, breaks = times[keep], values[keep], np.cumsum(keep.astype(np.intp))[breaks - 1]
        if len(losses):
            notes.append(f"{name}: the packet counter shows a loss in {len(losses):,} places.")
        breaks = np.concatenate([breaks, losses])
    if nominal_rate:
        times, segments = timeline.regularize(times, nominal_rate, breaks)
    else:
        segments = timeline.irregular_segments(times)
    rate = timeline.measured_rate(times, segments) or nominal_rate
    return _without_interpolated(Recording(name, times, values, list(channels), rate, segments), notes)


def _without_interpolated(recording: Recording, notes: list[str]) -> Recording:
    """Turn long stretches of samples that Emotiv's software flags as interpolated into gaps."""
    columns = [n for n, channel in enumerate(recording.channels) if channel.name.lower().startswith("interpolate")]
    if not columns or not 0 < (flagged := recording.samples[:, columns[0]] == 1).sum() < len(flagged):
        return recording
    keep = ~ndimage.binary_opening(flagged, np.ones(max(round(_INTERPOLATED_GAP_SECONDS * recording.rate), 1)))
    if keep.all():
        return recording
    notes.append(f"{recording.name}: {np.sum(~keep):,} samples that the device had interpolated were left out.")
    starts = np.r_[[segment.start for segment in recording.segments], np.flatnonzero(~keep)]
    segments = timeline.slices(np.r_[0, np.cumsum(keep)][starts], int(keep.sum()))
    return replace(recording, times=recording.times[keep], samples=recording.samples[keep], segments=segments)


def by_counter(name: str, values: Samples, channels: Sequence[Channel], rate: float, notes: list[str]) -> Recording:
    """Build a Recording that is timed by its packet counter. A loss longer than the counter's cycle goes unseen."""
    channels = named(channels)
    counter = next((index for index, channel in enumerate(channels) if channel.is_counter), None)
    index = np.arange(len(values)) if counter is None else packet_counter.counted_positions(values[:, counter])
    recording = stamped(name, index / rate, values, channels, rate, notes)
    return replace(recording, rate=rate)
