"""Describes channels to MNE: their types, units, electrode positions and optode positions."""

import math
from collections.abc import Sequence
from typing import Any

import mne
import numpy as np

from affectrig.data.channels import Channel
from affectrig.data.electrodes import has_biosemi_labels, is_site
from affectrig.data.optodes import ASSUMED_SPACING_MM, Optode, optodes_of

MONTAGE = "colin27_1005"


def mne_info(channels: Sequence[Channel], rate: float) -> tuple[Any, list[float]]:
    """Return MNE's Info for these channels, and the factor from each channel's unit to MNE's."""
    optodes = {
        column: (optode, signal)
        for optode in optodes_of(channels)
        if not optode.description_fault
        for signal, column in optode.signals.items()
    }
    typed = [_fnirs_type(*optodes[n]) if n in optodes else _other_type(c) for n, c in enumerate(channels)]
    names = [channel.name for channel in channels]
    info = mne.create_info(names, rate, [mne_type for mne_type, _ in typed])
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
    """MNE's types imply SI units, so a channel whose unit is unknown is 'misc'."""
    mne_type, unit = channel.properties.mne_type, channel.properties.unit
    if unit is None or mne_type == "misc":
        return mne_type, 1.0
    return (mne_type, channel.scale * unit.in_si) if channel.scale else ("misc", 1.0)
