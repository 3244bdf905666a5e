"""Skin conductance: cleaning, and electrode faults that show only against the rest of the recording."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from affectrig.data.recording import Recording, Samples
from affectrig_signals.filtering import Filter, interpolate_missing

LOW_PASS_HZ = 3
"""The cutoff of NeuroKit2's `eda_clean`."""
LOW_PASS_ABOVE_RATE = 8
"""A signal that is sampled no faster than this is left unfiltered."""
ZERO_MICROSIEMENS, LOW_MICROSIEMENS = 0.1, 0.5
STEADY_SECONDS = 5

_fault_masks: WeakKeyDictionary[Recording, dict[int, dict[str, Samples]]] = WeakKeyDictionary()


def clean_eda(microsiemens: Samples, rate: float, custom_filter: Filter | None = None) -> Samples:
    """Filters one unbroken segment of skin conductance, by default with NeuroKit2's low-pass."""
    values = interpolate_missing(microsiemens)
    if custom_filter:
        return custom_filter.apply(values, rate)
    if rate <= LOW_PASS_ABOVE_RATE or len(values) <= 2 * rate:
        return values
    import neurokit2

    return np.asarray(neurokit2.eda_clean(values, sampling_rate=rate))


def contact_fault(recording: Recording, column: int, part: slice) -> str | None:
    """Why these samples of a skin conductance channel cannot be used. None if they can, and for other kinds."""
    channel = recording.channels[column]
    if channel.kind != "eda" or not channel.microsiemens:
        return None
    masks = _fault_masks.setdefault(recording, {})
    if column not in masks:
        values, second = recording.samples[:, column] * channel.microsiemens, max(round(recording.rate), 1)
        masks[column] = {
            "the electrode is off": _detached(values, second),
            "the signal is saturated": _saturated(values, second),
        }
    return next((fault for fault, mask in masks[column].items() if mask[part].any()), None)


def _detached(microsiemens: Samples, second: int) -> Samples:
    """Marks where the signal is zero throughout, or after a fall too steep for skin. `second` is in samples.

    A signal that was zeroed or high-pass filtered also reaches zero, but does so gradually.
    """
    size = np.abs(np.nan_to_num(microsiemens, nan=np.inf))
    at_zero, detached, steady = size < ZERO_MICROSIEMENS, np.zeros(len(size), bool), STEADY_SECONDS * second
    if at_zero[np.isfinite(size)].sum() > 0.999 * np.isfinite(size).sum():
        return ~detached
    for (part,) in ndimage.find_objects(ndimage.label(size < LOW_MICROSIEMENS)[0]):
        # An electrode that was attached late is judged by the level that follows.
        end = max(part.start - (second + 1) // 2, 0) + 1
        beside = size[max(end - steady, 0) : end] if part.start else size[part.stop + second :][:steady] / 2
        detached[part] = at_zero[part][:second].any() and len(beside) and beside.min() > 2 * LOW_MICROSIEMENS
    return detached


def _saturated(microsiemens: Samples, second: int) -> Samples:
    """Marks where the signal stays at its maximum for longer than the peak of a response lasts."""
    at_top = microsiemens == np.nan_to_num(microsiemens, nan=-np.inf).max()
    length = STEADY_SECONDS * second // 2 * 2 + 1
    return np.asarray(ndimage.maximum_filter1d(ndimage.minimum_filter1d(at_top, length, mode="constant"), length))
