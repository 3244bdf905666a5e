"""Each optode's light, and whether it can be used."""

from weakref import WeakKeyDictionary

import numpy as np

from affectrig.data.optodes import Optode, optodes_of
from affectrig.data.quality import AT_RAIL
from affectrig.data.recording import Recording, Samples
from affectrig.data.scorability import unscorable_channels
from affectrig_analysis.features.fnirs.haemoglobin import ceiling, coupling_index, optode_values

DARK_SHARE = 0.2
NOISY = 0.02
"""The median change from sample to sample, as a share of the light. In optical density it is the same number."""
LEAST_COUPLING, CLEAR_COUPLING = 0.5, 0.7
LEAST_SECONDS = 10
_couplings: WeakKeyDictionary[Recording, dict[str, float]] = WeakKeyDictionary()


def scored_segments(recording: Recording) -> list[slice]:
    return [s for s in recording.segments if s.stop - s.start > max(LEAST_SECONDS * recording.rate, 20)]


def bad_optodes(recording: Recording, recipe: str) -> tuple[dict[str, str], dict[str, float]]:
    """Why each bad one cannot be used; and the scalp coupling indices, where they count."""
    optodes, unscorable = optodes_of(recording.channels), unscorable_channels(recording.channels, recording.rate)
    faults = {}
    for optode in optodes:
        cause = next((unscorable[n] for n in optode.signals.values() if n in unscorable), optode.description_fault)
        if fault := cause or _light_fault(optode, recording):
            faults[optode.name] = fault
    if recipe == "paper":
        return faults, {}
    if recording not in _couplings:
        indices = {
            o.name: coupling_index(o, recording, scored_segments(recording)) for o in optodes if o.name not in faults
        }
        _couplings[recording] = {name: index for name, index in indices.items() if np.isfinite(index)}
    # With no pulse at any optode, the device has filtered it out, and its absence says nothing.
    coupling = _couplings[recording] if max(_couplings[recording].values(), default=0) >= CLEAR_COUPLING else {}
    uncoupled = {name: index for name, index in coupling.items() if index < LEAST_COUPLING}
    return faults | {name: f"it shows no pulse (coupling {index:.2f})" for name, index in uncoupled.items()}, coupling


def _light_fault(optode: Optode, recording: Recording) -> str:
    raw, values = recording.samples[:, list(optode.signals.values())], optode_values(optode, recording)
    if np.mean(raw >= ceiling(optode), axis=0).max() > AT_RAIL:
        return "it is saturated"
    if np.isnan(values).mean(axis=0).max() > DARK_SHARE or _is_constant(values):
        return "it is dead"
    if optode.is_haemoglobin:
        return ""
    whole = values[np.isfinite(values).all(axis=1)]
    limit = NOISY * np.median(whole, axis=0) if optode.channel.unit == "intensity" and len(whole) else NOISY
    is_noisy = len(whole) < 2 or (np.median(np.abs(np.diff(whole, axis=0)), axis=0) > limit).any()
    return "it gets too little light" if is_noisy else ""


def _is_constant(values: Samples) -> bool:
    return bool((np.nanmax(values, axis=0) == np.nanmin(values, axis=0)).any())
