"""Chooses EEG channels: those on the scalp, the bad ones among them, and those that form the reference."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from affectrig.config.measure_channels import UnmeasurableError, reference_columns
from affectrig.config.measures import AVERAGE
from affectrig.data.electrodes import on_the_scalp
from affectrig.data.recording import Recording, Samples
from affectrig.data.scorability import unscorable_channels
from affectrig_signals.eeg.filtering import BROADBAND, filter_eeg, one_second_indices

EXCERPT_SECONDS, MAX_EXCERPTS = 20, 8
FLAT_MICROVOLTS = 1.0
NOISY_RATIO, FLAT_RATIO = 4.0, 0.1
"""Multiples of the median channel's standard deviation."""

_bad_channels: WeakKeyDictionary[Recording, dict[int, str]] = WeakKeyDictionary()


def scalp_columns(recording: Recording) -> list[int]:
    """The columns of the EEG channels, without external electrodes such as BioSemi's EXG1."""
    columns = [column for column, channel in enumerate(recording.channels) if channel.kind == "eeg"]
    is_scalp = on_the_scalp([recording.channels[column].name for column in columns])
    return [column for column, on_scalp in zip(columns, is_scalp, strict=True) if on_scalp]


def good_scalp_columns(recording: Recording) -> list[int]:
    """The columns of the scalp electrodes that are not bad channels."""
    return [column for column in scalp_columns(recording) if column not in bad_channels(recording)]


def columns_of_reference(recording: Recording, reference: tuple[str, ...]) -> list[int]:
    """The columns whose mean is the reference. Raises UnmeasurableError if they cannot be used."""
    if reference != (AVERAGE,):
        return reference_columns(recording.channels, reference)
    if len(columns := good_scalp_columns(recording)) < 2:
        raise UnmeasurableError("an average reference needs two good electrodes or more")
    return columns


def bad_channels(recording: Recording) -> dict[int, str]:
    """The columns of the scalp electrodes that cannot be used anywhere in the recording, each with the reason."""
    if recording not in _bad_channels:
        scalp, unscorable = scalp_columns(recording), unscorable_channels(recording.channels, recording.rate)
        causes = {column: cause for column, cause in unscorable.items() if column in scalp}
        if columns := [column for column in scalp if column not in causes]:
            causes |= _flat_or_noisy(recording, columns)
        _bad_channels[recording] = dict(sorted(causes.items()))
    return _bad_channels[recording]


def _flat_or_noisy(recording: Recording, columns: list[int]) -> dict[int, str]:
    """Compares the channels by the median of their SDs in each second, which blinks and brief faults do not move."""
    if not (excerpts := _excerpts(recording)):
        return {}
    filtered, _ = filter_eeg(replace(recording, segments=excerpts), columns, BROADBAND.limited_to(recording.rate))
    seconds = filtered.samples.T[:, one_second_indices(filtered, [(-np.inf, np.inf)])]
    if not seconds.size:
        return {}
    channels, sds = [recording.channels[column] for column in columns], _median_sd(seconds)
    # Beside a very noisy channel a good one looks flat, so a flat one must also be under an absolute limit.
    limit = FLAT_MICROVOLTS if all(channel.microvolts for channel in channels) else 1e-3 * sds.max()
    flat = (sds <= FLAT_RATIO * np.median(sds)) & (sds <= limit)
    if channels[0].unreferenced and (~flat).sum() > 2:  # the common-mode signal would hide a noisy channel
        sds = _median_sd(seconds - np.median(seconds[~flat], axis=0))
    noisy = sds > NOISY_RATIO * np.quantile(sds[~flat], 0.5, method="lower") if not flat.all() else flat
    causes = {f"it is over {NOISY_RATIO:g} times as noisy as the others": noisy, "it is flat": flat}
    return {columns[row]: cause for cause, mask in causes.items() for row in np.flatnonzero(mask)}


def _median_sd(seconds: Samples) -> Samples:
    return np.asarray(np.median(seconds.std(axis=2), axis=1))


def _excerpts(recording: Recording) -> list[slice]:
    """Excerpts spread between the first and the last event, outside which the electrodes may not be attached."""
    length, times = round(EXCERPT_SECONDS * recording.rate), recording.times
    parts = [slice(n, min(n + length, s.stop)) for s in recording.segments for n in range(s.start, s.stop, length)]
    if events := [event.time for event in recording.events]:
        first, last = min(events), max(events)
        parts = [part for part in parts if times[part.stop - 1] >= first and times[part.start] <= last] or parts
    return parts[:: 1 + (len(parts) - 1) // MAX_EXCERPTS] if parts else []
