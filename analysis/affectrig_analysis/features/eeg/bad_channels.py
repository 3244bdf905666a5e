"""Finds the EEG channels that are flat or noisy for most of a run."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from affectrig.data.electrodes import on_the_scalp
from affectrig.data.recording import Recording, Samples
from affectrig.data.scorability import unscorable_channels
from affectrig_analysis.features.eeg.filtering import filtered_eeg, whole_seconds, wide_band

PIECE_SECONDS, MOST_PIECES = 20, 8
QUIET_MICROVOLTS = 1.0
NOISY, QUIET = 4.0, 0.1
"""Times the median channel's amplitude."""
_known: WeakKeyDictionary[Recording, dict[int, str]] = WeakKeyDictionary()


def scalp_columns(recording: Recording) -> list[int]:
    columns = [column for column, channel in enumerate(recording.channels) if channel.kind == "eeg"]
    is_scalp = on_the_scalp([recording.channels[column].name for column in columns])
    return [column for column, on_scalp in zip(columns, is_scalp, strict=True) if on_scalp]


def bad_channels(recording: Recording) -> dict[int, str]:
    """The scalp electrodes that cannot be used at all, by column, each with its cause."""
    if recording not in _known:
        scalp = scalp_columns(recording)
        causes = {
            n: cause for n, cause in unscorable_channels(recording.channels, recording.rate).items() if n in scalp
        }
        if columns := [column for column in scalp if column not in causes]:
            causes |= _by_amplitude(recording, columns)
        _known[recording] = dict(sorted(causes.items()))
    return _known[recording]


def _by_amplitude(recording: Recording, columns: list[int]) -> dict[int, str]:
    """By each one's SD in its median second, which blinks and passing faults leave alone."""
    if not (pieces := _pieces(recording)):
        return {}
    filtered, _ = filtered_eeg(replace(recording, segments=pieces), columns, *wide_band(recording))
    seconds = filtered.samples.T[:, whole_seconds(filtered, [(-np.inf, np.inf)])]
    if not seconds.size:
        return {}
    channels, sizes = [recording.channels[column] for column in columns], _usual_sd(seconds)
    # Beside a very noisy channel a sound one looks quiet, so being quieter is not enough.
    floor = QUIET_MICROVOLTS if all(channel.microvolts for channel in channels) else 1e-3 * sizes.max()
    flat = (sizes <= QUIET * np.median(sizes)) & (sizes <= floor)
    if channels[0].unreferenced and (~flat).sum() > 2:  # what all electrodes share would hide a noisy one
        sizes = _usual_sd(seconds - np.median(seconds[~flat], axis=0))
    noisy = sizes > NOISY * np.quantile(sizes[~flat], 0.5, method="lower") if not flat.all() else flat
    causes = {f"it is over {NOISY:g} times as noisy as the others": noisy, "it is flat": flat}
    return {columns[place]: cause for cause, found in causes.items() for place in np.flatnonzero(found)}


def _usual_sd(seconds: Samples) -> Samples:
    return np.asarray(np.median(seconds.std(axis=2), axis=1))


def _pieces(recording: Recording) -> list[slice]:
    """From all over the run. Before its first event and after its last, the electrodes may be off."""
    length = round(PIECE_SECONDS * recording.rate)
    pieces = [slice(n, min(n + length, s.stop)) for s in recording.segments for n in range(s.start, s.stop, length)]
    if times := [event.time for event in recording.events]:
        first, last = min(times), max(times)
        pieces = [
            p for p in pieces if recording.times[p.stop - 1] >= first and recording.times[p.start] <= last
        ] or pieces
    return pieces[:: 1 + (len(pieces) - 1) // MOST_PIECES] if pieces else []
