"""Faults of skin conductance, which show only against the rest of the recording."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from affectrig.data.recording import Recording, Samples

NO_MICROSIEMENS, LOW_MICROSIEMENS = 0.1, 0.5
STEADY_SECONDS = 5
_faults: WeakKeyDictionary[Recording, dict[int, dict[str, Samples]]] = WeakKeyDictionary()


def contact_fault(recording: Recording, column: int, part: slice) -> str:
    channel = recording.channels[column]
    if channel.kind != "eda" or not channel.microsiemens:
        return ""
    known = _faults.setdefault(recording, {})
    if column not in known:
        values, second = recording.samples[:, column] * channel.microsiemens, max(round(recording.rate), 1)
        known[column] = {
            "the electrode is off": _off(values, second),
            "the signal is saturated": _stuck(values, second),
        }
    return next((fault for fault, when in known[column].items() if when[part].any()), "")


def _off(microsiemens: Samples, second: int) -> Samples:
    """At zero after a fall that no skin makes, or all along. A zeroed or high-passed signal only passes through it."""
    size = np.abs(np.nan_to_num(microsiemens, nan=np.inf))
    at_zero, off, steady = size < NO_MICROSIEMENS, np.zeros(len(size), bool), STEADY_SECONDS * second
    if at_zero[np.isfinite(size)].sum() > 0.999 * np.isfinite(size).sum():
        return ~off
    for (part,) in ndimage.find_objects(ndimage.label(size < LOW_MICROSIEMENS)[0]):
        # One that is put on late has no before.
        end = max(part.start - (second + 1) // 2, 0) + 1
        beside = size[max(end - steady, 0) : end] if part.start else size[part.stop + second :][:steady] / 2
        off[part] = at_zero[part][:second].any() and len(beside) and beside.min() > 2 * LOW_MICROSIEMENS
    return off


def _stuck(microsiemens: Samples, second: int) -> Samples:
    """At its highest value for longer than a peak lasts."""
    at_top = microsiemens == np.nan_to_num(microsiemens, nan=-np.inf).max()
    length = STEADY_SECONDS * second // 2 * 2 + 1
    return np.asarray(ndimage.maximum_filter1d(ndimage.minimum_filter1d(at_top, length, mode="constant"), length))
