"""A Recording as an MNE Raw, in MNE's units and channel types."""

import math
from typing import Any

import mne
import numpy as np

from affectrig.data.channels import VOLTAGES, Channel
from affectrig.data.electrodes import has_biosemi_labels, is_site
from affectrig.data.optodes import Optode, optodes_of
from affectrig.data.recording import Recording

MONTAGE = "colin27_1005"
ASSUMED_SPACING_MM = 30.0


def raw_of(recording: Recording, segments: list[slice]) -> Any:
    info, scale = _describe(recording)
    raws = []
    for segment in segments:
        times = recording.times[segment]
        raw = mne.io.RawArray((recording.samples[segment] * scale).T, info, verbose="error")
        events = [event for event in recording.events if times[0] <= event.time <= times[-1]]
        onsets = np.interp([event.time for event in events], times, raw.times)
        annotations = mne.Annotations(onsets, 0.0, [event.value for event in events])
        for span in recording.bad_spans:
            columns = [channel.name for channel in recording.channels if span.covers(channel)]
            if span.overlaps(times[0], times[-1]) and columns:
                start, end = np.interp([span.start, span.end], times, raw.times)
                annotations.append(start, end - start, span.description, [columns] if span.channels else None)
        raws.append(raw.set_annotations(annotations))
    return mne.concatenate_raws(raws, verbose="error")


def _describe(recording: Recording) -> tuple[Any, list[float]]:
    """MNE's Info, and the factor from each channel's unit to MNE's."""
    channels = recording.channels
    optodes = {
        column: (optode, signal)
        for optode in optodes_of(channels)
        if not optode.description_fault
        for signal, column in optode.signals.items()
    }
    typed = [_fnirs_type(*optodes[n]) if n in optodes else _other_type(c) for n, c in enumerate(channels)]
    names = [channel.name for channel in channels]
    info = mne.create_info(names, recording.rate, [mne_type for mne_type, _ in typed])
    info["bads"] = [channel.name for channel in channels if channel.marked_bad]
    if (
        ("eeg" in (mne_type for mne_type, _ in typed))
        and not optodes
        and any(map(is_site, names))
        and not has_biosemi_labels(names)
    ):
        info.set_montage(MONTAGE, match_case=False, on_missing="ignore", verbose="error")
    for column, (optode, signal) in optodes.items():
        spacing = optode.channel.spacing_mm or ASSUMED_SPACING_MM
        source, detector = np.reshape(optode.channel.optodes_mm or (0, 0, 0, spacing, 0, 0), (2, 3)) / 1000
        wavelength = float(signal) if signal.isdigit() else 0.0
        info["chs"][column]["loc"][:10] = (*(source + detector) / 2, *source, *detector, wavelength)
    return info, [factor for _, factor in typed]


def _fnirs_type(optode: Optode, signal: str) -> tuple[str, float]:
    if micromolar := optode.channel.micromolar:
        return signal, micromolar * 1e-6
    if optode.channel.unit == "intensity":
        return "fnirs_cw_amplitude", 1.0
    return "fnirs_od", math.log(10) if optode.channel.unit == "od10" else 1.0


def _other_type(channel: Channel) -> tuple[str, float]:
    if channel.kind in VOLTAGES and channel.microvolts:
        return channel.kind.removesuffix("-envelope"), channel.microvolts * 1e-6
    return "stim" if channel.kind == "trigger" else "misc", 1.0
