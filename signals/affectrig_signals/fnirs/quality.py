"""Finds the optodes that are dead, dark, saturated or not coupled to the scalp."""

from weakref import WeakKeyDictionary

import mne
import numpy as np
from mne.preprocessing import nirs

from affectrig.data.optodes import ASSUMED_SPACING_MM, Optode, optodes_of
from affectrig.data.quality import AT_RAIL
from affectrig.data.recording import Recording
from affectrig.data.scorability import unscorable_channels
from affectrig_signals.fnirs.haemoglobin import density_or_haemoglobin, optode_values, saturation_level

MIN_SEGMENT_SECONDS = 10
MAX_MISSING_SHARE = 0.2
MAX_NOISE = 0.02
"""The median change between successive samples, as a share of the intensity or in units of optical density."""
CARDIAC_BAND_HZ = (0.7, 1.5)
MIN_RATE_FOR_COUPLING = 3.7
CLEAR_COUPLING = 0.7
"""If no optode reaches this scalp coupling index, the device has filtered the pulse out, and the index is not used."""
_coupling_cache: WeakKeyDictionary[Recording, dict[str, float]] = WeakKeyDictionary()


def usable_segments(recording: Recording) -> list[slice]:
    """The recording's gap-free segments that are long enough to filter."""
    min_samples = max(MIN_SEGMENT_SECONDS * recording.rate, 20)
    return [segment for segment in recording.segments if segment.stop - segment.start > min_samples]


def find_bad_optodes(recording: Recording, min_coupling: float | None) -> tuple[dict[str, str], dict[str, float]]:
    """Returns the reason why each bad optode cannot be used, and the scalp coupling indices, both by optode name.

    There are no indices if `min_coupling` is None, or if the recording does not show the pulse.
    """
    optodes, unscorable = optodes_of(recording.channels), unscorable_channels(recording.channels, recording.rate)
    faults = {}
    for optode in optodes:
        causes = (unscorable[column] for column in optode.signals.values() if column in unscorable)
        if fault := next(causes, optode.description_fault) or _light_fault(optode, recording):
            faults[optode.name] = fault
    if min_coupling is None:
        return faults, {}
    if recording not in _coupling_cache:
        indices = {optode.name: _coupling_index(optode, recording) for optode in optodes if optode.name not in faults}
        _coupling_cache[recording] = {name: index for name, index in indices.items() if np.isfinite(index)}
    coupling = _coupling_cache[recording]
    if max(coupling.values(), default=0) < CLEAR_COUPLING:
        return faults, {}
    for name, index in coupling.items():
        if index < min_coupling:
            faults[name] = f"it shows no pulse (coupling {index:.2f})"
    return faults, coupling


def _light_fault(optode: Optode, recording: Recording) -> str | None:
    """Why the optode's signal is unusable over the whole recording, or None if it is usable."""
    recorded, values = recording.samples[:, list(optode.signals.values())], optode_values(optode, recording)
    if np.mean(recorded >= saturation_level(optode), axis=0).max() > AT_RAIL:
        return "it is saturated"
    is_often_missing = np.isnan(values).mean(axis=0).max() > MAX_MISSING_SHARE
    if is_often_missing or (np.nanmax(values, axis=0) == np.nanmin(values, axis=0)).any():
        return "it is dead"
    if optode.is_haemoglobin:
        return None
    known = values[np.isfinite(values).all(axis=1)]
    limit = MAX_NOISE * np.median(known, axis=0) if optode.channel.unit == "intensity" and len(known) else MAX_NOISE
    is_noisy = len(known) < 2 or (np.median(np.abs(np.diff(known, axis=0)), axis=0) > limit).any()
    return "it gets too little light" if is_noisy else None


def _coupling_index(optode: Optode, recording: Recording) -> float:
    """The median scalp coupling index of the segments over 20 s, or NaN if it cannot be computed."""
    if optode.is_haemoglobin or recording.rate <= MIN_RATE_FOR_COUPLING:
        return np.nan
    segments = [segment for segment in recording.segments if segment.stop - segment.start > 20 * recording.rate]
    indices = []
    with mne.use_log_level("error"):
        for segment in segments:
            if resampled := density_or_haemoglobin(optode, recording, segment, ASSUMED_SPACING_MM):
                indices.append(nirs.scalp_coupling_index(resampled[0], *CARDIAC_BAND_HZ)[0])
    known = [index for index in indices if np.isfinite(index)]
    return float(np.median(known)) if known else np.nan
