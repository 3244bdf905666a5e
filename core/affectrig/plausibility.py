"""Amplitudes and optode distances that no participant gives, and so point to a wrong unit."""

import numpy as np

from affectrig.channels import Kind
from affectrig.recording import Recording

_MICROVOLTS: dict[Kind, tuple[float, float]] = {
    "eeg": (0.1, 500),
    "emg": (0.1, 1000),
    "emg-envelope": (0.01, 1000),
    "eog": (0.1, 2000),
    "ecg": (0.1, 5000),
}
SPACING_MM = (10, 60)


def amplitude_doubts(recording: Recording) -> list[str]:
    """Judged by the median change from sample to sample, which ignores drift; for an envelope, by its median."""
    doubts = []
    for kind, (least, most) in _MICROVOLTS.items():
        sizes, units = [], set()
        for column, channel in enumerate(recording.channels):
            values = recording.samples[:1_000_000, column].astype(float) if channel.kind == kind else np.zeros(0)
            values = values[np.isfinite(values)]
            if channel.microvolts and len(values) > 10 and np.ptp(values):
                sizes.append(
                    np.median(np.abs(values if kind == "emg-envelope" else np.diff(values))) * channel.microvolts
                )
                units.add(channel.unit)
        if sizes and (size := float(np.median(sizes))) and not least <= size <= most:
            doubts.append(
                f"implausible amplitude: taken as {', '.join(sorted(units))}, its {kind} is about {size:.3g} µV, where "
                f"{least:g} to {most:g} is usual. Give the true unit with --unit, or the amplifier's gain with --gain "
                "(--gain 1 if the values are right)."
            )
    return doubts


def geometry_doubts(recording: Recording) -> list[str]:
    spacings = [channel.spacing_mm for channel in recording.channels if channel.spacing_mm]
    if not spacings or SPACING_MM[0] <= (spacing := float(np.median(spacings))) <= SPACING_MM[1]:
        return []
    return [
        f"implausible geometry: sources and detectors are {spacing:.3g} mm apart, where about 30 is usual, and "
        "haemoglobin would be wrong by the same factor. Give the true distance with --spacing-mm"
        + (f" ({10 * spacing:.3g} if the file holds centimetres)." if spacing < SPACING_MM[0] else ".")
    ]
